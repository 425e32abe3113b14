"""Everything that is reported about a run."""

from itertools import pairwise

from msgspec import Struct

from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.crossplay import CrossPlay, cross_play, cross_play_warnings
from dwenv.evaluation.statistics.spread import Pool
from dwenv.evaluation.statistics.standings import HeadToHead, Standing, round_robin, self_play_standings
from dwenv.evaluation.statistics.tally import Tally
from dwenv.evaluation.statistics.usage import Usage, usage_warnings

_MOST_NAMED = 3


class Forfeits(Struct, frozen=True):
    """How often an agent broke one rule. The rule `error` means that it raised."""

    agent: str
    rule: str
    count: int
    moves: int
    example: str


class Curve(Struct, frozen=True):
    """For each round, an encoder's turns that were intercepted and those that could have been.

    Pairings repeat each deal's keywords and codes. `distinct_turns` counts such repeats once.
    """

    agent: str
    intercepted: list[int]
    turns: list[int]
    distinct_turns: list[int]


class Results(Struct, frozen=True, kw_only=True):
    """`seconds` is the time that this call spent playing, and `resumed` the games that it found already played.

    With one entrant, `standings` holds its self-play. With several, self-play stands apart, in `self_play`.
    With a `pool`, the figures are of all its runs' games, and `run` has their deals and the first one's seed.
    """

    games: int
    turns: int
    seconds: float
    resumed: int
    out: str | None
    standings: list[Standing]
    self_play: list[Standing]
    head_to_head: list[HeadToHead]
    crossplay: CrossPlay | None
    interception_by_round: list[Curve]
    forfeits: list[Forfeits]
    usage: list[Usage]
    warnings: list[str]
    run: Plan
    pool: Pool | None = None

    def payoff_matrix(self) -> list[list[str | float]]:
        """A table with headings: each row's score against each column or, in cross-play, its decode rate with it."""
        if self.crossplay:
            cells = {(cell.encoder, cell.listener): cell.rate for cell in self.crossplay.decoding}
        else:
            cells = {(each.agent, each.agent): 0.5 for each in self.standings}
            for pair in self.head_to_head:
                cells[pair.agent, pair.opponent], cells[pair.opponent, pair.agent] = pair.score, 1 - pair.score
        rows, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
        body = [[row, *(round(cells[row, c], 6) if (row, c) in cells else "" for c in columns)] for row in rows]
        return [["encoder" if self.crossplay else "agent", *columns], *body]


def summarise(tally: Tally, out: str | None, seconds: float = 0.0, resumed: int = 0) -> Results:
    plan = tally.plan
    crossplay = cross_play(tally) if plan.kind == "crossplay" else None
    self_play = [] if crossplay else self_play_standings(tally)
    standings, pairs = round_robin(tally) if not crossplay and len(plan.entrants) > 1 else (self_play, [])
    return Results(
        games=tally.games,
        turns=tally.turns,
        seconds=seconds,
        resumed=resumed,
        out=out,
        standings=standings,
        self_play=self_play,
        head_to_head=pairs,
        crossplay=crossplay,
        interception_by_round=_curves(tally),
        forfeits=[
            Forfeits(spec, rule, count, tally.moves[spec], tally.first_faults[spec, rule][1])
            for (spec, rule), count in sorted(tally.faults.items())
        ],
        usage=tally.usage.totals(),
        warnings=_warnings(tally, crossplay, standings, pairs, out) + usage_warnings(tally.usage.totals()),
        run=plan,
    )


def _curves(tally: Tally) -> list[Curve]:
    groups: dict[str, list[int]] = {}
    for at, entrant in enumerate(tally.plan.entrants):
        groups.setdefault(entrant.encoder if tally.plan.kind == "crossplay" else entrant.name, []).append(at)
    return [Curve(name, *tally.intercepted_by_round(entrants)) for name, entrants in groups.items()]


def _warnings(
    tally: Tally, crossplay: CrossPlay | None, standings: list[Standing], pairs: list[HeadToHead], out: str | None
) -> list[str]:
    plan = tally.plan
    warnings = cross_play_warnings(crossplay, plan) if crossplay else []
    related = [
        e.name for e in plan.entrants if plan.agents[e.encoder].models and plan.shares_model(e.encoder, e.decoder)
    ]
    if related and not crossplay:
        warnings.append(
            f"Decode rates are too high for a team whose encoder and decoder share a model ({_listed(related)}). "
            "`dwenv crossplay` shows how well other listeners read their clues."
        )
    if pairs and not tally.all_have_met():
        warnings.append("Not all the entrants have met from both sides, so this run cannot tell how they rank.")
    elif pairs:
        warnings += _ranking_warnings([each.agent for each in standings], pairs)
    if tally.games < plan.games and out:
        warnings.append(f"Only {tally.games:,} of {plan.games:,} games have been played. Its command resumes the run.")
    return warnings


def _ranking_warnings(ranked: list[str], pairs: list[HeadToHead]) -> list[str]:
    by_names = {(pair.agent, pair.opponent): pair for pair in pairs}
    leads = [by_names[neighbours] for neighbours in pairwise(ranked)]
    warnings = []
    if below_gaps := [lead.opponent for lead in leads if not lead.bounded]:
        lowest = ranked[ranked.index(below_gaps[-1]) :]
        others = f", and {len(below_gaps) - 1} more of the leads are like that" if below_gaps[1:] else ""
        warnings.append(
            f"{_listed(lowest)} lost every game against the entrants ranked higher{others}. "
            "Only the prior limits such a lead, and the ratings with it."
        )
    if unsure := [f"{lead.agent} from {lead.opponent}" for lead in leads if not lead.significant]:
        warnings.append(f"These games cannot tell {_listed(unsure)}.")
    return warnings


def _listed(items: list[str]) -> str:
    """A warning stays short however many entrants there are. The tables have the rest."""
    if len(items) <= _MOST_NAMED:
        return "; ".join(items)
    return f"{'; '.join(items[: _MOST_NAMED - 1])}; and {len(items) - _MOST_NAMED + 1} more"
