"""Writing tables that spreadsheets will open."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from dwenv.files.outputs import output_file
from dwenv.files.text import PathLike, printable


def write_table(path: PathLike, rows: Iterable[Sequence[object]], *, set_aside: bool = False) -> None:
    """Comma-separated if the name ends in `.csv`, else tab-separated. `output_file` says what it may replace."""
    # Without a byte order mark, Excel reads a .csv in the system's encoding, which garbles Chinese.
    delimiter, encoding = (",", "utf-8-sig") if Path(path).suffix.lower() == ".csv" else ("\t", "utf-8")
    with output_file(path, set_aside=set_aside) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        write_rows(file, rows, delimiter)


def write_rows(file: TextIO, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    """No cell can be taken for a formula."""
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = cell if cell.isprintable() else printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
