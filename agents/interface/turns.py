"""A batch of turns as arrays of word numbers: all that a speaker or a listener is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.interface.lexicon import Array, Integers, Lexicon, Numbering, WordCache, positions_in
from dwenv.agents.vectors.loading import load_vectors
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import DecoderView, EncoderView, View
from dwenv.words import Deck, Vocabulary, bundled_deck, bundled_vocabulary

NO_PLACE = -1
_ARRAYS = ("round", "tokens", "history", "places", "clues", "keywords", "code")


@dataclass(frozen=True)
class TurnBatch:
    """Every array has the turns on its first axis. A word's number is its position in `vocabulary`, if it is there.

    - `round`: (turns,), from 0.
    - `tokens`: (turns, 2, 2). The seat's own team, then the opponents; interceptions, then miscommunications.
    - `history`: (turns, slots, rounds). The clue that each slot had in each earlier round, or `lexicon.empty`.
    - `places`: (turns, slots, rounds). That clue's place in its turn, from 0, or -1 if there is none or it is unknown.
    - `clues`: (turns, clues). A speaker has none yet, so that axis is empty.
    - `keywords`: (turns, slots). It is `None` for an interceptor.
    - `code`: (turns, clues), the slot of each clue. It is `None` for a listener.
    """

    rules: RuleSet
    lang: str
    deck: Deck
    lexicon: Lexicon
    round: Integers
    tokens: Integers
    history: Integers
    places: Integers
    clues: Integers
    keywords: Integers | None = None
    code: Integers | None = None

    @classmethod
    def of(cls, views: Sequence[View], deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> "TurnBatch":
        """From views of one role, language and rule set. The word lists default to the bundled ones."""
        first = views[0]
        numbering = Numbering(vocabulary or bundled_vocabulary(first.lang))

        def numbered(rows: list[Sequence[str]]) -> Integers:
            return numbering.numbers(chain.from_iterable(rows)).reshape(len(rows), len(rows[0]))

        knows_keywords = isinstance(first, DecoderView | EncoderView)
        history, places = _history_by_round(views, slots_of(first), numbering)
        clues = numbered([getattr(view, "clues", ()) for view in views])
        keywords = numbered([view.known_keywords for view in views]) if knows_keywords else None
        tokens = [(each.interceptions, each.miscommunications) for view in views for each in view.tokens]
        codes = [view.code for view in views if isinstance(view, EncoderView)]
        return cls(
            rules=first.rules,
            lang=first.lang,
            deck=deck or bundled_deck(first.lang),
            lexicon=numbering.lexicon(),
            round=np.array([view.round for view in views]),
            tokens=np.array(tokens).reshape(-1, 2, 2),
            history=history,
            places=places,
            clues=clues,
            keywords=keywords,
            code=np.array(codes) if codes else None,
        )

    @staticmethod
    def joined(batches: Sequence["TurnBatch"]) -> "TurnBatch":
        """Batches of one role and one lexicon, as one."""
        first, rounds = batches[0], max(batch.history.shape[2] for batch in batches)
        padded = [padded_history(batch, rounds) for batch in batches]
        names = [name for name in _ARRAYS if getattr(first, name) is not None]
        arrays: dict[str, Any] = {name: np.concatenate([getattr(batch, name) for batch in padded]) for name in names}
        return replace(first, **arrays)

    def __len__(self) -> int:
        return len(self.round)

    def __getitem__(self, turns: Any) -> "TurnBatch":
        """Some of the turns, chosen as the rows of an array are."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return replace(self, **{name: array[turns] for name, array in arrays.items() if array is not None})

    @property
    def vocabulary(self) -> Vocabulary:
        return self.lexicon.vocabulary

    def texts(self, words: Integers) -> NDArray[np.object_]:
        """The text of each word, in the shape of `words`. No word is the empty text."""
        return np.array(self.lexicon.texts(words), object).reshape(words.shape)

    def vectors(self, table: VectorTable | str, words: Integers) -> Floats:
        """The shape of `words`, then the table's dimensions: each word's unit vector, or zeros if it has none."""
        if words is None:
            raise ValueError("these words are None: an interceptor has no keywords, and a listener has no code")
        return unit_vectors(load_vectors(table, self.lang) if isinstance(table, str) else table)(self.lexicon, words)

    def is_legal(self, words: Integers) -> NDArray[np.bool_]:
        """For a speaker's candidates, of shape (turns, ...): whether each could be that turn's first clue.

        Where the rules do not let a clue repeat, the clues of one turn must also differ.
        """
        from dwenv.agents.interface.legality import mark_legal

        if np.ndim(words) < 2 or len(words) != len(self):
            raise ValueError(f"is_legal takes words of shape ({len(self)}, ...), a row a turn, not {np.shape(words)}")
        bans, [keywords] = _bans(self.vocabulary, self.rules.bans_characters).locate(self.lexicon, self.known_keywords)
        used_clues = self.history[:, :, :0] if self.rules.clues_repeat else self.history
        given = positions_in(self.vocabulary)(self.lexicon, used_clues.reshape(len(self), -1))
        candidates = np.ascontiguousarray(words, np.int32).reshape(len(self), -1)
        legal = np.empty(candidates.shape, bool)
        mark_legal(bans, keywords, given, len(self.vocabulary), candidates, legal)
        return legal.reshape(words.shape)

    @property
    def known_keywords(self) -> Integers:
        """`keywords`, for code that serves only encoders and decoders."""
        if self.keywords is None:
            raise ValueError("an interceptor does not know the keywords")
        return self.keywords

    @property
    def known_code(self) -> Integers:
        """`code`, for code that serves only encoders."""
        if self.code is None:
            raise ValueError("a listener does not know the code")
        return self.code

    def targets(self) -> Integers:
        """(turns, clues): the keyword that each clue of the code is for."""
        return np.take_along_axis(self.known_keywords, self.known_code, axis=1)

    def clue_counts(self) -> Floats:
        """(turns, slots): how many clues each slot has had."""
        counts: Floats = (self.history != self.lexicon.empty).sum(axis=2, dtype=np.float32)
        return counts

    def is_interceptable(self) -> NDArray[np.bool_]:
        """(turns,): whether the rules let this turn be intercepted."""
        return (self.round > 0) | self.rules.intercept_in_first_round

    def with_clues(self, clues: Integers) -> "TurnBatch":
        """What the decoder would be given. For trying candidates, there may be any number of clues in a turn."""
        return replace(self, clues=clues, code=None)

    def after(self) -> "TurnBatch":
        """The next round's turns, with these clues added to the history by this code. The new code is not yet known."""
        later = padded_history(self, self.round.max() + 1)
        cells = np.arange(len(self))[:, None], self.known_code, self.round[:, None]
        later.history[cells], later.places[cells] = self.clues, np.arange(self.clues.shape[1])
        return replace(later, round=self.round + 1, clues=self.clues[:, :0], code=None)

    def for_interceptor(self) -> "TurnBatch":
        """The same turns without their secrets."""
        tokens = self.tokens if self.keywords is None else self.tokens[:, ::-1]
        return replace(self, tokens=tokens, keywords=None, code=None)


