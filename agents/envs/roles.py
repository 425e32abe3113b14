"""Gymnasium environments, in which the learner holds one role in every round."""

from typing import Any, ClassVar, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.agents.envs.episodes import LiveEpisodes, Population, Populations, RecordedEpisodes, load_populations
from dwenv.arguments import checked
from dwenv.envs.game import RENDER_MODES, check_render_mode, render
from dwenv.envs.index_game import as_index
from dwenv.envs.layout import Layout
from dwenv.envs.options import CheckedOptions, Options
from dwenv.errors import DwenvError, MalformedMoveError
from dwenv.replays.playback import Games, Playback
from dwenv.rules.records import Record
from dwenv.rules.sets import Role
from dwenv.rules.views import EncoderView, View

Observation = dict[str, NDArray[Any]]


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
        self.layout = Layout(self.setup)
        self.render_mode = check_render_mode(render_mode)
        self._actions = len(self.setup.vocabulary) if self.role == "encoder" else len(self.layout.codes)
        self.action_space = spaces.Discrete(self._actions)
        self.observation_space: spaces.Space[Any] = self.layout.space(self._actions)
        self._draft: tuple[str | None, ...] = ()
        self._posed: View | None = None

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
        number, view = as_index(action), self.view()
        in_range = 0 <= number < self._actions
        if self.setup.strict and not in_range:
            raise MalformedMoveError("malformed", f"the action {action!r} is not one of 0 to {self._actions - 1}")
        if isinstance(view, EncoderView):
            word = self.setup.vocabulary[number] if in_range else None
            if self.setup.strict and word and (fault := view.fault(word, self._picked())):
                raise fault
            self._draft = (*self._draft, word)
            if len(self._draft) < len(view.code):
                return self._observe(), 0.0, False, False, {"illegal": 0}
        move = self._draft or (self.layout.codes[number] if in_range else number)
        self._draft = ()
        reward, illegal = self._episodes.play(move)
        if self._episodes.over and self.render_mode == "human":
            self.render()
        return self._observe(), reward, self._episodes.over, False, {"illegal": int(illegal)}

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions. Where there is none, all are allowed, since samplers cannot take an empty mask."""
        view = self.view()
        if isinstance(view, EncoderView) and (legal := view.legal_mask(self.setup.vocabulary, self._picked())).any():
            return legal
        return np.ones(self._actions, bool)

    def view(self) -> View:
        """All that the learner may know, in the form that agents take."""
        return self._posed or self._episodes.view()

    def pose(self, view: View, draft: tuple[str | None, ...]) -> Observation:
        """Show this view from now on, as if it were the game's, so that wrappers can be asked what they make of it."""
        self._posed, self._draft = view, draft
        return self._observe()

    def draft(self) -> tuple[str | None, ...]:
        """The words that the learner has picked so far in this turn."""
        return self._draft

    def record(self) -> Record:
        """The game so far, secrets included."""
        return self._episodes.record()

    def render(self, mode: str | None = None) -> Any:
        return render(self.record(), mode or self.render_mode)

    def _picked(self) -> list[str]:
        return [word for word in self._draft if word]

    def _observe(self) -> Observation:
        mask = self.action_masks().view(np.int8)
        return {"observation": self.layout.encode(self.view(), self._draft), "action_mask": mask}


class EncoderEnv(RoleEnv):
    role = "encoder"


class DecoderEnv(RoleEnv):
    role = "decoder"


class InterceptorEnv(RoleEnv):
    role = "interceptor"
