"""The open-vocabulary environment."""

from functools import partial
from typing import Any, Unpack

from dwenv.envs import prose
from dwenv.envs.game import RENDER_MODES, Game
from dwenv.envs.options import CheckedOptions, Options
from dwenv.envs.turn_based import TurnBasedEnv
from dwenv.rules.moves import parse_move


class TextEnv(TurnBasedEnv):
    """Decrypto in free text, as a PettingZoo AEC environment.

    Actions: a whole move. Clues are a list of strings, or one with a clue on each line or between commas. A guess is
    a list of slots, or a string such as `"2-0-1"`.

    Observations: `{"text": ...}`, the seat's view in words. `view(seat)` gives the same as an object.

    Rewards: by team, as the `reward` option says.

    Ending: every seat terminates once the game has an outcome. Nothing truncates.
    """

    metadata = {"name": "decrypto_text_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}  # noqa: RUF012

    def __init__(self, *, render_mode: str | None = None, **options: Unpack[Options]) -> None:
        super().__init__(Game(CheckedOptions.of(**options)), render_mode)
        self.observation_spaces = {seat: prose.observation_space() for seat in self.possible_agents}
        self.action_spaces = {
            seat: prose.MoveText(partial(self.view, seat), self.setup.vocabulary) for seat in self.possible_agents
        }

    def observe(self, agent: str) -> dict[str, str]:
        return {"text": prose.describe(self.view(agent))}

    def _act(self, seat: str, action: Any) -> list[float] | None:
        move = parse_move(self.setup.rules, self._game.state.role(seat), action) if isinstance(action, str) else action
        return self._game.play(seat, move)
