"""The game in progress that an environment holds."""

import secrets
from typing import Any

import rich

from dwenv import engine
from dwenv.envs.options import CheckedOptions
from dwenv.envs.rewards import team_rewards
from dwenv.errors import DwenvError
from dwenv.render import show_record, to_text
from dwenv.rules.deals import check_deal, draw_deal
from dwenv.rules.records import Record

RENDER_MODES = ["ansi", "human"]


class Game:
    """One game after another. After `reset(seed)` the deals are those of a tournament with that seed, in order."""

    def __init__(self, setup: CheckedOptions) -> None:
        self.setup = setup
        self.seed = secrets.randbits(128)
        self.number = -1
        self.illegal = dict.fromkeys(setup.rules.seats, 0)
        self._state: engine.State | None = None

    @property
    def state(self) -> engine.State:
        if self._state is None:
            raise DwenvError("call reset() first")
        return self._state

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        setup = self.setup
        given = check_deal(options["deal"], setup.rules) if options and options.get("deal") is not None else None
        self.seed, self.number = (self.seed, self.number + 1) if seed is None else (seed, 0)
        deal = given or draw_deal(setup.deck, setup.rules, self.seed, self.number)
        self._state = engine.start(deal, setup.rules, setup.lang, play_out=setup.play_out)
        self.illegal = dict.fromkeys(self.illegal, 0)

    def play(self, seat: str, move: Any) -> list[float] | None:
        """Make a whole move. Returns red's and blue's rewards, if it revealed a round or ended the game."""
        return self.move_to(engine.play(self.state, seat, move, strict=self.setup.strict), seat)

    def move_to(self, after: engine.State, seat: str) -> list[float] | None:
        before, self._state = self.state, after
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
        raise DwenvError(f"unknown render_mode {mode!r}; choose from {', '.join(RENDER_MODES)}")
    return mode


def render(record: Record, mode: str | None) -> str | None:
    """A spectator's picture of the game: printed in `human` mode, else returned."""
    if mode == "human":
        rich.print(show_record(record))
        return None
    return to_text(show_record(record))
