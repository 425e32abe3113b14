"""Records boiled down to counts, a few bytes a game, from which every statistic is computed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import accumulate

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from dwenv.evaluation.runs.plan import Plan
from dwenv.evaluation.statistics.usage import UsageCounter
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_INDEX, TEAM_OF, TEAMS, rule_set


class Count(IntEnum):
    """What is counted for one side of one game. Turns are the side's own; `CHANCES` are the opponents'."""

    GAMES = 0
    WINS = 1
    DRAWS = 2
    TURNS = 3
    DECODED = 4
    EXPOSED = 5
    INTERCEPTED = 6
    CHANCES = 7
    INTERCEPTIONS = 8
    MOVES = 9
    FORFEITS = 10


class Tally:
    """Counts by deal, pairing and side. They do not depend on the order in which records are added."""

    def __init__(self, plan: Plan, kind: type[np.integer] = np.uint8) -> None:
        self.plan = plan
        self.counts = np.zeros((plan.deals, len(plan.pairings), len(TEAMS), len(Count)), kind)
        # (entrant, round, intercepted or not)
        self.exposed_turns = Counter[tuple[int, int, bool]]()
        # [deal, entrant, side]: the most rounds that the entrant played with these keywords, in any pairing.
        self.longest_game = np.zeros((plan.deals, len(plan.entrants), len(TEAMS)), np.uint8)
        self.moves = Counter[str]()
        # (spec, rule)
        self.faults = Counter[tuple[str, str]]()
        self.first_faults: dict[tuple[str, str], tuple[int, str]] = {}
        self.usage = UsageCounter()
        self.games = 0
        self.turns = 0

    @classmethod
    def of(cls, plan: Plan, records: Iterable[Record]) -> "Tally":
        tally = cls(plan)
        for record in records:
            tally.add(record)
        return tally

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Of plans that differ only in seed and deals. Runs with one seed play the same deals, which stay one row."""
        deals = {each.plan.seed: each.plan.deals for each in sorted(tallies, key=lambda each: each.plan.deals)}
        starts = dict(zip(sorted(deals), accumulate(map(deals.__getitem__, sorted(deals)), initial=0), strict=False))
        total = cls(replace(tallies[0].plan, deals=sum(deals.values())), np.int32)
        for each in tallies:
            total.counts[starts[each.plan.seed] :][: each.plan.deals] += each.counts
            total.usage.add_totals(each.usage.totals())
            longest = total.longest_game[starts[each.plan.seed] :][: each.plan.deals]
            np.maximum(longest, each.longest_game, out=longest)
            total.first_faults = each.first_faults | total.first_faults
            for name in ("exposed_turns", "moves", "faults", "games", "turns"):
                setattr(total, name, getattr(total, name) + getattr(each, name))
        return total

    def has(self, record: Record) -> bool:
        assert record.match
        return bool(self.counts[record.match.deal, record.match.game % len(self.plan.pairings), 0, Count.GAMES])

    def add(self, record: Record) -> None:
        """Count a game, unless it has been counted."""
        match, outcome = record.match, record.outcome
        assert match and outcome
        if self.has(record):
            return
        pairing = match.game % len(self.plan.pairings)
        sides = [[0] * len(Count), [0] * len(Count)]
        entrants = match.red, match.blue
        for turn in record.turns:
            side = TEAM_INDEX[turn.team]
            own, rivals = sides[side], sides[1 - side]
            shown = not turn.forfeited
            own[Count.TURNS] += 1
            own[Count.DECODED] += turn.decoded
            own[Count.MOVES] += 1 + shown
            self.moves[entrants[side].encoder] += 1
            self.moves[entrants[side].decoder] += shown
            if turn.interceptable:
                intercepted = turn.intercepted
                own[Count.EXPOSED] += 1
                own[Count.INTERCEPTED] += intercepted
                rivals[Count.MOVES] += shown
                self.moves[entrants[1 - side].interceptor] += shown
                self.exposed_turns[self.plan.pairings[pairing][side], turn.round, intercepted] += 1
        for team, entrant, own, rivals in zip(TEAMS, entrants, sides, reversed(sides), strict=True):
            own[Count.GAMES], own[Count.WINS], own[Count.DRAWS] = 1, outcome.winner == team, outcome.winner is None
            own[Count.CHANCES], own[Count.INTERCEPTIONS] = rivals[Count.EXPOSED], rivals[Count.INTERCEPTED]
            own[Count.MOVES] += bool(record.keyword_guesses)
            self.moves[entrant.interceptor] += bool(record.keyword_guesses)
        for fault in record.faults:
            sides[TEAM_INDEX[TEAM_OF[fault.seat]]][Count.FORFEITS] += 1
            key = match.entrant(TEAM_OF[fault.seat]).spec(fault.role), fault.rule
            self.faults[key] += 1
            if key not in self.first_faults or match.game < self.first_faults[key][0]:
                self.first_faults[key] = match.game, fault.detail
        self.usage.add_record(record)
        self.counts[match.deal, pairing] = sides
        for side, own in enumerate(sides):
            place = match.deal, self.plan.pairings[pairing][side], side
            self.longest_game[place] = max(self.longest_game[place], own[Count.TURNS])
        self.games += 1
        self.turns += len(record.turns)

    def all_have_met(self) -> bool:
        """Whether every entrant has played every other, from both sides."""
        played = self.counts[:, :, 0, Count.GAMES].sum(axis=0)
        return all(met or red == blue for met, (red, blue, _) in zip(played, self.plan.pairings, strict=True))

    def begun_deals(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.counts[:, :, 0, Count.GAMES].any(axis=1))

    def by_deal(self) -> Iterator[tuple[int, int, NDArray[np.int32]]]:
        """Each entrant and opponent that meet, in order, with the entrant's totals: begun deals x `Count`."""
        places = defaultdict[tuple[int, int], list[tuple[int, int]]](list)
        for number, (red, blue, _) in enumerate(self.plan.pairings):
            places[red, blue].append((number, 0))
            places[blue, red].append((number, 1))
        begun = self.begun_deals()
        for entrant, opponent in sorted(places):
            pairings, sides = zip(*places[entrant, opponent], strict=True)
            yield entrant, opponent, self.counts[begun[:, None], pairings, sides].sum(axis=1, dtype=np.int32)

    def intercepted_by_round(self, entrants: list[int]) -> tuple[list[int], list[int], list[int]]:
        """For each round: the entrants' turns that were intercepted, that could have been, and that are distinct."""
        rounds = range(rule_set(self.plan.rules).rounds)
        hit, safe = ([sum(self.exposed_turns[e, r, was] for e in entrants) for r in rounds] for was in (True, False))
        exposed = [h + s for h, s in zip(hit, safe, strict=True)]
        longest = self.longest_game[:, entrants].max(axis=1)
        return hit, exposed, [int((longest > r).sum()) if exposed[r] else 0 for r in rounds]
