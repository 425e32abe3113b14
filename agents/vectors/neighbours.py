"""A word list placed in a table's space, for finding the words near a keyword."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.vectors.table import VectorTable, unit_rows
from dwenv.words import WordList

_SHORTLIST = 256
_SAMPLE = 2000


class Neighbours:
    """`vectors` has a unit row for each of `words`."""

    def __init__(self, table: VectorTable, words: WordList) -> None:
        self.table = table
        self.words = words
        self.vectors = table.embed(words)
        self._shortlists: dict[str, NDArray[np.intp]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return neighbours, (self.table, self.words)

    def nearest(self, keyword: str, count: int, legal: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The positions of the `count` legal words nearest to the keyword, nearest first. There may be fewer."""
        shortlist = self.shortlist(keyword)
        found = shortlist[legal[shortlist]]
        if len(found) < count and len(shortlist) < len(legal):
            ranked = np.argsort(-(self.vectors @ self.table.vector(keyword)), kind="stable")
            found = ranked[legal[ranked]]
        return found[:count]

    def shortlist(self, keyword: str) -> NDArray[np.intp]:
        """The positions of the few hundred words nearest to the keyword, nearest first, legal or not."""
        if keyword not in self._shortlists:
            self._shortlists[keyword] = smallest(-(self.vectors @ self.table.vector(keyword)), _SHORTLIST)
        return self._shortlists[keyword]

    def closest_to(self, texts: Sequence[str]) -> str:
        """The word nearest to the mean of the texts."""
        return self.words[int((self.vectors @ sum_of(self.table, texts)).argmax())]


@lru_cache(maxsize=16)
def neighbours(table: VectorTable, words: WordList) -> Neighbours:
    """One `Neighbours` for all the agents that use this table and list."""
    return Neighbours(table, words)


def smallest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The positions of the `count` smallest values, smallest first."""
    found = np.sort(np.argpartition(values, min(count, len(values)) - 1)[:count])
    return found[np.argsort(values[found], kind="stable")]


def sum_of(table: VectorTable, texts: Sequence[str]) -> NDArray[np.float32]:
    """The sum of the texts' vectors, which has the direction of their mean."""
    if not texts:
        return table.vector("")
    total = table.vector(texts[0])
    for text in texts[1:]:
        total = total + table.vector(text)
    return total


def unknown_share(table: VectorTable, words: WordList) -> float:
    """The share of the words that have no vector, even by their pieces. Of a long list, an even sample's."""
    return float(np.mean([not table.vector(word).any() for word in words[:: 1 + len(words) // _SAMPLE]]))


def centroids(table: VectorTable, history: Sequence[Sequence[str]]) -> NDArray[np.float32]:
    return unit_rows(np.array([sum_of(table, clues) for clues in history]))
