"""`dwenv train policy`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dwenv.cli import options
from dwenv.cli.output import percent, progress_bar, show, show_json, table
from dwenv.cli.train import shared
from dwenv.training.policy.settings import PolicySettings

_DEFAULT = PolicySettings()


def policy(
    out: shared.Out,
    lang: options.Lang = None,
    rules: options.Rules = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    held_out: Annotated[float, Option(help="The share of the deck that training never deals.")] = _DEFAULT.held_out,
    listener: Annotated[
        list[str] | None, Option(help="A vector table to train against, beside the default one. May be repeated.")
    ] = None,
    noise: Annotated[float, Option(help="The most noise that a listener adds to its cosines.")] = _DEFAULT.noise,
    naturalness: Annotated[float, Option(help="The pull towards natural associations.")] = _DEFAULT.naturalness,
    warm_start: Annotated[Path | None, Option(help="Recorded games whose clues to imitate first.")] = None,
    self_play: Annotated[bool, Option("--self-play", help="Have a decoder and an interceptor learn too.")] = False,
    updates: Annotated[int, Option(help="How many PPO updates; 0 saves the untrained policy.")] = _DEFAULT.updates,
    games: Annotated[int, Option(help="How many games are played for each update.")] = _DEFAULT.games,
    learning_rate: Annotated[float, Option(help="Adam's, which falls evenly to zero.")] = _DEFAULT.learning_rate,
    seed: Annotated[int, Option(help="Decides the deals, the noise and the first weights.")] = _DEFAULT.seed,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train an encoder by PPO to be understood by its teammate and not by its opponent."""
    from dwenv import training

    settings = PolicySettings(
        lang=lang,
        rules=rules or _DEFAULT.rules,
        deck=str(deck) if deck else None,
        vocabulary=options.size_or_path(vocabulary),
        held_out=held_out,
        listeners=tuple(listener or ()),
        noise=noise,
        naturalness=naturalness,
        warm_start=str(warm_start) if warm_start else None,
        self_play=self_play,
        updates=updates,
        games=games,
        learning_rate=learning_rate,
        seed=seed,
    )
    with progress_bar("updates") as progress:
        result = training.train_policy(out, settings, overwrite=overwrite, progress=progress)
    if json:
        show_json(result)
        return
    rows = table(f"Held-out keywords, % of codes, after {result.seconds:.0f} s", "", "at the start", "now")
    rows.add_row("decoded", *map(percent, result.decoded))
    rows.add_row("intercepted", *map(percent, result.intercepted))
    stranger = "embedding,vectors=stranger"
    show(
        rows,
        "The policy has trained with these listeners. To test it with one that it has never met:",
        f"dwenv tournament policy,path={out} embedding --lang {result.lang} --deck {out / 'held-out.txt'} "
        f"--decoder {stranger} --interceptor {stranger}",
    )
