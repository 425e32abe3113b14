"""Training an interceptor against one encoder."""

import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from dwenv.agents.listeners.cracker.files import FILES, bundled_cracker, save_cracker
from dwenv.agents.listeners.cracker.listener import Cracker, check_deck_size
from dwenv.agents.specs import BUILT_IN, Spec, name_of
from dwenv.agents.vectors.neighbours import unknown_share
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.estimates import OnEstimate
from dwenv.evaluation.runs.runner import Progress, Run
from dwenv.evaluation.statistics.intervals import Interval, clustered_interval
from dwenv.files.text import PathLike
from dwenv.replays.reading import read_games
from dwenv.replays.sample import find_data
from dwenv.rules.sets import RuleSet
from dwenv.seeds import hashed_rng
from dwenv.training.cracker.attackers import WEIGHTS
from dwenv.training.cracker.fitting import study
from dwenv.training.folder import checksum, open_training
from dwenv.training.networks import fixed_rounding
from dwenv.training.revealed import RevealedTurns, code_numbers
from dwenv.words import Deck, DeckSource, VocabularySource, lang_of, load_deck

LEAST_GAMES, MAX_GAMES = 10, 20_000
_GAMES_FOLDER = "games"
# One deal in this many is kept to measure the cracker.
_TESTED_ONE_IN = 10


class CrackerResult(Struct, frozen=True):
    """`cracked` is the share of codes in `tested_turns` turns, from deals that it did not study."""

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
    games: int = 2000,
    rules: str | RuleSet = "dogwhistle",
    lang: str | None = None,
    deck: DeckSource = None,
    vocabulary: VocabularySource = None,
    stranger: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_estimate: OnEstimate | None = None,
) -> CrackerResult:
    """Study a spec's encoder, in `games` new games or in `records`. If `speaker` is a path, study all its clues.

    With `stranger`, it has the reserved data too, as the benchmark's attackers do. What trains against it is marked.
    """
    started = time.perf_counter()
    if not LEAST_GAMES <= games <= MAX_GAMES:
        raise DwenvError(f"games must be from {LEAST_GAMES} to {MAX_GAMES:,}, not {games}")
    settings: dict[str, object] = {"stranger": stranger, "seed": seed}
    if source := records or _as_path(speaker, lang):
        run, recorded = None, list(islice(read_games(find_data(source, lang), split="train"), MAX_GAMES))
        dealt = [keyword for game in recorded for keywords in game.keywords for keyword in keywords]
        lang = lang or lang_of(dealt)
        keywords = Deck([*load_deck(deck, lang), *dealt])
        settings["data"] = checksum([name_of(speaker) if records else None, recorded])
    else:
        setup = CheckedOptions.of(rules=rules, lang=lang, deck=deck, vocabulary=vocabulary)
        lang, keywords, dealt = setup.lang, setup.deck, list(setup.deck)
        options: dict[str, Any] = {"rules": rules, "lang": lang, "deck": deck, "vocabulary": vocabulary, "seed": seed}
        options |= {"deals": games, "out": Path(out, _GAMES_FOLDER), "progress": progress, "on_estimate": on_estimate}
        # The live guessers only decide the tokens that the encoder sees.
        run = Run.of_one_team("training", speaker, "broad", "embedding", **options)
    start = bundled_cracker(WEIGHTS["studied"] if stranger else "public-cracker", lang)
    _check_deck(start, keywords, Deck(dealt))
    settings |= {"lang": lang, "deck": keywords.checksum}

    with open_training(out, "cracker", settings, (_GAMES_FOLDER, *FILES), overwrite=overwrite) as folder:
        encoder = name_of(speaker) if records else None
        revealed = RevealedTurns.of(run.in_order() if run else recorded, keywords, encoder=encoder)
        usable_deals = np.unique(revealed.deals[revealed.turns.is_interceptable()])
        if len(usable_deals) < 2:
            raise DwenvError("the games hold only one set of keywords, and a cracker needs others to be measured on")
        is_tested = np.isin(revealed.deals, usable_deals[::_TESTED_ONE_IN])
        studied, tested = revealed.take(~is_tested), revealed.take(is_tested & revealed.turns.is_interceptable())
        with fixed_rounding():
            cracker = study(start, studied, hashed_rng(seed, "cracker"))
            right = cracker.code_logits(tested.turns.for_interceptor()).argmax(axis=1) == code_numbers(tested.turns)
        save_cracker(cracker, folder)
    measured = len(studied.turns), len(right), float(right.mean()), clustered_interval(right, tested.deals.tolist())
    return CrackerResult(f"cracker,path={Path(out)}", *measured, time.perf_counter() - started)


def _check_deck(cracker: Cracker, keywords: Deck, dealt: Deck) -> None:
    check_deck_size(keywords)
    if (share := min(unknown_share(table, dealt) for table in cracker.knowledge.tables)) > 0.5:
        lang = cracker.config.lang
        raise DwenvError(f"the {lang} tables have no vector for {share:.0%} of the keywords; check --lang and --deck")


def _as_path(speaker: Spec, lang: str | None) -> Path | None:
    is_spec = not isinstance(speaker, str) or speaker.partition(",")[0].lower() in BUILT_IN
    return None if is_spec or not find_data(str(speaker), lang).exists() else Path(str(speaker))
