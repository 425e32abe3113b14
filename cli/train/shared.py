"""The options and the output that the fine-tuning commands share."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec.structs import fields
from rich.table import Table
from typer import Exit, Option

from dwenv import training
from dwenv.cli import options
from dwenv.cli.output import percent, progress_bar, show_json, table
from dwenv.files.text import printable
from dwenv.training.finetuning.schedule import Schedule, Watcher

if TYPE_CHECKING:
    from dwenv.training.finetuning.history import History

Out = Annotated[Path, Option(help="The run's folder. The same command resumes the run that it holds.")]
MaxTokens = Annotated[int, Option(min=8, help="Longer inputs are truncated.")]
_SCHEDULE_HELP = {
    "learning_rate": "The rate at the end of the warm-up.",
    "batch_size": "Examples in a step, over all devices.",
    "epochs": "Passes over the training data.",
    "steps": "Steps for each model, in place of --epochs.",
    "minutes": "Train for at most this long in all.",
    "layers": "Train only this many top layers.",
    "checks": "How many times to measure the dev set and save.",
    "dev_rows": "Dev rows in a check. With no default: all, or 600 with --steps or --minutes.",
    "bfloat16": "Mixed precision: faster where the hardware has it.",
    "seed": "For new weights, dropout and the order of examples.",
}
Train = Callable[..., Any]


def fine_tuning(defaults: Schedule) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags that all fine-tuning shares.

    Its first parameter receives a function that calls one of `dwenv.training`'s by name, with those flags added.
    That shows progress, and ends the command there if the result has been printed as JSON.
    """
    shared = [
        *(
            (field.name, _schedule_flag(field.name, field.type), getattr(defaults, field.name))
            for field in fields(Schedule)
        ),
        ("encoding", options.Encoding, "utf-8"),
        ("skip_invalid", options.SkipInvalid, False),
        ("overwrite", options.Overwrite, False),
        ("json", options.Json, False),
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(json: bool, **given: Any) -> None:
            schedule = Schedule(**{name: given.pop(name) for name in Schedule.__struct_fields__})
            reading = {name: given.pop(name) for name in ("encoding", "skip_invalid", "overwrite")}

            def train(function: str, *arguments: Any, **own: Any) -> Any:
                with _watching() as watcher:
                    result = getattr(training, function)(
                        *arguments, schedule=schedule, watcher=watcher, **reading, **own
                    )
                if json:
                    show_json(result)
                    raise Exit
                return result

            command(train, **given)

        _, *parameters = signature(command).parameters.values()
        parameters += [Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=d) for name, kind, d in shared]
        update_wrapper(run, command, ("__name__", "__doc__"))
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _schedule_flag(name: str, kind: Any) -> Any:
    return Annotated[kind, Option(f"--{name.replace('_', '-')}", help=_SCHEDULE_HELP[name], rich_help_panel="Schedule")]


@contextmanager
def _watching() -> Iterator[Watcher]:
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
