"""What the teams are paid as turns are revealed.

No schedule lets forfeiting pay. A forfeit is charged as the worst turn there is, even in a round without
interception, and under `clues` the opponents' good turns cost nothing, so there is no gain in ending a game early.
"""

from collections.abc import Callable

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


def _turn_pay(reward: Reward, rules: RuleSet, turn: Turn) -> tuple[float, float]:
    """To the turn's team, and to the opponents."""
    if callable(reward):
        return (own := float(reward(turn))), -own
    if reward == "tokens":
        # A round moves the margin by at most 2, so two games' margins differ by less than a draw is worth.
        cost = ((not turn.decoded) + (turn.intercepted or turn.forfeited)) / (4 * rules.rounds + 1)
        return -cost, cost
    own = -1.0 if turn.forfeited else (turn.clues_read - turn.clues_leaked) / rules.code_length
    return own, turn.clues_leaked / rules.code_length


def team_rewards(reward: Reward, before: State, after: State) -> list[float]:
    """Red's and blue's pay for what happened between two states."""
    paid = [0.0, 0.0]
    for turn in after.board.turns[len(before.board.turns) :] if reward != "outcome" else ():
        own, opponents = _turn_pay(reward, after.board.rules, turn)
        paid[TEAM_INDEX[turn.team]] += own
        paid[1 - TEAM_INDEX[turn.team]] += opponents
    if after.outcome and after.over and not before.over and reward in ("outcome", "tokens"):
        return [pay + after.outcome.payoff(team) for pay, team in zip(paid, TEAMS, strict=True)]
    return paid
