"""What the teams are paid as turns are revealed.

No schedule lets forfeiting pay. A forfeit is charged as the worst turn there is, even in a round without
interception, and under `clues` the opponents' good turns cost nothing, so there is no gain in ending a game early.
"""

from collections.abc import Callable
from typing import Any

from dwenv.engine import State
from dwenv.errors import DwenvError
from dwenv.rules.board import Turn
from dwenv.rules.sets import TEAM_INDEX, TEAMS, RuleSet

Reward = str | Callable[[Turn], float]
SCHEDULES = ("outcome", "tokens", "clues")


def check_reward(reward: Reward) -> Reward:
    if not callable(reward) and reward not in SCHEDULES:
        raise DwenvError(f"unknown reward {reward!r}; choose from {', '.join(SCHEDULES)}, or give a function of a turn")
    return reward


def pays_outcome(reward: Reward) -> bool:
    return reward in ("outcome", "tokens")


def token_pay(rules: RuleSet, missed: Any, intercepted: Any, forfeited: Any) -> tuple[Any, Any]:
    """A turn's pay to its team and to the opponents, from truth values or arrays of them."""
    # A round moves the margin by at most 2, so two games' margins differ by less than a draw is worth.
    cost = (1.0 * missed + (intercepted | forfeited)) / (4 * rules.rounds + 1)
    return -cost, cost


def clue_pay(rules: RuleSet, read: Any, leaked: Any, forfeited: Any) -> tuple[Any, Any]:
    """A turn's pay to its team and to the opponents, from counts or arrays of them."""
    return (read - leaked) * (1 - forfeited) / rules.code_length - forfeited, leaked / rules.code_length


def team_rewards(reward: Reward, before: State, after: State) -> list[float]:
    """Red's and blue's pay for what happened between two states."""
    paid = [0.0, 0.0]
    for turn in after.board.turns[len(before.board.turns) :] if reward != "outcome" else ():
        if callable(reward):
            own = float(reward(turn))
            opponents = -own
        elif reward == "tokens":
            own, opponents = token_pay(after.board.rules, not turn.decoded, turn.intercepted, turn.forfeited)
        else:
            own, opponents = clue_pay(after.board.rules, turn.clues_read, turn.clues_leaked, turn.forfeited)
        paid[TEAM_INDEX[turn.team]] += own
        paid[1 - TEAM_INDEX[turn.team]] += opponents
    if after.outcome and after.over and not before.over and pays_outcome(reward):
        return [pay + after.outcome.payoff(team) for pay, team in zip(paid, TEAMS, strict=True)]
    return paid
