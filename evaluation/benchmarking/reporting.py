"""A benchmark's report, and its table for a spreadsheet or a paper."""

import re
from pathlib import Path

from dwenv.evaluation.benchmarking.results import LATEX_FILE, TABLE_FILE, Benchmark, Score
from dwenv.evaluation.runs.plan import REPORT_FILE
from dwenv.files.outputs import output_file
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike, printable
from dwenv.replays.reading import read_games

_FIGURES = ("survived", "decoded", "cracked", "edge", "cracked_unknown_deck", "reads", "cracks")
_LATEX_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def write_benchmark_files(result: Benchmark, folder: Path, html: PathLike | None, table: PathLike | None) -> None:
    """The table is LaTeX if its name ends in `.tex`. A file of the folder that the user has edited is set aside."""
    own = {folder / name for name in (REPORT_FILE, TABLE_FILE, LATEX_FILE)}
    if table and Path(table).suffix.lower() == ".tex":
        with output_file(table, set_aside=Path(table) in own) as scratch:
            scratch.write_text(latex_table(result), "utf-8")
    elif table:
        rows = table_rows(result)
        write_table(table, [list(rows[0]), *(list(row.values()) for row in rows)], set_aside=Path(table) in own)
    if html:
        from dwenv.evaluation.html.pages import numbered, write_page

        # Version 1 did not keep the guesses that it scored.
        games = numbered("", read_games(folder)) if result.protocol else None
        write_page(Path(html), "benchmark.html", games, set_aside=Path(html) in own, title="Benchmark", result=result)


def table_rows(result: Benchmark) -> list[dict[str, object]]:
    """A row for each entrant, the best first."""
    rows = []
    for score in result.ranked():
        row: dict[str, object] = {"agent": score.agent, "version": result.version, "lang": result.lang}
        row |= {"size": result.protocol and result.protocol.size, "dwenv": result.dwenv}
        for name in _FIGURES:
            low, high = score.intervals.get(name, (None, None))
            row |= {name: getattr(score, name), f"{name}_low": low, f"{name}_high": high}
        marks = ("best_attacker", "forfeited", "comparable", "uses_reserved_data")
        rows.append(row | {name: getattr(score, name) for name in marks} | {"flags": " ".join(score.flags)})
    return rows


def latex_table(result: Benchmark) -> str:
    """For the package booktabs. A dagger marks an entrant that has a flag, and a comment gives the flag."""
    size = f", {result.protocol.size} size, dwenv {result.dwenv}" if result.protocol else ""
    comments = [f"Benchmark {result.version}, {result.lang}{size}. In brackets, 95% intervals.", *result.warnings]
    lines = [
        *(f"% {printable(comment)}" for comment in comments),
        r"\begin{tabular}{lrrrr}",
        r"\toprule",
        r"Encoder & Rounds survived & Decoded, \% & Cracked, \% & Deck unknown, \% \\",
        r"\midrule",
        *map(_latex_row, result.ranked()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(score: Score) -> str:
    name = re.sub(r"[\\~^&%$#_{}]", lambda found: _LATEX_ESCAPES.get(found[0], f"\\{found[0]}"), printable(score.agent))
    # The braces keep a name that starts with a bracket from being read as an option of the line before.
    cells = [f"{{{name}}}" + r"$^\dagger$" * bool(score.flags)]
    for figure, scale, digits in (
        ("survived", 1, 2),
        *((name, 100, 1) for name in ("decoded", "cracked", "cracked_unknown_deck")),
    ):
        numbers = (getattr(score, figure), *score.intervals[figure]) if figure in score.intervals else ()
        cells.append("{} ({}--{})".format(*(f"{scale * each:.{digits}f}" for each in numbers)) if numbers else "")
    return " & ".join(cells) + r" \\"
