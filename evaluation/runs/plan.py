"""What a run will play, fixed before its first game."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from dwenv.agents.base import Provenance
from dwenv.rules.records import Entrant, Match
from dwenv.rules.sets import rule_set

PLAN_VERSION = 1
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


class Plan(Struct, frozen=True, kw_only=True):
    """A run's description, saved as `run.json`. Every pairing plays every deal."""

    version: int = PLAN_VERSION
    kind: Literal["tournament", "crossplay"]
    seed: int
    deals: int
    rules: str
    lang: str
    play_out: bool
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
                yield Batch(pairing, range(first, min(first + DEALS_IN_BATCH, self.deals)))

    def shares_model(self, first: str, second: str) -> bool:
        """Whether two specs are the same agent or rest on a common model."""
        return first == second or bool(set(self.agents[first].models) & set(self.agents[second].models))
