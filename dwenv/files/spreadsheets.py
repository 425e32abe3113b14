"""Writing tables that spreadsheets will open."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from dwenv.errors import DwenvError
from dwenv.files.text import PathLike, printable, replacing


def check_replaceable(path: PathLike, first_cell: str) -> None:
    """An earlier table of the same kind may be replaced. Anything else, such as the data itself, may not."""
    if Path(path).exists():
        with Path(path).open("rb") as file:
            start = file.read(len(first_cell) + 1)
        if start not in (b"", f"{first_cell},".encode(), f"{first_cell}\t".encode()):
            raise DwenvError(f"{path}: exists, and is not a table of this kind; choose another name")


def write_table(path: PathLike, rows: Iterable[Sequence[object]]) -> None:
    """Comma-separated if the name ends in `.csv`, else tab-separated. The first row is the headings."""
    rows = iter(rows)
    headings = next(rows)
    check_replaceable(path, str(headings[0]))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, chain([headings], rows), "," if Path(path).suffix.lower() == ".csv" else "\t")


def write_rows(file: TextIO, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    """No cell can be taken for a formula."""
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell if cell.isprintable() else printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
