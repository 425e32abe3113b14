"""Gymnasium environments, in which the learner holds one role in every round."""

from typing import Any, ClassVar, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.agents.envs.episodes import LiveEpisodes, Population, Populations, RecordedEpisodes, load_populations
from dwenv.arguments import checked
from dwenv.envs.game import RENDER_MODES, check_render_mode, render
from dwenv.envs.observations import Draft, Observation, Observer
from dwenv.envs.options import CheckedOptions, Options
from dwenv.errors import DwenvError
from dwenv.replays.playback import Games, Playback
from dwenv.rules.records import Record
from dwenv.rules.sets import Role
from dwenv.rules.views import View


class RoleEnv(gymnasium.Env[Observation, Any]):
    """One role in Decrypto. The specs `encoder`, `decoder` and `interceptor` fill every other role on both teams.

    A list of specs is a population, from which each team draws anew for each game. With `games`, a path or records,
    a guessing role plays recorded games instead.

    Actions: the encoder picks a word of the vocabulary, a step for each clue. A guesser picks one of the codes.

    Observations: as in `dwenv.env`, with a mask over this role's actions. `action_masks()` gives it too.

    Rewards: the learner's team's, as the `reward` option says. In recorded games, 1 for each right code.

    Ending: the episode terminates with the game. Nothing truncates.
    """

    role: ClassVar[Role]
    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    @checked
    def __init__(
        self,
        *,
        encoder: Population = "embedding",
        decoder: Population = "embedding",
        interceptor: Population = "embedding",
        games: Games | None = None,
        render_mode: str | None = None,
        partners: Populations | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._episodes: LiveEpisodes | RecordedEpisodes
        self.partners: Populations = {}
        if games is None:
            self.setup = CheckedOptions.of(**options)
            self.partners = partners or load_populations(self.setup, encoder, decoder, interceptor)
            self._episodes = LiveEpisodes(self.role, self.setup, self.partners)
        elif self.role == "encoder":
            raise DwenvError("recorded games cannot answer new clues, so only the guessing environments take `games`")
        else:
            playback = Playback(games, self.role)
            lang = options.get("lang") or playback.lang
            self.setup = CheckedOptions.of(
                **options | {"lang": lang, "rules": options.get("rules", playback.rule_sets[0])}
            )
            self._episodes = RecordedEpisodes(playback, self.setup)
        self.observer = Observer(self.setup, self.role)
        self.layout = self.observer.layout
        self.render_mode = check_render_mode(render_mode)
        self.action_space = spaces.Discrete(self.observer.actions)
        self.observation_space: spaces.Space[Any] = self.observer.space()
        self._draft: Draft = ()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(seed, options)
        self._draft = ()
        return self._observe(), {"illegal": 0}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._episodes.over:
            raise DwenvError("the game is over; call reset()")
        if self.setup.strict:
            self.observer.check(self.view(), self._draft, action)
        self._draft, move = self.observer.take(self.role, self._draft, action)
        if move is None:
            return self._observe(), 0.0, False, False, {"illegal": 0}
        reward, illegal = self._episodes.play(move)
        if self._episodes.over and self.render_mode == "human":
            self.render()
        return self._observe(), reward, self._episodes.over, False, {"illegal": int(illegal)}

    def action_masks(self) -> NDArray[np.bool_]:
        return self.observer.action_mask(self.view(), self._draft).view(bool)

    def view(self) -> View:
        """All that the learner may know, in the form that agents take."""
        return self._episodes.view()

    def draft(self) -> Draft:
        """The words that the learner has picked so far in this turn."""
        return self._draft

    def record(self) -> Record:
        """The game so far, secrets included."""
        return self._episodes.record()

    def render(self, mode: str | None = None) -> Any:
        return render(self.record(), mode or self.render_mode)

    def _observe(self) -> Observation:
        return self.observer.observe(self.view(), self._draft)


class EncoderEnv(RoleEnv):
    role = "encoder"


class DecoderEnv(RoleEnv):
    role = "decoder"


class InterceptorEnv(RoleEnv):
    role = "interceptor"
