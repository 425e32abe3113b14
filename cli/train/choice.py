"""`dwenv train choice`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli.output import percent, show, table
from dwenv.cli.train import shared
from dwenv.training.finetuning.schedule import MAX_TOKENS, PAPER


@shared.fine_tuning(PAPER)
def choice(
    train: shared.Train,
    path: Annotated[Path, Argument(help="A DogWhistle folder.")],
    out: shared.Out,
    task: Annotated[str, Option(help="insider, outsider, or both: a model for each.")] = "both",
    model: Annotated[str | None, Option(help="A Hugging Face encoder. Default: the language's BERT-base.")] = None,
    search: Annotated[bool, Option("--search", help="Try rates of 2e-5, 3e-5 and 5e-5, and keep the best.")] = False,
    score: Annotated[bool, Option("--score", help="At the end, score all of dev and test.")] = False,
    max_tokens: shared.MaxTokens = MAX_TOKENS,
) -> None:
    """Train the DogWhistle paper's multiple-choice model."""
    result = train("train_choice", path, out, task=task, model=model, search=search, score=score, max_tokens=max_tokens)
    show(shared.describe_fits(result.histories))
    if result.scores:
        rows = table("Accuracy on whole splits, % (95% interval)", "task", "learning rate", *result.scores)
        for name, rate in result.learning_rates.items():
            found = [getattr(each, name) for each in result.scores.values()]
            rows.add_row(name, f"{rate:g}", *(percent(each.accuracy, each.interval) or "no labels" for each in found))
        show(rows)
    show(f"Play it as {result.agent}")
