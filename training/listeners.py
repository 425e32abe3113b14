"""Which tables an encoder may train with."""

from collections.abc import Sequence

from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import unknown_share
from dwenv.agents.vectors.recipes import rests_on_stranger
from dwenv.errors import DwenvError
from dwenv.words import Vocabulary

_MOST_UNKNOWN = 0.2


def check_listeners(sources: Sequence[str], tables: Sequence[VectorTable], lang: str, vocabulary: Vocabulary) -> None:
    """The stranger's model is refused: it is kept for the test."""
    for source, table in zip(sources, tables, strict=True):
        if rests_on_stranger(table.models, lang):
            raise DwenvError(f"{source}: comes from the stranger's model, which training may not meet")
        if table.lang not in (None, lang):
            raise DwenvError(f"{source}: is a table for {table.lang}, and the game is in {lang}")
        if (share := unknown_share(table, vocabulary)) > _MOST_UNKNOWN:
            raise DwenvError(f"{source}: has no vector for {share:.0%} of the vocabulary; build it with all the words")
