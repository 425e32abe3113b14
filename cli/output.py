"""Results on standard output, and progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from dwenv.errors import DwenvError, InterruptedRunError
from dwenv.render import plain

_UNWRAPPED = 200
_ROOMY = 100

if TYPE_CHECKING:
    from dwenv.evaluation.runs.estimates import Estimate
    from dwenv.evaluation.statistics.usage import Usage


class DryRunExit(Exception):
    """Ends a command before it plays. `main` then calls `show_result`."""

    def __init__(self, show_result: Callable[[], None]) -> None:
        self.show_result = show_result


def show(*parts: RenderableType) -> None:
    """Print tables, and strings as plain text."""
    console = _console()
    for part in parts:
        console.print(plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))


def show_json(result: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(result)).decode())


def note(message: str) -> None:
    Console(stderr=True).print(plain(message), soft_wrap=True)


def show_estimate(dry_run: bool, json: bool = False, per: str = "") -> Callable[[list["Estimate"]], None]:
    """For `on_estimate`. It shows what a server will be asked or, in a dry run, all chat models, and then exits."""

    def on_estimate(estimates: list["Estimate"]) -> None:
        shown = [each for each in estimates if dry_run or each.calls_server]
        lines = [
            f"{each.agent}: up to {each.calls:,} calls{per and f' per {per}'}, with about {each.prompt_tokens:,} "
            f"prompt and {each.completion_tokens:,} completion tokens."
            for each in shown
        ]
        if lines:
            lines.append("Each retry adds a call. Games that end early, and saved or shared replies, need fewer.")
        if not dry_run:
            for line in lines:
                note(line)
            return
        # The progress bar has redirected standard output, so the result is shown once this has left it.
        fields = "calls", "prompt_tokens", "completion_tokens"
        result = {name: sum(getattr(each, name) for each in shown) for name in fields} | {"agents": shown}
        raise DryRunExit(partial(show_json, result) if json else partial(show, *lines or ["No chat model is called."]))

    return on_estimate


def show_usage(usages: list["Usage"]) -> None:
    from dwenv.evaluation.statistics.usage import usage_warnings

    show(*(each.describe() for each in usages), *usage_warnings(usages))


def table(title: str, *headings: str, labels: int = 1) -> Table:
    """A table whose first `labels` columns hold names, and the rest numbers."""
    made = Table(
        title=plain(title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        padding=(0, int(_console().width >= _ROOMY), 0, 0),
    )
    made.min_width = len(title)
    for at, heading in enumerate(headings):
        made.add_column(plain(heading), justify="left" if at < labels else "right", overflow="fold", no_wrap=False)
    return made


def percent(rate: float | None, interval: tuple[float, float] | None = None) -> str:
    if rate is None:
        return ""
    return f"{100 * rate:.1f}" + (
        f" ({100 * interval[0]:.1f}{'–' if interval[0] >= 0 else ' to '}{100 * interval[1]:.1f})" if interval else ""
    )


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of (done, total). Meanwhile, whatever an agent prints goes to standard error."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn(unit), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
    with bar, redirect_stdout(sys.stderr):
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _UNWRAPPED)


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Says how to go on with a run that Ctrl-C, a server or a full disk has stopped."""
    try:
        yield
    except KeyboardInterrupt:
        if out.exists():
            note(f"Interrupted. To resume, give the same command with --out {out}")
        raise
    except InterruptedRunError as error:
        if not out.exists():
            raise
        raise DwenvError(f"{error}; to resume, give the same command with --out {out}") from None
