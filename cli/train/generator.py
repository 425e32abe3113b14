"""`dwenv train generator`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli.output import percent, show, table
from dwenv.cli.train import shared
from dwenv.training.generator.examples import DEFAULT_MODEL, GENERATOR


@shared.fine_tuning(GENERATOR)
def generator(
    train: shared.Train,
    path: Annotated[Path, Argument(help="DogWhistle, records, or a file of keyword and clue columns.")],
    out: shared.Out,
    model: Annotated[
        str, Option(help="A Hugging Face sequence-to-sequence model's name or folder, or a .json config for a new one.")
    ] = DEFAULT_MODEL,
    tokenizer: Annotated[str | None, Option(help="For a new model: the name or folder of its tokenizer.")] = None,
    split: Annotated[str, Option(help="The split of a DogWhistle folder to report on. Checks use dev.")] = "dev",
) -> None:
    """Train a sequence-to-sequence model to give clues in its own words."""
    result = train("train_generator", path, out, model=model, tokenizer=tokenizer, split=split)
    title = f"{result.after.n:,} {result.split} clues, {percent(result.unseen)}% for unseen keywords"
    rows = table(title, "% of clues", "legal", "usable", "read", "novel")
    for name, each in (("untrained", result.before), ("trained", result.after), ("in the file", result.recorded)):
        rows.add_row(name, *map(percent, (each.legal, each.usable, each.read, each.novel)))
    legend = "Usable: legal, and new to the game. Read: usable, and put in its slot by `embedding`. "
    show(rows, f"{legend}Novel: usable, and no training clue.", f"Play it as {result.agent}")
