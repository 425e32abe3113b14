"""How far the runs of one experiment differ from each other."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from dwenv.evaluation.statistics.intervals import Interval, mean_interval


class Spread(Struct, frozen=True):
    """A figure's value in each run that has it. `interval` is for the mean, with a run as the unit."""

    agent: str
    figure: str
    values: list[float]
    mean: float
    deviation: float
    interval: Interval


class Pool(Struct, frozen=True):
    """The folders that were pooled, and their seeds."""

    runs: list[str]
    seeds: list[int]
    spread: list[Spread]


def spread_of(figures: Iterable[tuple[str, str, float]]) -> list[Spread]:
    """Given every run's (agent, figure, value). A figure other than `rating` or `gap` is a rate."""
    values = defaultdict[tuple[str, str], list[float]](list)
    for agent, figure, value in figures:
        values[agent, figure].append(value)
    return [_spread(agent, figure, each) for (agent, figure), each in values.items() if len(each) > 1]


def _spread(agent: str, figure: str, values: list[float]) -> Spread:
    low, high = mean_interval(np.array(values))
    if figure != "rating":
        low, high = max(low, -1.0 if figure == "gap" else 0.0), min(high, 1.0)
    return Spread(agent, figure, values, float(np.mean(values)), float(np.std(values, ddof=1)), (low, high))
