"""A saved run's results, computed again from its records."""

from pathlib import Path

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.folder import read_plan, saved_records
from dwenv.evaluation.statistics.results import Results, summarise
from dwenv.evaluation.statistics.tally import Tally
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike

PAYOFF_FILE = "payoff.csv"
REPORT_FILE = "report.html"


@checked
def report(folder: PathLike, *, html: PathLike | None = None, csv: PathLike | None = None) -> Results:
    """The results of a run, finished or not. `html` names a file for the report, and `csv` for the payoff matrix."""
    plan = read_plan(Path(folder))
    tally = Tally(plan)
    for record in saved_records(Path(folder), plan):
        tally.add(record)
    if not tally.games:
        raise DwenvError(f"{folder}: no game of this run has been finished")
    results = summarise(tally, str(folder), resumed=tally.games)
    export(results, html=html, csv=csv)
    return results


def export(results: Results, *, html: PathLike | None, csv: PathLike | None) -> None:
    """Write the report and the payoff matrix of a run that was saved."""
    if csv:
        write_table(csv, results.payoff_matrix())
    if html and results.out:
        from dwenv.evaluation.html import write_report

        write_report(html, results, saved_records(Path(results.out), results.run))
