"""A game played in numbered actions: the codes, then the vocabulary's words, then pass."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv import engine
from dwenv.envs.game import Game
from dwenv.envs.layout import NONE
from dwenv.envs.observations import Draft, Observation, Observer
from dwenv.envs.options import CheckedOptions


class IndexGame(Game):
    """Words are picked one at a time into a seat's draft, and judged together, so that timing gives nothing away."""

    def __init__(self, setup: CheckedOptions) -> None:
        super().__init__(setup)
        self.observer = Observer(setup)
        self.layout = self.observer.layout
        self.drafts: dict[str, Draft] = {}

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        super().reset(seed, options)
        self.drafts = {}

    def act(self, seat: str, action: Any) -> list[float] | None:
        """Apply one action of a seat that owes a move."""
        if self.setup.strict:
            self.check(seat, action)
        self.drafts[seat], move = self.observer.take(self.state.role(seat), self.drafts.get(seat, ()), action)
        if move is not None:
            return self.play(seat, move)
        self.illegal[seat] = 0
        return None

    def check(self, seat: str, action: Any) -> None:
        self.observer.check(engine.view(self.state, seat), self.drafts.get(seat, ()), action)

    def observe(self, seat: str) -> Observation:
        return self.observer.observe(engine.view(self.state, seat), self.drafts.get(seat, ()))

    def global_state(self) -> NDArray[np.float32]:
        """Every seat's observation in seat order, then each encoding team's code for this round."""
        state, seats = self.state, self.setup.rules.seats
        seen = [self.layout.encode(engine.view(state, seat), self.drafts.get(seat, ())) for seat in seats]
        no_code = (NONE,) * self.setup.rules.code_length
        codes = [no_code if state.over else row[state.board.round % len(row)] for row in state.deal.codes]
        return np.concatenate([*seen, *codes], dtype=np.float32)

    def state_space(self) -> spaces.Box:
        box, rules = self.layout.box(), self.setup.rules
        codes = np.ones(len(rules.encoding_teams) * rules.code_length, np.float32)
        low, high = [box.low] * rules.players, [box.high] * rules.players
        return spaces.Box(np.concatenate([*low, codes * NONE]), np.concatenate([*high, codes * (rules.slots - 1)]))
