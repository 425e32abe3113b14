"""One game with a person in one seat and agents in the rest."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from dwenv.agents.llm.cache import keeping_replies
from dwenv.agents.specs import Spec, make_player, name_of
from dwenv.agents.table import ROLES, SeedKey, Table, let_agents_move
from dwenv.arguments import checked
from dwenv.envs.dealer import Dealer
from dwenv.envs.options import CheckedOptions, Options
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.estimates import OnEstimate, estimate_games
from dwenv.files.text import PathLike
from dwenv.replays.records import append_records
from dwenv.rules.records import Entrant, Match, Record
from dwenv.rules.sets import TEAM_OF, TEAMS
from dwenv.rules.views import View


@checked
def host(
    person: Callable[[View], Any],
    seat: str = "red_0",
    *,
    partner: Spec = "embedding",
    opponent: Spec = "embedding",
    seed: int = 0,
    out: PathLike | None = None,
    on_estimate: OnEstimate | None = None,
    **options: Unpack[Options],
) -> Record:
    """Play a game in which `person` gives the seat's moves. Its record is added to `out`, even if it is cut short."""
    setup = CheckedOptions.of(**options)
    rules = setup.rules
    if seat not in rules.seats:
        raise DwenvError(f"{rules.name} has no seat {seat!r}; choose from {', '.join(rules.seats)}")
    own = TEAM_OF[seat]
    specs = {team: partner if team == own else opponent for team in TEAMS}
    agents = {t: make_player(s, setup) for t, s in specs.items()}
    names = {team: name_of(spec) for team, spec in specs.items()}
    sides = {team: Entrant(*[name] * 4) for team, name in names.items()}
    if on_estimate:
        by_name = {names[team]: agents[team] for team in TEAMS}
        on_estimate(estimate_games(by_name, [Match(sides["red"], sides["blue"])], 1, setup, person=seat))
    shared = f"a person ({seat})" + (f" and {names[own]}" if own in rules.encoding_teams else "")
    sides[own] = Entrant(*[shared] * 4)
    match = Match(sides["red"], sides["blue"])
    players = {(team, role): agent for team, agent in agents.items() for role in ROLES}
    state = Dealer(setup).start(seed, None)
    table = Table(state, players, SeedKey(seed), people=[seat], strict=setup.strict, match=match)
    if out:
        # Nobody should learn only after the game that it cannot be saved.
        append_records(Path(out), [])
    try:
        with keeping_replies(None):
            while not table.state.over:
                if table.awaited():
                    table.play(seat, person(table.view(seat)))
                else:
                    let_agents_move([table])
    finally:
        if out and table.record().turns:
            append_records(Path(out), [table.record()])
    return table.record()
