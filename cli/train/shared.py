"""The options and the output that the fine-tuning commands share."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from typer import Exit, Option

from dwenv.cli.output import percent, progress_bar, table
from dwenv.files.text import printable
from dwenv.training.finetuning.schedule import Schedule, Watcher

if TYPE_CHECKING:
    from dwenv.training.finetuning.history import History

_SCHEDULE = "Schedule"

Out = Annotated[Path, Option(help="The run's folder. The same command resumes the run that it holds.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start again, deleting what an earlier run wrote there.")]
MaxTokens = Annotated[int, Option(min=8, help="Longer inputs are truncated.")]
LearningRate = Annotated[float, Option(help="The rate at the end of the warm-up.", rich_help_panel=_SCHEDULE)]
BatchSize = Annotated[int, Option(help="Examples in a step, over all devices.", rich_help_panel=_SCHEDULE)]
Epochs = Annotated[int, Option(help="Passes over the training data.", rich_help_panel=_SCHEDULE)]
Steps = Annotated[int | None, Option(help="Steps for each model, in place of --epochs.", rich_help_panel=_SCHEDULE)]
Minutes = Annotated[float | None, Option(help="Train for at most this long in all.", rich_help_panel=_SCHEDULE)]
Layers = Annotated[int | None, Option(help="Train only this many top layers.", rich_help_panel=_SCHEDULE)]
Checks = Annotated[int, Option(help="How many times to measure the dev set and save.", rich_help_panel=_SCHEDULE)]
DevRows = Annotated[
    int | None,
    Option(help="Dev rows in a check. Default: all, or 600 with --steps or --minutes.", rich_help_panel=_SCHEDULE),
]
Bfloat16 = Annotated[
    bool, Option("--bfloat16", help="Mixed precision: faster where the hardware has it.", rich_help_panel=_SCHEDULE)
]
Seed = Annotated[int, Option(help="For new weights, dropout and the order of examples.", rich_help_panel=_SCHEDULE)]


def schedule_from(arguments: Mapping[str, Any]) -> Schedule:
    """The schedule among a command's `locals()`."""
    return Schedule(**{name: arguments[name] for name in Schedule.__struct_fields__})


@contextmanager
def watching() -> Iterator[Watcher]:
    """Shows progress. Of the processes that `accelerate launch` starts, only the first goes on to print the result."""
    with progress_bar("done") as progress:
        # Through sys.stderr, which the bar takes over in order to keep lines above itself.
        yield Watcher(progress, lambda line: print(printable(line), file=sys.stderr))
    from dwenv.training.finetuning.fitting import processes

    if not processes().is_main_process:
        raise Exit


def describe_fits(histories: Mapping[str, "History"]) -> Table:
    rows = table("Dev accuracy, %", "model", "untrained", "best", "at step", "of", "minutes")
    for name, each in histories.items():
        steps = f"{each.best.step:,}", f"{each.step:,}"
        rows.add_row(name, percent(each.checks[0].dev), percent(each.best.dev), *steps, f"{each.seconds / 60:.1f}")
    return rows
