"""What a run will play, fixed before its first game."""

from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple, Self

from msgspec.structs import asdict

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.llm.cache import REPLIES_FOLDER
from dwenv.evaluation.runs.provenance import change_in
from dwenv.files.manifests import Manifest, first_difference
from dwenv.replays.records import GAMES_FILE
from dwenv.rules.records import Entrant, Match
from dwenv.rules.sets import rule_set

Kind = Literal["tournament", "crossplay", "probe", "benchmark", "training"]

MAX_PAIRINGS = 4096
REPORT_FILE = "report.html"
PAYOFF_FILE = "payoff.csv"
# Part of the format: agents' batched arithmetic may depend on which games are played together.
DEALS_IN_BATCH = 32


class Pairing(NamedTuple):
    """Positions in `Plan.entrants`. `leg` is 1 for the second playing of a deal, with the sides swapped."""

    red: int
    blue: int
    leg: int


class Batch(NamedTuple):
    pairing: int
    deals: range


class Plan(Manifest, frozen=True, kw_only=True):
    """The manifest of a folder of games. Every pairing plays every deal, for at most `stop_after` rounds."""

    file: ClassVar[str] = "run.json"
    needs_empty_folder: ClassVar[bool] = False

    kind: Kind
    writes: tuple[str, ...] = (GAMES_FILE, REPORT_FILE, PAYOFF_FILE, REPLIES_FOLDER)
    seed: int
    deals: int
    rules: str
    lang: str
    play_out: bool
    stop_after: int | None = None
    deck: str
    vocabulary: str
    entrants: tuple[Entrant, ...]
    pairings: tuple[Pairing, ...]
    agents: dict[str, Provenance]
    software: dict[str, str]

    @property
    def games(self) -> int:
        return self.deals * len(self.pairings)

    @property
    def series(self) -> int | str:
        """The seed of the deals. Training and the benchmark have series of their own, which no other run can deal."""
        return f"{self.kind} {self.seed}" if self.kind in ("training", "benchmark") else self.seed

    @property
    def chance(self) -> float:
        """That a random guess is the code."""
        return 1 / len(rule_set(self.rules).codes)

    def match(self, pairing: int, deal: int) -> Match:
        red, blue, _ = self.pairings[pairing]
        return Match(self.entrants[red], self.entrants[blue], deal * len(self.pairings) + pairing, deal)

    def batches(self) -> Iterator[Batch]:
        """All pairings play the first deals before any plays the next, so that an unfinished run is still fair."""
        for first in range(0, self.deals, DEALS_IN_BATCH):
            for pairing in range(len(self.pairings)):
                yield Batch(pairing, self.batch_of(first))

    def batch_of(self, deal: int) -> range:
        """The deals that are played together with this one."""
        first = deal - deal % DEALS_IN_BATCH
        return range(first, min(first + DEALS_IN_BATCH, self.deals))

    def difference_from(self, saved: Self) -> str | None:
        if (saved.entrants, saved.pairings) != (self.entrants, self.pairings):
            return "it differs in who meets whom"
        ignored = {"software": None, "agents": None}
        if difference := first_difference(asdict(saved) | ignored, asdict(self) | ignored):
            return difference
        for name, provenance in saved.agents.items():
            if changed := change_in(provenance, self.agents[name]):
                return f"it differs in an agent's code or model: the {changed} of {name!r}"
        return None

    def shares_model(self, first: str, second: str) -> bool:
        """Whether two specs are the same agent or use a common model."""
        return first == second or bool(set(self.agents[first].models) & set(self.agents[second].models))
