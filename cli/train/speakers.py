"""`dwenv train league` and `dwenv train policy`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dwenv import training
from dwenv.cli import options
from dwenv.cli.output import percent, progress_bar, show, show_json, table
from dwenv.cli.train import shared
from dwenv.training import LeagueSettings, PolicySettings

_LEAGUE, _POLICY = LeagueSettings(), PolicySettings()
HeldOut = Annotated[float, Option(help="The share of the deck that training never deals.")]
Listener = Annotated[list[str] | None, Option(help="A further vector table to train with. May be repeated.")]
TestListener = Annotated[list[str] | None, Option(help="A table whose decoding is only logged. May be repeated.")]
Decoded = Annotated[float, Option(help="The least share of codes that its decoders must read.")]
Noise = Annotated[float, Option(help="The spread of a decoder's errors on each fit and cosine.")]
Naturalness = Annotated[float, Option(help="The weight of a KL penalty for departing from `broad`.")]
WarmStart = Annotated[Path | None, Option(help="Recorded games whose clues to imitate first.")]
Games = Annotated[int, Option(help="Games played for each update.")]
LearningRate = Annotated[float, Option(help="Adam's, which falls evenly to zero.")]
Entropy = Annotated[float, Option(help="The weight of the entropy bonus.")]
Seed = Annotated[int, Option(help="Decides the deals and the first weights.")]


def league(
    out: shared.Out,
    lang: options.Lang = None,
    rules: options.Rules = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    held_out: HeldOut = _LEAGUE.held_out,
    listener: Listener = None,
    test_listener: TestListener = None,
    decoded: Decoded = _LEAGUE.decoded,
    noise: Noise = _LEAGUE.noise,
    naturalness: Naturalness = _LEAGUE.naturalness,
    warm_start: WarmStart = None,
    seasons: Annotated[int, Option(help="How many new crackers it meets in turn.")] = _LEAGUE.seasons,
    updates: Annotated[int, Option(help="PPO updates in a season.")] = _LEAGUE.updates,
    games: Games = _LEAGUE.games,
    learning_rate: LearningRate = _LEAGUE.learning_rate,
    entropy: Entropy = _LEAGUE.entropy,
    seed: Seed = _LEAGUE.seed,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train an encoder by PPO, against crackers that keep learning from it."""
    _train("train_league", LeagueSettings, **locals())


def policy(
    out: shared.Out,
    lang: options.Lang = None,
    rules: options.Rules = None,
    deck: options.Deck = None,
    vocabulary: options.Vocabulary = None,
    held_out: HeldOut = _POLICY.held_out,
    listener: Listener = None,
    test_listener: TestListener = None,
    decoded: Decoded = _POLICY.decoded,
    noise: Noise = _POLICY.noise,
    naturalness: Naturalness = _POLICY.naturalness,
    warm_start: WarmStart = None,
    updates: Annotated[int, Option(help="How many PPO updates; 0 saves the untrained policy.")] = _POLICY.updates,
    games: Games = _POLICY.games,
    learning_rate: LearningRate = _POLICY.learning_rate,
    entropy: Entropy = _POLICY.entropy,
    seed: Seed = _POLICY.seed,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train an encoder by PPO, against fixed listeners."""
    _train("train_policy", PolicySettings, **locals())


def _train(function: str, settings: type, out: Path, overwrite: bool, json: bool, **given: Any) -> None:
    given |= {f"{name}s": tuple(given.pop(name) or ()) for name in ("listener", "test_listener")}
    given |= {"rules": given["rules"] or "dogwhistle", "vocabulary": options.size_or_path(given["vocabulary"])}
    with progress_bar("seasons") as progress:
        result = getattr(training, function)(out, settings(**given), overwrite=overwrite, progress=progress)
    if json:
        show_json(result)
        return
    rows = table(f"With the training's own kinds of listener, after {result.seconds:.0f} s", "", "at the start", "now")
    rows.add_row("rounds survived", *(f"{rounds:.2f}" for rounds in result.survived))
    rows.add_row("codes decoded, %", *map(percent, result.decoded))
    rows.add_row("codes cracked, %", *map(percent, result.cracked))
    show(rows, f"For a figure to cite: dwenv benchmark {result.agent} --lang {result.lang}")
