"""Taking one role through recorded games."""

from functools import partial
from typing import Any

from gymnasium import Space

from dwenv.arguments import checked
from dwenv.envs import prose
from dwenv.envs.game import RENDER_MODES, check_render_mode, render
from dwenv.envs.turn_based import OrderedAECEnv
from dwenv.errors import MoveError
from dwenv.replays.playback import Games, Playback
from dwenv.rules.moves import check_move, parse_move
from dwenv.rules.records import Record
from dwenv.rules.views import View
from dwenv.words import load_vocabulary


class ReplayEnv(OrderedAECEnv):
    """One role in recorded games, as a PettingZoo AEC environment with a single agent, `<role>_0`.

    An episode is one team's side of one game. It goes on as it was recorded, whatever the agent does. Each `reset`
    moves to the next of the `len(env)` episodes; a seed starts at a random one, and `options={"game": i}` at the ith.

    Actions and observations: as in `dwenv.text_env`.

    Rewards: a guess earns 1 if it is the code, else 0. Clues have no listener here: they earn 0, or -1 if illegal.

    Ending: the agent terminates after the role's last recorded move.
    """

    metadata = {"name": "decrypto_replay_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}  # noqa: RUF012

    @checked
    def __init__(
        self,
        path: Games,
        role: str = "decoder",
        *,
        strict: bool = False,
        render_mode: str | None = None,
        split: str = "dev",
        encoding: str = "utf-8",
        skip_invalid: bool = False,
    ) -> None:
        self._playback = Playback(path, role, split=split, encoding=encoding, skip_invalid=skip_invalid)
        self._strict = strict
        self._seat = f"{role}_0"
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = [self._seat]
        vocabulary = load_vocabulary(None, self._playback.lang)
        self.observation_spaces = {self._seat: prose.observation_space()}
        self.action_spaces = {self._seat: prose.MoveText(partial(self.view, self._seat), vocabulary)}

    def __len__(self) -> int:
        return len(self._playback)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._playback.reset(seed, options)
        self.agents, self.agent_selection = [self._seat], self._seat
        self.truncations = {self._seat: False}
        self._set_result(0.0, illegal=False)

    def step(self, action: Any) -> None:
        self._require_reset()
        if not self._playback.moves:
            self._was_dead_step(action)
            return
        view, turn = self._playback.moves[0]
        try:
            move = check_move(view, parse_move(view.rules, view.role, action) if isinstance(action, str) else action)
        except MoveError:
            if self._strict:
                raise
            move = None
        del self._playback.moves[0]
        self._set_result(float(-(move is None) if view.role == "encoder" else move == turn.code), illegal=move is None)

    def view(self, seat: str | None = None) -> View:
        """What the role knew at this point, in the form that agents take."""
        return self._playback.view()

    def observe(self, agent: str) -> dict[str, str]:
        return {"text": prose.describe(self.view())}

    def record(self) -> Record:
        """The recorded game up to the current round."""
        return self._playback.record()

    def render(self, mode: str | None = None) -> str | None:
        return render(self.record(), mode or self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _set_result(self, reward: float, illegal: bool) -> None:
        self.rewards = {self._seat: reward}
        self._cumulative_rewards = {self._seat: reward}
        self.terminations = {self._seat: not self._playback.moves}
        self.infos = {self._seat: {"illegal": int(illegal)}}
