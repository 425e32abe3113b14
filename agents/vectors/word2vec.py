"""Reading the word2vec text format: a word and its numbers on each line, after an optional count line."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.text import OTHER_FILES

MAX_WORDS = 50_000_000
MAX_DIM = 16_384
MAX_LINE_LENGTH = 1_000_000

_NUMBERS_PER_BLOCK = 2**20
# Only ASCII separates: a word may hold, or be, a full-width or no-break space.
_BLANKS = " \t\r\n"
_COUNT_LINE = re.compile(r"([0-9]{1,18})[ \t]+([0-9]{1,18})")
# Words with single spaces between. No later word starts as a number does, or is "nan" or "inf".
_PHRASE = re.compile(r"[^ ]+(?: (?![-+]?(?:[.]?[0-9]|(?:nan|inf)\b))[^ ]+)+", re.IGNORECASE)
_SPARSE_ENTRY = re.compile(r"[0-9]+:\S+")


class _Line(NamedTuple):
    number: int
    text: str


def read_blocks(path: Path, encoding: str) -> Iterator[tuple[list[str], Floats]]:
    """The file's words and vectors, a few thousand rows at a time."""
    if path.suffix.lower() == ".json":
        raise DwenvError(f"{path}: is JSON; vectors are read as a word and its numbers on each line")
    lines = _lines(path, encoding)
    head = list(islice(lines, 2))
    count_line = _COUNT_LINE.fullmatch(head[0].text.strip(_BLANKS)) if head else None
    if count_line:
        del head[0]
    if not head:
        raise DwenvError(f"{path}: holds no word vectors")
    dim = int(count_line[2]) if count_line else len(_split(head[0].text)[1].split())
    if not 1 <= dim <= MAX_DIM:
        cause = _fault(head[0].text, dim) or f"expected a word and 1 to {MAX_DIM:,} numbers, with spaces between"
        raise DwenvError(f"{path}, line {head[0].number}: {cause}")

    rows, total = chain(head, lines), 0
    while block := list(islice(rows, _NUMBERS_PER_BLOCK // max(dim, 64))):
        total += len(block)
        if total > MAX_WORDS:
            raise DwenvError(f"{path}: more than the limit of {MAX_WORDS:,} words")
        yield _parse(path, block, dim)
    # Published files are known to hold a row or so more or fewer than they say, so only a real shortfall is refused.
    if count_line and total < int(count_line[1]) * 0.999:
        raise DwenvError(
            f"{path}, line 1: promises {int(count_line[1]):,} words but the file ends after {total:,}; "
            "if it was cut short on purpose, delete that line"
        )


def _lines(path: Path, encoding: str) -> Iterator[_Line]:
    """The lines that are not blank, without their trailing blanks."""
    number = 0
    wrong_encoding = f"not {encoding} text; add encoding=NAME to the agent's spec, such as encoding=gb18030"
    wrong_encoding += f". {OTHER_FILES}, and binary word2vec files are not read"
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as binary:
            # Bad bytes are escaped, not raised, since the decoder reads ahead and could not say on which line.
            file = io.TextIOWrapper(binary, encoding, errors="surrogateescape")
            for number, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), start=1):
                if "\0" in text or not _is_decoded(text):
                    raise DwenvError(f"{path}, line {number}: {wrong_encoding}")
                if len(text) == MAX_LINE_LENGTH:
                    raise DwenvError(f"{path}, line {number}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
                if text := (text.removeprefix("\ufeff") if number == 1 else text).rstrip(_BLANKS):
                    yield _Line(number, text)
    except LookupError:
        raise DwenvError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise DwenvError(f"{path}, line {number + 1}: {wrong_encoding}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise DwenvError(f"{path}, line {number + 1}: the gzip data is cut short or damaged") from None


def _is_decoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _split(text: str) -> tuple[str, str]:
    """The word or phrase, and the text of its numbers."""
    text = text.replace("\t", " ")
    if phrase := _PHRASE.match(text):
        return phrase[0], text[phrase.end() :]
    word, _, numbers = text.partition(" ")
    return word, numbers


def _parse(path: Path, block: list[_Line], dim: int) -> tuple[list[str], Floats]:
    words, numbers = zip(*(_split(line.text) for line in block), strict=True)
    vectors = _numbers(numbers)
    if vectors is not None and vectors.shape == (len(block), dim):
        return list(words), vectors
    line, cause = next((line, cause) for line in block if (cause := _fault(line.text, dim)))
    raise DwenvError(f"{path}, line {line.number}: {cause}")


def _numbers(rows: tuple[str, ...]) -> Floats | None:
    """The rows as a matrix, unless they are ragged or hold anything but finite numbers."""
    if not all(rows):
        return None
    try:
        matrix = np.loadtxt(rows, dtype=np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return matrix if np.isfinite(matrix).all() else None


def _fault(text: str, dim: int) -> str | None:
    """What is wrong with a row, if anything."""
    word, numbers = _split(text)
    fields = numbers.split()
    if fields and _SPARSE_ENTRY.fullmatch(fields[0]):
        return "sparse index:value vectors (such as SGNS's PPMI files) are not supported; use the dense file"
    if fields and _numbers((numbers,)) is None:
        bad = next((field for field in fields if _numbers((field,)) is None), numbers)
        return f"{bad[:40]!r} in the row of {word[:40]!r} is not a finite number"
    if len(fields) != dim:
        return f"{word[:40]!r} has {len(fields)} numbers where {dim} were expected"
    return None
