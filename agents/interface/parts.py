"""The parts of an agent: a speaker gives clues, and a listener scores them. Each is written once, over arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dwenv.agents.interface.lexicon import Array, Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.rules.sets import codes_of

_MOST_RANDOM_DRAWS = 64
# The methods of a `Generator` that draw each number on its own, and how many parameters each takes before its size.
_ELEMENTWISE = {"random": 0, "standard_normal": 0, "standard_exponential": 0, "exponential": 1, "poisson": 1}
_ELEMENTWISE |= dict.fromkeys(("integers", "uniform", "normal", "gumbel", "logistic", "binomial", "beta", "gamma"), 2)
_SIZE_POSITION = _ELEMENTWISE | {"choice": 1}


@runtime_checkable
class Speaker(Protocol):
    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        """(turns, clues): a word number for each slot of `turns.code`. Draw from `rng` with the turns first."""


@runtime_checkable
class Listener(Protocol):
    """Its guess is the code with the highest total score.

    If it has an attribute `temperature` above 0, the guess is drawn from softmax(total score / temperature) instead.
    """

    def scores(self, turns: TurnBatch) -> Array:
        """(turns, clues, slots): how well each clue fits each slot."""


class SeatGenerators:
    """Stands in for one `Generator`, when each turn of a batch has its own.

    A draw with the turns on its first axis takes each row from that turn's generator. So no game depends on the other
    games of its batch. Any other draw comes from the first generator.
    """

    def __init__(self, rngs: Sequence[Generator]) -> None:
        self._rngs = rngs

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._draw, method)

    def _draw(self, method: str, *arguments: Any, **options: Any) -> Any:
        size_position = _SIZE_POSITION.get(method, len(arguments))
        size = arguments[size_position] if size_position < len(arguments) else options.get("size")
        # The parameters of an elementwise draw may be arrays, which broadcast against each other and the size.
        is_elementwise = method in _ELEMENTWISE
        parameters = [*arguments[:size_position], *(value for name, value in options.items() if name != "size")]
        shapes = [np.shape(each) for each in parameters if is_elementwise]
        shape = np.broadcast_shapes(() if size is None else size, *shapes)
        if shape[:1] != (len(self._rngs),):
            return getattr(self._rngs[0], method)(*arguments, **options)

        def draw_row(turn: int) -> Any:
            def row(value: Any) -> Any:
                return np.broadcast_to(value, shape)[turn] if is_elementwise and np.ndim(value) else value

            positional = [*map(row, arguments[:size_position])]
            named = {name: row(value) for name, value in options.items() if name != "size"}
            if size_position < len(arguments):
                positional += [shape[1:], *arguments[size_position + 1 :]]
            else:
                named["size"] = shape[1:]
            return getattr(self._rngs[turn], method)(*positional, **named)

        return np.array([*map(draw_row, range(len(self._rngs)))])


def guess_codes(listener: Listener, scores: Array, rng: Generator) -> Integers:
    """(turns,): the number of the code that the listener guesses, given its scores."""
    totals = code_totals(scores)
    if temperature := getattr(listener, "temperature", 0):
        # The largest logit plus Gumbel noise is a sample from the softmax.
        totals += temperature * rng.gumbel(size=totals.shape)
    guesses: Integers = totals.argmax(axis=1)
    if np.isnan(totals[np.arange(len(guesses)), guesses]).any():
        raise ValueError("score gave NaN")
    return guesses


def code_totals(scores: Array) -> NDArray[np.float64]:
    """From (..., clues, slots) to (..., codes): the sum of each code's scores."""
    *batch, length, slots = scores.shape
    # With the cells on the first axis, each sum is of whole rows, which is several times faster.
    by_cell = np.ascontiguousarray(scores.reshape(-1, length * slots).T, np.float64)
    totals: NDArray[np.float64] = reduce(np.add, (by_cell[cells] for cells in code_cells(slots, length).T))
    return totals.T.reshape(*batch, -1)


def scores_of_best_codes(code_logits: Array, slots: int, length: int) -> Array:
    """From (turns, codes) to (turns, clues, slots): the logit of the best code that pairs that clue with that slot.

    The code with the highest total of these scores is then the code with the highest logit.
    """
    best = np.ascontiguousarray(code_logits.T)[_codes_with_cell(slots, length)].max(axis=1)
    return np.asarray(best.T.reshape(-1, length, slots))


@cache
def _codes_with_cell(slots: int, length: int) -> Integers:
    """(clues x slots, the codes that hold each)."""
    return np.array([np.flatnonzero((code_cells(slots, length) == cell).any(axis=1)) for cell in range(length * slots)])


@cache
def code_cells(slots: int, length: int) -> Integers:
    """(codes, clues): where each code's scores lie in a flattened table of clues x slots."""
    return np.array(np.add(codes_of(slots, length), slots * np.arange(length)))


class RandomSpeaker:
    """Draws words again while they are illegal. If the vocabulary has hardly any legal word, the turn is forfeited."""

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        clues = np.zeros(turns.known_code.shape, np.intp)
        is_illegal = np.ones(clues.shape, bool)
        for _ in range(_MOST_RANDOM_DRAWS):
            clues = np.where(is_illegal, rng.integers(len(turns.vocabulary), size=clues.shape), clues)
            repeats_earlier = np.triu(clues[:, :, None] == clues[:, None, :], 1).any(axis=1)
            is_illegal = ~turns.is_legal(clues) | (repeats_earlier & (not turns.rules.clues_repeat))
            if not is_illegal.any():
                break
        return clues


@dataclass(frozen=True)
class RandomListener:
    temperature: float = 1.0

    def scores(self, turns: TurnBatch) -> Array:
        return np.zeros((*turns.clues.shape, turns.history.shape[1]), np.float32)
