"""Training the speaker, from top to bottom. A season is some PPO updates, and then a test and a checkpoint.

In a league, each season's opponent is a new cracker that has studied the speaker, and that goes on learning. For a
policy, the opponents never change.
"""

import time
from contextlib import closing
from dataclasses import asdict
from math import ceil
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.cracker.listener import check_deck_size
from dwenv.agents.speakers import trained
from dwenv.agents.speakers.broad import BroadSpeaker
from dwenv.agents.speakers.broad_words import with_attributes
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.runner import Progress
from dwenv.files.text import PathLike
from dwenv.rules.sets import rule_set
from dwenv.seeds import hashed_rng
from dwenv.training.folder import checksum, open_training
from dwenv.training.networks import fixed_rounding
from dwenv.training.speaker.checkpoint import STATE_FILE, load_state, save_state
from dwenv.training.speaker.imitation import imitate, recorded_turns
from dwenv.training.speaker.listeners import DECODERS_TABLE, load_decoders_tables, splits_of_knowledge
from dwenv.training.speaker.logger import CURVES_FILE, LOG_FOLDER, Logger
from dwenv.training.speaker.opponents import FixedOpponents, LearningOpponent, Opponent
from dwenv.training.speaker.ppo import ActorCritic
from dwenv.training.speaker.rollout import Arena, measure, share_read_by
from dwenv.training.speaker.settings import LeagueSettings, PolicySettings, SpeakerSettings

SEASONS_FOLDER, HELD_OUT_FILE = "seasons", "held-out.txt"
_WRITES = (*trained.FILES, SEASONS_FOLDER, HELD_OUT_FILE, CURVES_FILE, LOG_FOLDER, STATE_FILE)
_UPDATES_IN_POLICY_SEASON = 20
_TEST_GAMES = 500


class SpeakerResult(Struct, frozen=True):
    """Each figure is (before training, after), with the training's own kinds of listener."""

    agent: str
    lang: str
    seconds: float
    survived: tuple[float, float]
    decoded: tuple[float, float]
    cracked: tuple[float, float]


@checked
def train_league(
    out: PathLike, settings: LeagueSettings | None = None, *, overwrite: bool = False, progress: Progress | None = None
) -> SpeakerResult:
    """Train against crackers that keep learning, into the folder `out`, or resume there."""
    settings = settings or LeagueSettings()
    return _train(out, "league", settings, settings.seasons * settings.updates, settings.updates, overwrite, progress)


@checked
def train_policy(
    out: PathLike, settings: PolicySettings | None = None, *, overwrite: bool = False, progress: Progress | None = None
) -> SpeakerResult:
    """Train against fixed listeners, into the folder `out`, or resume there."""
    settings = settings or PolicySettings()
    return _train(out, "policy", settings, settings.updates, _UPDATES_IN_POLICY_SEASON, overwrite, progress)


