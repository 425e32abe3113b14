"""Training an interceptor against one encoder."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from threadpoolctl import threadpool_limits

from dwenv.agents.cracker.fitting import Lessons, cracks, fit_cracker
from dwenv.agents.cracker.saved import CARD_FILE, MAX_KEYWORDS, WEIGHTS_FILE
from dwenv.agents.specs import BUILT_IN, Spec, name_of
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking import protocol
from dwenv.evaluation.runs.runner import Run
from dwenv.evaluation.statistics.intervals import Interval, clustered_interval
from dwenv.files.text import PathLike
from dwenv.replays.reading import read_games
from dwenv.replays.sample import find_data
from dwenv.rules.sets import RuleSet
from dwenv.seeds import hashed_rng
from dwenv.training.folder import checksum, open_training
from dwenv.words import Deck, DeckSource, VocabularySource, lang_of, load_deck

MAX_GAMES = 20_000
_TESTED_SHARE = 0.1
# It practises on a few games as if their keywords were in no deck, so that it stays sound where that is so.
_UNKNOWN_SHARE = 0.1


class CrackerResult(Struct, frozen=True):
    """`cracked` is the share of codes in `tested_turns` turns, from games that it did not study."""

    agent: str
    studied_turns: int
    tested_turns: int
    cracked: float
    interval: Interval
    seconds: float


@checked
def train_cracker(
    speaker: Spec,
    out: PathLike,
    *,
    records: PathLike | None = None,
    games: int = protocol.STUDY_DEALS,
    rules: str | RuleSet = protocol.RULES,
    lang: str | None = None,
    deck: DeckSource = None,
    vocabulary: VocabularySource = None,
    stranger: bool = True,
    seed: int = 0,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> CrackerResult:
    """Study a spec's encoder, in `games` new games or in those of `records`. A path in its place is studied whole.

    Leave out the `stranger` table for a cracker that an encoder will train against.
    """
    started = time.perf_counter()
    if not protocol.LEAST_STUDY_DEALS <= games <= MAX_GAMES:
        raise DwenvError(f"games must be from {protocol.LEAST_STUDY_DEALS} to {MAX_GAMES:,}, not {games}")
    tables = tuple(name for name in protocol.CRACKER_TABLES if stranger or name != "stranger")
    settings: dict[str, object] = {"tables": tables, "seed": seed}
    speeches = None
    if source := records or _as_path(speaker, lang):
        recorded = islice(read_games(find_data(source, lang), split="train"), MAX_GAMES)
        lessons = Lessons.of(recorded, encoder=name_of(speaker) if records else None)
        texts = lessons.heard.lexicon.texts
        keywords = [texts[at] for at in np.unique(lessons.keywords)]
        lang = lang or lang_of(keywords)
        suspects = Deck([*load_deck(deck, lang), *keywords])
        settings["data"] = checksum([texts, lessons.heard.clues.tolist(), lessons.targets().tolist()])
    else:
        setup = CheckedOptions.of(rules=rules, lang=lang, deck=deck, vocabulary=vocabulary)
        lang, suspects = setup.lang, setup.deck
        options: Any = {
            "rules": rules,
            "lang": lang,
            "deck": deck,
            "vocabulary": vocabulary,
            "stop_after": protocol.ROUNDS,
        }
        options |= {"deals": games, "seed": seed, "out": Path(out, "games"), "progress": progress}
        speeches = Run.of_one_team("training", speaker, protocol.OPPONENT, protocol.OPPONENT, **options)
    if len(suspects) > MAX_KEYWORDS:
        raise DwenvError(f"a cracker suspects at most {MAX_KEYWORDS:,} keywords, not {len(suspects):,}")
    settings |= {"lang": lang, "deck": suspects.checksum}

    writes = ("games", CARD_FILE, WEIGHTS_FILE)
    with open_training(out, "cracker", settings, writes, overwrite=overwrite) as folder, threadpool_limits(1):
        if speeches:
            lessons = Lessons.of(speeches.in_order())
        is_tested = lessons.sides >= np.quantile(lessons.sides[lessons.exposed], 1 - _TESTED_SHARE, method="higher")
        studied, tested = lessons.take(~is_tested), lessons.take(is_tested & lessons.exposed)
        learned = fit_cracker(studied, tables, lang, suspects, hashed_rng(seed, "cracker"), unknown=_UNKNOWN_SHARE)
        learned.save(folder)
        right = cracks(learned.listener(suspects), tested)
    measured = len(studied.codes), len(right), float(right.mean()), clustered_interval(right, tested.sides.tolist())
    return CrackerResult(f"cracker,path={Path(out)}", *measured, time.perf_counter() - started)


def _as_path(speaker: Spec, lang: str | None) -> Path | None:
    is_spec = not isinstance(speaker, str) or speaker.partition(",")[0].lower() in BUILT_IN
    return None if is_spec or not find_data(str(speaker), lang).exists() else Path(str(speaker))
