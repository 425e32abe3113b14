"""Moves, each for the view that it answers: checked, read from text, or drawn at random."""

import re
import reprlib
import unicodedata
from typing import Any

import numpy as np

from dwenv.errors import IllegalMoveError, MalformedMoveError
from dwenv.rules.sets import CODE_INDEX, CODE_LENGTH, CODES, SLOTS, Code, Role, Words
from dwenv.rules.views import EncoderView, KeywordView, View
from dwenv.words import WordList

Move = Words | Code

_SURROGATE = re.compile("[\ud800-\udfff]")
_WRITTEN_CODE = re.compile(r"\W*([0-9])\W*([0-9])\W*([0-9])\W*")
_COMMA = re.compile("[,，、]")
_MAX_KEYWORD_GUESS_LENGTH = 256
_QUICK_DRAWS = 8


def check_move(view: View, move: Any) -> Move:
    """The move as plain tuples, or else a `MoveError`."""
    if isinstance(view, EncoderView):
        clues = _words(move, CODE_LENGTH, "three clues")
        for position, clue in enumerate(clues):
            if fault := view.fault(clue, clues[:position]):
                raise fault
        return clues
    if isinstance(view, KeywordView):
        return tuple(word[:_MAX_KEYWORD_GUESS_LENGTH] for word in _words(move, SLOTS, "four keywords"))
    return check_code(move)


def check_code(move: Any) -> Code:
    slots = _items(move, CODE_LENGTH)
    try:
        return CODES[CODE_INDEX[slots]]
    except (KeyError, TypeError):
        if slots and all(isinstance(slot, int) and 0 <= slot < SLOTS for slot in slots):
            raise IllegalMoveError("repeated_slot", f"the guess {slots} names a slot twice") from None
        raise MalformedMoveError("malformed", f"expected three slots of 0-3, not {reprlib.repr(move)}") from None


def parse_move(role: Role | None, text: str) -> Any:
    """A move from text, for `check_move`: a code as `2 0 1`, and words on lines of their own or between commas."""
    if role in ("encoder", "keyword_guesser"):
        lines = [line for line in text.splitlines() if line.strip()]
        words = lines if len(lines) > 1 else _COMMA.split(text.strip().rstrip(",，、"))
        return tuple([word.strip() for word in words])
    written = _WRITTEN_CODE.fullmatch(unicodedata.normalize("NFKC", text))
    return tuple(map(int, written.groups())) if written else text


def random_move(view: View, words: WordList, rng: np.random.Generator) -> Move:
    """A move drawn evenly from the legal ones that the words allow."""
    if isinstance(view, EncoderView):
        return random_clues(view, words, rng)
    if isinstance(view, KeywordView):
        return tuple(words[at] for at in rng.integers(len(words), size=SLOTS))
    return random_code(rng)


def random_code(rng: np.random.Generator) -> Code:
    return CODES[int(rng.random() * len(CODES))]


def random_clues(view: EncoderView, words: WordList, rng: np.random.Generator) -> Words:
    """Three legal clues. Where the list holds no legal word, a clue is empty and the turn will be forfeited."""
    clues: list[str] = []
    for _ in view.code:
        # Nearly every word is legal, so a few draws spare us checking them all.
        draws = (words[int(rng.random() * len(words))] for _ in range(_QUICK_DRAWS))
        clue = next((word for word in draws if view.is_legal(word, clues)), None)
        if clue is None:
            legal = [word for word in words if view.is_legal(word, clues)] or [""]
            clue = legal[rng.integers(len(legal))]
        clues.append(clue)
    return tuple(clues)


def _items(move: Any, count: int) -> tuple[Any, ...]:
    if isinstance(move, np.ndarray):
        move = move.tolist()
    return tuple(move) if isinstance(move, (tuple, list)) and len(move) == count else ()


def _words(move: Any, count: int, expected: str) -> Words:
    words = _items(move, count)
    try:
        # A lone surrogate is no text: it could not be written to a record.
        if words and not _SURROGATE.search("".join(words)):
            return tuple(map(str, words))
    except TypeError:
        pass
    raise MalformedMoveError("malformed", f"expected {expected} as text, not {reprlib.repr(move)}")
