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
    """An encoder's reply earns the share of its clues that the `decoder` reads, less `secrecy` times the share that the
    `interceptor` does. A guesser's earns the share that it puts right. One with no legal move earns `illegal`.

    Several decoders or interceptors are averaged. With `whole_codes`, a guess counts only if all of it is right. Give
    the trainer's `max_tokens`, and a reply that reaches it is illegal, as it would be in play.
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
        position: Sequence[object],
        completion_ids: Sequence[Sequence[int]] | None = None,
        **other_columns: Any,
    ) -> list[float]:
        """A reward for each reply, given the `position` that it answers."""
        if isinstance(position, str) or isinstance(completions, str) or len(completions) != len(position):
            raise DwenvError("a reward takes a list of replies, and a list with the position of each")
        if completion_ids is None and self._max_tokens < inf:
            raise DwenvError("a reward with max_tokens needs completion_ids, the tokens of each reply")
        rewards = np.zeros(len(completions))
        heard = defaultdict[Role, list[tuple[int, GuessView, Code]]](list)
        for at, (reply, (view, code)) in enumerate(zip(completions, map(read_position, position), strict=True)):
            if view.lang != self._lang:
                raise DwenvError(f"this reward was made for lang={self._lang!r}, and a position is in {view.lang!r}")
            cut_off = completion_ids is not None and len(completion_ids[at]) >= self._max_tokens
            try:
                move: Any = None if cut_off else move_from(view, reply)
            except MoveError:
                move = None
            if move is None:
                rewards[at] = self.illegal
            elif not isinstance(view, EncoderView):
                rewards[at] = self._share(move, code)
            else:
                heard["decoder"].append((at, view.for_decoder(move), code))
                if view.rules.allows_interception(view.round) and self._weights["interceptor"]:
                    heard["interceptor"].append((at, view.for_interceptor(move), code))
        for role, turns in heard.items():
            places, views, codes = zip(*turns, strict=True)
            shares = [[*map(self._share, self._guesses(*each, role, views), codes)] for each in self._listeners[role]]
            rewards[list(places)] += self._weights[role] * np.mean(shares, axis=0)
        return list(map(float, rewards))

    def _guesses(self, name: str, agent: Agent, role: Role, views: Sequence[GuessView]) -> list[Code]:
        """Seeded by what is heard, so that equal replies earn equal rewards, in any batch."""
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
