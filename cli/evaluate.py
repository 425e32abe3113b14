"""`dwenv evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import RenderableType
from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, percent, progress_bar, resumable, show, show_estimate, show_json, show_usage, table
from dwenv.render import plain

if TYPE_CHECKING:
    from dwenv.evaluation.accuracy.scoring import Accuracy


def evaluate(
    path: Annotated[Path, Argument(help="`sample`, a DogWhistle folder or file, the human games, or records.")],
    agent: Annotated[str, Option(help="The agent's spec.")] = "embedding",
    split: Annotated[
        str | None, Option(help="Of a DogWhistle folder: train, dev or test. Default: dev, but test for `sample`.")
    ] = None,
    task: Annotated[str | None, Option(help="insider or outsider. By default, whichever the data holds.")] = None,
    lang: options.Lang = None,
    predictions: Annotated[Path | None, Option(help="Write each clue's predicted slot to this .tsv or .csv.")] = None,
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
    seed: Annotated[int, Option(help="For agents that guess at random.")] = 0,
    out: Annotated[
        Path | None,
        Option(help="Where a server's replies are kept; give it again to resume. By default new, in runs/."),
    ] = None,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Report an agent's insider and outsider accuracy on recorded clues."""
    from dwenv import evaluation
    from dwenv.files.manifests import new_folder
    from dwenv.replays.sample import is_sample

    out = out or new_folder("evaluate")
    with resumable(out), progress_bar("turns") as progress:
        result = evaluation.evaluate(
            path,
            agent,
            split=split,
            task=task,
            lang=lang,
            predictions=predictions,
            encoding=encoding,
            skip_invalid=skip_invalid,
            seed=seed,
            out=out,
            progress=progress,
            on_estimate=show_estimate(dry_run, json),
        )
    tasks = {name: each for name, each in (("insider", result.insider), ("outsider", result.outsider)) if each}
    if result.skipped:
        note(f"Skipped {result.skipped:,} invalid rows. The first: {result.first_skipped}")
    for name, accuracy in tasks.items():
        if accuracy.accuracy is None:
            note(f"The {name} labels are missing, or all one placeholder, so there is no accuracy to report.")
    if is_sample(path) and "test" not in (result.split, path.stem):
        note("The agent `expert` and the table `tuned` learned from sample's train and dev. Score them on test.")
    if json:
        show_json(result)
        return
    for name, accuracy in tasks.items():
        show(*_describe(name, result.agent, result.split, accuracy))
    show_usage(result.usage)
    if result.usage and out.exists():
        note(f"The server's replies are in {out}")
    if predictions:
        note(f"Predictions are in {predictions}")


def _describe(task: str, agent: str, split: str | None, result: "Accuracy") -> Iterator[RenderableType]:
    of_split = f" in the {split} split" if split else ""
    if result.accuracy is None:
        yield f"{task}: {result.n:,} clues predicted{of_split}, with no labels to score them by"
        return
    rows = table(
        f"{task}: {result.n:,} clues, {result.codes:,} codes{of_split}", "% right", "alone", "jointly", "whole code"
    )
    rows.add_row(
        plain(agent),
        percent(result.accuracy, result.interval),
        percent(result.joint_accuracy, result.joint_interval),
        percent(result.code_accuracy, result.code_interval),
    )
    if recorded := result.recorded:
        rows.add_row(
            plain(f"{recorded.by} (in the file)"), "", *map(percent, (recorded.accuracy, recorded.code_accuracy))
        )
    for player, accuracy in result.published.items():
        rows.add_row(f"{player} (in the paper)", percent(accuracy))
    rows.add_row("chance", *map(percent, (result.chance, result.chance, result.code_chance)), style="dim")
    yield rows
    yield f"95% intervals, clustered by {' and '.join(result.clustered_by)}; for whole codes, by game."
    if not result.scored_alone:
        yield "This agent has no score method, so 'alone' is the slot that its code gives the clue."
    if result.forfeits:
        yield f"The agent failed on {result.forfeits:,} turns, which count as wrong. The first: {result.first_forfeit}"
    yield ""
