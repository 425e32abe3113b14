"""The recipe for `expert`. Each stage replaces a part of the installed package, and later stages read earlier ones."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from numpy.random import Generator

from dwenv.agents.cracker.fitting import Lessons, fit_cracker
from dwenv.agents.expert.agent import READER_FILE, TABLES, WEIGHTS
from dwenv.agents.expert.reader import reading_features
from dwenv.agents.league.palette import MOST_WORDS
from dwenv.agents.league.saved import SMALL_TABLES, Voice, small_table_path
from dwenv.agents.listeners.lens import bundled_lens
from dwenv.agents.listeners.network import save_networks
from dwenv.agents.neural.small_networks import Learner, code_loss, fit
from dwenv.agents.vectors import build_table
from dwenv.agents.vectors.loading import bundled_path
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.runner import Run
from dwenv.replays.sample import written_games
from dwenv.rules.records import Record
from dwenv.seeds import hashed_rng
from dwenv.training.finetuning.dual import train_dual
from dwenv.training.finetuning.schedule import DUAL
from dwenv.training.league.loop import train_league
from dwenv.training.league.settings import LeagueSettings
from dwenv.words import Deck, bundled_deck, bundled_vocabulary, check_lang
from dwenv.words.written_clues import HELD_OUT, split_clues

# The cracker has a picture of each kind of speaker: plain ones, secretive ones, and then the written clues.
_SPEAKERS = ({"embedding": 400, "embedding,vectors=corpus": 150}, {"pragmatic": 400, "expert": 200})
_ROUNDS = 6
# Chinese tables agree less with one another, so that speaker hears one more, mixes its clues more, and trains longer.
_LEAGUES = {
    "en": LeagueSettings(lang="en"),
    "zh": LeagueSettings(
        lang="zh", listeners=(*LeagueSettings.listeners, "labse"), entropy=0.1, updates=48, seasons=10
    ),
}
_UNKNOWN_SHARE = 0.2


def train_expert(out: Path, lang: str, stages: Sequence[str], note: Callable[[str], None]) -> None:
    """`out` keeps the stages' runs, so that the long ones can resume."""
    if unknown := set(stages) - STAGES.keys():
        raise DwenvError(f"unknown stage {min(unknown)!r}; choose from {', '.join(STAGES)}")
    for name, stage in STAGES.items():
        if name in stages or not stages:
            note(f"Stage {name}")
            stage(out / f"{name}-{check_lang(lang)}", lang)


def _tables(folder: Path, lang: str) -> None:
    schedule = replace(DUAL, batch_size=96, epochs=3 if lang == "en" else 2, checks=3, dev_rows=1500, bfloat16=True)
    shutil.copy(train_dual(f"sample/{lang}", folder, dim=160, schedule=schedule).table, bundled_path("tuned", lang))
    words = [*bundled_vocabulary(lang, MOST_WORDS), *bundled_deck(lang)]
    for name, model in SMALL_TABLES.items():
        build_table(model, lang, words, bfloat16=True).save(small_table_path(name, lang))


def _reader(folder: Path, lang: str) -> None:
    rng = hashed_rng("reader", lang)
    lessons = Lessons.of(_written(lang, 2000, rng))
    inputs = reading_features(bundled_lens(TABLES, lang), lessons.heard)
    loss = code_loss(lessons.codes, inputs.shape[2], inputs.shape[1])
    network = fit(Learner(inputs, (1,), rng), inputs, loss, rng, steps=500, batch=256, rate=2e-2, decay=0.1)
    save_networks(WEIGHTS / lang / READER_FILE, {"reader": network})


def _speaker(folder: Path, lang: str) -> None:
    train_league(folder, _LEAGUES[lang])
    Voice.load(folder).save(WEIGHTS / lang)


def _cracker(folder: Path, lang: str) -> None:
    rng, (deck, _) = hashed_rng("cracker", lang), bundled_deck(lang).split(HELD_OUT)

    # Words that are nothing like the deck's, so that it learns when not to trust the deck.
    foreign = Deck([word for word in bundled_vocabulary(lang, 6000)[3000::3] if word not in bundled_deck(lang)])

    def played(specs: dict[str, int]) -> Iterator[Record]:
        for spec, games in specs.items():
            for dealt in (deck, foreign):
                options = {"deals": games, "seed": int(rng.integers(2**62)), "stop_after": _ROUNDS}
                yield from Run.of_one_team(
                    "training", spec, "embedding", "embedding", lang=lang, deck=dealt, **options
                ).in_order()

    # A fixed signal for each slot, such as "0" to "3", is a speaker too.
    signals = (_repeating(game, 1.0, rng, nonsense=True) for game in _written(lang, 150, rng))
    lessons = Lessons.of(*map(played, _SPEAKERS), [*_written(lang, 1500, rng), *signals])
    fit_cracker(lessons, TABLES, lang, deck, rng, remembers=False, unknown=_UNKNOWN_SHARE).save(WEIGHTS / lang)


def _written(lang: str, games: int, rng: Generator) -> Iterator[Record]:
    """On the `dev` keywords, since the tuned table has learned the others' clues and would be trusted too far."""
    return (_repeating(game, 0.03, rng) for game in written_games(split_clues(lang, "dev"), lang, games, rng))


def _repeating(game: Record, share: float, rng: Generator, nonsense: bool = False) -> Record:
    """The game with this share of its clues replaced by the slot's last. `nonsense` replaces the rest too."""
    words, last, turns = [*bundled_vocabulary(game.lang, 100), *map(str, range(100))], dict[int, str](), []
    for turn in game.turns:
        for slot, clue in zip(turn.code, turn.clues or (), strict=True):
            if slot not in last or rng.random() >= share:
                last[slot] = words[rng.integers(len(words))] if nonsense else clue
        turns.append(replace(turn, clues=tuple(last[slot] for slot in turn.code)))
    return replace(game, turns=tuple(turns))


STAGES = {"tables": _tables, "reader": _reader, "speaker": _speaker, "cracker": _cracker}
