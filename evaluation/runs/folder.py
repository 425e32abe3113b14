"""A run's folder: `run.json`, which holds its plan, and `games.jsonl`, which grows as games end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dwenv.errors import DwenvError
from dwenv.evaluation.runs.plan import Plan
from dwenv.files.manifests import open_folder
from dwenv.files.text import appending_lines
from dwenv.replays.records import GAMES_FILE, read_records, to_line
from dwenv.rules.records import Record
from dwenv.rules.sets import rule_set


def read_plan(folder: Path) -> Plan:
    plan = Plan.read(folder)
    sides = {side for pairing in plan.pairings for side in pairing[:2]}
    specs = {spec for entrant in plan.entrants for spec in (entrant.encoder, entrant.decoder, entrant.interceptor)}
    if sides != set(range(len(plan.entrants))) or specs - plan.agents.keys():
        raise DwenvError(f"{folder / Plan.file}: damaged: its entrants and pairings do not fit together")
    rule_set(plan.rules)
    return plan


def saved_records(folder: Path, plan: Plan) -> Iterator[Record]:
    """The run's finished games, each checked against the plan."""
    path = folder / GAMES_FILE
    for record in read_records(path, torn_end=True) if path.exists() else ():
        game = record.match.game if record.match else -1
        deal, pairing = divmod(game, len(plan.pairings))
        planned = 0 <= game < plan.games and record.match == plan.match(pairing, deal) and record.rules == plan.rules
        rounds = record.turns[-1].round + 1 if record.turns else 0
        finished = record.outcome is not None or rounds == plan.stop_after
        if not (planned and finished and 1 <= rounds <= rule_set(plan.rules).rounds):
            raise DwenvError(f"{path}: game {game} is not one of the run that {Plan.file} describes")
        yield record


@contextmanager
def open_run(folder: Path, plan: Plan) -> Iterator[Callable[[Record], object]]:
    """Claim the folder for this plan, and give a function that saves a game."""
    with open_folder(folder, plan), appending_lines(folder / GAMES_FILE) as append:
        yield lambda record: append(to_line(record))
