import choix
import numpy as np
import pytest
from scipy.special import expit

from dwenv.evaluation.runs.plan import Pairing, Plan
from dwenv.evaluation.statistics.intervals import difference_interval, rate_interval
from dwenv.evaluation.statistics.ratings import ELO_MEAN, ELO_PER_LOGIT, PRIOR_PRECISION, fit_ratings
from dwenv.evaluation.statistics.standings import round_robin
from dwenv.evaluation.statistics.tally import Count, Tally
from dwenv.rules.records import Entrant

STRENGTHS = np.array([0.7, 0.0, -0.7])
PAIRINGS = [Pairing(i, j, int(i > j)) for i in range(3) for j in range(3) if i != j]


def test_ratings_agree_with_choix():
    rng = np.random.default_rng(0)
    wins, draws = rng.integers(0, 30, (5, 5)) * (1 - np.eye(5, dtype=int)), np.triu(rng.integers(0, 9, (5, 5)), 1)
    points = wins + (draws + draws.T) / 2
    # Twice the data, with twice the penalty, turns each draw into a win for either side.
    games = [pair for pair in np.ndindex(5, 5) for _ in range(int(2 * points[pair]))]
    expected = choix.opt_pairwise(5, games, alpha=PRIOR_PRECISION, tol=1e-10)
    np.testing.assert_allclose(fit_ratings(points), ELO_MEAN + ELO_PER_LOGIT * expected, atol=0.01)


def test_the_scale_is_elos_and_an_unbeaten_entrant_stays_finite():
    assert abs(np.diff(fit_ratings(np.array([[0, 1e4], [1e5, 0]])))[0] - 400) < 0.01
    assert np.isfinite(fit_ratings(np.array([[0, 1e6], [0, 0]]))).all()


def simulated(rng, deals):
    """Games with draws, in which luck belongs to the deal: all the games of a deal share most of it."""
    entrants = tuple(Entrant(*[name] * 4) for name in "abc")
    described = dict.fromkeys(("lang", "deck", "vocabulary"), "") | {"agents": {}, "software": {}, "play_out": False}
    tally = Tally(
        Plan(kind="tournament", seed=0, deals=deals, rules="meta", entrants=entrants, pairings=PAIRINGS, **described)
    )
    shared = rng.random(deals)
    for number, (red, blue, leg) in enumerate(PAIRINGS):
        luck = np.where(rng.random(deals) < 0.8, 1 - shared if leg else shared, rng.random(deals))
        margin = expit(STRENGTHS[red] - STRENGTHS[blue]) - luck
        tally.counts[:, number, :, Count.GAMES] = 1
        tally.counts[:, number, :, Count.WINS] = np.stack([margin > 0.1, margin < -0.1], axis=1)
        tally.counts[:, number, :, Count.DRAWS] = (abs(margin) <= 0.1)[:, None]
    return tally


@pytest.mark.parametrize(("deals", "most"), [(2, 1), (5, 1), (20, 0.99), (80, 0.98)])
def test_intervals_cover_the_true_ratings_leads_and_scores(deals, most):
    rng, covered = np.random.default_rng(0), {"rating": [], "lead": [], "score": []}
    truth = dict(zip("abc", STRENGTHS, strict=True))
    for _ in range(200):
        standings, pairs = round_robin(simulated(rng, deals))
        for each in standings:
            covered["rating"].append((ELO_MEAN + ELO_PER_LOGIT * truth[each.agent], *each.rating_interval))
        for pair in pairs:
            lead = truth[pair.agent] - truth[pair.opponent]
            covered["lead"].append((ELO_PER_LOGIT * lead, *pair.rating_lead_interval))
            covered["score"].append((expit(lead), *pair.interval))
    shares = {kind: np.mean([low <= true <= high for true, low, high in rows]) for kind, rows in covered.items()}
    assert all(0.92 <= share <= most for share in shares.values()), shares


def test_a_perfect_record_is_not_certainty():
    low, high = rate_interval(np.full(20, 2), np.full(20, 2))
    assert 0.75 < low < 0.9 and high == 1


@pytest.mark.parametrize("deals", [2, 5, 20])
def test_intervals_cover_the_true_gap(deals):
    rng, turns, covered = np.random.default_rng(0), np.full(deals, 16), []
    for _ in range(400):
        own, crossed = rng.binomial(16, rng.beta(49, 1, deals)), rng.binomial(16, rng.beta(6, 2, deals))
        rates = (each for hits in (own, crossed) for each in (hits.mean() / 16, rate_interval(hits, turns)))
        low, high = difference_interval(*rates)
        covered.append(low <= 0.98 - 0.75 <= high)
    assert np.mean(covered) >= 0.93
