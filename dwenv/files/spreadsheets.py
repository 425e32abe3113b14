"""Writing tables that spreadsheets will open."""

import csv
from collections.abc import Sequence
from pathlib import Path

from dwenv.errors import DwenvError
from dwenv.files.text import PathLike, printable, replacing


def check_replaceable(path: PathLike, first_cell: str) -> None:
    """An earlier table of the same kind may be replaced. Anything else, such as the data itself, may not."""
    if Path(path).exists():
        with Path(path).open("rb") as file:
            start = file.read(len(first_cell) + 1)
        if start not in (b"", f"{first_cell},".encode(), f"{first_cell}\t".encode()):
            raise DwenvError(f"{path}: exists, and is not a table of this kind; choose another name")


def write_table(path: PathLike, rows: Sequence[Sequence[object]]) -> None:
    """Comma-separated if the name ends in `.csv`, else tab-separated. No cell can be taken for a formula."""
    check_replaceable(path, str(rows[0][0]))
    delimiter = "," if Path(path).suffix.lower() == ".csv" else "\t"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell if cell.isprintable() else printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
