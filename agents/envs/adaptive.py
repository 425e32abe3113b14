"""`interceptor="adaptive"`: an attacker that goes on learning from a batched environment's games."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from dwenv.agents.envs.array_turns import ArrayTurns
from dwenv.agents.envs.episodes import Population
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.envs.arrays.state import Actions, Array, Shown
from dwenv.errors import DwenvError, require_extra
from dwenv.specs import split_spec

INFO_KEYS = ("crack_probability", "code_bits", "keyword_bits")
# It is a trainer, so it lives above this package. Like a spec's class, it is found by name.
_MODULE = "dwenv.training.cracker.adaptive"


def adaptive_attacker(spec: Population, lang: str) -> Any:
    """The `AdaptiveCracker` that a spec such as `adaptive,path=runs/attacker` names, or `None` for any other spec."""
    name, options = split_spec(spec, "agent") if isinstance(spec, str) else ("", {})
    if name.lower() != "adaptive":
        return None
    if unknown := options.keys() - {"path"}:
        raise DwenvError(f"agent 'adaptive': unknown option {min(unknown)!r}; it takes path")
    require_extra("neural", "the adaptive interceptor", "torch")
    return import_module(_MODULE).AdaptiveCracker.starting_from(lang, options.get("path"))


def unchanging_agent(attacker: Any) -> ComposedAgent:
    """A frozen copy, which intercepts the other team. So the attacker learns only from the learner's team."""
    return ComposedAgent(embedding := EmbeddingAgent(), embedding, attacker.snapshot())


class Adaptation:
    """Has the attacker intercept one `team`, and learn from what is then revealed. `info` is of the latest step."""

    def __init__(self, attacker: Any, turns: ArrayTurns, shown: Shown, team: int) -> None:
        self.attacker, self.team, self._turns, self._shown = attacker, team, turns, shown
        self.info = {key: np.zeros(len(shown.round), np.float32) for key in INFO_KEYS}

    def intercept(self, actions: Actions, moving: Array) -> None:
        """It also sees the first round, which it may not intercept."""
        if not len(games := np.flatnonzero(moving & self._shown.decoding[:, self.team])):
            return
        turns = self._turns.now("decoder", games, np.full(len(games), self.team))
        leaks = self.attacker.learn_codes(replace(turns, code=self._shown.code[games, self.team]))
        actions.intercept[games, self.team] = leaks.guesses
        for key in INFO_KEYS:
            self.info[key][games] = getattr(leaks, key)

    def reveal_keywords(self, games: Array) -> None:
        """Of games that are over."""
        teams = np.full(len(games), self.team)
        rows, rounds = np.nonzero(self._turns.has_clues(games, teams))
        if len(rows):
            self.attacker.learn_keywords(self._turns.revealed(games[rows], teams[rows], rounds))

    def beliefs(self) -> Array:
        games = np.arange(len(self._shown.round))
        turns = self._turns.now("encoder", games, np.full(len(games), self.team))
        return np.asarray(self.attacker.posterior(turns.for_interceptor()))

    def take_info(self) -> dict[str, Array]:
        info, self.info = self.info, {key: np.zeros_like(values) for key, values in self.info.items()}
        return info
