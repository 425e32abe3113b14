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
    return _wilson(rate, _spread(hits - rate * trials) / trials.sum() ** 2, trials.sum(), len(trials))


def clustered_interval(correct: NDArray[np.bool_], *clusterings: Iterable[Hashable]) -> Interval:
    """For the share of rows that are correct, where rows are grouped in one way or in two ways that cross."""
    groups = [_numbered(labels) for labels in clusterings]
    clusters = min(int(group.max()) + 1 for group in groups)
    if clusters < 2:
        return 0.0, 1.0
    rate = float(correct.mean())
    spreads = [_spread(np.bincount(group, correct - rate)) for group in groups]
    if len(groups) == 2:
        # Cameron, Gelbach and Miller's sum counts the overlap twice. In small samples it can fall below its parts.
        overlap = _numbered(zip(*(group.tolist() for group in groups), strict=True))
        spreads.append(sum(spreads) - _spread(np.bincount(overlap, correct - rate)))
    return _wilson(rate, max(spreads) / len(correct) ** 2, len(correct), clusters)


def mean_interval(values: NDArray[Any]) -> Interval:
    """Student's, for the mean of independent values."""
    reach = stdtrit(len(values) - 1, 1 - _TAIL) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)


def difference_interval(first: float, first_ends: Interval, second: float, second_ends: Interval) -> Interval:
    """For one rate minus another, from their intervals (Newcombe 1998). If they are correlated, it is too wide."""
    below = np.hypot(first - first_ends[0], second_ends[1] - second)
    above = np.hypot(first_ends[1] - first, second - second_ends[0])
    return float(first - second - below), float(first - second + above)


def resampled_totals(by_deal: NDArray[Any], unseen: NDArray[Any], seed: int = 0) -> NDArray[Any]:
    """The column totals of `RESAMPLES` Bayesian bootstraps of the rows.

    A few rows that agree are no proof, so each column also gets a random part of a row that was not seen: `unseen`
    times a weight that is half a row's on average, as under Jeffreys's prior.
    """
    rng, deals = np.random.default_rng(seed), len(by_deal)
    flat = by_deal.reshape(deals, -1).astype(np.float64)
    totals: NDArray[Any] = unseen.ravel() * rng.gamma(0.5, size=(RESAMPLES, flat.shape[1]))
    for chunk in np.array_split(totals, min(RESAMPLES, 1 + RESAMPLES * deals // _CELLS_AT_ONCE)):
        chunk += rng.standard_exponential((len(chunk), deals)) @ flat
    return totals.reshape(RESAMPLES, *by_deal.shape[1:])


def percentile_interval(samples: NDArray[Any], estimate: float, rows: int) -> Interval:
    """Widened as Student's t is, since the spread of a few rows is itself uncertain (Hesterberg 2015)."""
    tail = ndtr(stdtrit(max(rows - 1, 1), _TAIL))
    low, high = np.quantile(samples, [tail, 1 - tail])
    return float(min(low, estimate)), float(max(high, estimate))


def _numbered(labels: Iterable[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _spread(residuals: NDArray[Any]) -> float:
    """The sum of squares of the clusters' residuals, corrected for their number."""
    return float(np.square(residuals).sum() * len(residuals) / max(len(residuals) - 1, 1))


def _wilson(rate: float, variance: float, rows: float, clusters: int) -> Interval:
    """Wilson's interval, at the number of independent rows that would give this variance."""
    size = min(rows, rate * (1 - rate) / variance) if variance else rows
    if rate in (0, 1):
        # Such rows cannot show how alike a cluster's rows are, so assume the worst.
        size = clusters
    pull = float(stdtrit(clusters - 1, 1 - _TAIL)) ** 2 / size
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1))
