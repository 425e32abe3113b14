"""Putting entrants through the benchmark. Each has a folder of its own, so a run can resume and can gain entrants."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct
from threadpoolctl import threadpool_limits

from dwenv.agents.interface.agent import Agent, Provenance
from dwenv.agents.specs import CONTROLS, Spec
from dwenv.agents.vectors.recipes import rests_on_stranger
from dwenv.arguments import checked
from dwenv.errors import DwenvError, require_extra
from dwenv.evaluation.benchmarking import protocol, scores
from dwenv.evaluation.benchmarking.scores import Benchmark, Score
from dwenv.evaluation.runs.provenance import change_in, named_files, provenance_of
from dwenv.evaluation.runs.runner import Roster, Run
from dwenv.evaluation.runs.workers import start_agents
from dwenv.files.folders import LOCK_FILE, claim_folder
from dwenv.files.formats import read_json, short_checksum, write_json
from dwenv.files.text import PathLike
from dwenv.replays.records import read_records
from dwenv.rules.records import Record
from dwenv.seeds import hashed_rng
from dwenv.words import bundled_deck, check_lang
from dwenv.words.written_clues import HELD_OUT, deck_splits

RESULT_FILE = "benchmark.json"
REPORT_FILE = "report.html"
_ENTRANTS = "entrants"
_CARD_FILE = "entrant.json"
Progress = Callable[[int, int], None]


class _Card(Struct):
    version: int
    lang: str
    agent: Provenance
    score: Score | None = None


@checked
def benchmark(
    specs: Spec | Sequence[Spec],
    *,
    lang: str = "zh",
    out: PathLike | None = None,
    study: int = protocol.STUDY_DEALS,
    version: int = protocol.VERSION,
    progress: Progress | None = None,
) -> Benchmark:
    """Each entrant's figures. With `out`, its games are kept there, with the results and a report.

    `study` is how many of the entrant's games the cracker sees. With fewer than the default, it is not comparable.
    """
    check_lang(lang)
    if version != protocol.VERSION:
        raise DwenvError(f"this dwenv knows version {protocol.VERSION} of the benchmark, and no version {version}")
    if not protocol.LEAST_STUDY_DEALS <= study <= protocol.STUDY_DEALS:
        raise DwenvError(
            f"study must be from {protocol.LEAST_STUDY_DEALS} to {protocol.STUDY_DEALS} games, not {study}"
        )
    require_extra("neural", "the benchmark", "torch")
    roster, folder = Roster(), Path(out) if out else None
    if not roster.enrol_all(specs):
        raise DwenvError("the benchmark needs an entrant")
    files = {name: named_files(spec, folder) if folder else {} for name, spec in roster.items()}
    agents, cards = start_agents(roster, lang, None, None, protocol.RULES), {}
    for name, agent in agents.items():
        told = provenance_of(agent, roster[name], lang, bool(folder))
        cards[name] = _Card(version, lang, Provenance(told.models, told.checksums | files[name]))
    with ExitStack() as stack:
        if folder:
            cards = stack.enter_context(claim_folder(folder, "benchmarking there", lambda: _resumed(folder, cards)))
        found = [_score(name, agents[name], cards[name], study, folder) for name in roster]
        result = Benchmark(version, lang, found)
        if folder:
            from dwenv.evaluation.benchmarking.page import write_benchmark

            write_json(folder / RESULT_FILE, result)
            write_benchmark(folder / REPORT_FILE, result)
    return result


def _own_folder(folder: Path, name: str) -> Path:
    return folder / _ENTRANTS / f"{re.sub(r'[^0-9A-Za-z]+', '-', name)[:40]}-{short_checksum(name.encode())}"


def _resumed(folder: Path, cards: dict[str, _Card]) -> dict[str, _Card]:
    """Each entrant's saved card, where it has one."""
    if not (folder / _ENTRANTS).is_dir() and any(entry.name != LOCK_FILE for entry in folder.glob("*")):
        raise DwenvError(f"{folder}: is not empty, and holds no benchmark; choose another folder")
    lang = next(iter(cards.values())).lang
    saved = {
        file.parent: read_json(file, _Card, protocol.VERSION) for file in folder.glob(f"{_ENTRANTS}/*/{_CARD_FILE}")
    }
    if any(card.lang != lang for card in saved.values()):
        raise DwenvError(f"{folder}: holds a benchmark in another language; choose another folder")
    resumed = {name: saved.get(_own_folder(folder, name), card) for name, card in cards.items()}
    for name, card in resumed.items():
        if changed := change_in(card.agent, cards[name].agent):
            raise DwenvError(f"{folder}: holds an earlier {name!r}, whose {changed} differs; choose another folder")
    return resumed


