"""`dwenv train generator`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import percent, show, show_json, table
from dwenv.cli.train import shared
from dwenv.training.generator.examples import DEFAULT_MODEL, GENERATOR


def generator(
    path: Annotated[Path, Argument(help="DogWhistle, records, or a file of keyword and clue columns.")],
    out: shared.Out,
    model: Annotated[
        str, Option(help="A Hugging Face sequence-to-sequence model's name or folder, or a .json config for a new one.")
    ] = DEFAULT_MODEL,
    tokenizer: Annotated[str | None, Option(help="For a new model: the name or folder of its tokenizer.")] = None,
    split: Annotated[str, Option(help="The split of a DogWhistle folder to report on. Checks use dev.")] = "dev",
    learning_rate: shared.LearningRate = GENERATOR.learning_rate,
    batch_size: shared.BatchSize = GENERATOR.batch_size,
    epochs: shared.Epochs = GENERATOR.epochs,
    steps: shared.Steps = None,
    minutes: shared.Minutes = None,
    layers: shared.Layers = None,
    checks: shared.Checks = GENERATOR.checks,
    dev_rows: Annotated[
        int | None, Option(help="Rows in a check, and in the report.", rich_help_panel="Schedule")
    ] = GENERATOR.dev_rows,
    bfloat16: shared.Bfloat16 = False,
    seed: shared.Seed = 0,
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
    overwrite: shared.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a sequence-to-sequence model to give clues in its own words."""
    schedule = shared.schedule_from(locals())
    from dwenv.training import train_generator

    with shared.watching() as watcher:
        result = train_generator(
            path,
            out,
            model=model,
            tokenizer=tokenizer,
            split=split,
            schedule=schedule,
            encoding=encoding,
            skip_invalid=skip_invalid,
            overwrite=overwrite,
            watcher=watcher,
        )
    if json:
        show_json(result)
        return
    title = f"{result.after.n:,} {result.split} clues, {percent(result.unseen)}% for unseen keywords"
    rows = table(title, "% of clues", "legal", "usable", "read", "novel")
    for name, each in (("untrained", result.before), ("trained", result.after), ("in the file", result.recorded)):
        rows.add_row(name, *map(percent, (each.legal, each.usable, each.read, each.novel)))
    legend = "Usable: legal, and new to the game. Read: usable, and put in its slot by `embedding`. "
    show(rows, f"{legend}Novel: usable, and no training clue.", f"Play it as {result.agent}")
