"""Who meets whom: round robins and cross-play."""

import time
from collections.abc import Sequence
from itertools import combinations, product
from typing import Unpack

from dwenv.agents.interface.agent import Agent
from dwenv.agents.specs import Spec
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.plan import MAX_PAIRINGS, Pairing
from dwenv.evaluation.runs.runner import Roster, Run, RunOptions, warn_of_repeat
from dwenv.evaluation.statistics.results import Results, summarise
from dwenv.evaluation.statistics.tally import Tally
from dwenv.rules.records import Entrant

STRANGER = "embedding,vectors=stranger"
BUNDLED = ("expert", "pragmatic", "embedding", STRANGER, "random")
MAX_ENTRANTS = 64


@checked
def tournament(
    entrants: Spec | Entrant | Sequence[Spec | Entrant] = BUNDLED,
    *,
    decoder: Spec | None = None,
    interceptor: Spec | None = None,
    self_play: bool = True,
    **options: Unpack[RunOptions],
) -> Results:
    """A round robin in which each pair plays each deal twice, with the sides swapped.

    An entrant is a spec, an `Agent`, or an `Entrant` with a spec for each role. `decoder` and `interceptor` take
    that role over in every team. Records are saved only if `out` names a folder.
    """
    roster, teams = Roster(), dict[str, Entrant]()
    for entrant in [entrants] if isinstance(entrants, str | Agent | Entrant) else entrants:
        given = entrant if isinstance(entrant, Entrant) else None
        roles = (
            (entrant.encoder, entrant.decoder, entrant.interceptor) if isinstance(entrant, Entrant) else [entrant] * 3
        )
        specs = [roster.enrol(spec) for spec in (roles[0], decoder or roles[1], interceptor or roles[2])]
        team = Entrant(given.name if given else specs[0], *specs)
        if teams.get(team.name, team) != team:
            raise DwenvError(f"two different entrants are named {team.name!r}")
        if team.name in teams:
            warn_of_repeat(team.name)
        teams[team.name] = team
    if not 1 <= len(teams) <= MAX_ENTRANTS:
        raise DwenvError(f"a tournament has from 1 to {MAX_ENTRANTS} entrants, not {len(teams)}")
    meetings = list(combinations(range(len(teams)), 2))
    if self_play or not meetings:
        meetings += [(at, at) for at in range(len(teams))]
    pairings = [pairing for one, other in meetings for pairing in (Pairing(one, other, 0), Pairing(other, one, 1))]
    return _results(Run("tournament", list(teams.values()), pairings, roster, **options))


@checked
def crossplay(
    specs: Spec | Sequence[Spec],
    *,
    decoders: Spec | Sequence[Spec] = (),
    interceptors: Spec | Sequence[Spec] = ("embedding", STRANGER),
    **options: Unpack[RunOptions],
) -> Results:
    """Every spec as encoder with every spec as decoder, and with any further `decoders`, against each interceptor.

    All play the same deals to the last round, since early endings would bias the rates.
    """
    roster = Roster()
    encoders = roster.enrol_all(specs)
    listeners = dict.fromkeys(encoders + roster.enrol_all(decoders))
    cells = list(product(encoders, listeners, roster.enrol_all(interceptors)))
    if not 1 <= len(cells) <= MAX_PAIRINGS:
        raise DwenvError(
            f"encoders x decoders x interceptors must come to between 1 and {MAX_PAIRINGS}, not {len(cells)}"
        )
    entrants = [Entrant(f"{encoder} → {decoder}", encoder, decoder, rival) for encoder, decoder, rival in cells]
    return _results(Run("crossplay", entrants, [Pairing(at, at, 0) for at in range(len(cells))], roster, **options))


def _results(run: Run) -> Results:
    started = time.perf_counter()
    tally = Tally.of(run.plan, run.records())
    return summarise(tally, str(run.folder) if run.folder else None, time.perf_counter() - started, run.resumed)