def _train(
    out: PathLike,
    kind: str,
    settings: SpeakerSettings,
    updates: int,
    updates_in_season: int,
    overwrite: bool,
    progress: Progress | None,
) -> SpeakerResult:
    started, seasons = time.perf_counter(), ceil(updates / updates_in_season)
    setup = CheckedOptions.of(
        rules=settings.rules, lang=settings.lang, deck=settings.deck, vocabulary=settings.vocabulary
    )
    lang, vocabulary = setup.lang, with_attributes(setup.vocabulary, setup.lang)
    rules = rule_set(replace(setup.rules, players=3, keyword_tiebreak=False))
    if not rules.allows_interception(rules.rounds - 1):
        raise DwenvError(f"under {setup.rules.name} nobody intercepts, so the speaker would have no opponent")
    check_deck_size(setup.deck)
    # The split ignores the seed, so that runs with different seeds can be tested on the same keywords.
    deck, held_out = setup.deck.split(settings.held_out) if settings.held_out else (setup.deck, None)
    tables = load_decoders_tables((DECODERS_TABLE, *settings.listeners), lang, vocabulary)
    test_tables = load_decoders_tables(settings.test_listeners, lang, vocabulary)
    splits = splits_of_knowledge(lang, tables, settings.noise)
    examples = recorded_turns(settings.warm_start, lang, deck, vocabulary, held_out) if settings.warm_start else None

    training = Arena(rules, lang, deck, vocabulary, settings.games, setup.deck)
    testing = Arena(rules, lang, held_out or deck, vocabulary, min(_TEST_GAMES, 2 * settings.games), setup.deck)
    opponent: Opponent
    if isinstance(settings, LeagueSettings):
        opponent = LearningOpponent(Arena(rules, lang, setup.deck, vocabulary, settings.study, setup.deck))
    else:
        opponent = FixedOpponents(lang, tables)
    models = tuple(dict.fromkeys(model for table in tables for model in table.models))
    inputs: dict[str, Any] = {"lang": lang, "rules": rules.name, "deck": setup.deck.checksum}
    inputs |= {"vocabulary": vocabulary.checksum, "tables": [table.checksum for table in (*tables, *test_tables)]}
    inputs["warm_start"] = examples and checksum(examples.lexicon.texts(examples.clues))

    with (
        open_training(out, kind, asdict(settings) | inputs, _WRITES, overwrite=overwrite) as folder,
        fixed_rounding(),
    ):
        actor = ActorCritic(rules, settings, hashed_rng(settings.seed, "start"))
        stateful = [actor, actor.policy_optimiser, actor.critic_optimiser]
        last_season, curves = load_state(folder, stateful)
        if held_out:
            (folder / HELD_OUT_FILE).write_text("\n".join(held_out) + "\n", "utf-8")
        if examples and last_season < 0:
            imitate(actor, examples, hashed_rng(settings.seed, "imitation"))

        def study(season: int) -> None:
            """Each season has its own seeds, so that a resumed run differs from a whole one only by rounding."""
            speakers = [BroadSpeaker(network=actor.policy.network(), ratings=split.shown) for split in splits]
            opponent.study(speakers, splits[0].decoder, hashed_rng(settings.seed, "study", season))

        with closing(Logger(folder, curves, last_season)) as logger:
            if 0 <= last_season < seasons:
                study(last_season)
            for season in range(last_season + 1, seasons + 1):
                rng, logged = hashed_rng(settings.seed, "season", season), {}
                for update in range(max(season - 1, 0) * updates_in_season, min(season * updates_in_season, updates)):
                    # Play. The speaker is not shown the pass of ratings and the table that its decoder uses.
                    split = splits[update % len(splits)]
                    speaker = BroadSpeaker(network=actor.policy.network(), ratings=split.shown)
                    rounds = training.play(speaker, split.decoder, opponent.chance_to_crack, settings.samples, rng)

                    # Learn.
                    opponent.learn(training.finished_turns())
                    actor.fit_critic(rounds, rng)
                    entropy = actor.improve(rounds, settings.learning_rate * (1 - update / updates), rng)
                    logged = {f"{name}/training": value for name, value in measure(rules, rounds).items()}
                    logged |= {"entropy/clue": entropy, "multiplier/decoded": float(actor.multipliers.mean())}

                # Test, always on the same deals, against an opponent that has just studied the speaker.
                study(season)
                speaker = BroadSpeaker(network=actor.policy.network(), ratings=splits[0].shown)
                test_rng = hashed_rng("speaker's test")
                rounds = testing.play(speaker, splits[0].decoder, opponent.chance_to_crack_greedily, 1, test_rng)
                logged |= {f"{name}/test": value for name, value in measure(rules, rounds).items()}
                for source, table in zip(settings.test_listeners, test_tables, strict=True):
                    share = share_read_by(CosineListener(table), testing.finished_turns())
                    logged[f"decoded/{Path(source).stem}"] = share
                logger.log(season, logged)

                # Save.
                season_folder = folder / SEASONS_FOLDER / str(season)
                for destination in (season_folder, folder):
                    trained.save_speaker(destination, actor.policy.network(), lang, models)
                opponent.save(season_folder)
                logger.flush()
                save_state(folder, season, stateful, curves)
                if progress:
                    progress(season, seasons)

    # A curve's points are (season, value).
    tests = [curves[f"{name}/test"] for name in ("survived", "decoded", "cracked")]
    before_and_after = [(points[0][1], points[-1][1]) for points in tests]
    return SpeakerResult(f"policy,path={Path(out)}", lang, time.perf_counter() - started, *before_and_after)
