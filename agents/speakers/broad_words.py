"""The words that `BroadSpeaker` can choose from, and its models of how a teammate and an eavesdropper take them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dwenv.agents.interface.lexicon import Array, Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.ratings import Ratings
from dwenv.agents.vectors.neighbours import neighbours, smallest
from dwenv.agents.vectors.table import Floats
from dwenv.words import Deck, Vocabulary, broad_vocabulary, bundled_vocabulary
from dwenv.words.spelling import resembles

ATTRIBUTES, NEAR_WORDS = 36, 4
_BREADTH_PRIORITY = 0.1
# Near words come from this many of the commonest words.
_COMMON_WORDS = 10_000
# Past this size, the eavesdropper's posterior is over an even sample of the deck.
_MOST_KEYWORDS = 4000
# The eavesdropper expects an attribute to be given once its fit passes _USUAL_FIT, and a near word by its cosine.
_USUAL_FIT, _FIT_SOFTNESS, _LEAST_USAGE, _COSINE_SHARPNESS = 0.2, 0.05, 0.01, 12.0
# The share by which a keyword that fits a clue is less likely to be in another slot.
_AVOIDANCE = 0.8


class Candidates(NamedTuple):
    """`fit` is (slots, turns, clues, candidates), and the others lack its first axis.

    `own_ratio` is the eavesdropper's likelihood ratio for the true keyword. A word's breadth is the share of the deck
    that it fits.
    """

    words: Integers
    is_near: Array
    fit: Floats
    own_ratio: Floats
    log_breadth: Floats


class BroadWords:
    """For each keyword, the attributes that fit it best and a few of its nearest words."""

    def __init__(self, ratings: Ratings, lang: str, vocabulary: Vocabulary, deck: Deck) -> None:
        self._ratings, self._table, self._vocabulary = ratings, ratings.tables[-1], vocabulary
        self.deck = sample_of(deck)
        # Each attribute's position in the vocabulary, or -1 if it may not be given.
        positions = [vocabulary.find(word) if word in broad_vocabulary(lang) else None for word in ratings.attributes]
        self._attribute_words = np.array([-1 if at is None else at for at in positions])
        self._common = Vocabulary(vocabulary[:_COMMON_WORDS])
        self._deck_fit = ratings.fit(self.deck)
        self._deck_usage = self._usage(self._deck_fit)
        self._log_breadth = np.log(np.append((self._deck_fit > _USUAL_FIT).mean(axis=0), 0) + 0.01, dtype=np.float32)
        self._fit, self._shortlists = WordCache(ratings.fit), WordCache(self._shortlist)
        self.ratios = WordCache(self._ratios)

    def candidates(self, turns: TurnBatch) -> Candidates:
        shortlists = self._shortlists(turns.lexicon, turns.targets())
        words, columns = shortlists["word"], shortlists["attribute"]
        fit, [rows] = self._fit.locate(turns.lexicon, turns.known_keywords)
        attribute_fit = fit.take(rows.T[:, :, None, None] * fit.shape[1] + columns[..., :ATTRIBUTES])
        near_vectors = turns.vectors(self._table, words[..., ATTRIBUTES:].reshape(len(turns), -1))
        cosines = turns.vectors(self._table, turns.known_keywords) @ near_vectors.mT
        near_fit = _fit_by_cosine(cosines).swapaxes(0, 1).reshape(*attribute_fit.shape[:3], NEAR_WORDS)
        return Candidates(
            words,
            columns < 0,
            np.concatenate([attribute_fit, near_fit], axis=3),
            shortlists["own ratio"],
            self._log_breadth[columns],
        )

    def _shortlist(self, keywords: Sequence[str]) -> Array:
        """(keywords, candidates): each one's word, its attribute's column or -1, and its own ratio."""
        shortlists = np.empty(
            (len(keywords), ATTRIBUTES + NEAR_WORDS), [("word", "i4"), ("attribute", "i4"), ("own ratio", "f4")]
        )
        fits, vectors = self._ratings.fit(keywords), self._table.embed(keywords)
        attribute_ratios = self._usage(fits) / self._deck_usage.mean(axis=0)
        common_vectors, deck_vectors = (neighbours(self._table, words).vectors for words in (self._common, self.deck))
        for shortlist, keyword, fit, ratios, vector in zip(
            shortlists, keywords, fits, attribute_ratios, vectors, strict=True
        ):
            # The strictest ban of any rules: a clue that shares a character with its keyword is read by spelling.
            banned = self._vocabulary.banned_by((keyword,), bans_characters=True)
            is_usable = (self._attribute_words >= 0) & ~np.isin(self._attribute_words, banned)
            # Of the attributes that fit about as well, the broader ones come first.
            priority = fit + _BREADTH_PRIORITY * self._log_breadth[:-1]
            columns = smallest(np.where(is_usable, -priority, np.inf), ATTRIBUTES)
            cosines = common_vectors @ vector
            cosines[banned[banned < len(cosines)]] = -1
            nearest = smallest(-cosines, 8 * NEAR_WORDS).tolist()
            unlike = [at for at in nearest if not resembles(self._common[at], keyword)]
            near = np.resize(
                [at for at in unlike if self._common[at] not in self._ratings.attributes] or nearest, NEAR_WORDS
            )
            near_totals = np.exp(_COSINE_SHARPNESS * common_vectors[near] @ deck_vectors.T).mean(axis=1)
            shortlist["word"] = [
                *np.where(is_usable[columns], self._attribute_words[columns], len(self._vocabulary)),
                *near,
            ]
            shortlist["attribute"] = [*columns, *[-1] * NEAR_WORDS]
            shortlist["own ratio"] = [*ratios[columns], *np.exp(_COSINE_SHARPNESS * cosines[near]) / near_totals]
        return shortlists

    def _ratios(self, words: Sequence[str]) -> Floats:
        """(words, 2, deck), as `dwenv.agents.listeners.posterior` defines them."""
        cosines = self._table.embed(words) @ neighbours(self._table, self.deck).vectors.T
        own, fit = np.exp(_COSINE_SHARPNESS * np.minimum(cosines, 0.7)), _fit_by_cosine(cosines)
        for row, column in enumerate(map(self._ratings.attributes.find, words)):
            if column is not None:
                own[row], fit[row] = self._deck_usage[:, column], self._deck_fit[:, column]
        other = 1 - _AVOIDANCE * expit((fit - _USUAL_FIT) / _FIT_SOFTNESS)
        own, other = (each / each.mean(axis=1, keepdims=True) for each in (own, other))
        return np.stack([other, own / other], axis=1, dtype=np.float32)

    @staticmethod
    def _usage(fit: Floats) -> Floats:
        """(keywords, attributes): P(attribute | keyword), as the eavesdropper models it."""
        usage = _LEAST_USAGE + expit((fit - _USUAL_FIT) / _FIT_SOFTNESS)
        shares: Floats = usage / usage.sum(axis=1, keepdims=True)
        return shares


broad_words = lru_cache(maxsize=8)(BroadWords)


@lru_cache(maxsize=4)
def with_attributes(vocabulary: Vocabulary, lang: str) -> Vocabulary:
    """The bundled vocabulary with all the attributes. A vocabulary that the user chose stays as it is."""
    return Vocabulary([*vocabulary, *broad_vocabulary(lang)]) if vocabulary is bundled_vocabulary(lang) else vocabulary


@lru_cache(maxsize=4)
def sample_of(deck: Deck) -> Deck:
    return deck if len(deck) <= _MOST_KEYWORDS else Deck(deck[:: 1 + len(deck) // _MOST_KEYWORDS])


def _fit_by_cosine(cosines: Floats) -> Floats:
    """On the scale of the ratings."""
    fit: Floats = ((cosines - np.float32(0.1)) * np.float32(2.5)).clip(0, 1)
    return fit
