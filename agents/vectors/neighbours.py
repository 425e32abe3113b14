"""A word list placed in a table's space, for finding the words near a keyword."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.vectors.table import VectorTable
from dwenv.words import WordList

_SAMPLE = 2000


class Neighbours:
    """`vectors` has a unit row for each of `words`."""

    def __init__(self, table: VectorTable, words: WordList) -> None:
        self.table = table
        self.words = words
        self.vectors = table.embed(words)

    def __reduce__(self) -> tuple[Any, ...]:
        return neighbours, (self.table, self.words)

    def nearest(self, keyword: str, count: int, legal: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The positions of the `count` legal words nearest to the keyword, nearest first. There may be fewer."""
        found = smallest(np.where(legal, -(self.vectors @ self.table.vector(keyword)), np.inf), count)
        return found[legal[found]]

    def closest_to(self, texts: Sequence[str]) -> str:
        """The word nearest to the mean of the texts."""
        return self.words[int((self.vectors @ sum(map(self.table.vector, texts), self.table.vector(""))).argmax())]


@lru_cache(maxsize=16)
def neighbours(table: VectorTable, words: WordList) -> Neighbours:
    """One `Neighbours` for all the agents that use this table and list."""
    return Neighbours(table, words)


def smallest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The positions of the `count` smallest values, smallest first."""
    found = np.sort(np.argpartition(values, min(count, len(values)) - 1)[:count])
    return found[np.argsort(values[found], kind="stable")]


def unknown_share(table: VectorTable, words: WordList) -> float:
    """The share of the words that have no vector, even by their pieces. Of a long list, an even sample's."""
    return float(np.mean([not table.vector(word).any() for word in words[:: 1 + len(words) // _SAMPLE]]))
