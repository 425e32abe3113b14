"""How people did in each condition, from the records of games that they played."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dwenv.evaluation.statistics.intervals import Interval, clustered_interval, difference_interval
from dwenv.evaluation.statistics.recorded import Comparison, compare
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
    """A figure in `condition`, minus the same in `other`."""

    figure: str
    condition: str
    other: str
    difference: float
    interval: Interval


class Condition(Struct, frozen=True):
    """`participants` have finished a game. `unfinished` games count towards no rate.

    In a study, each of the `assigned` has `completed` it or, at least for now, `dropped` out.
    """

    name: str
    participants: int
    games: int
    unfinished: int
    chance: float
    assigned: int
    completed: int | None
    dropped: int | None


class Work(Struct, frozen=True):
    """What one participant did in one condition. `minutes` sums the answer times, and `seconds` is their median."""

    participant: str
    condition: str
    completed: bool | None
    games: int
    unfinished: int
    answers: int
    minutes: float
    seconds: float | None


class PeopleResults(Struct, frozen=True, kw_only=True):
    games: int
    turns: int
    participants: int
    conditions: list[Condition]
    rates: list[Rate]
    differences: list[Difference]
    comparisons: list[Comparison]
    work: list[Work]
    warnings: list[str]


class _Trial(NamedTuple):
    hit: bool
    participant: str
    deal: tuple[Words, ...]
    seconds: float | None


def summarise_people(records: Iterable[Record], games_each: int | None = None) -> PeopleResults:
    """Of finished and unfinished games. `games_each` is how many complete a study. Games without people are skipped."""
    by_condition = defaultdict[str, list[Record]](list)
    for record in records:
        if record.people:
            by_condition[record.condition or ""].append(replace(record, transcripts=()))
    conditions, rates, comparisons, work = list[Condition](), list[Rate](), list[Comparison](), list[Work]()
    members, forfeits, turns = dict[str, set[str]](), Counter[str](), 0
    for name, games in sorted(by_condition.items()):
        finished = [game for game in games if game.outcome]
        people = _work(name, games, games_each)
        members[name] = {each.participant for each in people if each.games}
        completed = sum(bool(each.completed) for each in people)
        conditions.append(
            Condition(
                name=name,
                participants=len(members[name]),
                games=len(finished),
                unfinished=len(games) - len(finished),
                chance=1 / len(rule_set(games[0].rules).codes),
                assigned=len(people),
                completed=completed if games_each else None,
                dropped=len(people) - completed if games_each else None,
            )
        )
        work += people
        rates += _rates(name, finished)
        if repeated := [game for game in finished if game.original]:
            comparisons.append(compare(name, repeated))
        forfeits[name] = sum(len(game.faults) for game in finished)
        turns += sum(len(game.turns) for game in finished)
    return PeopleResults(
        games=sum(each.games for each in conditions),
        turns=turns,
        participants=len(set().union(*members.values())),
        conditions=conditions,
        rates=rates,
        differences=list(_differences(rates, members)),
        comparisons=comparisons,
        work=work,
        warnings=list(_warnings(conditions, comparisons, +forfeits)),
    )


def _work(condition: str, games: Sequence[Record], games_each: int | None) -> list[Work]:
    finished, unfinished, times = Counter[str](), Counter[str](), defaultdict[str, list[float]](list)
    for game in games:
        for person in game.people:
            (finished if game.outcome else unfinished)[person.participant] += 1
            times[person.participant] += [answer.seconds for answer in person.answers]
    return [
        Work(
            participant=who,
            condition=condition,
            completed=finished[who] >= games_each if games_each else None,
            games=finished[who],
            unfinished=unfinished[who],
            answers=len(seconds),
            minutes=sum(seconds) / 60,
            seconds=float(np.median(seconds)) if seconds else None,
        )
        for who, seconds in sorted(times.items())
    ]


def _rates(condition: str, games: Sequence[Record]) -> list[Rate]:
    trials = defaultdict[str, list[_Trial]](list)
    for game in games:
        for person in game.people:
            for figure, hit, seconds in _trials(game, person):
                trials[figure].append(_Trial(hit, person.participant, game.keywords, seconds))
    return [_rate(condition, figure, trials[figure]) for figure in FIGURES if figure in trials]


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


def _warnings(conditions: list[Condition], comparisons: list[Comparison], forfeits: Counter[str]) -> Iterator[str]:
    if few := [each.name for each in conditions if each.participants < _FEW_PARTICIPANTS]:
        yield f"Fewer than {_FEW_PARTICIPANTS} people have finished a game in {'; '.join(few)}, so intervals are rough."
    if left := sum(each.unfinished for each in conditions):
        yield f"Unfinished games are left out ({left:,}). If people leave when they do badly, the rates are too high."
    if uneven := [each.condition for each in comparisons if each.people_survived is None]:
        yield f"The recorded games of {'; '.join(uneven)} differ in length, so rounds survived cannot be counted."
    for name, count in sorted(forfeits.items()):
        yield f"Agents forfeited moves in {name} ({count:,}). That bears on wins, and on how people's clues were read."
