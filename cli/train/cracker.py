"""`dwenv train cracker`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv import training
from dwenv.cli import options
from dwenv.cli.output import percent, progress_bar, show, show_estimate, show_json
from dwenv.cli.train import shared


def cracker(
    speaker: Annotated[str, Argument(metavar="SPEC", help="The encoder to study, or the path of recorded games.")],
    out: shared.Out,
    records: Annotated[Path | None, Option(help="Study SPEC's clues in these games, and play none.")] = None,
    games: Annotated[int, Option(help="How many games to play, each to its last round.")] = 2000,
    rules: options.Rules = None,
    lang: options.Lang = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    stranger: Annotated[bool, Option(help="Use the reserved data too. Not for a training opponent.")] = False,
    seed: Annotated[int, Option(help="Decides the deals and the first weights.")] = 0,
    overwrite: options.Overwrite = False,
    dry_run: options.DryRun = False,
    json: options.Json = False,
) -> None:
    """Fit an interceptor to one encoder."""
    with progress_bar("games") as progress:
        result = training.train_cracker(
            speaker,
            out,
            records=records,
            games=games,
            rules=rules or "dogwhistle",
            lang=lang,
            deck=deck,
            vocabulary=options.size_or_path(vocabulary),
            stranger=stranger,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
            on_estimate=show_estimate(dry_run, json),
        )
    if json:
        show_json(result)
        return
    show(
        f"After studying {result.studied_turns:,} turns in {result.seconds:.0f} s, it cracks "
        f"{percent(result.cracked, result.interval)}% of the codes in {result.tested_turns:,} others.",
        f"Play it as {result.agent}",
    )
