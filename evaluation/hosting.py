"""One game with a person in one seat and agents in the rest."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from dwenv import engine
from dwenv.agents.asking import apply, ask
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.envs.options import CheckedOptions, Options
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays.records import append_records
from dwenv.rules.deals import draw_deal
from dwenv.rules.records import Entrant, Match, Record
from dwenv.rules.seeds import seat_rng
from dwenv.rules.sets import TEAM_OF, TEAMS
from dwenv.rules.views import View


def host(
    person: Callable[[View], Any],
    seat: str = "red_0",
    *,
    partner: Spec = "embedding",
    opponent: Spec = "embedding",
    seed: int = 0,
    out: PathLike | None = None,
    **options: Unpack[Options],
) -> Record:
    """Play a game in which `person` gives the seat's moves. Its record is added to `out`, even if it is cut short."""
    setup = CheckedOptions.of(**options)
    rules = setup.rules
    if seat not in rules.seats:
        raise DwenvError(f"{rules.name} has no seat {seat!r}; choose from {', '.join(rules.seats)}")
    own = TEAM_OF[seat]
    specs = {team: partner if team == own else opponent for team in TEAMS}
    agents = {t: make_agent(s, setup.lang, deck=setup.deck, vocabulary=setup.vocabulary) for t, s in specs.items()}
    names = {team: name_of(spec) for team, spec in specs.items()}
    names[own] = f"a person ({seat})" + (f" and {names[own]}" if own in rules.encoding_teams else "")
    match = Match(Entrant(*[names["red"]] * 4), Entrant(*[names["blue"]] * 4))
    rngs = {each: seat_rng(seed, 0, 0, each) for each in rules.seats}
    state = engine.start(draw_deal(setup.deck, rules, seed), rules, setup.lang, play_out=setup.play_out)
    if out:
        # Nobody should learn only after the game that it cannot be saved.
        append_records(Path(out), [])
    try:
        while not state.over:
            mover, role = state.waiting[0]
            view = engine.view(state, mover)
            move = person(view) if mover == seat else ask(agents[TEAM_OF[mover]], role, [view], [rngs[mover]])[0]
            state = apply(state, mover, move)
    finally:
        record = replace(engine.record(state), match=match)
        if out and record.turns:
            append_records(Path(out), [record])
    return record
