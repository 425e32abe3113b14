"""The value of each of a turn's four outcomes to its team, given the tokens so far."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dwenv.rules.outcomes import Tokens, decide_outcome
from dwenv.rules.sets import RuleSet

# How the turns that the encoder is not now choosing are expected to go.
_MISSED = 0.2
_INTERCEPTED_OWN, _INTERCEPTED_THEIRS = 0.3, 0.5
# Keeps the encoder trying when the game is already decided, or a token would change nothing.
_LEAST_COST = 0.02


@cache
def outcome_values(rules: RuleSet, round: int, own: Tokens, theirs: Tokens) -> NDArray[np.float64]:
    """The team's expected score, indexed by [the turn is missed][it is intercepted]."""
    values = np.zeros((2, 2))
    for missed, intercepted in product((0, 1), repeat=2):
        if not decide_outcome(rules, own, theirs, round):
            values[missed, intercepted] = _after_turn(rules, round, own, theirs, missed, intercepted)
        values[missed, intercepted] -= _LEAST_COST * (missed + intercepted)
    return values


def _after_turn(rules: RuleSet, round: int, own: Tokens, theirs: Tokens, missed: int, intercepted: int) -> float:
    results = _results(rules, round, _INTERCEPTED_THEIRS) if len(rules.encoding_teams) > 1 else [(0, 0, 1.0)]
    return sum(
        chance
        * _value(
            rules,
            round + 1,
            Tokens(own.interceptions + cracked, own.miscommunications + missed),
            Tokens(theirs.interceptions + intercepted, theirs.miscommunications + they_missed),
        )
        for they_missed, cracked, chance in results
    )


@cache
def _value(rules: RuleSet, round: int, own: Tokens, theirs: Tokens) -> float:
    # The encoder's team stands in red's place: two teams are treated alike, and a lone encoding team is red.
    if outcome := decide_outcome(rules, own, theirs, round):
        return (1 + outcome.payoff("red")) / 2
    results = _results(rules, round, _INTERCEPTED_OWN)
    return sum(chance * _after_turn(rules, round, own, theirs, *result) for *result, chance in results)


def _results(rules: RuleSet, round: int, intercept_rate: float) -> list[tuple[int, int, float]]:
    """A turn's results as (missed, intercepted, chance)."""
    rate = intercept_rate * rules.allows_interception(round)
    return [
        (missed, intercepted, (_MISSED if missed else 1 - _MISSED) * (rate if intercepted else 1 - rate))
        for missed, intercepted in product((0, 1), repeat=2)
    ]
