"""What vector tables, attribute ratings and word lists say about a clue and a keyword, as features for a network."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.lexicon import Array
from dwenv.agents.listeners.similarity import cosine_statistics
from dwenv.agents.ratings import PUBLIC_TABLES, Ratings, public_ratings
from dwenv.agents.vectors import load_vectors
from dwenv.agents.vectors.recipes import PUBLIC_RATINGS, RESERVED_RATINGS
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.files.formats import short_checksum
from dwenv.words.ratings import public_passes, reserved_passes, reserved_word_lists
from dwenv.words.reserved import note_reserved_use
from dwenv.words.spelling import Words, fold
from dwenv.words.written_clues import written_clues

# `public` is for any agent, `judge` has the reserved data alone, and `all` is for the benchmark's attackers.
Source = Literal["public", "judge", "all"]
WordLists = Sequence[Mapping[str, Words]]

JUDGE_TABLES = ("judge", "stranger")
_PROFILE_DIM = 64
# A word stands for the attributes that are nearest to it, with weights softmax(_SYNONYM_SHARPNESS x cosine).
_SYNONYM_SHARPNESS = 20.0
# Brings cosines to about unit spread.
_COSINE_SCALE = 5.0
_LIST_SCALE = np.float32(100)


class Knowledge:
    """Describe clues with `of_clues` and keywords with `of_keywords`. `features` then compares every pair.

    A description is a row of a structured array. Both kinds have these fields:

    - `table 0`, `table 1`, ...: the word's unit vector in each table.
    - `profile`: its ratings, in the principal components of the deck's ratings.
    - `list row`, `list column`: its index among the listed words, and among the deck's keywords, or 0 if it has none.
    """

    def __init__(self, lang: str, ratings: Ratings, word_lists: WordLists = (), names: Words = ()) -> None:
        self.lang, self.ratings, self.tables, self._names = lang, ratings, ratings.tables, names
        self._attribute_vectors = np.hstack([table.embed(ratings.attributes) for table in self.tables])
        standardised = (ratings.fit(ratings.deck) - ratings.mean) / ratings.deviation
        # As for `Ratings`, the result must not depend on the number of threads.
        with threadpool_limits(1):
            self._profile_axes = np.linalg.eigh(standardised.T @ standardised)[1][:, -_PROFILE_DIM:]

        # listed[word, keyword] is higher the earlier and the more often the word is listed. Index 0 is for none.
        listed_words = dict.fromkeys(fold(word) for lists in word_lists for words in lists.values() for word in words)
        self._list_row = {word: row for row, word in enumerate(listed_words, 1)}
        self._listed = np.zeros((len(self._list_row) + 1, len(ratings.deck) + 1), np.uint8)
        for lists in word_lists:
            for column, keyword in enumerate(ratings.deck, 1):
                words = lists.get(keyword, ())
                rows = [self._list_row[fold(word)] for word in words]
                by_rank = np.linspace(2 * _LIST_SCALE, _LIST_SCALE, len(words), dtype=np.uint8)
                self._listed[rows, column] += by_rank // len(word_lists)

    @cache  # noqa: B019
    def provenance(self) -> Provenance:
        models = dict.fromkeys([*(model for table in self.tables for model in table.models), *self._names])
        data = [table.checksum.encode() for table in self.tables]
        data += [self.ratings.checksum.encode(), self._listed.tobytes()]
        return Provenance(tuple(models), {"knowledge": short_checksum(b"".join(data))})

    def of_clues(self, texts: Sequence[str]) -> Array:
        """Further fields: `attribute`, its index or -1; `synonyms`, its weight on each attribute; and `features`."""
        columns = self._of_words(texts, self.ratings.predict(texts))
        cosines = np.hstack([columns[f"table {at}"] for at in range(len(self.tables))]) @ self._attribute_vectors.T
        weights = np.exp(_SYNONYM_SHARPNESS * (cosines - cosines.max(axis=1, keepdims=True)) / len(self.tables))
        attribute = np.array([-1 if at is None else at for at in map(self.ratings.attributes.find, texts)], np.int32)
        breadth = np.where(attribute >= 0, 10 * self.ratings.mean[attribute], 0)
        nearest_attribute_cosine = 2 * cosines.max(axis=1) / len(self.tables)
        return _structured(
            columns,
            attribute=attribute,
            synonyms=weights / weights.sum(axis=1, keepdims=True),
            features=np.column_stack([attribute >= 0, breadth, nearest_attribute_cosine]),
        )

    def of_keywords(self, texts: Sequence[str]) -> Array:
        """Further fields: `estimates`, (attributes + 1, 3); the `standardised` fit of each attribute; `features`."""
        fit = self.ratings.fit(texts)
        columns = self._of_words(texts, fit)
        is_in_deck = columns["list column"] > 0
        # For each table, the keyword's cosine with its nearest words.
        top_cosines = [_COSINE_SCALE * cosine_statistics(table, self.lang, texts)[:, 2] for table in self.tables]
        return _structured(
            columns,
            # The last row is for a clue that is no attribute.
            estimates=np.pad(3 * self.ratings.estimates(texts).mT, ((0, 0), (0, 1), (0, 0))),
            standardised=(fit - self.ratings.mean) / self.ratings.deviation,
            features=np.column_stack([is_in_deck, *top_cosines]),
        )

    def features(self, clues: Array, keywords: Array | Mapping[str, Array]) -> Floats:
        """From descriptions of shapes (turns, clues) and (turns, keywords) to (turns, clues, keywords, features)."""
        vector_names = [*(f"table {at}" for at in range(len(self.tables))), "profile"]
        of_pairs = [_COSINE_SCALE * (clues[name] @ keywords[name].mT) for name in vector_names]
        # How well the attributes that the clue resembles fit the keyword.
        of_pairs.append(clues["synonyms"] @ keywords["standardised"].mT / 2)
        if self._list_row:
            # Whether the clue is listed for the keyword, and the keyword for the clue.
            pairs = clues["list row"][:, :, None], keywords["list column"][:, None, :]
            reversed_pairs = keywords["list row"][:, None, :], clues["list column"][:, :, None]
            of_pairs += [
                self._listed.take(rows * self._listed.shape[1] + columns) / _LIST_SCALE
                for rows, columns in (pairs, reversed_pairs)
            ]
        estimates = keywords["estimates"].swapaxes(1, 2)[np.arange(len(clues))[:, None], clues["attribute"]]
        of_one_word = [clues["features"][:, :, None], keywords["features"][:, None]]
        return join_features([*(each[..., None] for each in of_pairs), estimates, *of_one_word])

    def _of_words(self, texts: Sequence[str], fit: Floats) -> dict[str, Array]:
        columns: dict[str, Array] = {f"table {at}": table.embed(texts) for at, table in enumerate(self.tables)}
        columns["profile"] = unit_rows((fit - self.ratings.mean) / self.ratings.deviation @ self._profile_axes)
        columns["list row"] = np.array([self._list_row.get(fold(text), 0) for text in texts], np.int32)
        columns["list column"] = np.array(
            [0 if at is None else 1 + at for at in map(self.ratings.deck.find, texts)], np.int32
        )
        return columns


def bundled_knowledge(source: Source, lang: str) -> Knowledge:
    if source != "public":
        note_reserved_use()
    return _bundled_knowledge(source, lang)


@cache
def _bundled_knowledge(source: Source, lang: str) -> Knowledge:
    if source == "public":
        return Knowledge(lang, public_ratings(lang), names=(PUBLIC_RATINGS,))
    names: Words = JUDGE_TABLES
    passes, word_lists = reserved_passes(lang), reserved_word_lists(lang)
    if source == "all":
        names, passes = (*names, *PUBLIC_TABLES), np.concatenate([passes, public_passes(lang)])
        word_lists = [*word_lists, written_clues(lang)]
    ratings = Ratings(lang, passes, [load_vectors(name, lang) for name in names])
    return Knowledge(lang, ratings, word_lists, (RESERVED_RATINGS,))


def join_features(parts: Sequence[Array]) -> Floats:
    """The parts side by side on their last axis, broadcast on the others."""
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    # In memory each feature is one block, which makes both the copying and the networks' products faster.
    features = np.empty((sum(part.shape[-1] for part in parts), *shape), np.float32)
    for row, column in zip(features, (part[..., at] for part in parts for at in range(part.shape[-1])), strict=True):
        row[...] = column
    return np.moveaxis(features, 0, -1)


def _structured(columns: dict[str, Array], **more: Any) -> Array:
    """A structured array, so that one index takes all of a word's columns."""
    columns = {
        name: each if each.dtype.kind == "i" else each.astype(np.float32) for name, each in (columns | more).items()
    }
    fields = [(name, each.dtype, each.shape[1:]) for name, each in columns.items()]
    rows = np.empty(len(columns["profile"]), fields)
    for name, each in columns.items():
        rows[name] = each
    return rows
