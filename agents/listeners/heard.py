"""What a listener goes by, as arrays of word numbers, and how its scores become guesses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.vectors.table import Floats, VectorTable, unit_rows
from dwenv.rules.sets import codes_of
from dwenv.rules.views import DecoderView, EncoderView, GuessView, View
from dwenv.words import WordList

Numbers = NDArray[np.integer[Any]]


class Lexicon:
    """Texts by number. The empty text stands for no word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = tuple(texts)
        self.empty = self.texts.index("")
        self._vectors: dict[VectorTable, Floats] = {}
        self._units: dict[VectorTable, Floats] = {}
        self._places: dict[WordList, Numbers] = {}
        self._numbers: dict[Callable[[str], str], Numbers] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.texts,)

    def vectors(self, table: VectorTable) -> Floats:
        if table not in self._vectors:
            self._vectors[table] = np.array([*map(table.vector, self.texts)])
        return self._vectors[table]

    def units(self, table: VectorTable) -> Floats:
        if table not in self._units:
            self._units[table] = unit_rows(self.vectors(table))
        return self._units[table]

    def places_in(self, words: WordList) -> Numbers:
        """For each text, its place in the list, or -1."""
        if words not in self._places:
            self._places[words] = np.array([-1 if at is None else at for at in map(words.find, self.texts)])
        return self._places[words]

    def numbered_by(self, form: Callable[[str], str]) -> Numbers:
        """For each text, the number of the first that has the same form."""
        if form not in self._numbers:
            first: dict[str, int] = {}
            self._numbers[form] = np.array([first.setdefault(form(text), at) for at, text in enumerate(self.texts)])
        return self._numbers[form]


class Heard(NamedTuple):
    """A batch of turns. `clues` is turns x clues, and `history` turns x slots x past clues, with gaps anywhere.

    `keywords`, turns x slots, is `None` for an interceptor.
    """

    lexicon: Lexicon
    clues: Numbers
    history: Numbers
    keywords: Numbers | None
    bans_characters: bool

    @classmethod
    def of(cls, views: Sequence[View]) -> "Heard":
        """From views of one role and rule set."""
        numbers = {"": 0}

        def numbered(rows: list[Sequence[str]], width: int) -> Numbers:
            padding = [0] * width
            found = [[numbers.setdefault(text, len(numbers)) for text in row] + padding[len(row) :] for row in rows]
            return np.array(found, np.intp)

        clues: list[Sequence[str]] = [getattr(view, "clues", ()) for view in views]
        slots = _slots(views[0])
        pasts: list[Sequence[str]] = [past for view in views for past in (*view.history, *[()] * slots)[:slots]]
        history = numbered(pasts, max(1, *map(len, pasts))).reshape(len(views), slots, -1)
        decoding = isinstance(views[0], DecoderView | EncoderView)
        keywords = numbered([view.known_keywords for view in views], slots) if decoding else None
        heard = numbered(clues, len(clues[0]))
        return cls(Lexicon(numbers), heard, history, keywords, views[0].rules.bans_characters)

    def take(self, turns: slice | Numbers) -> "Heard":
        keywords = None if self.keywords is None else self.keywords[turns]
        return Heard(self.lexicon, self.clues[turns], self.history[turns], keywords, self.bans_characters)

    def said(self, table: VectorTable) -> Floats:
        """For each slot, the sum of its past clues' unit vectors."""
        total: Floats = self.lexicon.units(table)[self.history].sum(axis=2)
        return total

    def centroids(self, table: VectorTable) -> Floats:
        """For each slot, the direction of the mean of its past clues' vectors."""
        return unit_rows(self.lexicon.vectors(table)[self.history].sum(axis=2))

    def options(self, table: VectorTable) -> Floats:
        """What stands for each slot: its keyword, or else its centroid."""
        return self.centroids(table) if self.keywords is None else self.lexicon.units(table)[self.keywords]

    def counts(self) -> Floats:
        """How many clues each slot has had."""
        counted: Floats = (self.history != self.lexicon.empty).sum(axis=2, dtype=np.float32)
        return counted


def in_parts(function: Callable[[Heard], Floats], heard: Heard, turns: int) -> Floats:
    """The function's rows for all the turns, worked out this many at a time, so that memory stays flat."""
    return np.concatenate([function(heard.take(slice(at, at + turns))) for at in range(0, len(heard.clues), turns)])


class Listener(Protocol):
    def scores(self, heard: Heard) -> Floats:
        """Turns x clues x slots: how well each clue fits each slot."""


class ByRole(NamedTuple):
    decoder: Listener
    interceptor: Listener

    def scores(self, heard: Heard) -> Floats:
        return (self.interceptor if heard.keywords is None else self.decoder).scores(heard)


def score_views(listener: Callable[[str], Listener], views: Sequence[GuessView]) -> list[Floats]:
    """Each view's scores, given the listener for each language."""
    alike = defaultdict[tuple[Any, ...], list[int]](list)
    for at, view in enumerate(views):
        alike[view.lang, view.role, view.rules.bans_characters, _slots(view), len(view.clues)].append(at)
    scores: dict[int, Floats] = {}
    for (lang, *_), places in alike.items():
        scores.update(zip(places, listener(lang).scores(Heard.of([views[at] for at in places])), strict=True))
    return [scores[at] for at in range(len(views))]


def code_totals(scores: NDArray[Any]) -> NDArray[np.float64]:
    """From (..., clues, slots) to (..., codes): the sum of each code's scores."""
    *batch, length, slots = scores.shape
    flat = scores.reshape(*batch, length * slots).astype(np.float64)
    totals: NDArray[np.float64] = reduce(np.add, (flat.take(cells, axis=-1) for cells in code_cells(slots, length).T))
    return totals


@cache
def code_cells(slots: int, length: int) -> Numbers:
    """Where each code's scores lie in a flattened clues x slots table."""
    return np.array(np.add(codes_of(slots, length), slots * np.arange(length)))


def _slots(view: View) -> int:
    return len(view.keywords if isinstance(view, DecoderView | EncoderView) else view.history)
