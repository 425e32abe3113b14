"""`dwenv train choice`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import percent, show, show_json, table
from dwenv.cli.train import shared
from dwenv.training.finetuning.schedule import MAX_TOKENS, PAPER


def choice(
    path: Annotated[Path, Argument(help="A DogWhistle folder.")],
    out: shared.Out,
    task: Annotated[str, Option(help="insider, outsider, or both: a model for each.")] = "both",
    model: Annotated[str | None, Option(help="A Hugging Face encoder. Default: the language's BERT-base.")] = None,
    search: Annotated[bool, Option("--search", help="Try rates of 2e-5, 3e-5 and 5e-5, and keep the best.")] = False,
    score: Annotated[bool, Option("--score", help="At the end, score all of dev and test.")] = False,
    max_tokens: shared.MaxTokens = MAX_TOKENS,
    learning_rate: shared.LearningRate = PAPER.learning_rate,
    batch_size: shared.BatchSize = PAPER.batch_size,
    epochs: shared.Epochs = PAPER.epochs,
    steps: shared.Steps = None,
    minutes: shared.Minutes = None,
    layers: shared.Layers = None,
    checks: shared.Checks = PAPER.checks,
    dev_rows: shared.DevRows = None,
    bfloat16: shared.Bfloat16 = False,
    seed: shared.Seed = 0,
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
    overwrite: shared.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train the DogWhistle paper's multiple-choice model."""
    schedule = shared.schedule_from(locals())
    from dwenv.training import train_choice

    with shared.watching() as watcher:
        result = train_choice(
            path,
            out,
            task=task,
            model=model,
            schedule=schedule,
            search=search,
            score=score,
            max_tokens=max_tokens,
            encoding=encoding,
            skip_invalid=skip_invalid,
            overwrite=overwrite,
            watcher=watcher,
        )
    if json:
        show_json(result)
        return
    show(shared.describe_fits(result.histories))
    if result.scores:
        rows = table("Accuracy on whole splits, % (95% interval)", "task", "learning rate", *result.scores)
        for name, rate in result.learning_rates.items():
            found = [getattr(each, name) for each in result.scores.values()]
            rows.add_row(name, f"{rate:g}", *(percent(each.accuracy, each.interval) or "no labels" for each in found))
        show(rows)
    show(f"Play it as {result.agent}")
