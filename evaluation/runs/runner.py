"""Carrying out a run: make its plan, play the games that its folder lacks, and save each as it ends."""

import platform
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from importlib.metadata import version
from operator import index
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from dwenv.agents.interface.agent import Agent, Provenance
from dwenv.agents.llm.cache import replies_folder
from dwenv.agents.specs import BUILT_IN, Spec, name_of
from dwenv.arguments import check_argument
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError, require_extra
from dwenv.evaluation.runs.estimates import Estimate, OnEstimate, estimate_games
from dwenv.evaluation.runs.folder import open_run, saved_records
from dwenv.evaluation.runs.plan import Batch, Kind, Pairing, Plan
from dwenv.evaluation.runs.provenance import CHANGED_AGENT, must_repeat_its_moves, named_files, provenance_of
from dwenv.evaluation.runs.workers import Job, play_elsewhere, play_here, start_agents
from dwenv.files.text import PathLike
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import TEAM_OF, RuleSet
from dwenv.specs import split_name
from dwenv.words import DeckSource, VocabularySource

Progress = Callable[[int, int], None]

MAX_GAMES = 20_000_000
MAX_WORKERS = 1024
_MOVES_BEFORE_GIVING_UP = 32


class RunOptions(TypedDict, total=False):
    """What `tournament` and `crossplay` both take. docs/tournaments.md gives the defaults."""

    deals: int
    seed: int
    rules: str | RuleSet
    lang: str | None
    deck: DeckSource
    vocabulary: VocabularySource
    out: PathLike | None
    workers: int
    ray: str | None
    progress: Progress | None
    on_estimate: OnEstimate | None


class Roster(dict[str, Spec]):
    """A run's agents, by the names that stand in its records."""

    def enrol(self, spec: Spec) -> str:
        """The spec's name. Instances of one class are told apart by number. After `NAME=SPEC`, `NAME` is enough."""
        check_argument("each agent", spec, Spec)
        name, number = name_of(spec), 1
        if isinstance(spec, str):
            known = self.setdefault(name, spec)
            is_reference = spec.strip() == name and name.lower() not in BUILT_IN
            if not (is_reference or (isinstance(known, str) and split_name(known)[1] == split_name(spec)[1])):
                raise DwenvError(f"two different agents are called {name.partition(',')[0]!r}; name each, as NAME=SPEC")
            return name
        while self.setdefault(name, spec) is not spec:
            number += 1
            name = f"{name_of(spec)}#{number}"
        return name

    def enrol_all(self, specs: Spec | Iterable[Spec]) -> list[str]:
        names = Counter(map(self.enrol, [specs] if isinstance(specs, str | Agent) else specs))
        for name in (name for name, times in names.items() if times > 1):
            warn_of_repeat(name)
        return list(names)


def warn_of_repeat(name: str) -> None:
    warnings.warn(f"{name!r} is entered more than once, and counts as one; it meets itself in self-play", stacklevel=2)


