"""How well each broad attribute fits any keyword: rated for the bundled deck, and predicted for other words."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.table import Floats
from dwenv.arguments import check_argument, checked
from dwenv.files.formats import short_checksum
from dwenv.words import Deck, bundled_deck, check_lang
from dwenv.words.ratings import attributes, public_passes
from dwenv.words.spelling import Words

PUBLIC_TABLES = ("default", "corpus", "tuned")
# Kernel ridge regression from word vectors, with the kernel exp(_SHARPNESS x (cosine - 1)).
_SHARPNESS, _RIDGE = 2.5, 0.1
# Ridge regression of each attribute on all the others.
_ATTRIBUTE_RIDGE = 5.0
# A pass leaves out much that is true, so a rated keyword's fit blends in the two predictions.
_BLEND = np.array([0.7, 0.15, 0.15], np.float32)


class AttributeRatings(NamedTuple):
    """`values` is (keywords, attributes), from 0 to 1. Where `is_rated` is false, the row is predicted from vectors."""

    keywords: Words
    attributes: Words
    values: Floats
    is_rated: np.ndarray[tuple[int], np.dtype[np.bool_]]


@checked
def attribute_ratings(keywords: Iterable[str] | None = None, lang: str = "zh") -> AttributeRatings:
    """The public, model-labelled ratings of these keywords, or of the bundled deck."""
    ratings = public_ratings(check_lang(lang))
    words = tuple(ratings.deck if keywords is None else [keywords] if isinstance(keywords, str) else keywords)
    for word in words:
        check_argument("each keyword", word, str)
    is_rated = np.array([word in ratings.deck for word in words], bool)
    return AttributeRatings(words, ratings.attributes.words, ratings.fit(words), is_rated)


class Ratings:
    """`passes` is (passes, deck, attributes). The `tables` carry the ratings over to other keywords."""

    def __init__(self, lang: str, passes: Floats, tables: Sequence[VectorTable], deck: Deck | None = None) -> None:
        self.deck, self.attributes, self.tables = deck or bundled_deck(lang), attributes(lang), tuple(tables)
        self.checksum, rated = short_checksum(passes.tobytes()), passes.mean(axis=0)
        self.mean, self.deviation = rated.mean(axis=0), rated.std(axis=0) + 0.02
        centred = (rated - self.mean).astype(np.float64)

        self._deck_vectors = self._embed(self.deck)
        # Rounding depends on the number of threads, and the training of an attacker would amplify it.
        with threadpool_limits(1):
            inverse = np.linalg.inv(self._kernel(self._deck_vectors) + _RIDGE * np.eye(len(self.deck)))
            self._weights = (inverse @ centred).astype(np.float32)
            # Both are leave-one-out predictions, in closed form: neither sees the rating that it predicts.
            from_vectors = rated - self._weights / np.diag(inverse)[:, None]
            precision = np.linalg.inv(centred.T @ centred + _ATTRIBUTE_RIDGE * np.eye(len(self.attributes)))
            from_attributes = rated - centred @ precision / np.diag(precision)
        self._deck_estimates = np.stack([rated, from_attributes, from_vectors], axis=1, dtype=np.float32)

    def estimates(self, keywords: Sequence[str]) -> Floats:
        """(keywords, 3, attributes): the passes' mean, a prediction from the other attributes, and one from vectors.

        A keyword outside the deck has the last of these three times.
        """
        estimates = np.empty((len(keywords), 3, len(self.attributes)), np.float32)
        rows = np.array([-1 if row is None else row for row in map(self.deck.find, keywords)], np.intp)
        others = [keyword for keyword, row in zip(keywords, rows, strict=True) if row < 0]
        estimates[rows >= 0] = self._deck_estimates[rows[rows >= 0]]
        estimates[rows < 0] = self.predict(others)[:, None]
        return estimates

    def predict(self, words: Sequence[str]) -> Floats:
        """(words, attributes), from the words' vectors alone."""
        predicted: Floats = self.mean + self._kernel(self._embed(words)) @ self._weights
        return predicted

    def fit(self, keywords: Sequence[str]) -> Floats:
        """(keywords, attributes): one number from 0 to 1."""
        blended: Floats = (_BLEND @ self.estimates(keywords)).clip(0, 1)
        return blended

    def _embed(self, words: Sequence[str]) -> Floats:
        return np.hstack([table.embed(words) for table in self.tables])

    def _kernel(self, vectors: Floats) -> Floats:
        mean_cosines = vectors @ self._deck_vectors.T / len(self.tables)
        kernel: Floats = np.exp(_SHARPNESS * (mean_cosines - 1))
        return kernel


@cache
def public_ratings(lang: str) -> Ratings:
    return Ratings(lang, public_passes(lang), [load_vectors(name, lang) for name in PUBLIC_TABLES])
