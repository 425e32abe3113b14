"""Reading users' tables of text."""

import csv
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from dwenv.files.text import read_text

MAX_MEGABYTES = 512
_MAX_LINES_IN_ROW = 16


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_rows(text: str, delimiter: str = "\t", columns: int = 0) -> Iterator[Row]:
    """Each row that is not empty, with its cells stripped and no empty ones at its end.

    A spreadsheet's quoting is undone. Published files leave quotation marks unescaped, so where they do not pair up
    as a spreadsheet's would, they are text. They hide a tab only in a line with more than `columns` cells.
    """
    lines, at = text.split("\n"), 0
    while at < len(lines):
        cells, taken = lines[at].split(delimiter), 1
        if '"' in lines[at]:
            quoted, length = _unquote(lines[at : at + _MAX_LINES_IN_ROW], delimiter)
            if quoted and ("\t" not in "".join(quoted) or (length == 1 and 0 < columns < len(cells))):
                cells, taken = quoted, length
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(at + 1, cells)
        at += taken


def read_table(path: Path, encoding: str) -> list[Row]:
    """The rows of a `.csv`, or else of a tab-separated file, without any titles above the table."""
    text = read_text(path, max_megabytes=MAX_MEGABYTES, encoding=encoding)
    rows = list(split_rows(text, "," if path.suffix.lower() == ".csv" else "\t"))
    return list(dropwhile(lambda row: len(row.cells) == 1, rows)) or rows


def _unquote(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row's cells and how many lines it takes, if it is quoted as a spreadsheet would quote it."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [], 0
