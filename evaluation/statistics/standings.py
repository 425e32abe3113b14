"""A tournament's standings, ratings and head-to-head results."""

from itertools import combinations
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from dwenv.evaluation.statistics.intervals import Interval, percentile_interval, rate_interval, resampled_totals
from dwenv.evaluation.statistics.ratings import fit_ratings, reaches
from dwenv.evaluation.statistics.tally import Count, Tally

_RATES = {
    "win_rate": (Count.WINS, Count.GAMES),
    "draw_rate": (Count.DRAWS, Count.GAMES),
    "decode_rate": (Count.DECODED, Count.TURNS),
    "intercept_rate": (Count.INTERCEPTIONS, Count.CHANCES),
    "intercepted_rate": (Count.INTERCEPTED, Count.EXPOSED),
    "forfeit_rate": (Count.FORFEITS, Count.MOVES),
}


class Standing(Struct, frozen=True, kw_only=True):
    """An entrant's results. `score` is wins plus half the draws, and `intervals` has one for it and for each rate.

    In self-play the entrant is both sides, so a game counts twice in `games`. An end of `rating_interval` that is not
    bounded comes only from the prior: between this entrant and another, no chain of wins and draws leads back.
    """

    agent: str
    games: int
    score: float
    win_rate: float
    draw_rate: float
    decode_rate: float
    intercept_rate: float
    intercepted_rate: float
    forfeit_rate: float
    intervals: dict[str, Interval]
    rating: float | None = None
    rating_interval: Interval | None = None
    bounded_below: bool = True
    bounded_above: bool = True


class HeadToHead(Struct, frozen=True):
    """`agent`'s score against `opponent`, and its lead in rating. Both intervals are paired by deal.

    There is no lead until every pair has met. One that is not `bounded` has no upper limit but the prior: no chain
    of wins and draws leads from `opponent` to `agent`.
    """

    agent: str
    opponent: str
    games: int
    score: float
    interval: Interval
    rating_lead: float | None = None
    rating_lead_interval: Interval | None = None
    bounded: bool = True

    @property
    def significant(self) -> bool:
        return self.rating_lead_interval is not None and self.rating_lead_interval[0] > 0


def points(counts: NDArray[Any]) -> NDArray[np.float64]:
    scored: NDArray[np.float64] = counts[..., Count.WINS] + counts[..., Count.DRAWS] / 2
    return scored


def pooled_rate(hits: NDArray[Any], trials: NDArray[Any]) -> float:
    return float(hits.sum() / max(trials.sum(), 1))


def self_play_standings(tally: Tally) -> list[Standing]:
    entrants = tally.plan.entrants
    return [_standing(entrants[i].name, counts) for i, j, counts in tally.by_deal() if i == j and counts.any()]


def round_robin(tally: Tally) -> tuple[list[Standing], list[HeadToHead]]:
    """The standings and every pair's result: best first, or unrated and as entered if some pairing has had no game."""
    names = [entrant.name for entrant in tally.plan.entrants]
    everyone = range(len(names))
    # Deals x entrant x opponent x Count, without self-play.
    counts = np.zeros((len(tally.begun_deals()), len(names), len(names), len(Count)), np.int32)
    for i, j, totals in tally.by_deal():
        if i != j:
            counts[:, i, j] = totals
    rated, scores = tally.all_have_met(), points(counts.sum(axis=0))
    ratings = fit_ratings(scores) if rated else np.zeros(len(names))
    ranked = [i for i in sorted(everyone, key=lambda i: -ratings[i]) if counts[:, i].any()]
    standings = {i: _standing(names[i], counts[:, i].sum(axis=1)) for i in ranked}
    pairs = {}
    for i, j in combinations(ranked, 2):
        scored, games = points(counts[:, i, j]), counts[:, i, j, Count.GAMES]
        if games.any():
            result = int(games.sum()), pooled_rate(scored, games), rate_interval(scored, games)
            pairs[i, j] = HeadToHead(names[i], names[j], *result)
    if rated:
        # Each entrant's unseen deal, of two games, is spread over its opponents.
        unseen = 2 * (1 - np.eye(len(names))) / (len(names) - 1)
        resampled, linked = fit_ratings(resampled_totals(points(counts), unseen)), reaches(scores)
        for i, standing in standings.items():
            interval = percentile_interval(resampled[:, i], ratings[i], len(counts))
            bounds = {"bounded_below": bool(linked[i].all()), "bounded_above": bool(linked[:, i].all())}
            standings[i] = replace(standing, rating=float(ratings[i]), rating_interval=interval, **bounds)
        for (i, j), pair in pairs.items():
            lead = float(ratings[i] - ratings[j])
            interval = percentile_interval(resampled[:, i] - resampled[:, j], lead, len(counts))
            pairs[i, j] = replace(pair, rating_lead=lead, rating_lead_interval=interval, bounded=bool(linked[j, i]))
    return list(standings.values()), list(pairs.values())


def _standing(name: str, counts: NDArray[Any]) -> Standing:
    ratios = {"score": (points(counts), counts[:, Count.GAMES])}
    ratios |= {rate: (counts[:, hits], counts[:, trials]) for rate, (hits, trials) in _RATES.items()}
    rates: dict[str, Any] = {rate: pooled_rate(*ratio) for rate, ratio in ratios.items()}
    intervals = {rate: rate_interval(*ratio) for rate, ratio in ratios.items()}
    return Standing(agent=name, games=int(counts[:, Count.GAMES].sum()), intervals=intervals, **rates)
