"""Results arranged for drawing: matrices, and the scales that place a number on an axis."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlencode

from dwenv.evaluation.statistics.crossplay import Cell
from dwenv.evaluation.statistics.intervals import Interval
from dwenv.evaluation.statistics.results import Curve, Results
from dwenv.evaluation.statistics.standings import HeadToHead, Standing
from dwenv.files.text import printable
from dwenv.rules.records import Entrant


class Square(NamedTuple):
    rate: float
    interval: Interval
    trials: int
    shares_model: bool = False


class Matrix(NamedTuple):
    rows: list[str]
    columns: list[str]
    squares: dict[tuple[str, str], Square]


class Scale(NamedTuple):
    low: float
    high: float

    def place(self, value: float) -> float:
        """How far along the axis the value lies, in percent."""
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 2)


RATES = Scale(0, 1)
# Okabe and Ito's, which colour-blind readers can tell apart, with a grey for their black and without their yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#808080")
# Fewer distinct turns than this give a rate that swings too far to be drawn.
ENOUGH_TURNS = 30


def listener_matrix(cells: Iterable[Cell]) -> Matrix:
    squares = {(c.encoder, c.listener): Square(c.rate, c.interval, c.turns, c.shares_model) for c in cells}
    rows, columns = (list(dict.fromkeys(pair[axis] for pair in squares)) for axis in (0, 1))
    return Matrix(rows, columns, squares)


def payoff_matrix(results: Results) -> Matrix:
    squares = {}
    for pair in results.head_to_head:
        low, high = pair.interval
        squares[pair.agent, pair.opponent] = Square(pair.score, pair.interval, pair.games)
        squares[pair.opponent, pair.agent] = Square(1 - pair.score, (1 - high, 1 - low), pair.games)
    names = [standing.agent for standing in results.standings]
    return Matrix(names, names, squares)


def filters(names: dict[str, str]) -> str:
    """The viewer's address for these players' games. It knows them as games.py writes them."""
    return urlencode({fact: printable(name) for fact, name in names.items()})


def leads_on_next(results: Results) -> dict[str, HeadToHead]:
    neighbours = set(pairwise(standing.agent for standing in results.standings))
    return {pair.agent: pair for pair in results.head_to_head if (pair.agent, pair.opponent) in neighbours}


def has_mixed_teams(entrants: Iterable[Entrant]) -> bool:
    """Whether some entrant's name does not tell who plays each of its roles."""
    return any({each.encoder, each.decoder, each.interceptor} != {each.name} for each in entrants)


def rating_scale(standings: Iterable[Standing]) -> Scale:
    ends = [end for each in standings for end in (each.rating or 0, *(each.rating_interval or ()))]
    return Scale(min(ends), max(ends))


def rating_bar(standing: Standing, scale: Scale) -> Interval:
    """An end that is not bounded is drawn to the end of the axis."""
    low, high = standing.rating_interval or scale
    return low if standing.bounded_below else scale.low, high if standing.bounded_above else scale.high


def points(curve: Curve) -> list[tuple[int, float]]:
    """Each round in which the encoder could be intercepted often enough, counted from 1, with its rate."""
    rounds = [round for round, distinct in enumerate(curve.distinct_turns) if distinct >= ENOUGH_TURNS]
    return [(round + 1, curve.intercepted[round] / curve.turns[round]) for round in rounds]


def has_points(curves: Iterable[Curve]) -> bool:
    return any(map(points, curves))


def survival_curve(surviving: list[float]) -> list[tuple[float, float]]:
    """Points in the unit square, from round 0."""
    return [(round / max(len(surviving), 1), share) for round, share in enumerate([1.0, *surviving])]


def round_ticks(rounds: int) -> list[tuple[float, int]]:
    return [(round / rounds, round) for round in range(0, rounds + 1, 1 + rounds // 13)]


def spread_labels(heights: list[float], gap: float) -> list[float]:
    """Heights in [0, 1] that are near these, in the same order, and at least `gap` apart."""
    order, spread, ceiling = sorted(range(len(heights)), key=lambda at: -heights[at]), list(heights), 1.0
    for rank, at in enumerate(order):
        spread[at] = min(ceiling, max(heights[at], gap * (len(order) - 1 - rank)))
        ceiling = spread[at] - gap
    return spread


def curve_scale(curves: Iterable[Curve], chance: float) -> Scale:
    """From 0 to the next fifth above the highest rate, so that the axis's quarters are whole percentages."""
    highest = max([chance, *(rate for curve in curves for _, rate in points(curve))])
    return Scale(0, max(math.ceil(5 * highest), 1) / 5)