def in_parts(function: Callable[[TurnBatch], Array], turns: TurnBatch, size: int) -> Array:
    """The function's rows for all the turns, computed `size` turns at a time, so that memory stays flat."""
    if len(turns) <= size:
        return function(turns)
    return np.concatenate([function(turns[start : start + size]) for start in range(0, len(turns), size)])


def padded_history(turns: TurnBatch, rounds: int) -> TurnBatch:
    """The turns with new copies of `history` and `places`, which have room for at least this many rounds."""
    padding = (0, 0), (0, 0), (0, max(0, rounds - turns.history.shape[2]))
    history = np.pad(turns.history, padding, constant_values=turns.lexicon.empty)
    return replace(turns, history=history, places=np.pad(turns.places, padding, constant_values=NO_PLACE))


def slots_of(view: View) -> int:
    return len(view.keywords if isinstance(view, DecoderView | EncoderView) else view.history)


def numbers_of_codes(rules: RuleSet, codes: Integers) -> Integers:
    """From (..., clues), the slot of each clue, to (...): each code's position in `rules.codes`."""
    numbers: Integers = (codes[..., None, :] == np.array(rules.codes)).all(axis=-1).argmax(axis=-1)
    return numbers


def places_of(rules: RuleSet, codes: Integers) -> Integers:
    """From the numbers of past codes, (turns, rounds), to `TurnBatch.places`. A code of -1 had no clues."""
    return places_by_code(rules)[codes].swapaxes(1, 2)


@cache
def places_by_code(rules: RuleSet) -> Integers:
    """(codes + 1, slots): each slot's place in each code. The last row is for no code."""
    places = np.full((len(rules.codes) + 1, rules.slots), NO_PLACE, np.int8)
    np.put_along_axis(places[:-1], np.array(rules.codes), np.arange(rules.code_length), axis=1)
    return places


def _history_by_round(views: Sequence[View], slots: int, numbering: Numbering) -> tuple[Integers, Integers]:
    """A view lists each slot's clues in order. Its `turns`, if it has them, tell in which rounds they were given."""
    rules, code_numbers = views[0].rules, views[0].rules.code_numbers
    past_clues = [clues for view in views for clues in (*view.history, *[()] * slots)[:slots]]
    counts = np.array([*map(len, past_clues)]).reshape(len(views), slots)
    past_codes = [
        [code_numbers[turn.code] if turn.clues else -1 for turn in view.turns if turn.team == team]
        for view in views
        for team in [view.coding_team]
    ]
    rounds = max(1, counts.max(), *map(len, past_codes))
    places = np.full((len(views), slots, rounds), NO_PLACE, np.int8)
    if slots == rules.slots:
        places[:] = places_of(rules, np.array([codes + [-1] * (rounds - len(codes)) for codes in past_codes]))
    has_clue = places != NO_PLACE
    if (is_unknown := (has_clue.sum(axis=2) != counts).any(axis=1)).any():
        places[is_unknown], has_clue[is_unknown] = NO_PLACE, np.arange(rounds) < counts[is_unknown, :, None]
    history = np.full(places.shape, numbering.empty)
    history[has_clue] = numbering.numbers(chain.from_iterable(past_clues))
    return history, places


@lru_cache(maxsize=16)
def unit_vectors(table: VectorTable) -> WordCache:
    return WordCache(table.embed)


@lru_cache(maxsize=8)
def _bans(vocabulary: Vocabulary, bans_characters: bool) -> WordCache:
    """For each keyword, a bit for each word of the vocabulary: 1 if the keyword bans it."""

    def bits(keywords: Sequence[str]) -> Array:
        banned = np.zeros((len(keywords), len(vocabulary)), bool)
        for row, keyword in zip(banned, keywords, strict=True):
            row[vocabulary.banned_by((keyword,), bans_characters)] = True
        return np.packbits(banned, axis=1, bitorder="little")

    return WordCache(bits)
