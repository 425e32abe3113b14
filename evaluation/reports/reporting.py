"""Saved games' results, computed again from their records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike as OsPath
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from dwenv.arguments import check_argument, checked
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking.folder import ENTRANTS
from dwenv.evaluation.benchmarking.reporting import write_benchmark_files
from dwenv.evaluation.benchmarking.results import TABLE_FILE, Benchmark, read_benchmark
from dwenv.evaluation.reports.pooling import Experiment, tally_of
from dwenv.evaluation.runs.folder import read_plan, saved_records
from dwenv.evaluation.runs.plan import PAYOFF_FILE, REPORT_FILE, Plan
from dwenv.evaluation.statistics.people import PeopleResults, summarise_people
from dwenv.evaluation.statistics.results import Results, summarise
from dwenv.files.manifests import Manifest, new_folder
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike
from dwenv.replays.reading import is_benchmark
from dwenv.replays.records import GAMES_FILE, UNFINISHED_FILE, read_records
from dwenv.rules.records import Record

RATES_FILE = "rates.csv"


@checked
def report(
    folder: PathLike | Sequence[PathLike], *, html: PathLike | None = None, csv: PathLike | None = None
) -> Results | PeopleResults | Benchmark:
    """The results of a run, finished or not; of several runs of one experiment; of people's games; or of a benchmark.

    `html` names a file for the report, and `csv` for the payoff matrix, people's rates or the benchmark's table.
    """
    folders = distinct_paths(folder)
    if any(map(is_benchmark, folders)):
        if len(folders) > 1:
            raise DwenvError("benchmarks are not pooled; merge them with dwenv benchmark --from A --from B")
        write_benchmark_files(benchmark := read_benchmark(folders[0]), folders[0], html, csv)
        return benchmark
    if unfinished := [each for each in folders if (each / ENTRANTS).is_dir()]:
        raise DwenvError(f"{unfinished[0]}: this benchmark is unfinished; its command resumes it")
    results: Results | PeopleResults
    if all(map(_is_served, folders)):
        results, sources = _people_results(folders), {str(each): _served(each, GAMES_FILE) for each in folders}
    elif len(folders) > 1:
        experiment = Experiment(folders)
        results, sources = experiment.results(), {str(each): experiment.records(each) for each in folders}
    else:
        plan = read_plan(folders[0])
        tally = tally_of(folders[0], plan, saved_records(folders[0], plan))
        results = summarise(tally, str(folders[0]), resumed=tally.games)
        sources = {str(folders[0]): saved_records(folders[0], plan)}
    _write_files(results, sources, html, csv)
    return results


def write_run_files(results: Results, folder: Path) -> None:
    """The report and the payoff matrix of a run that was saved."""
    sources = {str(folder): saved_records(folder, results.run)}
    _write_files(results, sources, folder / REPORT_FILE, folder / PAYOFF_FILE)


def default_files(folders: Sequence[Path], html: Path | None, csv: Path | None) -> tuple[Path, Path]:
    """Where the page and the table go unless they are named: beside the games or, for several folders, in a new one."""
    place = folders[0] if len(folders) == 1 else new_folder("pooled")
    table = TABLE_FILE if is_benchmark(place) else RATES_FILE if _is_served(folders[0]) else PAYOFF_FILE
    return html or place / REPORT_FILE, csv or place / table


def distinct_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    found: dict[Path, Path] = {}
    for each in [paths] if isinstance(paths, str | OsPath) else paths:
        check_argument("each run", each, Path)
        if Path(each).resolve() in found:
            raise DwenvError(f"{each}: is given twice")
        found[Path(each).resolve()] = Path(each)
    if not found:
        raise DwenvError("give at least one run")
    return list(found.values())


def flat(figures: Struct) -> dict[str, object]:
    """A Struct of figures as a table's row, with a column for each end of each interval."""
    row: dict[str, object] = {}
    for name, value in asdict(figures).items():
        if name == "intervals" or name.endswith("interval"):
            named = value if name == "intervals" else {name.removesuffix("interval").rstrip("_"): value}
            for figure, ends in named.items():
                prefix = f"{figure}_" if figure else ""
                row |= dict(zip((f"{prefix}low", f"{prefix}high"), ends or (None, None), strict=True))
        else:
            row[name] = value
    return row


def _is_served(folder: Path) -> bool:
    return (folder / GAMES_FILE).is_file() and not (folder / Plan.file).exists()


def _served(folder: Path, name: str) -> Iterator[Record]:
    if (folder / name).exists():
        yield from read_records(folder / name, torn_end=True)


def _people_results(folders: list[Path]) -> PeopleResults:
    for folder in folders:
        if not any(record.people for record in _all_served(folder)):
            raise DwenvError(f"{folder}: has no {Plan.file}, and no game that people have played")
    # Free play has no such setting, and a folder that only the first release has served has no manifest.
    studies = [Manifest.read(each).settings for each in folders if (each / Manifest.file).exists()]
    lengths = {settings.get("games") for settings in studies}
    return summarise_people(chain(*map(_all_served, folders)), lengths.pop() if len(lengths) == 1 else None)


def _all_served(folder: Path) -> Iterator[Record]:
    """The finished games, and then the others. unfinished.jsonl can still list a game that has just ended."""
    finished = set()
    for record in _served(folder, GAMES_FILE):
        finished.add((record.match and record.match.deal, record.keywords))
        yield record
    for record in _served(folder, UNFINISHED_FILE):
        if (record.match and record.match.deal, record.keywords) not in finished:
            # A game that is played out has an outcome as soon as it is decided.
            yield replace(record, outcome=None)


def _write_files(
    results: Results | PeopleResults, sources: dict[str, Iterator[Record]], html: PathLike | None, csv: PathLike | None
) -> None:
    # The names that dwenv gives to a run's own files. A user who has edited one must not be left without a report.
    own = {Path(folder, name) for folder in sources for name in (REPORT_FILE, PAYOFF_FILE, RATES_FILE)}
    if csv and isinstance(results, Results):
        write_table(csv, results.payoff_matrix(), set_aside=Path(csv) in own)
    elif csv and isinstance(results, PeopleResults) and results.rates:
        rows = list(map(flat, results.rates))
        write_table(csv, [list(rows[0]), *(list(row.values()) for row in rows)], set_aside=Path(csv) in own)
    if html:
        from dwenv.evaluation.html.pages import write_results

        write_results(Path(html), results, sources, set_aside=Path(html) in own)