class Run:
    """Making one starts its agents and fixes its `plan`. No game is played until `records` is read.

    `on_estimate` is then given the `estimate`. If it raises, nothing is written and no chat model is called.
    """

    def __init__(
        self,
        kind: Kind,
        entrants: Sequence[Entrant],
        pairings: Sequence[Pairing],
        specs: Mapping[str, Spec],
        *,
        deals: int = 100,
        seed: int = 0,
        rules: str | RuleSet = "dogwhistle",
        lang: str | None = None,
        deck: DeckSource = None,
        vocabulary: VocabularySource = None,
        stop_after: int | None = None,
        out: PathLike | None = None,
        workers: int = 1,
        ray: str | None = None,
        progress: Progress | None = None,
        on_estimate: OnEstimate | None = None,
    ) -> None:
        deals, seed = index(deals), index(seed)
        if ray:
            require_extra("ray", "playing on Ray")
        if not 1 <= deals * len(pairings) <= MAX_GAMES:
            raise DwenvError(f"deals is {deals}: a run has at least one deal, and at most {MAX_GAMES:,} games")
        if not 1 <= workers <= MAX_WORKERS:
            raise DwenvError(f"workers is {workers}: choose from 1 to {MAX_WORKERS}")
        self.folder = Path(out) if out else None
        self._workers, self._ray, self._progress = workers, ray, progress

        setup = CheckedOptions.of(rules=rules, lang=lang, deck=deck, vocabulary=vocabulary)
        own_deck = None if deck is None else setup.deck
        own_vocabulary = None if vocabulary is None else setup.vocabulary
        files = {name: named_files(spec, self.folder) if self.folder else {} for name, spec in specs.items()}
        self.agents = start_agents(specs, setup.lang, own_deck, own_vocabulary, setup.rules.name)
        declared = {
            name: provenance_of(agent, specs[name], setup.lang, bool(out)) for name, agent in self.agents.items()
        }
        self.plan = Plan(
            kind=kind,
            seed=seed,
            deals=deals,
            rules=setup.rules.name,
            lang=setup.lang,
            play_out=kind != "tournament",
            stop_after=stop_after,
            deck=setup.deck.checksum,
            vocabulary=setup.vocabulary.checksum,
            entrants=tuple(entrants),
            pairings=tuple(pairings),
            agents={name: Provenance(each.models, each.checksums | files[name]) for name, each in declared.items()},
            software={"dwenv": version("dwenv"), "numpy": version("numpy"), "python": platform.python_version()},
        )
        self._job_keeping_replies_in = partial(Job, self.plan, specs, own_deck, own_vocabulary)
        self._is_played = np.zeros((deals, len(pairings)), bool)
        # The number of games that the folder held already.
        self.resumed = 0
        self._setup = setup
        if on_estimate:
            on_estimate(self.estimate())

    @classmethod
    def of_one_team(cls, kind: Kind, encoder: Spec, decoder: Spec, interceptor: Spec, **options: Any) -> "Run":
        """A run in which the same three agents play every side of every deal."""
        roster = Roster()
        names = [roster.enrol(spec) for spec in (encoder, decoder, interceptor)]
        return cls(kind, [Entrant(names[0], *names)], [Pairing(0, 0, 0)], roster, **options)

    def estimate(self) -> list[Estimate]:
        """What the whole run asks of chat models. Call it before `records`."""
        matches = (self.plan.match(pairing, 0) for pairing in range(len(self.plan.pairings)))
        return estimate_games(self.agents, matches, self.plan.deals, self._setup, self.plan.stop_after)

    def records(self) -> Iterator[Record]:
        """Every game once: first those that the folder holds, then the others as they end."""
        failures = _Failures()
        with (
            open_run(self.folder, self.plan) if self.folder else nullcontext(lambda record: None) as save,
            replies_folder(self.folder) as replies,
        ):
            self._job = self._job_keeping_replies_in(replies)
            for record in self._saved_records():
                self.resumed += 1
                failures.add(record)
                yield record
            games = self.resumed
            with closing(self._play()) as batches:
                for batch in batches:
                    for record in filter(self._mark_if_new, batch):
                        save(record)
                        games += 1
                        failures.add(record)
                        yield record
                    if self._progress:
                        self._progress(games, self.plan.games)
                    failures.stop_if_hopeless(1 if games == self.plan.games else _MOVES_BEFORE_GIVING_UP)
            failures.stop_if_hopeless(1)

    def in_order(self) -> list[Record]:
        """Every game, by its number in the plan."""
        return sorted(self.records(), key=lambda record: record.match.game if record.match else 0)

    def _mark_if_new(self, record: Record) -> bool:
        assert record.match
        place = divmod(record.match.game, len(self.plan.pairings))
        is_new, self._is_played[place] = not self._is_played[place], True
        return is_new

    def _play(self) -> Any:
        """For each batch that is incomplete, its records. It is played whole, so that its arithmetic is the same."""
        batches = (batch for batch in self.plan.batches() if not self._is_played[batch.deals, batch.pairing].all())
        if (self._workers == 1 and not self._ray) or self._is_played.all():
            return play_here(self._job, batches, self.agents)
        # Each worker loads its own.
        self.agents.clear()
        return play_elsewhere(self._job, batches, self._workers, self._ray)

    def _saved_records(self) -> Iterator[Record]:
        """The folder's games. For each role of an agent that no checksum identifies, one batch is played again."""
        if not self.folder:
            return
        saved = Plan.read(self.folder).agents
        unchecked = {
            (name, role)
            for name, spec in self._job.specs.items()
            if must_repeat_its_moves(spec, saved[name])
            for role in ("encoder", "decoder", "interceptor")
        }
        replayed: dict[int, tuple[Record, str]] = {}
        for record in filter(self._mark_if_new, saved_records(self.folder, self.plan)):
            assert record.match
            if seated := unchecked and unchecked & record.match.roles():
                unchecked -= seated
                names = " or ".join(sorted({repr(name) for name, _ in seated}))
                replayed |= {game: (again, names) for game, again in self._replay(record.match.game).items()}
            again, names = replayed.pop(record.match.game, (record, ""))
            if again.turns != record.turns:
                raise DwenvError(f"{self.folder}: " + CHANGED_AGENT.format(names))
            yield record

    def _replay(self, game: int) -> dict[int, Record]:
        """The batch that holds this game, played again, by game number."""
        deal, pairing = divmod(game, len(self.plan.pairings))
        batches = play_here(self._job, [Batch(pairing, self.plan.batch_of(deal))], self.agents)
        return {record.match.game: record for batch in batches for record in batch if record.match}


class _Failures:
    """Finds an agent that has forfeited every one of its moves, since the rest of such a run would be wasted."""

    def __init__(self) -> None:
        self._has_moved: set[str] = set()
        self._forfeits = Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, record: Record) -> None:
        assert record.match
        red, blue = record.match.red, record.match.blue
        for turn in record.turns:
            own, other = (red, blue) if turn.team == "red" else (blue, red)
            moves = (own.encoder, turn.clues), (own.decoder, turn.decode), (other.interceptor, turn.intercept)
            self._has_moved.update([spec for spec, move in moves if move])
        for fault in record.faults:
            spec = record.match.entrant(TEAM_OF[fault.seat]).spec(fault.role)
            self._forfeits[spec] += 1
            self._examples.setdefault(spec, fault.detail)

    def stop_if_hopeless(self, least_moves: int) -> None:
        for spec, moves in self._forfeits.items():
            if moves >= least_moves and spec not in self._has_moved:
                raise DwenvError(f"stopped: agent {spec!r} failed all of its {moves} moves: {self._examples[spec]}")


def progress_in_parts(progress: Progress | None, parts: int) -> Iterator[Progress]:
    """For a job of equal parts, a `Progress` for each part that reports on the whole."""
    for part in range(parts):

        def report(done: int, total: int, part: int = part) -> None:
            if progress:
                progress(part * total + done, parts * total)

        yield report
