"""Users' tables of text."""

import csv
import io
from itertools import dropwhile
from pathlib import Path

from dwenv.errors import DwenvError
from dwenv.files.text import read_text

MAX_MEGABYTES = 512


def read_rows(path: Path, encoding: str) -> list[tuple[int, list[str]]]:
    """Each row's line and cells, without empty rows, empty cells at a row's end, or titles above the table.

    A `.csv` is parted by commas. Anything else is parted by tabs, and its rows end with their lines, because
    published TSV files leave quotation marks unescaped.
    """
    lines = io.StringIO(read_text(path, max_megabytes=MAX_MEGABYTES, encoding=encoding))
    if path.suffix.lower() == ".csv":
        reader = csv.reader(lines, strict=True, skipinitialspace=True)
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error as error:
            raise DwenvError(f"{path}, line {reader.line_num}: {error}") from None
    else:
        rows = [(number, list(map(_unquoted, line.split("\t")))) for number, line in enumerate(lines, 1)]
    filled = [(number, kept) for number, cells in rows if (kept := _trimmed(cells))]
    return list(dropwhile(lambda row: len(row[1]) == 1, filled)) or filled


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting, and leave any other quotation marks alone."""
    cell = cell.strip()
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"') if quoted else cell


def _trimmed(cells: list[str]) -> list[str]:
    return list(dropwhile(lambda cell: not cell, map(str.strip, reversed(cells))))[::-1]
