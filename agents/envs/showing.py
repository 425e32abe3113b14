"""What an environment, with its wrappers, would show for any view, and what it would make of an action."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorActionWrapper, VectorObservationWrapper

from dwenv.agents.envs.batched import BatchedRoleEnv, TableRoleEnv
from dwenv.agents.envs.roles import RoleEnv
from dwenv.envs.index import IndexEnv, ParallelIndexEnv
from dwenv.envs.index_game import as_index
from dwenv.errors import DwenvError
from dwenv.rules.views import EncoderView, GuessView, View

_KINDS = (RoleEnv, BatchedRoleEnv, TableRoleEnv, IndexEnv, ParallelIndexEnv)
_OBSERVING = (gymnasium.ObservationWrapper, VectorObservationWrapper)
_ACTING = (gymnasium.ActionWrapper, VectorActionWrapper)
Draft = tuple[str | None, ...]


class Stage:
    """A copy of an environment, so that the user's own is not disturbed. `roles` are those that it has actions for."""

    def __init__(self, env: Any) -> None:
        if not isinstance(getattr(env, "unwrapped", None), _KINDS):
            raise DwenvError("an ActionAgent takes dwenv.env(), dwenv.parallel_env() or a dwenv Gymnasium environment")
        inner = env.unwrapped
        self.setup, self.layout = inner.setup, inner.layout
        self.partners = [agent for agents in getattr(inner, "partners", {}).values() for agent in agents]
        shared = {id(each): each for each in self.partners}
        self._is_batched = isinstance(inner, BatchedRoleEnv | TableRoleEnv)
        self._has_seats = isinstance(inner, IndexEnv | ParallelIndexEnv)
        self.roles = ("encoder", "decoder", "interceptor", "keyword_guesser") if self._has_seats else (inner.role,)
        self._first_word = len(self.layout.codes) if self._has_seats else 0
        # From the inside out.
        self._wrappers: list[Any] = []
        env = copy.deepcopy(env, shared | ({id(inner): inner} if self._is_batched or self._has_seats else {}))
        while env is not env.unwrapped:
            self._wrappers.insert(0, _checked(env))
            env = env.env
        self._inner = env
        holders = [each for each in (env, *self._wrappers) if vars(each).get("features")]
        self.features = holders[-1].features if holders else None

    def act(self, act: Any, views: Sequence[View], drafts: Sequence[Draft]) -> list[int]:
        """The unwrapped environment's action for each view."""
        if not self._is_batched:
            return [
                as_index(self._unwrap(act(self._wrap(self._observe(*each)))))
                for each in zip(views, drafts, strict=True)
            ]
        seen = [*map(self._observe, views, drafts)]
        batch = {key: np.stack([each[key] for each in seen]) for key in seen[0]}
        return [as_index(action) for action in np.asarray(self._unwrap(act(self._wrap(batch))))]

    def word(self, action: int) -> str | None:
        words = self.setup.vocabulary
        return words[action - self._first_word] if 0 <= action - self._first_word < len(words) else None

    def _observe(self, view: View, draft: Draft) -> dict[str, Any]:
        if isinstance(self._inner, RoleEnv):
            return self._inner.pose(view, draft)
        legal = np.ones(len(self.layout.codes), bool)
        if view.role in ("encoder", "keyword_guesser"):
            words = self.setup.vocabulary
            legal = (
                view.legal_mask(words, [*filter(None, draft)])
                if isinstance(view, EncoderView)
                else np.ones(len(words), bool)
            )
        if self._has_seats:
            mask = np.zeros(self._first_word + len(self.setup.vocabulary) + 1, np.int8)
            start = 0 if isinstance(view, GuessView) else self._first_word
            mask[start : start + len(legal)], mask[-1] = legal, not legal.any()
        else:
            mask = (legal | ~legal.any()).astype(np.int8)
        return {"observation": (self.features or self.layout).encode(view, draft), "action_mask": mask}

    def _wrap(self, observation: Any) -> Any:
        for wrapper in self._wrappers:
            if isinstance(wrapper, gymnasium.ObservationWrapper):
                observation = wrapper.observation(observation)
            elif isinstance(wrapper, VectorObservationWrapper):
                observation = wrapper.observations(observation)
        return observation

    def _unwrap(self, action: Any) -> Any:
        for wrapper in reversed(self._wrappers):
            if isinstance(wrapper, gymnasium.ActionWrapper):
                action = wrapper.action(action)
            elif isinstance(wrapper, VectorActionWrapper):
                action = wrapper.actions(action)
        return action


def _checked(wrapper: Any) -> Any:
    """A wrapper that changes a space in any other way keeps a state, and an agent keeps none."""
    if hasattr(wrapper, "update_running_mean"):
        wrapper.update_running_mean = False
    seats = getattr(wrapper, "possible_agents", None)
    for name, kinds in (("observation_space", _OBSERVING), ("action_space", _ACTING)):
        outer, inner = (
            getattr(each, name)(seats[0]) if seats else getattr(each, name) for each in (wrapper, wrapper.env)
        )
        if outer != inner and not isinstance(wrapper, kinds) and "features" not in vars(wrapper):
            raise DwenvError(f"an ActionAgent cannot follow how {type(wrapper).__name__} changes the {name}")
    return wrapper
