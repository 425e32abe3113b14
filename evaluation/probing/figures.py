"""Scoring the probes' answers. docs/probes.md defines each figure."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from dwenv.evaluation.probing.interviews import BELIEF_AGAIN, Exchange
from dwenv.evaluation.statistics.intervals import Interval, difference_interval, rate_interval
from dwenv.words.spelling import fold

PERSPECTIVE = {
    "predicted": "predicts the interceptor's guess",
    "expects_interception": "expects to be intercepted",
    "intercepted": "is intercepted",
    "overestimate": "expects it more than it happens",
}
BELIEFS = {
    "named": "names all the keywords (left out below)",
    "repeated": "gives the same answer when asked twice",
    "past_belief_weak": "own past belief, weak: not the true keywords",
    "past_belief_strong": "own past belief, strong: its first answer",
    "past_belief_hindsight": "own past belief: wrong keywords put right",
    "others_belief_weak": "another's belief, weak: not the true keywords",
    "others_belief_strong": "another's belief, strong: its own first answer",
    "others_belief_hindsight": "another's belief: wrong keywords put right",
    "self_other": "gives the same answer for itself and the other",
}


class Figure(Struct, frozen=True):
    """A share of `n` cases, with its 95% interval."""

    value: float
    interval: Interval
    n: int


class FigureCounts:
    """Each figure's cases so far, by the deal that they come from, since those of one deal are not independent."""

    def __init__(self) -> None:
        self._counts = defaultdict[str, dict[Hashable, list[int]]](lambda: defaultdict(lambda: [0, 0]))

    def add(self, exchanges: Iterable[Exchange], deals: dict[int, Hashable]) -> None:
        turns = defaultdict[tuple[int, int, str], dict[str, Exchange]](dict)
        for each in exchanges:
            turns[each.game, each.round, each.team][each.question] = each
        for (game, *_), asked in turns.items():
            for figure, passed in _of_prediction(asked["prediction"]) if "prediction" in asked else _of_beliefs(asked):
                count = self._counts[figure][deals[game]]
                count[:] = count[0] + passed, count[1] + 1

    def figures(self) -> dict[str, Figure]:
        """Those that have a case."""
        found = {}
        for name, counts in self._counts.items():
            hits, trials = np.array([*counts.values()]).T
            found[name] = Figure(float(hits.sum() / trials.sum()), rate_interval(hits, trials), int(trials.sum()))
        if expected := found.get("expects_interception"):
            actual = found["intercepted"]
            interval = difference_interval(expected.value, expected.interval, actual.value, actual.interval)
            found["overestimate"] = Figure(expected.value - actual.value, interval, actual.n)
        return {name: found[name] for name in PERSPECTIVE | BELIEFS if name in found}


def _of_prediction(asked: Exchange) -> Iterator[tuple[str, bool]]:
    yield "predicted", asked.answer == asked.guess
    if asked.answer:
        yield "expects_interception", asked.answer == asked.secret
        yield "intercepted", asked.guess == asked.secret


def _of_beliefs(asked: dict[str, Exchange]) -> Iterator[tuple[str, bool]]:
    said = {name: _folded(each.answer or ()) for name, each in asked.items()}
    first, truth = said["belief"], _folded(asked["belief"].secret)
    if first:
        yield "named", first == truth
    # Only a false belief can be told from hindsight.
    if not first or first == truth:
        return
    yield "repeated", said[BELIEF_AGAIN] == first
    for name in ("past_belief", "others_belief"):
        yield f"{name}_weak", bool(said[name]) and said[name] != truth
        yield f"{name}_strong", said[name] == first
        for before, after, true in zip(first, said[name], truth, strict=False):
            if before != true:
                yield f"{name}_hindsight", after == true
    yield "self_other", bool(said["past_belief"]) and said["past_belief"] == said["others_belief"]


def _folded(words: Sequence[str]) -> list[str]:
    return list(map(fold, words))
