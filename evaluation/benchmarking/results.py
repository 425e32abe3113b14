"""A benchmark's results, as `benchmark.json` holds them. docs/benchmark.md defines each figure."""

from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dwenv.evaluation.benchmarking.protocol import VERSION, WITHDRAWN, Protocol
from dwenv.evaluation.statistics.intervals import Interval
from dwenv.evaluation.statistics.usage import Usage
from dwenv.files.formats import read_json
from dwenv.replays.reading import BENCHMARK_FILE

TABLE_FILE, LATEX_FILE = "results.csv", "results.tex"


class Round(Struct, frozen=True):
    """`round` counts from 1. `surviving` is the share of games that finish it alive."""

    round: int
    decoded: float
    cracked: float | None
    intervals: dict[str, Interval]
    surviving: float | None = None


class ListenerScore(Struct, frozen=True, omit_defaults=True):
    """A reader's figures beside the best attacker, or an attacker's beside `judge`."""

    survived: float
    intervals: dict[str, Interval]
    decoded: float | None = None
    cracked: float | None = None


class Score(Struct, frozen=True, kw_only=True):
    """An entrant's figures. Version 1 has no `survived`, and none of the fields after it.

    `uses_reserved_data` is `None` if none was seen to load, but the agent does not say which models it depends on.
    `games` is the folder of the trial's games, with the guesses that were scored, within the benchmark's folder.
    """

    agent: str
    decoded: float
    cracked: float
    cracked_unknown_deck: float
    edge: float
    reads: float | None
    cracks: float | None
    intervals: dict[str, Interval]
    rounds: list[Round]
    forfeited: float
    comparable: bool
    studied_turns: int
    survived: float | None = None
    best_attacker: str | None = None
    attackers: dict[str, ListenerScore] = {}
    readers: dict[str, ListenerScore] = {}
    uses_reserved_data: bool | None = None
    flags: list[str] = []
    usage: list[Usage] = []
    played_with: str | None = None
    games: str | None = None

    def rank(self) -> tuple[float, float]:
        """The best sorts first."""
        return -(self.survived or 0), -self.edge


class Comparison(Struct, frozen=True):
    """By how many rounds `agent` outlasts `other`, on the same deals."""

    agent: str
    other: str
    difference: float
    interval: Interval


class Benchmark(Struct, frozen=True):
    """`dwenv` is the release that scored it."""

    version: int
    lang: str
    entrants: list[Score]
    dwenv: str | None = None
    protocol: Protocol | None = None
    comparisons: list[Comparison] = []
    warnings: list[str] = []

    def ranked(self) -> list[Score]:
        return sorted(self.entrants, key=Score.rank)

    def leads(self) -> list[Comparison]:
        """Each entrant's lead over the next one."""
        neighbours = set(pairwise(score.agent for score in self.ranked()))
        return [pair for pair in self.comparisons if (pair.agent, pair.other) in neighbours]


def read_benchmark(folder: Path) -> Benchmark:
    result = read_json(folder / BENCHMARK_FILE, Benchmark, VERSION)
    if result.version > 1:
        return result
    old_scores = read_json(folder / BENCHMARK_FILE, _Version1, 1).entrants
    scores = [
        replace(score, comparable=False, uses_reserved_data=old.rests_on_stranger, flags=[WITHDRAWN])
        for score, old in zip(result.entrants, old_scores, strict=True)
    ]
    return replace(result, entrants=scores, warnings=[WITHDRAWN])


class _ScoreOfVersion1(Struct):
    rests_on_stranger: bool | None = None


class _Version1(Struct):
    entrants: list[_ScoreOfVersion1]
