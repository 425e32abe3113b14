"""An entrant's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dwenv.agents.interface.agent import Agent, best_codes
from dwenv.agents.interface.asking import Failure, ask
from dwenv.agents.listeners.heard import Listener, score_views
from dwenv.errors import MoveError
from dwenv.evaluation.benchmarking.protocol import ROUNDS
from dwenv.evaluation.statistics.intervals import Interval, mean_interval, rate_interval
from dwenv.rules.moves import check_code
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_INDEX, Role
from dwenv.seeds import hashed_rng

_BATCH = 256
Rate = tuple[float, Interval]


class Round(Struct, frozen=True):
    """`round` counts from 1, and the first cannot be cracked."""

    round: int
    decoded: float
    cracked: float | None
    intervals: dict[str, Interval]


class Score(Struct, frozen=True, kw_only=True):
    """docs/benchmark.md defines the figures. `rests_on_stranger` is `None` if the agent does not say."""

    agent: str
    decoded: float
    cracked: float
    cracked_unknown_deck: float
    edge: float
    reads: float
    cracks: float
    intervals: dict[str, Interval]
    rounds: list[Round]
    forfeited: float
    rests_on_stranger: bool | None
    comparable: bool
    studied_turns: int


class Benchmark(Struct, frozen=True):
    version: int
    lang: str
    entrants: list[Score]


def decoded_turns(trial: Sequence[Record]) -> NDArray[np.bool_]:
    """Deals x rounds x teams."""
    return np.array([turn.decoded for game in trial for turn in game.turns]).reshape(len(trial), ROUNDS, -1)


def cracked_turns(trial: Sequence[Record], cracker: Listener) -> NDArray[np.bool_]:
    """The same, without the first round. A forfeited turn is conceded."""
    cracked = np.ones((len(trial), ROUNDS - 1, 2), bool)
    asked = [(deal, view, turn) for deal, game in enumerate(trial) for view, turn in game.views("interceptor")]
    views: list[Any] = [view for _, view, _ in asked]
    for (deal, _, turn), guess in zip(asked, best_codes(score_views(lambda _: cracker, views), views), strict=True):
        cracked[deal, turn.round - 1, TEAM_INDEX[turn.team]] = guess == turn.code
    return cracked


def rate(hits: NDArray[np.bool_]) -> Rate:
    """Of turns that are grouped by deal on the first axis."""
    by_deal = hits.reshape(len(hits), -1)
    return float(hits.mean()), rate_interval(by_deal.sum(axis=1), np.full(len(hits), by_deal.shape[1]))


def edge(decoded: NDArray[np.bool_], cracked: NDArray[np.bool_]) -> Rate:
    by_deal = decoded.mean(axis=(1, 2)) - cracked.mean(axis=(1, 2))
    return float(decoded.mean() - cracked.mean()), mean_interval(by_deal)


def by_round(decoded: NDArray[np.bool_], cracked: NDArray[np.bool_]) -> list[Round]:
    rounds = []
    for at in range(ROUNDS):
        rates = {"decoded": rate(decoded[:, at])} | ({"cracked": rate(cracked[:, at - 1])} if at else {})
        intervals = {name: interval for name, (_, interval) in rates.items()}
        rounds.append(Round(at + 1, rates["decoded"][0], rates["cracked"][0] if at else None, intervals))
    return rounds


def guessed(agent: Agent, role: Role, games: Sequence[Record]) -> Rate:
    """The share of the stored games' codes, after the first round, that the agent gets right in this role."""
    asked = [(view, turn) for game in games for view, turn in game.views(role) if turn.round]
    right = []
    for start in range(0, len(asked), _BATCH):
        views, turns = zip(*asked[start : start + _BATCH], strict=True)
        moves = ask(agent, role, views, [hashed_rng("stored", role, start + at) for at in range(len(views))])
        for view, turn, move in zip(views, turns, moves, strict=True):
            try:
                right.append(not isinstance(move, Failure) and check_code(move, view.rules) == turn.code)
            except MoveError:
                right.append(False)
    return rate(np.reshape(right, (len(games), -1)))


def caveats(result: Benchmark) -> list[str]:
    """What a reader of the figures must be told."""
    told = []
    for score in result.entrants:
        if score.rests_on_stranger:
            told.append(f"{score.agent} rests on the stranger's model, which flatters its decoded rate and its edge.")
        elif score.rests_on_stranger is None:
            told.append(f"{score.agent} does not say which models it rests on, and the stranger's may be among them.")
        if not score.comparable:
            told.append(f"{score.agent} is not comparable: its cracker studied only {score.studied_turns:,} turns.")
        if score.forfeited:
            told.append(f"{score.agent} forfeited {score.forfeited:.1%} of its turns, which count as cracked.")
    return told
