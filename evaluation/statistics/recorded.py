"""People beside the agent whose recorded guesses they made again, on the same turns."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dwenv.evaluation.statistics.intervals import Interval, clustered_interval
from dwenv.rules.outcomes import decide_outcome
from dwenv.rules.records import Record
from dwenv.rules.sets import rule_set


class Estimate(Struct, frozen=True):
    value: float
    interval: Interval


class Comparison(Struct, frozen=True):
    """A condition of recorded turns. The rates are of right guesses in `role`, by people and by the recorded `agent`.

    Rounds survived are out of `rounds`, with the other listener's guesses as recorded. They are `None` unless all the
    games have the same number of rounds, since games that ended early would hide how long people last.
    """

    condition: str
    encoder: str
    role: str
    agent: str
    games: int
    turns: int
    rounds: int
    people_rate: Estimate
    agent_rate: Estimate
    people_survived: Estimate | None
    agent_survived: Estimate | None


def compare(condition: str, games: Sequence[Record]) -> Comparison:
    """Each of the games has an `original`."""
    originals = [game.original for game in games if game.original]
    role, as_recorded = originals[0].role, list(map(_as_recorded, games))
    people_right, agent_right = ([list(_right_guesses(game, role)) for game in each] for each in (games, as_recorded))
    lengths = {len(game.turns) for game in games}

    def survived(played: Sequence[Record]) -> Estimate | None:
        in_play = [list(_survives(game)) for game in played]
        return _estimate(games, in_play, scale=max(lengths)) if len(lengths) == 1 else None

    return Comparison(
        condition=condition,
        encoder="; ".join(sorted({game.match.red.encoder for game in games if game.match})),
        role=role,
        agent="; ".join(sorted({original.agent for original in originals})),
        games=len(games),
        turns=sum(map(len, people_right)),
        rounds=max(lengths),
        people_rate=_estimate(games, people_right),
        agent_rate=_estimate(games, agent_right),
        people_survived=survived(games),
        agent_survived=survived(as_recorded),
    )


def _as_recorded(game: Record) -> Record:
    """The game with the agent's guesses in place of the person's."""
    assert game.original
    field = "decode" if game.original.role == "decoder" else "intercept"
    guessed = zip(game.turns, game.original.guesses, strict=False)
    return replace(game, turns=tuple(replace(turn, **{field: guess}) for turn, guess in guessed))


def _right_guesses(game: Record, role: str) -> Iterator[bool]:
    for _, turn in game.views(role):
        yield turn.decoded if role == "decoder" else turn.intercepted


def _survives(game: Record) -> Iterator[bool]:
    """For each round of a game for three, whether the interceptor has not won by its end."""
    for _, _, board in game.rounds():
        outcome = decide_outcome(rule_set(game.rules), *board.tokens, board.round)
        yield outcome is None or outcome.winner == "red"


def _estimate(games: Sequence[Record], hits_by_game: list[list[bool]], scale: int = 1) -> Estimate:
    """The share of hits, times `scale`. Its interval is clustered by participant and by deal."""
    by_game = zip(games, hits_by_game, strict=True)
    rows = [(hit, game.people[0].participant, game.keywords) for game, hits in by_game for hit in hits]
    hits, participants, deals = zip(*rows, strict=True)
    low, high = clustered_interval(np.array(hits), participants, deals)
    return Estimate(scale * float(np.mean(hits)), (scale * low, scale * high))
