"""The words that `BroadSpeaker` can choose from."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from dwenv.agents.interface.lexicon import Array, Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.eavesdropper import COSINE_SHARPNESS, USUAL_FIT, eavesdropper, fit_by_cosine, usage
from dwenv.agents.ratings import Ratings
from dwenv.agents.vectors.neighbours import neighbours, smallest
from dwenv.agents.vectors.table import Floats
from dwenv.words import Deck, Vocabulary, broad_vocabulary, bundled_vocabulary
from dwenv.words.spelling import resembles

ATTRIBUTES, NEAR_WORDS = 44, 4
# Attributes are ranked by fit + _BREADTH_PRIORITY x log(breadth).
_BREADTH_PRIORITY = 0.2
# Near words come from this many of the commonest words.
COMMON_WORDS = 10_000
_SHORTLIST = np.dtype([("word", "i4"), ("attribute", "i4"), ("own ratio", "f4")])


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
        self.eavesdropper = eavesdropper(ratings, deck)
        self._ratings, self._table, self._vocabulary = ratings, self.eavesdropper.table, vocabulary
        # Each attribute's position in the vocabulary, or -1 if it may not be given.
        positions = [vocabulary.find(word) if word in broad_vocabulary(lang) else None for word in ratings.attributes]
        self._attribute_words = np.array([-1 if at is None else at for at in positions])
        self._common = Vocabulary(vocabulary[:COMMON_WORDS])
        # The last entry is for a near word.
        breadth = np.append((self.eavesdropper.deck_fit > USUAL_FIT).mean(axis=0), 0)
        self._log_breadth = np.log(breadth + 0.01, dtype=np.float32)
        self._fit, self._shortlists = WordCache(ratings.fit), WordCache(self._shortlists_of)

    def candidates(self, turns: TurnBatch) -> Candidates:
        shortlists = self._shortlists(turns.lexicon, turns.targets())
        words, columns = shortlists["word"], shortlists["attribute"]
        fit, [rows] = self._fit.locate(turns.lexicon, turns.known_keywords)
        attribute_fit = fit.take(rows.T[:, :, None, None] * fit.shape[1] + columns[..., :ATTRIBUTES])
        near_vectors = turns.vectors(self._table, words[..., ATTRIBUTES:].reshape(len(turns), -1))
        cosines = turns.vectors(self._table, turns.known_keywords) @ near_vectors.mT
        near_fit = fit_by_cosine(cosines).swapaxes(0, 1).reshape(*attribute_fit.shape[:3], NEAR_WORDS)
        every_fit = np.concatenate([attribute_fit, near_fit], axis=3)
        return Candidates(words, columns < 0, every_fit, shortlists["own ratio"], self._log_breadth[columns])

    def _shortlists_of(self, keywords: Sequence[str]) -> Array:
        """(keywords, candidates): each one's word, its attribute's column or -1, and its own ratio."""
        shortlists = np.empty((len(keywords), ATTRIBUTES + NEAR_WORDS), _SHORTLIST)
        fits, common_vectors = self._ratings.fit(keywords), neighbours(self._table, self._common).vectors
        attribute_ratios = usage(fits) / self.eavesdropper.deck_usage.mean(axis=0)
        deck_vectors = neighbours(self._table, self.eavesdropper.deck).vectors
        rows = zip(
            shortlists, keywords, fits, attribute_ratios, self._table.embed(keywords) @ common_vectors.T, strict=True
        )
        for shortlist, keyword, fit, ratios, cosines in rows:
            # The strictest ban of any rules: a character that a clue shares with its keyword would reveal the keyword.
            banned = self._vocabulary.banned_by((keyword,), bans_characters=True)
            is_usable = (self._attribute_words >= 0) & ~np.isin(self._attribute_words, banned)
            priority = fit + _BREADTH_PRIORITY * self._log_breadth[:-1]
            columns = smallest(np.where(is_usable, -priority, np.inf), ATTRIBUTES)
            attributes = np.where(is_usable[columns], self._attribute_words[columns], len(self._vocabulary))

            cosines[banned[banned < len(cosines)]] = -1
            near = self._near_words(keyword, cosines)
            near_totals = np.exp(COSINE_SHARPNESS * (common_vectors[near] @ deck_vectors.T)).mean(axis=1)
            shortlist["word"], shortlist["attribute"] = [*attributes, *near], [*columns, *[-1] * NEAR_WORDS]
            shortlist["own ratio"] = [*ratios[columns], *np.exp(COSINE_SHARPNESS * cosines[near]) / near_totals]
        return shortlists

    def _near_words(self, keyword: str, cosines: Floats) -> Integers:
        """The nearest words that are no attributes, and are not spelled like the keyword."""
        nearest = smallest(-cosines, 8 * NEAR_WORDS).tolist()
        unlike = (
            at
            for at in nearest
            if self._common[at] not in self._ratings.attributes and not resembles(self._common[at], keyword)
        )
        return np.resize([*islice(unlike, NEAR_WORDS)] or nearest, NEAR_WORDS)


broad_words = lru_cache(maxsize=8)(BroadWords)


@lru_cache(maxsize=4)
def with_attributes(vocabulary: Vocabulary, lang: str) -> Vocabulary:
    """The bundled vocabulary with all the attributes. A vocabulary that the user chose stays as it is."""
    return Vocabulary([*vocabulary, *broad_vocabulary(lang)]) if vocabulary is bundled_vocabulary(lang) else vocabulary
