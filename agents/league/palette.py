"""The words that the speaker can reach, and how each lies to a keyword."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.listeners.heard import Numbers
from dwenv.agents.vectors.neighbours import smallest
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.words import Vocabulary, WordList
from dwenv.words.spelling import HAN, fold

MOST_WORDS = 10_000
SHORTLIST = 1024
_MOST_PROFILES = 4096
_SHARED_START, _SHARED_RUN = 3, 4


class Profiles(NamedTuple):
    """A row for each keyword. `nearness` is in standard deviations, over all tables; `vectors` is as the palette's."""

    vectors: Floats
    nearness: Floats
    shortlists: NDArray[np.int32]
    banned: NDArray[np.bool_]


class Palette:
    """`vectors` has the tables side by side, each scaled so that a product is a cosine in standard deviations.

    Tables of one model share a `family`, and count together as one.
    """

    def __init__(self, tables: Sequence[VectorTable], vocabulary: WordList) -> None:
        self.tables, self.words = tuple(tables), Vocabulary(vocabulary[:MOST_WORDS])
        self.parts = [
            slice(end - t.dim, end) for t, end in zip(tables, np.cumsum([t.dim for t in tables]), strict=True)
        ]
        models = [table.models or at for at, table in enumerate(tables)]
        self.family = np.array([models.index(each) for each in models])
        self.weights = (1 / np.bincount(self.family)[self.family]).astype(np.float32)
        units = [table.embed(self.words) for table in tables]
        self.scales = [np.sqrt(_spread(each)) for each in units]
        self.vectors = np.hstack([each / scale for each, scale in zip(units, self.scales, strict=True)])
        self.rarity = np.log1p(np.arange(len(self.words), dtype=np.float32) / 500)
        self._folded = [fold(word) for word in self.words]
        self._rows: dict[str, int] = {}
        self.profiles: Profiles = self._profiles([])

    def embed(self, texts: Sequence[str]) -> Floats:
        return np.hstack([table.embed(texts) / scale for table, scale in zip(self.tables, self.scales, strict=True)])

    def nearness(self, vectors: Floats) -> Floats:
        """Keywords x words, scaled for each keyword to a mean of 0 and a spread of 1."""
        near = (vectors * self.weights.repeat([table.dim for table in self.tables])) @ self.vectors.T
        scaled: Floats = (near - near.mean(axis=1, keepdims=True)) / (near.std(axis=1, keepdims=True) + 1e-6)
        return scaled

    def rows(self, keywords: Sequence[str]) -> Numbers:
        """Their rows of `profiles`, which hold until the next call."""
        if len(self._rows) > _MOST_PROFILES:
            self._rows = {}
        if new := [word for word in dict.fromkeys(keywords) if word not in self._rows]:
            first, end = len(self._rows), len(self._rows) + len(new)
            if end > len(self.profiles.vectors):
                grown: list[Any] = [np.resize(part, (2 * end, part.shape[1])) for part in self.profiles]
                self.profiles = Profiles(*grown)
            for part, filled in zip(self.profiles, self._profiles(new), strict=True):
                part[first:end] = filled
            self._rows.update(zip(new, range(first, end), strict=True))
        return np.array([self._rows[word] for word in keywords])

    def _profiles(self, keywords: Sequence[str]) -> Profiles:
        vectors = self.embed(keywords)
        nearness = self.nearness(vectors)
        banned, shortlists = np.zeros(nearness.shape, bool), np.zeros((len(keywords), SHORTLIST), np.int32)
        for row, keyword in enumerate(keywords):
            # The strictest ban, under any rules: a clue that shares a character leans on it, legal or not.
            banned[row, self.words.banned_by((keyword,), bans_characters=True)] = True
            near = smallest(np.where(banned[row], np.inf, -nearness[row]), SHORTLIST + 64).tolist()
            pieces = _pieces(fold(keyword))
            plain = [at for at in near if not pieces or not _leans_on(self._folded[at], fold(keyword), pieces)]
            shortlists[row] = np.resize(plain or near, SHORTLIST)
        return Profiles(vectors, nearness, shortlists, banned)


palette_for = lru_cache(maxsize=4)(Palette)


def leans_on_spelling(clue: str, keyword: str) -> bool:
    """Whether the two begin alike, share a run of letters, or one holds the other."""
    pieces = _pieces(fold(keyword))
    return bool(pieces) and _leans_on(fold(clue), fold(keyword), pieces)


def _leans_on(clue: str, keyword: str, pieces: list[str]) -> bool:
    if clue[:_SHARED_START] == keyword[:_SHARED_START] or (len(clue) > 2 and clue in keyword):
        return True
    return any(map(clue.__contains__, pieces))


def _pieces(keyword: str) -> list[str]:
    if HAN.search(keyword):
        return []
    return [keyword[at : at + _SHARED_RUN] for at in range(max(1, len(keyword) - _SHARED_RUN + 1))]


def _spread(units: Floats) -> np.float32:
    """Of the cosines between words at large."""
    some = units[:: 1 + len(units) // 256]
    return np.float32(max((some @ some.T)[np.triu_indices(len(some), 1)].std() if len(some) > 2 else 1, 0.02))
