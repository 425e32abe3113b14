"""Filling in the templates, and saving the pages."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from dwenv.arguments import checked
from dwenv.evaluation.html import charts, tables
from dwenv.evaluation.html.games import Numbered
from dwenv.evaluation.html.sampling import sample_games
from dwenv.evaluation.statistics.people import PeopleResults
from dwenv.evaluation.statistics.results import Results
from dwenv.files.outputs import output_file
from dwenv.files.text import PathLike, printable
from dwenv.replays.records import only_records
from dwenv.rules.records import Record

# The look and the game sheet, which the pages for play use too.
SHARED_STYLES = ("base.css", "sheet.css")
SHARED_SCRIPTS = ("picture.js", "sheet.js")


@checked
def write_report(path: PathLike, results: Results | PeopleResults, records: Iterable[Record]) -> None:
    """One page with a run's results, and a viewer for a sample of its games."""
    write_results(Path(path), results, {"": records})


@checked
def write_viewer(path: PathLike, records: Iterable[Record], title: str, *, first: int = 0) -> None:
    """One page that steps through the games, or a sample of many, as each seat saw them. They count from `first`."""
    write_page(Path(path), "page.html", numbered("", records, first), title=title)


def write_results(
    path: Path, results: Results | PeopleResults, runs: Mapping[str, Iterable[Record]], *, set_aside: bool = False
) -> None:
    games = (game for run, records in runs.items() for game in numbered(run if len(runs) > 1 else "", records))
    if isinstance(results, PeopleResults):
        write_page(path, "people.html", games, set_aside=set_aside, title="People at the table", results=results)
    else:
        title = "Cross-play" if results.crossplay else "Tournament"
        write_page(path, "report.html", games, set_aside=set_aside, title=title, results=results, run=results.run)


def numbered(run: str, records: Iterable[Record], first: int = 0) -> Iterator[Numbered]:
    return (Numbered(run, number, record) for number, record in enumerate(only_records(records), first))


def write_page(
    path: Path, template: str, games: Iterable[Numbered] | None = None, *, set_aside: bool = False, **context: Any
) -> None:
    """Without `games`, the page has no viewer. `output_file` says what it may replace."""
    sample = None if games is None else sample_games(games)
    page = _environment().get_template(template).render(context, sample=sample)
    with output_file(path, set_aside=set_aside) as scratch:
        scratch.write_bytes(page.encode())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(asset),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = "\n".join(map(asset, (*SHARED_SCRIPTS, "viewer.js")))
    environment.globals.update(
        charts=charts,
        tables=tables,
        style="\n".join(map(asset, (*SHARED_STYLES, "report.css"))),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(commas="{:,}".format, percent=lambda rate: f"{100 * rate:.1f}", elo=round)
    return environment


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _as_text(value: object) -> object:
    """Escaping stops markup, and this stops control characters, which could hide or reorder the text near them."""
    return printable(value) if isinstance(value, str) and not hasattr(value, "__html__") else value
