"""Reading users' tables of text."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from dwenv.errors import DwenvError
from dwenv.files.text import PathLike, read_text

MAX_MEGABYTES = 512
MAX_LINES = 10_000_000
MAX_LINE_LENGTH = 1_000_000
# How many rows at a file's start decide its layout.
SAMPLE_ROWS = 1000
# Of those that are equally common the first wins, so a comma inside a decimal number or a note separates nothing.
DELIMITERS = "\t;|,；，、"
# A count, a rank, a share, a price or a date.
NUMBER = r"[-+<>$¥€£]?[.]?\d[\d.,:/'’．-]*(?:[eE][-+]?[0-9]+)?[%‰€kKM万]?"
_NUMBER_OR_MISSING = re.compile(rf"{NUMBER}|#?n/?a|#[a-z/0]+!|nan|null|-?inf|-", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_MAX_LINES_IN_ROW = 16


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_lines(path: PathLike, text: str, max_lines: int = MAX_LINES) -> list[str]:
    """The text's lines. Limits are checked here, before any work on each cell."""
    if text.count("\n") > max_lines:
        raise DwenvError(f"{path}: more than the limit of {max_lines:,} lines")
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
        place = f"{path}, line {lines.index(longest) + 1}"
        raise DwenvError(f"{place}: longer than the limit of {MAX_LINE_LENGTH:,} characters")
    if sum(map(text.count, DELIMITERS)) > 10 * max_lines:
        raise DwenvError(f"{path}: more than the limit of {10 * max_lines:,} cells")
    return lines


def find_delimiter(lines: Sequence[str]) -> str:
    """A tab if most lines have one, and else the delimiter that the most lines have outside quotation marks."""
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROWS))
    if 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        return "\t"
    unquoted = [_QUOTED.sub("", line).strip() for line in sample]
    return max(DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in unquoted))


def split_rows(lines: list[str], delimiter: str = "\t", columns: int = 0) -> Iterator[Row]:
    """Each row that is not empty, with its cells stripped and no empty ones at its end.

    A spreadsheet's quoting is undone. Published files leave quotation marks unescaped, so where they do not pair up
    as a spreadsheet's would, they are text. They hide a tab only in a line with more than `columns` cells.
    """
    at = 0
    while at < len(lines):
        cells, lines_in_row = lines[at].split(delimiter), 1
        if '"' in lines[at]:
            quoted, length = _unquote(lines[at : at + _MAX_LINES_IN_ROW], delimiter)
            if quoted and ("\t" not in "".join(quoted) or (length == 1 and 0 < columns < len(cells))):
                cells, lines_in_row = quoted, length
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(at + 1, cells)
        at += lines_in_row


def read_table(path: Path, encoding: str) -> list[Row]:
    """The rows of a table, without any titles above it."""
    lines = split_lines(path, read_text(path, max_megabytes=MAX_MEGABYTES, encoding=encoding))
    rows = list(split_rows(lines, find_delimiter(lines)))
    return list(dropwhile(lambda row: len(row.cells) == 1, rows)) or rows


def is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_MISSING.fullmatch("".join(cell.split())))


def columns_by_kind(rows: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The columns of text, and those that hold mostly numbers. An empty column is in neither."""
    text: list[int] = []
    numbers: list[int] = []
    for at, column in enumerate(zip_longest(*(row.cells for row in rows[:SAMPLE_ROWS]), fillvalue="")):
        if cells := list(filter(None, column)):
            (numbers if 2 * sum(map(is_number, cells)) > len(cells) else text).append(at)
    return text, numbers


def is_header(row: Row, number_columns: Sequence[int]) -> bool:
    """Whether the row has names, and no numbers, above the columns of numbers. pandas leaves a gap above its index."""
    cells = [row.cell(at) for at in number_columns if row.cell(at) or at == 0]
    return bool(cells) and not any(map(is_number, cells))


def four_keywords(row: Row) -> list[str]:
    """The keywords in column 2 if this looks like a row of a DogWhistle file, and else none."""
    keywords = [word.strip() for word in re.split("[,，]", row.cell(1))]
    return keywords if len(keywords) == 4 and all(keywords) else []


def _unquote(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row's cells and how many lines it takes, if it is quoted as a spreadsheet would quote it."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [], 0
