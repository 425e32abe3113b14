"""The DogWhistle paper's listener."""

from typing import NamedTuple, TypeVar

from dwenv.agents.listeners.heard import Heard
from dwenv.agents.vectors.table import Floats, VectorTable

Rows = TypeVar("Rows")


def cosines(clues: Rows, options: Rows) -> Rows:
    """(..., clues, slots), from unit vectors in NumPy or torch."""
    return clues @ options.mT  # type: ignore[attr-defined,no-any-return]


class CosineListener(NamedTuple):
    """A clue fits a slot by its cosine with the keyword or, for an interceptor, with the mean of the past clues."""

    table: VectorTable

    def scores(self, heard: Heard) -> Floats:
        return cosines(heard.lexicon.units(self.table)[heard.clues], heard.options(self.table))
