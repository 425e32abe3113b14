"""Agents making their moves straight from the arrays of many games."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from dwenv import engine
from dwenv.agents.envs.adaptive import Adaptation
from dwenv.agents.envs.array_turns import ArrayTurns
from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import ask
from dwenv.agents.interface.composed import clues_of, scores_of
from dwenv.agents.interface.parts import guess_codes
from dwenv.envs.arrays import views
from dwenv.envs.arrays.state import Actions, Array
from dwenv.envs.layout import NONE
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.sets import TEAMS, Role

if TYPE_CHECKING:
    from dwenv.envs.arrays.games import ArrayGames


class Partners:
    """For each role, a population from which each team of each game draws. Every member needs a `part` for the role."""

    def __init__(self, games: "ArrayGames", populations: Mapping[Role, Sequence[Agent]]) -> None:
        self._games, self._populations = games, populations
        self.turns = ArrayTurns(games)
        self.adaptation: Adaptation | None = None
        # (games, the team whose code is in question): which member of the population plays.
        self._drawn = {role: np.zeros(games.shown.encoding.shape, np.intp) for role in populations}

    def draw(self, games: Array, rng: Generator) -> None:
        for role, drawn in self._drawn.items():
            if len(self._populations[role]) > 1:
                drawn[games] = rng.integers(len(self._populations[role]), size=drawn[games].shape)

    def move(self, actions: Actions, moving: Array, rng: Generator, learner: Role | None = None) -> None:
        """Fill in the moves owed in the games marked `moving`, except the `learner`'s move on red's code."""
        shown = self._games.shown
        for agent, games, teams in self._due("encoder", shown.encoding, moving, learner):
            speaker: Any = agent.part("encoder")
            actions.clues[games, teams] = clues_of(speaker, self.turns.now("encoder", games, teams), rng)
        intercepting = shown.intercepting
        if self.adaptation:
            self.adaptation.intercept(actions, moving)
            intercepting = intercepting & (np.arange(intercepting.shape[1]) != self.adaptation.team)
        guessing: dict[Role, tuple[Array, Array]] = {
            "decoder": (shown.decoding, actions.decode),
            "interceptor": (intercepting, actions.intercept),
        }
        for role, (due, guesses) in guessing.items():
            for agent, games, teams in self._due(role, due, moving, learner):
                listener: Any = agent.part(role)
                guesses[games, teams] = guess_codes(
                    listener, scores_of(listener, self.turns.now(role, games, teams)), rng
                )
        for agent, games, teams in self._due("interceptor", shown.naming, moving, None):
            actions.keywords[games, teams] = self._name_keywords(agent, games, teams, rng)

    def _due(self, role: Role, due: Array, moving: Array, learner: Role | None) -> Iterator[tuple[Agent, Array, Array]]:
        due = due & moving[:, None]
        due[:, 0] &= role != learner
        for number, agent in enumerate(self._populations[role] if due.any() else ()):
            games, teams = np.divmod(np.flatnonzero(due & (self._drawn[role] == number)), len(due[0]))
            if len(games):
                yield agent, games, teams

    def _name_keywords(self, agent: Agent, games: Array, teams: Array, rng: Generator) -> Array:
        """A tie-break is rare, so it is played from views."""
        arrays, named = self._games, []
        seats = [f"{TEAMS[1 - team]}_0" for team in teams]
        asked = [engine.view(views.state_of(arrays, game), seat) for game, seat in zip(games, seats, strict=True)]
        for view, move in zip(asked, ask(agent, "keyword_guesser", asked, rng.spawn(len(asked))), strict=True):
            try:
                named.append([arrays.layout.id_of(str(word)) for word in check_move(view, move)])
            except MoveError:
                named.append([NONE] * view.rules.slots)
        return np.array(named)