def _score(name: str, agent: Agent, card: _Card, study: int, out: Path | None) -> Score:
    # Two teams give clues in each round of a game.
    studied_turns = 2 * protocol.ROUNDS * study
    if card.score and card.score.studied_turns == studied_turns:
        return card.score
    lang, folder = card.lang, _own_folder(out, name) if out else None
    if folder:
        write_json(folder / _CARD_FILE, card)
    cast: Any = ("probe", agent, protocol.STRANGER, protocol.OPPONENT)
    common: Any = {"lang": lang, "stop_after": protocol.ROUNDS}
    trial = Run.of_one_team(
        *cast, deals=protocol.TRIAL_DEALS, seed=protocol.TRIAL_SEED, deck=deck_splits(lang)["test"], **common
    )
    lessons = Run.of_one_team(*cast, deals=study, seed=protocol.STUDY_SEED, **common)
    # NumPy's products are too small to share out. An entrant's own network keeps its threads.
    with threadpool_limits(1, "blas"):
        tried, studied = trial.in_order(), lessons.in_order()
        stored = list(read_records(protocol.stored_turns(lang)))
        rates = {
            "reads": scores.guessed(agent, "decoder", stored),
            "cracks": scores.guessed(agent, "interceptor", stored),
        }
    decoded, (cracked, blindly) = scores.decoded_turns(tried), _crack(tried, studied, lang)
    rates = {
        "decoded": scores.rate(decoded[:, 1:]),
        "cracked": scores.rate(cracked),
        "cracked_unknown_deck": scores.rate(blindly),
        "edge": scores.edge(decoded[:, 1:], cracked),
    } | rates
    figures: dict[str, Any] = {figure: value for figure, (value, _) in rates.items()}
    turns = list(chain.from_iterable(game.turns for game in tried))
    models = card.agent.models
    card.score = Score(
        agent=name,
        **figures,
        intervals={figure: interval for figure, (_, interval) in rates.items()},
        rounds=scores.by_round(decoded, cracked),
        forfeited=sum(turn.forfeited for turn in turns) / len(turns),
        rests_on_stranger=rests_on_stranger(models, lang) if models or name.lower() in CONTROLS else None,
        comparable=study == protocol.STUDY_DEALS,
        studied_turns=studied_turns,
    )
    if folder:
        write_json(folder / _CARD_FILE, card)
    return card.score


def _crack(tried: list[Record], studied: list[Record], lang: str) -> list[Any]:
    """The trial's turns that fall to a cracker that knows the whole deck, and to one that knows no held-out keyword."""
    from dwenv.agents.cracker.fitting import Lessons, fit_cracker

    deck, (known, _) = bundled_deck(lang), bundled_deck(lang).split(HELD_OUT)
    every = Lessons.of(studied)
    blind = every.take((every.heard.lexicon.places_in(known)[every.keywords] >= 0).all(axis=1))
    cracked = []
    with threadpool_limits(1):
        for suspects, lessons, unknown in ((deck, every, 0.0), (known, blind, 1.0)):
            rng = hashed_rng("cracker", len(suspects))
            learned = fit_cracker(lessons, protocol.CRACKER_TABLES, lang, suspects, rng, unknown=unknown)
            cracked.append(scores.cracked_turns(tried, learned.listener(suspects)))
    return cracked
