"""A Bayesian eavesdropper that needs no training: it expects clues that fit their keyword, by the ratings or a cosine.

`BroadSpeaker` tries to tell it little. A cracker runs it too, since clues that mislead it have a pattern.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from dwenv.agents.interface.lexicon import Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners import posterior
from dwenv.agents.ratings import Ratings
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats
from dwenv.words import Deck

# Past this size, the posterior is over an even sample of the deck.
_MOST_KEYWORDS = 4000
# It expects an attribute to be given once its fit passes USUAL_FIT, and another word by exp(COSINE_SHARPNESS x cosine).
USUAL_FIT, _FIT_SOFTNESS, _LEAST_USAGE, COSINE_SHARPNESS = 0.2, 0.05, 0.01, 12.0
# The share by which a keyword that fits a clue is less likely to be in another slot.
_AVOIDANCE = 0.8
# The chance that a clue is not mere noise.
_RELIABILITY = np.float32(0.95)


class Eavesdropper:
    """`deck_fit` and `deck_usage` are (deck, attributes)."""

    def __init__(self, ratings: Ratings, deck: Deck) -> None:
        self._ratings, self.table, self.deck = ratings, ratings.tables[-1], sample_of(deck)
        self.deck_fit = _deck_fit(ratings, self.deck)
        self.deck_usage = usage(self.deck_fit)
        self._ratios = WordCache(self._ratios_of)

    def predict(self, turns: TurnBatch, words: Integers) -> posterior.Prediction:
        return posterior.predict(self._ratios, replace(turns, deck=self.deck), _kind_weights(turns), words)

    def posterior(self, turns: TurnBatch) -> Floats:
        """(turns, slots, its own deck)."""
        return posterior.posterior(self._ratios, replace(turns, deck=self.deck), _kind_weights(turns))

    def posteriors_by_round(self, turns: TurnBatch) -> Floats:
        """(turns, rounds, slots, its own deck): its posterior before each round of the history."""
        ratios, [rows] = self._ratios.locate(turns.lexicon, turns.history)
        posteriors = np.ones((len(turns), rows.shape[2], rows.shape[1], len(self.deck)), np.float32)
        for round in range(1, rows.shape[2]):
            weight = _RELIABILITY * (turns.history[:, :, round - 1, None, None] != turns.lexicon.empty)
            other, own = np.moveaxis(1 + weight * (ratios[rows[:, :, round - 1]] - 1), 2, 0)
            posteriors[:, round] = posteriors[:, round - 1] * own * other.prod(axis=1, keepdims=True)
            posteriors[:, round] /= posteriors[:, round].mean(axis=2, keepdims=True)
            posteriors[:, round] += 1e-12
        return posteriors / np.float32(len(self.deck))

    def own_ratios(self, words: Sequence[str]) -> Floats:
        """(words, its own deck)."""
        return self._ratios_of(words)[:, posterior.OWN]

    def _ratios_of(self, words: Sequence[str]) -> Floats:
        """(words, 2, deck), as `dwenv.agents.listeners.posterior` defines them."""
        cosines = self.table.embed(words) @ neighbours(self.table, self.deck).vectors.T
        own = np.exp(COSINE_SHARPNESS * np.minimum(cosines, 0.7))
        for row, column in enumerate(map(self._ratings.attributes.find, words)):
            if column is not None:
                own[row] = self.deck_usage[:, column]
        fit = _fit_given_cosines(self._ratings, words, self.deck_fit, cosines)
        other = 1 - _AVOIDANCE * expit((fit - USUAL_FIT) / _FIT_SOFTNESS)
        own, other = (each / each.mean(axis=1, keepdims=True) for each in (own, other))
        return np.stack([other, own / other], axis=1, dtype=np.float32)


eavesdropper = lru_cache(maxsize=8)(Eavesdropper)


def usage(fit: Floats) -> Floats:
    """(keywords, attributes): P(attribute | keyword)."""
    odds = _LEAST_USAGE + expit((fit - USUAL_FIT) / _FIT_SOFTNESS)
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


def word_fit(ratings: Ratings, words: Sequence[str], deck: Deck) -> Floats:
    """(words, deck): an attribute's fit by the ratings, and any other word's by its cosine."""
    table = ratings.tables[-1]
    cosines = table.embed(words) @ neighbours(table, deck).vectors.T
    return _fit_given_cosines(ratings, words, _deck_fit(ratings, deck), cosines)


def _fit_given_cosines(ratings: Ratings, words: Sequence[str], deck_fit: Floats, cosines: Floats) -> Floats:
    fit = fit_by_cosine(cosines)
    for row, column in enumerate(map(ratings.attributes.find, words)):
        if column is not None:
            fit[row] = deck_fit[:, column]
    return fit


@lru_cache(maxsize=8)
def _deck_fit(ratings: Ratings, deck: Deck) -> Floats:
    # Training reuses this result, so its rounding must not depend on the number of threads.
    with threadpool_limits(1):
        return ratings.fit(deck)


def fit_by_cosine(cosines: Floats) -> Floats:
    """On the scale of the ratings."""
    fit: Floats = ((cosines - np.float32(0.1)) * np.float32(2.5)).clip(0, 1)
    return fit


@lru_cache(maxsize=4)
def sample_of(deck: Deck) -> Deck:
    return deck if len(deck) <= _MOST_KEYWORDS else Deck(deck[:: ceil(len(deck) / _MOST_KEYWORDS)])


def _kind_weights(turns: TurnBatch) -> Floats:
    return np.full((*turns.history.shape, 1), _RELIABILITY)
