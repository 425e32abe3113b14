"""Filling in the templates, and saving a page over nothing but an earlier one."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.html import charts
from dwenv.evaluation.html.sampling import sample_games
from dwenv.evaluation.statistics.results import Results
from dwenv.files.text import PathLike, printable, replacing
from dwenv.replays.records import only_records
from dwenv.rules.records import Record

# How page.html begins. Pages already written are known by it, so it must never change.
_SIGNATURE = b'<!doctype html><meta name="generator" content="dwenv">'


@checked
def write_report(path: PathLike, results: Results, records: Iterable[Record]) -> None:
    """One page with a run's results, and a viewer for a sample of its games."""
    title = "Cross-play" if results.crossplay else "Tournament"
    _write(Path(path), "report.html", records, title=title, results=results, run=results.run)


@checked
def write_viewer(path: PathLike, records: Iterable[Record], title: str) -> None:
    """One page that steps through the games, or through a sample if they are many, as each seat saw them."""
    _write(Path(path), "page.html", records, title=title)


def _write(path: Path, template: str, records: Iterable[Record], **context: Any) -> None:
    try:
        if path.exists() and not _is_replaceable(path):
            raise DwenvError(f"{path}: exists and is not a page that dwenv wrote; choose another name")
        page = _environment().get_template(template).render(context, sample=sample_games(only_records(records)))
        with replacing(path) as scratch:
            scratch.write_bytes(page.encode())
    except OSError as error:
        raise DwenvError(f"{path}: cannot be written: {error.strerror}") from None


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) in (_SIGNATURE, b"")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = _asset("viewer.js")
    environment.globals.update(
        charts=charts,
        style=Markup(_asset("style.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(commas="{:,}".format, percent=lambda rate: f"{100 * rate:.1f}", elo=round)
    return environment


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _as_text(value: object) -> object:
    """Escaping stops markup, and this stops control characters, which could hide or reorder the text near them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
