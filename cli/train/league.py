"""`dwenv train league`."""

from typing import Annotated

from typer import Option

from dwenv import training
from dwenv.cli import options
from dwenv.cli.output import percent, progress_bar, show, show_json, table
from dwenv.cli.train import shared
from dwenv.training import LeagueSettings

_DEFAULT = LeagueSettings()


def league(
    out: shared.Out,
    lang: options.Lang = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    listener: Annotated[list[str] | None, Option(help="A further table to train with. May be repeated.")] = None,
    test_listener: Annotated[
        list[str] | None, Option(help="A table that only measures the edge, in place of LaBSE's. May be repeated.")
    ] = None,
    decoded: Annotated[float, Option(help="The share of codes that its listeners must decode.")] = _DEFAULT.decoded,
    seasons: Annotated[int, Option(help="How many fresh crackers it meets in turn.")] = _DEFAULT.seasons,
    updates: Annotated[int, Option(help="PPO updates in a season.")] = _DEFAULT.updates,
    games: Annotated[int, Option(help="Games played for each update.")] = _DEFAULT.games,
    entropy: Annotated[float, Option(help="How much it is paid to mix its clues.")] = _DEFAULT.entropy,
    seed: Annotated[int, Option(help="Decides the deals and the first weights.")] = _DEFAULT.seed,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train an encoder against crackers that keep learning from it."""
    settings = LeagueSettings(
        lang=lang,
        deck=deck,
        vocabulary=options.size_or_path(vocabulary),
        listeners=(*_DEFAULT.listeners, *(listener or ())),
        test_listeners=tuple(test_listener or _DEFAULT.test_listeners),
        decoded=decoded,
        seasons=seasons,
        updates=updates,
        games=games,
        entropy=entropy,
        seed=seed,
    )
    with progress_bar("seasons") as progress:
        result = training.train_league(out, settings, overwrite=overwrite, progress=progress)
    if json:
        show_json(result)
        return
    rows = table(f"% of codes in rounds 2 to 4, after {result.seconds:.0f} s", "", "at the start", "now")
    rows.add_row("decoded by the test listeners", *map(percent, result.decoded))
    rows.add_row("cracked by a fresh cracker", *map(percent, result.cracked))
    show(rows, f"For a figure to cite: dwenv benchmark {result.agent} --lang {result.lang}")
