"""`dwenv export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli.output import note


def export(
    runs: Annotated[list[Path], Argument(help="Runs' folders, or any games that `dwenv replay` reads.")],
    out: Annotated[
        Path | None, Option(help="A .csv, .tsv or .jsonl, or a benchmark's .tex. By default, CSV is printed.")
    ] = None,
    standings: Annotated[bool, Option("--standings", help="Each run's standings, in place of its turns.")] = False,
) -> None:
    """Write one row for each turn, ready for a data frame."""
    from dwenv.evaluation.reports import exports
    from dwenv.files.spreadsheets import write_rows

    if out:
        exports.export(runs, out, standings=standings)
        note(f"The table is {out}")
    else:
        write_rows(sys.stdout, exports.as_table(exports.export_rows(runs, standings=standings)))
