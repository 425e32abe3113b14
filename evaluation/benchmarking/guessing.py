"""Asking listeners for their guesses at games that have already been played."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import Failure, ask, describe_error
from dwenv.errors import DwenvError, MoveError
from dwenv.evaluation.benchmarking.protocol import Protocol
from dwenv.evaluation.statistics.usage import Usage, UsageCounter
from dwenv.rules.moves import check_code
from dwenv.rules.records import Record
from dwenv.rules.sets import Role, rule_set
from dwenv.seeds import hashed_rng

NO_GUESS = -1
_GAMES_AT_ONCE = 1024


class Guesses(Struct):
    """`codes` has, for each game's number, the number of the code guessed in each round, or `NO_GUESS`."""

    listener: str
    codes: dict[int, list[int]] = {}
    asked: int = 0
    failed: int = 0
    first_failure: str | None = None
    usage: list[Usage] = []

    def count_right(self, games: Sequence[Record]) -> int:
        codes = rule_set(games[0].rules).code_numbers
        pairs = (zip(guessed, games[number].turns, strict=True) for number, guessed in self.codes.items())
        return sum(code == codes[turn.code] for code, turn in chain.from_iterable(pairs))


def guess(
    guesses: Guesses,
    agent: Agent,
    role: Role,
    games: Sequence[Record],
    numbers: Sequence[int],
    rng_of: Callable[[int], Generator] | None = None,
) -> Guesses:
    """Add the agent's guesses at the games with these numbers. As in play, it has one generator for each game."""
    usage = UsageCounter()
    usage.add_totals(guesses.usage)
    for start in range(0, len(numbers), _GAMES_AT_ONCE):
        by_round = defaultdict[int, list[Any]](list)
        for number in map(int, numbers[start : start + _GAMES_AT_ONCE]):
            guesses.codes[number] = [NO_GUESS] * len(games[number].turns)
            rng = rng_of(number) if rng_of else hashed_rng("benchmark", role, number)
            for view, turn in games[number].views(role):
                by_round[turn.round].append((number, view, rng))
        for round in sorted(by_round):
            asked, views, rngs = zip(*by_round[round], strict=True)
            usage.add_moves(guesses.listener, moves := ask(agent, role, views, rngs))
            guesses.asked += len(moves)
            for number, view, move in zip(asked, views, moves, strict=True):
                try:
                    if isinstance(move, Failure):
                        raise MoveError(move.rule, move.detail)
                    guesses.codes[number][round] = view.rules.code_numbers[check_code(move, view.rules)]
                except MoveError as error:
                    guesses.failed += 1
                    guesses.first_failure = guesses.first_failure or error.detail
    guesses.usage = usage.totals()
    return guesses


def attack(name: str, attacker: Agent, games: Sequence[Record], protocol: Protocol, share: float = 1) -> Guesses:
    """The attacker's guesses at the validation and trial games.

    If it studies only a `share` of the study games, that is a check, for which the validation games are enough.
    """
    guesses = Guesses(name)
    for fold, split in enumerate(protocol.splits(games)):
        study = [games[number] for number in split.study[: round(share * len(split.study))]]
        try:
            has_clues = any(turn.clues and turn.interceptable for game in study for turn in game.turns)
            studied = attacker.fit(study, hashed_rng("benchmark study", fold)) if has_clues else attacker
        except DwenvError:
            raise
        except Exception as error:
            raise DwenvError(f"the attacker {name!r} could not study: {describe_error(error)}") from error
        if not isinstance(studied, Agent):
            raise DwenvError(f"the attacker {name!r}: fit must return an Agent, not {studied!r:.40}")
        attacked = {*split.validation, *split.trial} if share == 1 else split.validation
        guess(guesses, studied, "interceptor", games, sorted(attacked))
    return guesses
