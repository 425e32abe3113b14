"""`dwenv train dual`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import show, show_json
from dwenv.cli.train import shared
from dwenv.training.finetuning.schedule import DUAL


def dual(
    path: Annotated[Path, Argument(help="DogWhistle, records, or a file of keyword and clue columns.")],
    out: shared.Out,
    model: Annotated[str | None, Option(help="A Hugging Face encoder. Default: the bundled table's.")] = None,
    prompt: Annotated[list[str] | None, Option(help="For a masked model: a text with {} and [MASK].")] = None,
    lang: options.Lang = None,
    words: Annotated[
        Path | None, Option(help="Words to export, one on each line. Default: the bundled table's.")
    ] = None,
    dim: Annotated[int | None, Option(help="The table's dimensions. Default: the bundled table's.")] = None,
    learning_rate: shared.LearningRate = DUAL.learning_rate,
    batch_size: shared.BatchSize = DUAL.batch_size,
    epochs: shared.Epochs = DUAL.epochs,
    steps: shared.Steps = None,
    minutes: shared.Minutes = None,
    layers: shared.Layers = DUAL.layers,
    checks: shared.Checks = DUAL.checks,
    dev_rows: shared.DevRows = None,
    bfloat16: shared.Bfloat16 = False,
    seed: shared.Seed = 0,
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
    overwrite: shared.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a two-tower model on clue and keyword pairs, and export it as a vector table."""
    schedule = shared.schedule_from(locals())
    from dwenv.training import train_dual

    with shared.watching() as watcher:
        result = train_dual(
            path,
            out,
            model=model,
            prompts=prompt or (),
            lang=lang,
            words=words,
            dim=dim,
            schedule=schedule,
            encoding=encoding,
            skip_invalid=skip_invalid,
            overwrite=overwrite,
            watcher=watcher,
        )
    if json:
        show_json(result)
    else:
        show(shared.describe_fits({"dual": result.history}), f"Play it as {result.agent}")
