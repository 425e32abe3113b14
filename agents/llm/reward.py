"""A reward for a batch of replies, in the form that TRL's trainers call."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from operator import eq
from typing import Any

import msgspec
import numpy as np

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import Failure, ask
from dwenv.agents.llm.replies import decode_reply
from dwenv.agents.llm.rows import Messages, move_from, read_position
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.arguments import checked
from dwenv.errors import DwenvError, MoveError
from dwenv.rules.moves import check_code
from dwenv.rules.sets import Code, Role
from dwenv.rules.views import EncoderView, GuessView
from dwenv.seeds import hashed_rng
from dwenv.words import DeckSource

_BELOW_THE_WORST = 0.25


class Reward:
    """An encoder earns the share of its clues that the `decoder` reads, minus `secrecy` times the share that the
    `interceptor` does. A guesser earns the share that it gets right. A reply with no legal move earns `illegal`.

    Several decoders or interceptors are averaged. With `whole_codes`, a guess counts only if all of it is right. Give
    the trainer's `max_tokens` and `tokenizer`, and replies are read from their tokens, exactly as in play.
    """

    @checked
    def __init__(
        self,
        lang: str = "zh",
        *,
        decoder: Spec | Sequence[Spec] = "expert",
        interceptor: Spec | Sequence[Spec] = "expert",
        secrecy: float = 1.0,
        whole_codes: bool = False,
        max_tokens: int | None = None,
        tokenizer: Any = None,
        deck: DeckSource = None,
        seed: int = 0,
    ) -> None:
        if not 0 <= secrecy < inf:
            raise DwenvError(f"secrecy must be 0 or more, not {secrecy}")
        if max_tokens is not None and max_tokens < 1:
            raise DwenvError(f"max_tokens must be 1 or more, not {max_tokens}")
        # TRL logs a reward under its function's name.
        self.__name__ = "dwenv"
        self.illegal = -secrecy - _BELOW_THE_WORST
        self._lang, self._whole_codes, self._max_tokens, self._seed = lang, whole_codes, max_tokens or inf, seed
        self._tokenizer = tokenizer
        self._weights: dict[Role, float] = {"decoder": 1.0, "interceptor": -secrecy}
        self._listeners: dict[Role, list[tuple[str, Agent]]] = {}
        for role, specs in zip(self._weights, (decoder, interceptor), strict=True):
            listed = [specs] if isinstance(specs, Spec) else specs
            self._listeners[role] = [(name_of(spec), make_agent(spec, lang, deck=deck)) for spec in listed]
            if not listed:
                raise DwenvError(f"a reward needs at least one {role}")

    def __call__(
        self,
        completions: Sequence[str | Messages],
        position: Sequence[object] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **other_columns: Any,
    ) -> list[float | None]:
        """A reward for each reply, given the `position` that it answers. A row with no position gets `None`."""
        position = [None] * len(completions) if position is None else position
        if isinstance(position, str) or isinstance(completions, str) or len(completions) != len(position):
            raise DwenvError("a reward takes a list of replies, and a list with the position of each")
        if completion_ids is None and self._max_tokens < inf:
            raise DwenvError("a reward with max_tokens needs completion_ids, the tokens of each reply")
        rewards = np.zeros(len(completions))
        cut_off = set() if completion_ids is None else self._cut_off(completion_ids)
        # For each listening role: the reply's index, what the listener sees, and the true code.
        turns_of = defaultdict[Role, list[tuple[int, GuessView, Code]]](list)
        for at, reply in enumerate(completions):
            if position[at] is None:
                continue
            view, code = read_position(position[at])
            if view.lang != self._lang:
                raise DwenvError(f"this reward was made for lang={self._lang!r}, and a position is in {view.lang!r}")
            if self._tokenizer and completion_ids is not None:
                # The trainer's text has lost any special tokens that marked the reasoning.
                reply = decode_reply(self._tokenizer, completion_ids[at])[1]
            try:
                move: Any = None if at in cut_off else move_from(view, reply)
            except MoveError:
                move = None
            if move is None:
                rewards[at] = self.illegal
            elif not isinstance(view, EncoderView):
                rewards[at] = self._share(move, code)
            else:
                turns_of["decoder"].append((at, view.for_decoder(move), code))
                if view.rules.allows_interception(view.round) and self._weights["interceptor"]:
                    turns_of["interceptor"].append((at, view.for_interceptor(move), code))
        for role, turns in turns_of.items():
            places, views, codes = zip(*turns, strict=True)
            shares = [[*map(self._share, self._guesses(*each, role, views), codes)] for each in self._listeners[role]]
            rewards[list(places)] += self._weights[role] * np.mean(shares, axis=0)
        return [None if each is None else float(reward) for each, reward in zip(position, rewards, strict=True)]

    def _cut_off(self, replies: Sequence[Sequence[int]]) -> set[int]:
        """The indices of the replies that used all of `max_tokens`, and whose last token is no end token."""
        if self._tokenizer:
            ends = {token for token, added in self._tokenizer.added_tokens_decoder.items() if added.special}
        else:
            # An end token is one that ends a shorter reply, and is never inside a reply.
            ends = {each[-1] for each in replies if 0 < len(each) < self._max_tokens}
            ends -= {token for each in replies for token in each[:-1]}
        return {at for at, each in enumerate(replies) if len(each) >= self._max_tokens and each[-1] not in ends}

    def _guesses(self, name: str, agent: Agent, role: Role, views: Sequence[GuessView]) -> list[Code]:
        """Seeded by the view, so that equal replies earn equal rewards, in any batch."""
        rngs = [hashed_rng(self._seed, role, msgspec.json.encode(view).decode()) for view in views]
        guesses: list[Code] = []
        for view, guess in zip(views, ask(agent, role, views, rngs), strict=True):
            if isinstance(guess, Failure) and guess.rule == "error":
                # Counted as a miss, a listener's crash would be trained on in silence.
                raise DwenvError(f"the reward's {role} {name!r} failed: {guess.detail}")
            try:
                guesses.append(() if isinstance(guess, Failure) else check_code(guess, view.rules))
            except MoveError:
                guesses.append(())
        return guesses

    def _share(self, guess: Code, code: Code) -> float:
        return float(guess == code) if self._whole_codes else sum(map(eq, guess, code)) / len(code)
