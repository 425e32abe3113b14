"""Views and moves as text, and the spaces that hold them."""

from collections.abc import Callable
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from msgspec import json

from dwenv.rules.board import Turn
from dwenv.rules.moves import random_move
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, KeywordView, View
from dwenv.rules.wording import count_of, example_code, write_code
from dwenv.words import Vocabulary

_MAX_LENGTH = 2**20


class AnyText(spaces.Text):
    """Gymnasium's `Text`, for any characters: its own default leaves Chinese out."""

    def __init__(self) -> None:
        super().__init__(_MAX_LENGTH, min_length=0)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class MoveText(AnyText):
    """Text, whose samples are random legal moves for the seat's current view."""

    def __init__(self, view: Callable[[], View], vocabulary: Vocabulary) -> None:
        super().__init__()
        self._view = view
        self._vocabulary = vocabulary

    def contains(self, x: Any) -> bool:
        """A move may also be a list of words or of slots."""
        items = x.tolist() if isinstance(x, np.ndarray) else x
        if not isinstance(items, list | tuple):
            return super().contains(x)
        return bool(items) and any(all(isinstance(item, kind) for item in items) for kind in (str, Integral))

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        move = random_move(self._view(), self._vocabulary, self.np_random)
        return ("\n" if isinstance(move[0], str) else "-").join(map(str, move))


def observation_space() -> spaces.Dict:
    return spaces.Dict(text=AnyText())


def describe(view: View) -> str:
    """A view in a few lines. Words are quoted as JSON, so that no clue can pass for a line of ours."""
    own, opponents = view.tokens
    heading = (
        f"Decrypto, {view.rules.name} rules, round {min(view.round + 1, view.rules.rounds)} of {view.rules.rounds}. "
        f"You are on team {view.team}.\n"
        f"Interceptions: yours {own.interceptions}, theirs {opponents.interceptions}. "
        f"Miscommunications: yours {own.miscommunications}, theirs {opponents.miscommunications}.\n"
    )
    return f"{heading}{''.join(map(_describe_turn, view.turns))}{_describe_task(view)}"


def _describe_task(view: View) -> str:
    slots, clues, answer, keywords = _sizes(view.rules)
    if isinstance(view, EncoderView | DecoderView):
        known = f"Your keywords, slots {slots}: {_quote(view.keywords)}\n"
        known += f"Your past clues by slot: {_quote(view.history)}\n"
        if isinstance(view, EncoderView):
            return f"{known}Give {clues}, one on each line, for the code {write_code(view.code)}."
        return f"{known}Decode your teammate's clues {_quote(view.clues)}. Answer with {answer}."
    known = f"Their past clues by slot, {slots}: {_quote(view.history)}\n"
    if isinstance(view, InterceptorView):
        return f"{known}Intercept their clues {_quote(view.clues)}. Answer with {answer}."
    if isinstance(view, KeywordView):
        return f"{known}The game is tied. Name their {keywords}, one on each line."
    return "You have no move to make."


@lru_cache(maxsize=256)
def _sizes(rules: RuleSet) -> tuple[str, str, str, str]:
    answer = f"{count_of(rules.code_length, 'slot')}, such as {write_code(example_code(rules))}"
    return f"0-{rules.slots - 1}", count_of(rules.code_length, "clue"), answer, count_of(rules.slots, "keyword")


@lru_cache(maxsize=256)
def _describe_turn(turn: Turn) -> str:
    start = f"Round {turn.round + 1}, {turn.team}: code {write_code(turn.code)}"
    if turn.clues is None:
        return f"{start}, forfeited.\n"
    guesses = (("decode", turn.decode), ("intercept", turn.intercept))
    made = "".join([f", {name} {write_code(guess)}" for name, guess in guesses if guess])
    return f"{start}, clues {_quote(turn.clues)}{made}.\n"


def _quote(words: Any) -> str:
    return json.encode(words).decode()
