"""How people did in each condition, from the records of games that they played."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dwenv.evaluation.statistics.intervals import Interval, clustered_interval, difference_interval
from dwenv.rules.records import Person, Record
from dwenv.rules.sets import OPPONENT, TEAM_OF, Words, rule_set

# Each is said of the person: "is decoded" counts the person's own codes that the teammate read.
FIGURES = ("decodes", "intercepts", "is decoded", "is intercepted", "wins")
_FEW_PARTICIPANTS = 10


class Rate(Struct, frozen=True):
    """One of `FIGURES` in one condition. `seconds` is the median time of the answers behind it."""

    condition: str
    figure: str
    participants: int
    trials: int
    rate: float
    interval: Interval
    seconds: float | None


class Difference(Struct, frozen=True):
    """A figure in `condition`, less the same in `other`."""

    figure: str
    condition: str
    other: str
    difference: float
    interval: Interval


class Condition(Struct, frozen=True):
    """`unfinished` games were begun and have not ended. They count towards no rate."""

    name: str
    participants: int
    games: int
    unfinished: int
    chance: float


class PeopleResults(Struct, frozen=True, kw_only=True):
    games: int
    turns: int
    participants: int
    conditions: list[Condition]
    rates: list[Rate]
    differences: list[Difference]
    warnings: list[str]


class _Trial(NamedTuple):
    hit: bool
    participant: str
    deal: tuple[Words, ...]
    seconds: float | None


def summarise_people(records: Iterable[Record], unfinished: Iterable[Record] = ()) -> PeopleResults:
    """Records without people are passed over."""
    trials = defaultdict[tuple[str, str], list[_Trial]](list)
    members = defaultdict[str, set[str]](set)
    games, forfeits, chances, turns = Counter[str](), Counter[str](), dict[str, float](), 0
    for record in records:
        name = record.condition or ""
        for person in record.people:
            members[name].add(person.participant)
            for figure, hit, seconds in _trials(record, person):
                trials[name, figure].append(_Trial(hit, person.participant, record.keywords, seconds))
        if record.people:
            games[name] += 1
            forfeits[name] += len(record.faults)
            turns += len(record.turns)
            chances[name] = _chance(record)
    left = Counter[str]()
    for record in unfinished:
        left[record.condition or ""] += 1
        chances.setdefault(record.condition or "", _chance(record))
    conditions = [
        Condition(name, len(members[name]), games[name], left[name], chances[name]) for name in sorted(chances)
    ]
    rates = [_rate(name, f, trials[name, f]) for name in sorted(games) for f in FIGURES if (name, f) in trials]
    return PeopleResults(
        games=games.total(),
        turns=turns,
        participants=len(set().union(*members.values())),
        conditions=conditions,
        rates=rates,
        differences=list(_differences(rates, members)),
        warnings=list(_warnings(conditions, +forfeits)),
    )


def _chance(record: Record) -> float:
    return 1 / len(rule_set(record.rules).codes)


def _trials(record: Record, person: Person) -> Iterator[tuple[str, bool, float | None]]:
    """A forfeited turn shows no clues, so it tells nothing of anyone's reading."""
    for turn in record.turns:
        if turn.forfeited:
            continue
        if record.person(turn.team, "encoder", turn.round) is person:
            seconds = person.seconds(turn.round, "encoder")
            yield "is decoded", turn.decoded, seconds
            if turn.interceptable:
                yield "is intercepted", turn.intercepted, seconds
        elif record.person(turn.team, "decoder", turn.round) is person:
            yield "decodes", turn.decoded, person.seconds(turn.round, "decoder")
        elif turn.interceptable and record.person(OPPONENT[turn.team], "interceptor", turn.round) is person:
            yield "intercepts", turn.intercepted, person.seconds(turn.round, "interceptor")
    # Recorded turns are played out, and nobody plays them to win.
    if record.outcome and not record.play_out and not person.shared:
        yield "wins", record.outcome.winner == TEAM_OF[person.seat], None


def _rate(condition: str, figure: str, trials: list[_Trial]) -> Rate:
    hits, participants, deals, times = zip(*trials, strict=True)
    timed = [seconds for seconds in times if seconds is not None]
    # By deal too, since several people can meet the same keywords.
    interval = clustered_interval(np.array(hits), participants, deals)
    median = float(np.median(timed)) if timed else None
    return Rate(condition, figure, len(set(participants)), len(hits), float(np.mean(hits)), interval, median)


def _differences(rates: list[Rate], members: dict[str, set[str]]) -> Iterator[Difference]:
    """Only between conditions that share no participant, as a study's do."""
    for figure in FIGURES:
        for one, other in combinations([rate for rate in rates if rate.figure == figure], 2):
            if min(one.participants, other.participants) > 1 and not members[one.condition] & members[other.condition]:
                interval = difference_interval(one.rate, one.interval, other.rate, other.interval)
                yield Difference(figure, one.condition, other.condition, one.rate - other.rate, interval)


def _warnings(conditions: list[Condition], forfeits: Counter[str]) -> Iterator[str]:
    if few := [each.name for each in conditions if each.participants < _FEW_PARTICIPANTS]:
        yield f"Fewer than {_FEW_PARTICIPANTS} people have finished a game in {'; '.join(few)}, so intervals are rough."
    if left := sum(each.unfinished for each in conditions):
        yield f"Unfinished games are left out ({left:,}). If people leave when they do badly, the rates flatter them."
    for name, count in sorted(forfeits.items()):
        yield f"Agents forfeited moves in {name} ({count:,}). That bears on wins, and on how people's clues were read."
