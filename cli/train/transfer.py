"""`dwenv train transfer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli.output import percent, show, table
from dwenv.cli.train import shared
from dwenv.training.finetuning.schedule import MAX_TOKENS, PAPER, SEEDS


@shared.fine_tuning(PAPER)
def transfer(
    train: shared.Train,
    path: Annotated[Path, Argument(help="A folder of sentence pairs, such as AFQMC or LCQMC, or its train file.")],
    insider: Annotated[Path, Option(help="The folder of a `dwenv train choice` run with an insider model.")],
    out: shared.Out,
    dev: Annotated[Path | None, Option(help="The dev file. Default: the folder's.")] = None,
    seeds: Annotated[int, Option(help="How many times to train each of the two models.")] = SEEDS,
    max_tokens: shared.MaxTokens = MAX_TOKENS,
) -> None:
    """Measure what training on the insider task does for sentence matching."""
    result = train("train_transfer", path, out, insider=insider, dev=dev, seeds=seeds, max_tokens=max_tokens)
    title = f"{result.model}: best dev accuracy on {result.dev_rows:,} rows, %"
    rows = table(title, "start", "mean", *(f"seed {seed}" for seed in result.seeds))
    for name, each in (("plain", result.plain), ("insider", result.transferred), ("difference", result.difference)):
        low, high = map(percent, each.interval)
        rows.add_row(name, f"{percent(each.mean)} ({low} to {high})", *map(percent, each.by_seed))
    show(rows, "95% t intervals over seeds; the difference is paired by seed.")
