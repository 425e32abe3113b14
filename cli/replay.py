"""`dwenv replay`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, show
from dwenv.errors import DwenvError
from dwenv.render import show_record


def replay(
    path: Annotated[Path, Argument(help="A run's folder, records, the human games, or DogWhistle's insider data.")],
    game: Annotated[
        int | None, Option(min=0, help="Which game, from 0, as the pages number them. By default the first.")
    ] = None,
    html: Annotated[
        Path | None, Option(help="Write a page that steps through the games as each seat saw them.")
    ] = None,
    split: options.Split = "dev",
    encoding: options.Encoding = "utf-8",
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Print a recorded game, and totals for all the games beside it."""
    from dwenv.replays.invalid import InvalidRows
    from dwenv.replays.reading import stream_games
    from dwenv.replays.sample import find_data
    from dwenv.replays.totals import Totals

    invalid, totals = InvalidRows(skip_invalid), Totals()
    games = totals.counting(stream_games(find_data(path), split, encoding, invalid))
    chosen = games if html and game is None else list(islice(games, game or 0, (game or 0) + 1))
    if not chosen:
        raise DwenvError(f"{path}: has no game {game}; its games are 0 to {totals.games - 1}")
    if html:
        from dwenv.evaluation.html import write_viewer

        write_viewer(html, chosen, path.name, first=game or 0)
        note(f"The viewer is {html}")
    else:
        show(f"Game {game or 0}", *map(show_record, chosen), "")
    for _ in games:
        pass
    guessed = f": {totals.decoded:,} of {totals.guessed:,} codes decoded and {totals.intercepted:,} intercepted"
    show(f"In all, {totals.games:,} games and {totals.turns:,} turns{guessed if totals.guessed else ''}.")
    if invalid.count:
        note(f"Skipped {invalid.count:,} invalid rows. The first: {invalid.first}")
