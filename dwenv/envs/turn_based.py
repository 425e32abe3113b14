"""What the PettingZoo environments share: seats at a game, and taking turns."""

from abc import ABC, abstractmethod
from typing import Any

from gymnasium import Space
from pettingzoo.utils.env import AECEnv, AECIterable

from dwenv import engine
from dwenv.envs.game import Game, check_render_mode, render
from dwenv.errors import DwenvError
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_INDEX, TEAM_OF
from dwenv.rules.views import View

SIDE = {seat: TEAM_INDEX[team] for seat, team in TEAM_OF.items()}


class SeatedEnv:
    observation_spaces: dict[str, Space[Any]]
    action_spaces: dict[str, Space[Any]]

    def __init__(self, game: Game, render_mode: str | None) -> None:
        self._game = game
        self.setup = game.setup
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = list(game.setup.rules.seats)
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def view(self, seat: str) -> View:
        """All that the seat may know, in the form that agents take."""
        if seat not in self.possible_agents:
            raise DwenvError(f"unknown seat {seat!r}; choose from {', '.join(self.possible_agents)}")
        return engine.view(self._game.state, seat)

    def record(self) -> Record:
        """The game so far, secrets included."""
        return self._game.record()

    def render(self, mode: str | None = None) -> str | None:
        return render(self.record(), mode or self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""


class OrderedAECEnv(AECEnv[str, Any, Any]):
    """Refuses to be played before a reset, which PettingZoo leaves to a wrapper that slows every call."""

    agent_selection = ""

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable[str, Any, Any]:
        self._require_reset()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_reset()
        return super().last(observe)

    def _require_reset(self) -> None:
        if not self.agent_selection:
            raise DwenvError("call reset() first")


class TurnBasedEnv(SeatedEnv, OrderedAECEnv, ABC):
    """Seats that move at once under the rules move here in seat order, and see nothing of each other's moves."""

    @abstractmethod
    def _act(self, seat: str, action: Any) -> list[float] | None:
        """Apply the action, and return what `Game.play` returns."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._game.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos = {seat: self._game.info(seat) for seat in self.agents}
        self.agent_selection = self._game.state.waiting[0][0]

    def step(self, action: Any) -> None:
        if self._game.state.over:
            if self.agents:
                self._was_dead_step(action)
            return
        seat = self.agent_selection
        paid = self._act(seat, action)
        self.infos[seat] = self._game.info(seat)
        self._cumulative_rewards[seat] = 0.0
        if paid is None:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self.rewards = {each: paid[SIDE[each]] for each in self.agents}
            self._accumulate_rewards()
        if waiting := self._game.state.waiting:
            self.agent_selection = waiting[0][0]
            return
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]
        if self.render_mode == "human":
            self.render()
