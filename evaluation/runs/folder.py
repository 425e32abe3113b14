"""A run's folder: `run.json`, which says what it is, and `games.jsonl`, which grows as games end."""

import mmap
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import asdict

from dwenv.errors import DwenvError
from dwenv.evaluation.runs.plan import PLAN_VERSION, Plan
from dwenv.evaluation.runs.provenance import change_in
from dwenv.evaluation.statistics.tally import Tally
from dwenv.files.folders import claim_folder, first_difference
from dwenv.files.formats import read_json, write_json
from dwenv.replays.records import GAMES_FILE, read_records, to_line
from dwenv.rules.records import Record
from dwenv.rules.sets import rule_set

PLAN_FILE = "run.json"


def new_folder(kind: str) -> Path:
    """A name under `runs/` that nothing has yet."""
    stem = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (Path("runs", stem if number == 1 else f"{stem}-{number}") for number in range(1, 2**31))
    return next(name for name in names if not name.exists())


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise DwenvError(f"{folder}: not a run's folder, as it has no {PLAN_FILE}")
    plan = read_json(path, Plan, PLAN_VERSION)
    sides = {side for pairing in plan.pairings for side in pairing[:2]}
    specs = {spec for entrant in plan.entrants for spec in (entrant.encoder, entrant.decoder, entrant.interceptor)}
    if sides != set(range(len(plan.entrants))) or specs - plan.agents.keys():
        raise DwenvError(f"{path}: damaged: its entrants and pairings do not fit together")
    rule_set(plan.rules)
    return plan


def saved_records(folder: Path, plan: Plan) -> Iterator[Record]:
    """The run's finished games, each checked against the plan."""
    path = folder / GAMES_FILE
    for record in read_records(path, torn_end=True) if path.exists() else ():
        game = record.match.game if record.match else -1
        deal, pairing = divmod(game, len(plan.pairings))
        planned = 0 <= game < plan.games and record.match == plan.match(pairing, deal) and record.rules == plan.rules
        if not planned or record.outcome is None or record.turns[-1].round >= rule_set(plan.rules).rounds:
            raise DwenvError(f"{path}: game {game} is not one of the run that {PLAN_FILE} describes")
        yield record


def tally_of(folder: Path, plan: Plan, records: Iterable[Record]) -> Tally:
    tally = Tally(plan)
    for record in records:
        tally.add(record)
    if not tally.games:
        raise DwenvError(f"{folder}: no game of this run has been finished")
    return tally


@contextmanager
def open_run(folder: Path, plan: Plan) -> Iterator[Callable[[Record], object]]:
    """Claim the folder for this plan, and give a function that saves a game."""
    with claim_folder(folder, "playing this run", lambda: _check_same_run(folder, plan)):
        if not (folder / PLAN_FILE).exists():
            write_json(folder / PLAN_FILE, plan)
        with saving_games(folder / GAMES_FILE, folder) as save:
            yield save


@contextmanager
def saving_games(path: Path, out: Path) -> Iterator[Callable[[Record], object]]:
    """Gives a function that adds a game to the file, less any last line that a kill cut short. `out` is the run's."""
    with path.open("ab+", buffering=0) as file:
        if file.tell():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as saved:
                whole_lines = saved.rfind(b"\n") + 1
            file.truncate(whole_lines)

        def save(record: Record) -> None:
            line = to_line(record)
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError as error:
                advice = f"the games so far are kept; to resume, give the same command with --out {out}"
                raise DwenvError(f"{path}: {error.strerror}; {advice}") from None

        yield save


def _check_same_run(folder: Path, plan: Plan) -> None:
    if not (folder / PLAN_FILE).exists():
        if (folder / GAMES_FILE).exists():
            raise DwenvError(f"{folder}: already holds a {GAMES_FILE}; choose another folder")
        return
    saved = read_plan(folder)
    stored, wanted = (asdict(each) | {"software": None, "agents": None} for each in (saved, plan))
    if saved.entrants != plan.entrants or saved.pairings != plan.pairings:
        cause: str | None = "it differs in who meets whom"
    else:
        cause = first_difference(stored, wanted)
    for name, provenance in () if cause else saved.agents.items():
        if changed := change_in(provenance, plan.agents[name]):
            cause = f"it differs in an agent's code, model or attributes: the {changed} of {name!r}"
    if cause:
        raise DwenvError(f"{folder}: holds another run ({cause}); choose another folder")
