"""`dwenv train dual`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import show
from dwenv.cli.train import shared
from dwenv.training.finetuning.schedule import DUAL


@shared.fine_tuning(DUAL)
def dual(
    train: shared.Train,
    path: Annotated[Path, Argument(help="DogWhistle, records, or a file of keyword and clue columns.")],
    out: shared.Out,
    model: Annotated[str | None, Option(help="A Hugging Face encoder. Default: the bundled table's.")] = None,
    prompt: Annotated[list[str] | None, Option(help="For a masked model: a text with {} and [MASK].")] = None,
    lang: options.Lang = None,
    words: Annotated[
        Path | None, Option(help="Words to encode, one on each line. Default: the bundled table's.")
    ] = None,
    dim: Annotated[int | None, Option(help="The table's dimensions. Default: the bundled table's.")] = None,
) -> None:
    """Train a two-tower model on clue and keyword pairs, and export it as a vector table."""
    result = train("train_dual", path, out, model=model, prompts=prompt or (), lang=lang, words=words, dim=dim)
    show(shared.describe_fits({"dual": result.history}), f"Play it as {result.agent}")
