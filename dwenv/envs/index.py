"""The index-action environments, turn by turn and in parallel."""

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from dwenv.envs.game import RENDER_MODES
from dwenv.envs.index_game import IndexGame
from dwenv.envs.observations import Draft, Observation
from dwenv.envs.options import CheckedOptions, Options
from dwenv.envs.turn_based import SIDE, SeatedEnv, TurnBasedEnv
from dwenv.errors import DwenvError


class _IndexSeats(SeatedEnv):
    _game: IndexGame

    def __init__(self, *, render_mode: str | None = None, **options: Unpack[Options]) -> None:
        super().__init__(IndexGame(CheckedOptions.of(**options)), render_mode)
        self.metadata = {"name": "decrypto_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}
        self.observer, self.layout = self._game.observer, self._game.layout
        self.observation_spaces = {seat: self.observer.space() for seat in self.possible_agents}
        self.action_spaces = {seat: spaces.Discrete(self.observer.actions) for seat in self.possible_agents}
        self.state_space = self._game.state_space()

    def observe(self, agent: str) -> Observation:
        return self._game.observe(agent)

    def draft(self, seat: str) -> Draft:
        """The words that the seat has picked so far in this move."""
        return self._game.drafts.get(seat, ())

    def state(self) -> NDArray[np.float32]:
        """For centralised critics: every seat's observation, then this round's codes."""
        return self._game.global_state()


class IndexEnv(_IndexSeats, TurnBasedEnv):
    """Decrypto in index actions, as a PettingZoo AEC environment.

    Actions: `Discrete(C + V + 1)`: the C codes, 24 under the named rules, then the vocabulary's V words, and pass. An
    encoder takes a step for each clue, and a tie-break's keyword guesser one for each slot.

    Observations: `{"observation": flat Box, "action_mask": int8 Box}`. `layout.split` names the parts.

    Rewards: by team, as the `reward` option says.

    Ending: every seat terminates once the game has an outcome. Nothing truncates.
    """

    def _act(self, seat: str, action: Any) -> list[float] | None:
        return self._game.act(seat, action)


class ParallelIndexEnv(_IndexSeats, ParallelEnv[str, Observation, int]):
    """Decrypto in index actions, as a PettingZoo Parallel environment.

    Actions: as in `IndexEnv`. A round is a step for each clue and one of guesses. An idle seat's action is ignored.

    Observations: as in `IndexEnv`. An idle seat's mask allows only pass.

    Rewards: by team, as the `reward` option says.

    Ending: every seat terminates once the game has an outcome. Nothing truncates.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        self._game.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return {seat: self.observe(seat) for seat in self.agents}, {seat: self._game.info(seat) for seat in self.agents}

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, dict[str, Any]]]:
        game, seats = self._game, self.possible_agents
        if game.state.over:
            raise DwenvError("the game is over; call reset()")
        movers = [seat for seat, _ in game.state.waiting]
        if self.setup.strict:
            # All are checked first, so that an error leaves the state as it was.
            for seat in movers:
                game.check(seat, actions.get(seat))
        game.illegal = dict.fromkeys(seats, 0)
        # Only the last move of a phase can reveal anything, and so pay anything.
        paid = [game.act(seat, actions.get(seat)) for seat in movers][-1] or (0.0, 0.0)
        if game.state.over:
            self.agents = []
            if self.render_mode == "human":
                self.render()
        return (
            {seat: self.observe(seat) for seat in seats},
            {seat: paid[SIDE[seat]] for seat in seats},
            dict.fromkeys(seats, game.state.over),
            dict.fromkeys(seats, False),
            {seat: game.info(seat) for seat in seats},
        )
