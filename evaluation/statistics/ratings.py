"""Bradley-Terry ratings on the Elo scale."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

ELO_MEAN = 1500
ELO_PER_LOGIT = 400 / np.log(10)
# A normal prior on each strength keeps an unbeaten entrant finite. Its spread, 10 logits, is about 1,700 Elo.
PRIOR_PRECISION = 0.01
_MAX_STEPS = 200
_LONGEST_STEP = 1.0


def fit_ratings(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ratings, given `points[..., i, j]`: i's wins over j, plus half their draws. Leading axes are separate fits."""
    games = points + np.swapaxes(points, -1, -2)
    identity = np.eye(points.shape[-1])
    strengths = np.zeros(points.shape[:-1])
    for _ in range(_MAX_STEPS):
        expected = expit(strengths[..., :, None] - strengths[..., None, :])
        gradient = (points - games * expected).sum(axis=-1) - PRIOR_PRECISION * strengths
        information = games * expected * (1 - expected)
        curvature = identity * (information.sum(axis=-1, keepdims=True) + PRIOR_PRECISION) - information
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        # Newton's steps overshoot where the likelihood is nearly flat.
        strengths += step / np.maximum(1, np.abs(step).max(axis=-1, keepdims=True) / _LONGEST_STEP)
        if np.abs(step).max() < 1e-9:
            break
    ratings: NDArray[np.float64] = ELO_MEAN + ELO_PER_LOGIT * strengths
    return ratings


def reaches(points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """[i, j]: whether a chain of wins and draws leads from i to j. Without one, j's lead has no upper limit."""
    linked: NDArray[np.bool_] = np.linalg.matrix_power((points > 0) | np.eye(len(points), dtype=bool), len(points))
    return linked
