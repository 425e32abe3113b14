"""Which of a table's words stand for a text: the DogWhistle paper's section 4.2."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

from dwenv.words.spelling import HAN, fold, simplified

RowFinder = Callable[[str], int | None]

_GAP = re.compile(r"(?<=\w)[\s-]+(?=\w)")
_WORD_OR_SYMBOL = re.compile(r"\w+(?:'\w+)*|\S")


def rows_for(text: str, row_of: RowFinder) -> list[int]:
    """The text's own row, else its pieces' rows. A piece that is missing is replaced by its characters."""
    if (row := _row(text, row_of)) is not None:
        return [row]
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    # Vector files write the phrase "hot dog" as hot_dog.
    phrase = _GAP.sub("_", text.strip())
    if phrase != text.strip() and (row := _row(phrase, row_of)) is not None:
        return [row]
    if HAN.search(text):
        # jieba knows simplified words, and the table may hold either script.
        ends = list(accumulate(map(len, _jieba_cut()(simplified(text))), initial=0))
        pieces = [text[start:end] for start, end in pairwise(ends)]
    else:
        pieces = _WORD_OR_SYMBOL.findall(text)
    return [row for piece in pieces if not piece.isspace() for row in _piece_rows(piece, row_of)]


def _piece_rows(piece: str, row_of: RowFinder) -> list[int]:
    for word in (piece, piece.removesuffix("'s")):
        if (row := _row(word, row_of)) is not None:
            return [row]
    return [row for character in piece if (row := _row(character, row_of)) is not None]


def _row(word: str, row_of: RowFinder) -> int | None:
    """Simplified Chinese comes first, so that both scripts play alike."""
    return next((row for form in (simplified(word), word, fold(word)) if (row := row_of(form)) is not None), None)


@cache
def _jieba_cut() -> Callable[[str], list[str]]:
    with warnings.catch_warnings(action="ignore"):
        import jieba

    # A tokenizer of our own, so that words which the user adds to jieba's change no vector. Filling it directly is
    # as fast as jieba's cache, a file in the shared temporary folder, and logs nothing.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    cut: Callable[[str], list[str]] = tokenizer.lcut
    return cut
