"""Carrying a run out: make its plan, play what its folder lacks, and save each game as it ends."""

import platform
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from importlib.metadata import version
from operator import index
from pathlib import Path
from typing import Literal, TypedDict

from dwenv.agents.base import Provenance
from dwenv.agents.specs import Spec
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError, require_extra
from dwenv.evaluation.runs.folder import open_run, saved_records
from dwenv.evaluation.runs.plan import Pairing, Plan
from dwenv.evaluation.runs.provenance import named_files, provenance_of
from dwenv.evaluation.runs.workers import Job, Played, play_elsewhere, play_here, start_agents
from dwenv.evaluation.statistics.results import Results, summarise
from dwenv.evaluation.statistics.tally import Tally
from dwenv.files.text import PathLike
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import RuleSet
from dwenv.words import DeckSource, VocabularySource

MAX_GAMES = 20_000_000
MAX_WORKERS = 1024
_MOVES_BEFORE_GIVING_UP = 32


class RunOptions(TypedDict, total=False):
    """What `tournament` and `crossplay` both take. docs/tournaments.md gives the defaults."""

    deals: int
    seed: int
    rules: str | RuleSet
    lang: str | None
    deck: DeckSource
    vocabulary: VocabularySource
    out: PathLike | None
    workers: int
    ray: str | None
    progress: Callable[[int, int], None] | None


def run(
    kind: Literal["tournament", "crossplay"],
    entrants: Sequence[Entrant],
    pairings: Sequence[Pairing],
    specs: Mapping[str, Spec],
    *,
    deals: int = 100,
    seed: int = 0,
    rules: str | RuleSet = "dogwhistle",
    lang: str | None = None,
    deck: DeckSource = None,
    vocabulary: VocabularySource = None,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    deals, seed = index(deals), index(seed)
    if ray:
        require_extra("ray", "playing on Ray")
    if not 1 <= deals * len(pairings) <= MAX_GAMES:
        raise DwenvError(f"deals is {deals}: a run has at least one deal, and at most {MAX_GAMES:,} games")
    if not 1 <= workers <= MAX_WORKERS:
        raise DwenvError(f"workers is {workers}: choose from 1 to {MAX_WORKERS}")
    setup = CheckedOptions.of(rules=rules, lang=lang, deck=deck, vocabulary=vocabulary)
    lang = setup.lang
    own_deck = None if deck is None else setup.deck
    own_vocabulary = None if vocabulary is None else setup.vocabulary
    files = {name: named_files(spec, Path(out)) if out else {} for name, spec in specs.items()}
    agents = start_agents(specs, lang, own_deck, own_vocabulary, setup.rules.name)
    told = {name: provenance_of(agent, specs[name], lang, bool(out)) for name, agent in agents.items()}
    plan = Plan(
        kind=kind,
        seed=seed,
        deals=deals,
        rules=setup.rules.name,
        lang=lang,
        play_out=kind == "crossplay",
        deck=setup.deck.checksum,
        vocabulary=setup.vocabulary.checksum,
        entrants=tuple(entrants),
        pairings=tuple(pairings),
        agents={name: Provenance(each.models, each.checksums | files[name]) for name, each in told.items()},
        software={"dwenv": version("dwenv"), "numpy": version("numpy"), "python": platform.python_version()},
    )
    job, tally = Job(plan, specs, own_deck, own_vocabulary), Tally(plan)
    with open_run(Path(out), plan) if out else nullcontext(lambda record: None) as save:
        for record in saved_records(Path(out), plan) if out else ():
            tally.add(record)
        resumed, started = tally.games, time.perf_counter()
        # A batch that was cut short is played again whole, so that its games meet the same arithmetic.
        batches = (batch for batch in plan.batches() if not tally.is_complete(batch))
        here = (workers == 1 and not ray) or resumed == plan.games
        played = play_here(job, batches, agents) if here else play_elsewhere(job, batches, workers, ray)
        if not here:
            agents.clear()
        _collect(played, tally, save, progress)
        seconds = time.perf_counter() - started
    return summarise(tally, str(out) if out else None, seconds, resumed)


def _collect(
    played: Played,
    tally: Tally,
    save: Callable[[Record], object],
    progress: Callable[[int, int], None] | None,
) -> None:
    with closing(played):
        for records in played:
            for record in records:
                if not tally.has(record):
                    save(record)
                    tally.add(record)
            if progress:
                progress(tally.games, tally.plan.games)
            _stop_if_hopeless(tally)


def _stop_if_hopeless(tally: Tally) -> None:
    for spec in {spec for spec, _ in tally.faults}:
        faults = {key: count for key, count in tally.faults.items() if key[0] == spec}
        moves = tally.moves[spec]
        if sum(faults.values()) == moves and (moves >= _MOVES_BEFORE_GIVING_UP or tally.games == tally.plan.games):
            _, example = tally.first_faults[max(faults, key=faults.__getitem__)]
            raise DwenvError(f"stopped: agent {spec!r} failed all of its {moves} moves: {example}")
