"""95% intervals for data whose rows are not independent."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Interval = tuple[float, float]
RESAMPLES = 1000
_TAIL = 0.025
_CELLS_AT_ONCE = 2**20


def rate_interval(hits: NDArray[Any], trials: NDArray[Any]) -> Interval:
    """For a pooled rate, given the hits and trials of each independent cluster."""
    hits, trials = hits[trials > 0].astype(float), trials[trials > 0].astype(float)
    if len(trials) < 2:
        return 0.0, 1.0
    rate = hits.sum() / trials.sum()
    return _wilson(rate, _sum_of_squares(hits - rate * trials) / trials.sum() ** 2, trials.sum(), len(trials))


def clustered_interval(correct: NDArray[np.bool_], *clusterings: Iterable[Hashable]) -> Interval:
    """For the share of rows that are correct, where rows are grouped in one way or in two ways that cross."""
    groups = [_numbered(labels) for labels in clusterings]
    clusters = min(int(group.max()) + 1 for group in groups)
    if clusters < 2:
        return 0.0, 1.0
    rate = float(correct.mean())
    squares = [_sum_of_squares(np.bincount(group, correct - rate)) for group in groups]
    if len(groups) == 2:
        # Two-way clustering (Cameron, Gelbach and Miller): both variances minus their overlap's.
        # In small samples that can fall below either one, so the largest of the three is used.
        overlap = _numbered(zip(*(group.tolist() for group in groups), strict=True))
        squares.append(sum(squares) - _sum_of_squares(np.bincount(overlap, correct - rate)))
    return _wilson(rate, max(squares) / len(correct) ** 2, len(correct), clusters)


def mean_interval(values: NDArray[Any]) -> Interval:
    """Student's t interval, for the mean of independent values."""
    half_width = stdtrit(len(values) - 1, 1 - _TAIL) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half_width), float(values.mean() + half_width)


def difference_interval(first: float, first_ends: Interval, second: float, second_ends: Interval) -> Interval:
    """For one rate minus another, from their intervals (Newcombe 1998). If they are correlated, it is too wide."""
    below = np.hypot(first - first_ends[0], second_ends[1] - second)
    above = np.hypot(first_ends[1] - first, second - second_ends[0])
    return float(first - second - below), float(first - second + above)


def resampled_totals(by_deal: NDArray[Any], unseen: NDArray[Any], seed: int = 0) -> NDArray[Any]:
    """The column totals of `RESAMPLES` Bayesian bootstraps of the rows.

    A few equal rows would give an interval of no width. So each column also gets a pseudo-observation: `unseen` times
    a random weight that is half a row's on average, as under Jeffreys's prior.
    """
    rng, deals = np.random.default_rng(seed), len(by_deal)
    flat = by_deal.reshape(deals, -1).astype(np.float64)
    totals: NDArray[Any] = unseen.ravel() * rng.gamma(0.5, size=(RESAMPLES, flat.shape[1]))
    for chunk in np.array_split(totals, min(RESAMPLES, 1 + RESAMPLES * deals // _CELLS_AT_ONCE)):
        chunk += rng.standard_exponential((len(chunk), deals)) @ flat
    return totals.reshape(RESAMPLES, *by_deal.shape[1:])


def percentile_interval(samples: NDArray[Any], estimate: float, rows: int) -> Interval:
    """An expanded percentile interval, since the variance of a few rows is itself uncertain (Hesterberg 2015)."""
    tail = ndtr(stdtrit(max(rows - 1, 1), _TAIL))
    low, high = np.quantile(samples, [tail, 1 - tail])
    return float(min(low, estimate)), float(max(high, estimate))


def _numbered(labels: Iterable[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _sum_of_squares(residuals: NDArray[Any]) -> float:
    """The sum of squares of the clusters' residuals, corrected for their number."""
    return float(np.square(residuals).sum() * len(residuals) / max(len(residuals) - 1, 1))


def _wilson(rate: float, variance: float, rows: float, clusters: int) -> Interval:
    """Wilson's interval, for the number of independent rows that would give this variance."""
    effective_size = min(rows, rate * (1 - rate) / variance) if variance else rows
    if rate in (0, 1):
        # Such rows cannot show how alike a cluster's rows are, so assume the worst.
        effective_size = clusters
    shrinkage = float(stdtrit(clusters - 1, 1 - _TAIL)) ** 2 / effective_size
    centre, half_width = rate + shrinkage / 2, np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4)
    low, high = (centre - half_width) / (1 + shrinkage), (centre + half_width) / (1 + shrinkage)
    return float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1))
