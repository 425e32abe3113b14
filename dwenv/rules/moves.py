"""Checking a move against its view, reading one from text, and drawing one at random."""

import re
import reprlib
import unicodedata
from typing import Any

import numpy as np

from dwenv.errors import IllegalMoveError, MalformedMoveError
from dwenv.rules.sets import Code, Role, RuleSet, Words
from dwenv.rules.views import EncoderView, KeywordView, View
from dwenv.rules.wording import count_of
from dwenv.words import WordList

Move = Words | Code

_SURROGATE = re.compile("[\ud800-\udfff]")
_WRITTEN_CODE = re.compile(r"[\W0-9]*")
_COMMA = re.compile("[,，、]")
_MAX_KEYWORD_GUESS_LENGTH = 256
_QUICK_DRAWS = 8


def check_move(view: View, move: Any) -> Move:
    """The move as plain tuples, or else a `MoveError`."""
    if isinstance(view, EncoderView):
        clues = _words(move, view.rules.code_length, "clue")
        for position, clue in enumerate(clues):
            if fault := view.fault(clue, clues[:position]):
                raise fault
        return clues
    if isinstance(view, KeywordView):
        return tuple(word[:_MAX_KEYWORD_GUESS_LENGTH] for word in _words(move, view.rules.slots, "keyword"))
    return check_code(move, view.rules)


def check_code(move: Any, rules: RuleSet) -> Code:
    slots = _items(move, rules.code_length)
    try:
        return rules.codes[rules.code_numbers[slots]]
    except (KeyError, TypeError):
        if slots and all(isinstance(slot, int) and 0 <= slot < rules.slots for slot in slots):
            raise IllegalMoveError("repeated_slot", f"the guess {slots} names a slot twice") from None
        expected = f"{count_of(rules.code_length, 'slot')} of 0-{rules.slots - 1}"
        raise MalformedMoveError("malformed", f"expected {expected}, not {reprlib.repr(move)}") from None


def parse_move(rules: RuleSet, role: Role | None, text: str) -> Any:
    """A move from text, for `check_move`: a code as `2 0 1`, and words on lines of their own or between commas."""
    if role in ("encoder", "keyword_guesser"):
        lines = [line for line in text.splitlines() if line.strip()]
        whole_lines = len(lines) > 1 or (role == "encoder" and rules.code_length == 1)
        return tuple([word.strip() for word in (lines if whole_lines else _COMMA.split(text.strip().rstrip(",，、")))])
    written = unicodedata.normalize("NFKC", text)
    slots = [int(char) for char in written if char.isdecimal()] if _WRITTEN_CODE.fullmatch(written) else []
    return tuple(slots) if len(slots) == rules.code_length else text


def random_move(view: View, words: WordList, rng: np.random.Generator) -> Move:
    """A move drawn uniformly from the legal ones that the words allow."""
    if isinstance(view, EncoderView):
        return random_clues(view, words, rng)
    if isinstance(view, KeywordView):
        return tuple(words[at] for at in rng.integers(len(words), size=view.rules.slots))
    return random_code(view.rules, rng)


def random_code(rules: RuleSet, rng: np.random.Generator) -> Code:
    return rules.codes[int(rng.random() * len(rules.codes))]


def random_clues(view: EncoderView, words: WordList, rng: np.random.Generator) -> Words:
    """Legal clues. Where the list holds no legal word, a clue is empty and the turn will be forfeited."""
    clues: list[str] = []
    for _ in view.code:
        # Nearly every word is legal, so a few draws usually avoid checking them all.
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


def _words(move: Any, count: int, noun: str) -> Words:
    words = _items(move, count)
    try:
        # A lone surrogate is no text: it could not be written to a record.
        if words and not _SURROGATE.search("".join(words)):
            return tuple(map(str, words))
    except TypeError:
        pass
    raise MalformedMoveError("malformed", f"expected {count_of(count, noun)} as text, not {reprlib.repr(move)}")
