"""An agent made of a function from observations to actions."""

import copy
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorActionWrapper, VectorEnv, VectorObservationWrapper
from numpy.random import Generator

from dwenv.agents.interface.agent import IDENTITY, Agent, Provenance
from dwenv.agents.interface.asking import ask
from dwenv.agents.specs import Spec, make_agent
from dwenv.arguments import checked
from dwenv.envs.layout import parts_of
from dwenv.envs.observations import Draft, Observer
from dwenv.errors import DwenvError
from dwenv.files.formats import files_checksum
from dwenv.files.text import PathLike
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import View
from dwenv.words import Deck, Vocabulary

_OBSERVATION_WRAPPERS = (gymnasium.ObservationWrapper, VectorObservationWrapper)
_ACTION_WRAPPERS = (gymnasium.ActionWrapper, VectorActionWrapper)


class ActionAgent(Agent):
    """Plays `act(observation)`, or `act(observation, rng)`, given what `env` would show through its wrappers.

    For a batched environment `act` takes a batch and gives one. `others` plays the roles that `env` has no actions for.
    `name` stands in records and reports. `checksum`, or the `file` that holds the weights, identifies the policy.
    """

    @checked
    def __init__(
        self,
        act: Callable[..., Any],
        env: Any,
        *,
        others: Spec = "embedding",
        name: str | None = None,
        checksum: str | None = None,
        file: PathLike | None = None,
    ) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(getattr(inner, "observer", None), Observer):
            raise DwenvError("an ActionAgent takes dwenv.env(), dwenv.parallel_env() or a dwenv Gymnasium environment")
        self.name, self._act, self._takes_rng = name, act, _takes_rng(act)
        self._identity = " ".join(filter(None, (checksum, _checksum_of(Path(file)) if file else None)))
        self._setup, self._is_batched = env.unwrapped.setup, isinstance(inner, VectorEnv)
        self._position = _Position(env.unwrapped)
        self._wrappers = _copy_wrappers(env, self._position)
        self._features = next(
            (vars(e)["features"] for e in (*self._wrappers[::-1], inner) if vars(e).get("features")), None
        )
        self._others = make_agent(others, self._setup.lang)
        self._partners = [agent for agents in getattr(inner, "partners", {}).values() for agent in agents]

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self._setup.lang:
            raise DwenvError(f"this ActionAgent's environment is in {self._setup.lang}, and the game in {lang}")
        super().prepare(lang, deck, vocabulary)
        self._others.prepare(lang, deck, vocabulary)

    def check_rules(self, rules: RuleSet) -> None:
        if parts_of(rules) != parts_of(self._setup.rules):
            raise DwenvError(
                f"this ActionAgent's environment has the sizes of {self._setup.rules.name}, not {rules.name}"
            )
        self._others.check_rules(rules)

    def provenance(self, lang: str) -> Provenance:
        """It depends on the models of its observations, and on those of the partners that it learned with."""
        shown = Provenance(self._features.models if self._features else ())
        models = Provenance.union(
            [shown, *(agent.provenance(lang) for agent in (*self._partners, self._others))]
        ).models
        others = self._others.provenance(lang).checksums
        return Provenance(models, others | {IDENTITY: self._identity} if self._identity else {})

    def _move_batch(self, views: Sequence[View], rngs: Sequence[Generator]) -> list[Any]:
        observer = self._position.observer
        if not views or not (role := views[0].role):
            return []
        if observer.role not in (None, role):
            return ask(self._others, role, views, rngs)
        drafts: Sequence[Draft] = [()] * len(views)
        while True:
            if self._is_batched:
                actions = self._act_on_batch(views, drafts, rngs)
            else:
                actions = list(map(self._act_on_one, views, drafts, rngs))
            drafts, moves = zip(
                *(observer.take(role, *pair) for pair in zip(drafts, actions, strict=True)), strict=True
            )
            if moves[0] is not None:
                return list(moves)

    encode_batch = decode_batch = intercept_batch = guess_keywords_batch = _move_batch

    def _act_on_one(self, view: View, draft: Draft, rng: Generator) -> Any:
        self._position.set(view, draft)
        observation = self._position.observer.observe(view, draft)
        for wrapper in self._wrappers:
            if isinstance(wrapper, gymnasium.ObservationWrapper):
                observation = wrapper.observation(observation)
            elif features := vars(wrapper).get("features"):
                observation = observation | {"observation": features.encode(view, draft)}
        action = self._act(observation, rng) if self._takes_rng else self._act(observation)
        for wrapper in reversed(self._wrappers):
            action = wrapper.action(action) if isinstance(wrapper, gymnasium.ActionWrapper) else action
        return action

    def _act_on_batch(self, views: Sequence[View], drafts: Sequence[Draft], rngs: Sequence[Generator]) -> Any:
        observer = self._position.observer
        batch = {
            "observation": np.stack([*map((self._features or observer.layout).encode, views, drafts)]),
            "action_mask": np.stack([*map(observer.action_mask, views, drafts)]),
        }
        for wrapper in self._wrappers:
            batch = wrapper.observations(batch) if isinstance(wrapper, VectorObservationWrapper) else batch
        if self._takes_rng:
            actions = self._act(batch, np.random.default_rng([rng.integers(2**63) for rng in rngs]))
        else:
            actions = self._act(batch)
        for wrapper in reversed(self._wrappers):
            actions = wrapper.actions(actions) if isinstance(wrapper, VectorActionWrapper) else actions
        return np.asarray(actions)


class _Position:
    """What a wrapper may ask of the environment inside it, answered from one view and draft. It holds no game."""

    def __init__(self, env: Any) -> None:
        self.setup, self.observer, self.layout = env.setup, env.observer, env.layout
        self.unwrapped = self

    def set(self, view: View, draft: Draft) -> None:
        self._view, self._draft = view, draft

    def view(self) -> View:
        return self._view

    def draft(self) -> Draft:
        return self._draft

    def action_masks(self) -> Any:
        return self.observer.action_mask(self._view, self._draft).view(bool)


def _copy_wrappers(env: Any, position: _Position) -> list[Any]:
    """Copies of the wrappers, from the inside out. A normalising wrapper's statistics stay as they are now."""
    wrappers: list[Any] = []
    copied = copy.deepcopy(env, {id(env.unwrapped): position})
    while env is not env.unwrapped:
        seats = getattr(env, "possible_agents", None)
        for space, kinds in (("observation_space", _OBSERVATION_WRAPPERS), ("action_space", _ACTION_WRAPPERS)):
            outer, inner = (
                getattr(each, space)(seats[0]) if seats else getattr(each, space) for each in (env, env.env)
            )
            # A wrapper that changes a space in any other way keeps a state, and an agent keeps none.
            if outer != inner and not isinstance(env, kinds) and "features" not in vars(env):
                raise DwenvError(f"an ActionAgent cannot follow how {type(env).__name__} changes the {space}")
        if hasattr(type(copied), "update_running_mean"):
            copied.update_running_mean = False
        wrappers.insert(0, copied)
        env, copied = env.env, copied.env
    return wrappers


def _takes_rng(act: Callable[..., Any]) -> bool:
    """Whether its second parameter has no default, or is named `rng`."""
    try:
        _, second, *_ = inspect.signature(act).parameters.values()
    except ValueError:
        return False
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return is_positional and (second.default is second.empty or second.name == "rng")


def _checksum_of(path: Path) -> str:
    if not path.exists():
        raise DwenvError(f"{path}: no such file or folder")
    return files_checksum([path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*"))))
