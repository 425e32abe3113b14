"""The league, from top to bottom. Each season a fresh cracker studies the speaker, which then trains against it."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from msgspec import Struct
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from dwenv.agents.cracker.fitting import Lessons, cracks, fit_cracker
from dwenv.agents.cracker.saved import Learned
from dwenv.agents.expert.agent import TABLES as CRACKER_TABLES
from dwenv.agents.league import saved
from dwenv.agents.league.agent import MAX_KEYWORDS
from dwenv.agents.league.palette import Palette
from dwenv.agents.league.saved import Voice, load_tables
from dwenv.agents.league.speaker import FEATURES, FIRST_HABIT, Speaker
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.heard import Numbers
from dwenv.agents.listeners.network import Network
from dwenv.agents.vectors.table import Floats
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.seeds import hashed_rng
from dwenv.training.checkpoint import STATE_FILE, load_state, save_state
from dwenv.training.folder import open_training
from dwenv.training.journal import CURVES_FILE, LOG_FOLDER, Journal
from dwenv.training.league.arena import ROUNDS, RULES, Arena, chance_of, is_right
from dwenv.training.league.opponents import Opponents
from dwenv.training.league.ppo import Trainee
from dwenv.training.league.settings import LeagueSettings
from dwenv.training.listeners import check_listeners
from dwenv.words.written_clues import HELD_OUT

SEASONS_FOLDER = "seasons"
_WRITES = (
    saved.CARD_FILE,
    saved.WEIGHTS_FILE,
    saved.TABLES_FOLDER,
    SEASONS_FOLDER,
    CURVES_FILE,
    LOG_FOLDER,
    STATE_FILE,
)
_CRACKER_EFFORT = 0.6
_TEST_GAMES = 400
# Turns a table's cosines, in standard deviations, into a decoder's logits.
_SHARPNESS = 1.5
# The share to be decoded rises from the untrained speaker's over this much of the run.
# Asked for at once, it drives the speaker to plain clues, from which there is no way back.
_EASING_LASTS = 0.5


class LeagueResult(Struct, frozen=True):
    """Shares of codes in rounds 2 to 4, as (before training, after): by the test listeners, and by a fresh cracker."""

    agent: str
    lang: str
    seconds: float
    decoded: tuple[float, float]
    cracked: tuple[float, float]


@checked
def train_league(
    out: PathLike,
    settings: LeagueSettings | None = None,
    *,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> LeagueResult:
    """Train into the folder `out`, or resume there."""
    settings, started = settings or LeagueSettings(), time.perf_counter()
    setup = CheckedOptions.of(lang=settings.lang, deck=settings.deck, vocabulary=settings.vocabulary)
    lang, sources = setup.lang, (*settings.listeners, *settings.test_listeners)
    if not 100 <= len(setup.deck) <= MAX_KEYWORDS:
        raise DwenvError(f"a league trains on a deck of 100 to {MAX_KEYWORDS:,} words, not {len(setup.deck):,}")
    tables, testers = load_tables(settings.listeners, lang), load_tables(settings.test_listeners, lang)
    if len({table.models for table in tables}) < 2 or not testers:
        raise DwenvError("a league needs listeners of at least two models, and a test listener")
    palette = Palette(tables, setup.vocabulary)
    check_listeners(sources, (*tables, *testers), lang, palette.words)
    # The benchmark's held-out fifth is never dealt.
    deck, _ = setup.deck.split(HELD_OUT)
    training, studying = (Arena(deck, palette.words, games) for games in (settings.games, settings.study))
    testing = Arena(deck.split(0.125)[1], palette.words, min(_TEST_GAMES, settings.study))
    inputs = {"lang": lang, "deck": deck.checksum, "words": palette.words.checksum}
    inputs["tables"] = " ".join(table.checksum for table in (*tables, *testers))

    with (
        open_training(out, "league", asdict(settings) | inputs, _WRITES, overwrite=overwrite) as folder,
        threadpool_limits(1),
    ):
        speaker = Speaker(palette, deck, Network((np.zeros((FEATURES + 1, 1), np.float32),)), FIRST_HABIT)
        rng = hashed_rng(settings.seed, "start")
        trainee = Trainee(training.play(speaker, rng).choices, rng)
        optimiser = torch.optim.Adam(trainee.parameters(), settings.learning_rate, fused=True)
        state = load_state(folder, torch.device("cpu"))
        for part, stored in zip((trainee, optimiser), state["parts"], strict=False):
            part.load_state_dict(stored)  # type: ignore[attr-defined]
        if (done := state["update"]) >= 0:
            speaker.network = trainee.network.network()
            speaker.adopt(Voice.load(_season(folder, done)).habit)
        pool = [Learned.load(_season(folder, at)).listener(deck) for at in range(done + 1)[-settings.crackers :]]

        with closing(Journal(folder, state["curves"], done, "season")) as journal:
            for season in range(done + 1, settings.seasons + 1):
                rng = hashed_rng(settings.seed, "season", season)
                if season:
                    opponents = Opponents(pool)
                    journal.log(season, _train(speaker, trainee, optimiser, opponents, training, settings, season, rng))

                # The speaker's picture of an eavesdropper follows its own habits, and a fresh cracker studies it.
                sampled = training.play(speaker, rng)
                keywords = [sampled.lessons.heard.lexicon.texts[at] for at in sampled.lessons.targets().ravel()]
                speaker.adopt(speaker.habit_in(keywords, sampled.choices.words.ravel()))
                learned = fit_cracker(
                    studying.play(speaker, rng).lessons, CRACKER_TABLES, lang, deck, rng, effort=_CRACKER_EFFORT
                )
                pool = [*pool, learned.listener(deck)][-settings.crackers :]

                tried = testing.play(speaker, rng).lessons
                tried = tried.take(tried.exposed & (np.arange(len(tried.codes)) < 4 * testing.games))
                decoded = float(
                    np.mean([is_right(CosineListener(t).scores(tried.heard), tried.codes) for t in testers])
                )
                cracked = float(cracks(pool[-1], tried).mean())
                rates = {"codes/decoded by test listeners": decoded, "codes/cracked": cracked}
                journal.log(season, rates | {"edge/test listeners": decoded - cracked})

                voice = Voice(lang, tuple(settings.listeners), tables, speaker.network, speaker.habit)
                learned.save(_season(folder, season))
                voice.save(_season(folder, season))
                voice.save(folder)
                journal.flush()
                save_state(folder, season, [trainee, optimiser], [], journal.curves)
                if progress:
                    progress(season, settings.seasons)

    ends = [(points[0][1], points[-1][1]) for name, points in journal.curves.items() if name.startswith("codes/")]
    return LeagueResult(f"policy,path={Path(out)}", lang, time.perf_counter() - started, *ends)


def _train(
    speaker: Speaker,
    trainee: Trainee,
    optimiser: torch.optim.Optimizer,
    opponents: Opponents,
    arena: Arena,
    settings: LeagueSettings,
    season: int,
    rng: Generator,
) -> dict[str, float]:
    for update in range(settings.updates):
        spent = (season - 1 + update / settings.updates) / settings.seasons
        optimiser.param_groups[0]["lr"] = settings.learning_rate * max(0.1, 1 - spent)
        # Each game is decoded by a table that the speaker is not shown, as a stranger's would not be.
        unseen = rng.choice(np.unique(speaker.palette.family), arena.games)
        lessons, choices = arena.play(speaker, rng, unseen)
        logits = _decoders_logits(speaker.palette, lessons, unseen[lessons.sides])
        decoded = is_right(logits, lessons.codes).reshape(ROUNDS, -1).mean(axis=1)
        price = trainee.price(decoded, settings.decoded, min(1, spent / _EASING_LASTS))
        read = torch.from_numpy(chance_of(logits, lessons.codes)).view(ROUNDS, -1)
        # What a turn tells the cracker, as a share of a whole code. Fooling one earns nothing: the next would learn it.
        told = np.log(np.maximum(len(RULES.codes) * opponents.chances(lessons, rng), 1)) / np.log(len(RULES.codes))
        leaks, gains = (
            torch.tensor(told, dtype=torch.float32).view(ROUNDS, -1),
            price[:, None] * (read - read.mean(1, True)),
        )
        entropy = trainee.improve(optimiser, choices, gains, leaks, settings.entropy, rng)
        speaker.network = trainee.network.network()
    return {"entropy/clue": entropy, "training/decoded": float(decoded.mean()), "training/price": float(price.mean())}


def _decoders_logits(palette: Palette, lessons: Lessons, families: Numbers) -> Floats:
    logits = np.empty((len(families), RULES.code_length, RULES.slots), np.float32)
    for family in np.unique(families):
        last, turns = np.flatnonzero(palette.family == family)[-1], families == family
        cosines = CosineListener(palette.tables[last]).scores(lessons.take(turns).heard)
        logits[turns] = _SHARPNESS * cosines / palette.scales[last] ** 2
    return logits


def _season(folder: Path, number: int) -> Path:
    return folder / SEASONS_FOLDER / str(number)
