"""The recipes of `expert` and `judge`. Each stage replaces files of the installed package, which later ones read."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dwenv.agents.listeners.network import WEIGHTS, save_networks
from dwenv.agents.listeners.reader import reader_file
from dwenv.agents.speakers import trained
from dwenv.agents.vectors import build_table
from dwenv.agents.vectors.loading import bundled_path
from dwenv.errors import DwenvError
from dwenv.seeds import hashed_rng
from dwenv.training.bundled.crackers import ATTACKERS, BEFORE_SPEAKER, INTERCEPTOR, make_crackers
from dwenv.training.bundled.judge_table import fit_table, frozen_vectors
from dwenv.training.bundled.readers import fit_judges_reader, fit_public_reader
from dwenv.training.finetuning.dual import train_dual
from dwenv.training.finetuning.schedule import DUAL
from dwenv.training.networks import fixed_rounding
from dwenv.training.speaker.loop import train_league
from dwenv.training.speaker.settings import LeagueSettings
from dwenv.words import bundled_deck, bundled_vocabulary, check_lang

# These tables hold only the deck and the commonest words.
_SMALL_TABLES = {
    "distiluse": "sentence-transformers/distiluse-base-multilingual-cased-v2",
    "labse": "sentence-transformers/LaBSE",
}
_WORDS_IN_SMALL_TABLES = 10_000


def make_bundled(agent: str, out: Path, lang: str, stages: Sequence[str], note: Callable[[str], None]) -> None:
    """`out` keeps the stages' work, so that the long ones can resume."""
    if unknown := set(stages) - STAGES[agent].keys():
        raise DwenvError(f"unknown stage {min(unknown)!r}; choose from {', '.join(STAGES[agent])}")
    for name, stage in STAGES[agent].items():
        if name in stages or not stages:
            note(f"Stage {name}")
            stage(out, check_lang(lang))


def _tables(out: Path, lang: str) -> None:
    schedule = replace(DUAL, batch_size=96, epochs=3 if lang == "en" else 2, checks=3, dev_rows=1500, bfloat16=True)
    tuned = train_dual(f"sample/{lang}", out / f"tables-{lang}", dim=160, schedule=schedule)
    shutil.copy(tuned.table, bundled_path("tuned", lang))
    words = [*bundled_vocabulary(lang, _WORDS_IN_SMALL_TABLES), *bundled_deck(lang)]
    for name, model in _SMALL_TABLES.items():
        build_table(model, lang, words, bfloat16=True).save(bundled_path(name, lang))


def _reader(out: Path, lang: str) -> None:
    save_networks(reader_file("public", lang), {"reader": fit_public_reader(lang, hashed_rng("reader", lang))})


def _crackers(out: Path, lang: str) -> None:
    with fixed_rounding():
        make_crackers(BEFORE_SPEAKER, lang, hashed_rng("cracker", lang), with_expert=False)


def _speaker(out: Path, lang: str) -> None:
    train_league(folder := out / f"speaker-{lang}", LeagueSettings(lang=lang))
    (WEIGHTS / lang / "expert-speaker").mkdir(exist_ok=True)
    for name in trained.FILES:
        shutil.copy(folder / name, WEIGHTS / lang / "expert-speaker")


def _interceptor(out: Path, lang: str) -> None:
    with fixed_rounding():
        make_crackers(INTERCEPTOR, lang, hashed_rng("interceptor", lang), with_expert=True)


def _judges_table(out: Path, lang: str) -> None:
    table = fit_table(lang, frozen_vectors(lang, out), bundled_deck(lang), hashed_rng("judge's table", lang))
    table.save(bundled_path("judge", lang))


def _judges_reader(out: Path, lang: str) -> None:
    network = fit_judges_reader(lang, frozen_vectors(lang, out), hashed_rng("judge's reader", lang))
    save_networks(reader_file("judge", lang), {"reader": network})


def _attackers(out: Path, lang: str) -> None:
    with fixed_rounding():
        make_crackers(ATTACKERS, lang, hashed_rng("attackers", lang), with_expert=True)


STAGES = {
    "expert": {
        "tables": _tables,
        "reader": _reader,
        "cracker": _crackers,
        "speaker": _speaker,
        "interceptor": _interceptor,
    },
    "judge": {"table": _judges_table, "reader": _judges_reader, "attackers": _attackers},
}
