"""Wrappers that make word observations and word actions learnable."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from dwenv.agents.envs.features import Features, WordFeatures, make_features
from dwenv.agents.envs.roles import EncoderEnv, RoleEnv
from dwenv.agents.vectors import VectorTable
from dwenv.arguments import checked
from dwenv.envs.index import IndexEnv, ParallelIndexEnv
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike

Vectors = PathLike | VectorTable


@checked
def with_word_vectors(env: Any, vectors: Vectors = "default") -> Any:
    """Wrap `dwenv.env()`, `dwenv.parallel_env()` or a Gymnasium role, so that it shows word vectors in place of ids.

    A clue's text is embedded, so a word outside the vocabulary has a vector too. The wrapper's `features.split`
    names an observation's parts, and `features.word_vectors` has a row for each word of the vocabulary.
    """
    return _with_features(env, "vectors", vectors)


@checked
def with_similarities(env: Any, vectors: Vectors = "default") -> Any:
    """The same, showing a guesser only how alike each clue and each slot are, as `CodeHead` takes them."""
    return _with_features(env, "similarities", vectors)


def with_ratings(env: Any) -> Any:
    """The same, showing the keywords' public attribute ratings. It is meant for `vocabulary="broad"`."""
    return _with_features(env, "ratings")


def _with_features(env: Any, features: str, vectors: Vectors = "default") -> Any:
    for kind, wrapper in ((RoleEnv, RoleFeatures), (IndexEnv, _TurnVectors), (ParallelIndexEnv, _ParallelVectors)):
        if isinstance(getattr(env, "unwrapped", None), kind):
            return wrapper(env, make_features(env.unwrapped.setup, features, vectors))
    raise DwenvError(
        "this wraps dwenv.env(), dwenv.parallel_env() or a single Gymnasium role; give a batched one vectors= instead"
    )


class SnapToWord(gymnasium.ActionWrapper[Any, Any, Any], RecordConstructorArgs):
    """Gives `dwenv/Encoder-v0` continuous actions: each is a direction, and the nearest legal word is played."""

    def __init__(self, env: gymnasium.Env[Any, Any], vectors: Vectors = "default") -> None:
        if not isinstance(env.unwrapped, EncoderEnv):
            raise DwenvError("SnapToWord wraps dwenv/Encoder-v0")
        RecordConstructorArgs.__init__(self, vectors=vectors)
        super().__init__(env)
        self._encoder = env.unwrapped
        self._features = WordFeatures(self._encoder.setup, vectors)
        self.action_space = spaces.Box(-1, 1, self._features.parts["target"], np.float32)

    def action(self, action: Any) -> int:
        nearness = self._features.word_vectors @ np.asarray(action, np.float32)
        return int(np.where(self._encoder.action_masks(), np.nan_to_num(nearness), -np.inf).argmax())


class RoleFeatures(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: Any, features: Features) -> None:
        RecordConstructorArgs.__init__(self, features=features, _disable_deepcopy=True)
        super().__init__(env)
        self._role: RoleEnv = env.unwrapped
        self.features = features
        self.observation_space = self.features.space(env.observation_space)

    def observation(self, observation: Any) -> Any:
        return observation | {"observation": self.features.encode(self._role.view(), self._role.draft())}


class _SeatVectors:
    def __init__(self, env: Any, features: Features) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._seats: IndexEnv | ParallelIndexEnv = env.unwrapped
        self.features = features
        self.observation_spaces = {s: self.features.space(env.observation_space(s)) for s in env.possible_agents}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def _embed(self, seat: str, observation: Any) -> Any:
        return observation | {"observation": self.features.encode(self._seats.view(seat), self._seats.draft(seat))}

    # PettingZoo's wrappers pass every unknown attribute on, which sends copying and unpickling round in circles.
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class _TurnVectors(_SeatVectors, BaseWrapper[str, Any, Any]):  # type: ignore[misc]
    def observe(self, agent: str) -> Any:
        return self._embed(agent, self.env.observe(agent))


class _ParallelVectors(_SeatVectors, BaseParallelWrapper[str, Any, Any]):  # type: ignore[misc]
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed, options)
        return {seat: self._embed(seat, each) for seat, each in observations.items()}, infos

    def step(self, actions: dict[str, Any]) -> Any:
        observations, *rest = self.env.step(actions)
        return {seat: self._embed(seat, each) for seat, each in observations.items()}, *rest
