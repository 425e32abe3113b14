"""The game in progress that an environment holds."""

from typing import Any

import rich

from dwenv import engine
from dwenv.envs.dealer import Dealer
from dwenv.envs.options import CheckedOptions
from dwenv.envs.rewards import team_rewards
from dwenv.errors import ArgumentError, DwenvError
from dwenv.render import show_record, to_text
from dwenv.rules.records import Record

RENDER_MODES = ["ansi", "human"]


class Game:
    """One game after another, whose every move the environment's user makes."""

    def __init__(self, setup: CheckedOptions) -> None:
        self.setup = setup
        self._dealer = Dealer(setup)
        self.illegal = dict.fromkeys(setup.rules.seats, 0)
        self._state: engine.State | None = None

    @property
    def state(self) -> engine.State:
        if self._state is None:
            raise DwenvError("call reset() first")
        return self._state

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._state = self._dealer.start(seed, options)
        self.illegal = dict.fromkeys(self.illegal, 0)

    def play(self, seat: str, move: Any) -> list[float] | None:
        """Make a whole move. Returns red's and blue's rewards, if it revealed a round or ended the game."""
        before = self.state
        after = self._state = engine.play(before, seat, move, strict=self.setup.strict)
        self.illegal[seat] = int(after.faults is not before.faults)
        if after.board is before.board and after.waiting:
            return None
        return team_rewards(self.setup.reward, before, after)

    def info(self, seat: str) -> dict[str, Any]:
        return {"illegal": self.illegal[seat]}

    def record(self) -> Record:
        return engine.record(self.state)


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        # Stable-Baselines3 asks for "rgb_array", and goes without on a TypeError, which this is.
        raise ArgumentError(f"unknown render_mode {mode!r}; choose from {', '.join(RENDER_MODES)}")
    return mode


def render(record: Record, mode: str | None) -> str | None:
    """A spectator's picture of the game: printed in `human` mode, else returned."""
    if mode == "human":
        rich.print(show_record(record))
        return None
    return to_text(show_record(record))
