"""Agents making their moves straight from the arrays of many games."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from dwenv import engine
from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import ask
from dwenv.agents.league.agent import LeagueAgent
from dwenv.agents.league.speaker import CANDIDATES, Prompt
from dwenv.agents.listeners.agent import ListeningAgent
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.heard import Heard, Lexicon, code_totals
from dwenv.agents.players.embedding import NEAREST, EmbeddingAgent
from dwenv.envs.arrays import views
from dwenv.envs.arrays.state import NONE, Actions, Array
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.sets import TEAMS, Role

if TYPE_CHECKING:
    from dwenv.envs.arrays.games import ArrayGames

_FORMS = {"encoder": ("encode",), "decoder": ("decode", "score"), "interceptor": ("intercept", "score")}
_ON_ARRAYS: dict[Role, tuple[type[Agent], ...]] = {
    "encoder": (EmbeddingAgent, LeagueAgent, Agent),
    "decoder": (ListeningAgent, Agent),
    "interceptor": (ListeningAgent, Agent),
}
# This many turns' vectors stay in the processor's cache.
_TURNS_AT_ONCE = 256
_MOST_DRAWS = 64


def array_form(agent: Agent, role: Role) -> type[Agent] | None:
    """The class that the agent plays the role as, if that one can play on arrays and no move of its is overridden."""
    methods = [name for single in _FORMS[role] for name in (single, f"{single}_batch")]
    if not vars(agent).keys().isdisjoint(methods):
        return None
    unchanged = (kind for kind in _ON_ARRAYS[role] if all(getattr(type(agent), m) is getattr(kind, m) for m in methods))
    return next(unchanged, None)


class Partners:
    """For each role, a population from which each team of each game draws. Every member needs an `array_form`."""

    def __init__(self, games: "ArrayGames", populations: Mapping[Role, Sequence[Agent]]) -> None:
        self._games, self._populations = games, populations
        self.lexicon = Lexicon(games.layout.texts)
        # Game x the team whose code is in question.
        self._drawn = {role: np.zeros(games.shown.encoding.shape, np.intp) for role in populations}
        self._shortlists: dict[Agent, Array] = {}

    def draw(self, games: Array, rng: Generator) -> None:
        for role, drawn in self._drawn.items():
            if len(self._populations[role]) > 1:
                drawn[games] = rng.integers(len(self._populations[role]), size=drawn[games].shape)

    def move(self, actions: Actions, moving: Array, rng: Generator, but: Role | None = None) -> None:
        """Fill in the moves owed in the games marked `moving`, but for one role's move on red's code."""
        shown = self._games.shown
        for agent, games, teams in self._owed("encoder", shown.encoding, moving, but):
            actions.clues[games, teams] = self._clues(agent, games, teams, rng)
        for agent, games, teams in self._owed("decoder", shown.decoding, moving, but):
            actions.decode[games, teams] = self._guesses(agent, "decoder", games, teams, rng)
        for agent, games, teams in self._owed("interceptor", shown.intercepting, moving, but):
            actions.intercept[games, teams] = self._guesses(agent, "interceptor", games, teams, rng)
        for agent, games, teams in self._owed("interceptor", shown.naming, moving, None):
            actions.keywords[games, teams] = self._names(agent, games, teams, rng)

    def _owed(self, role: Role, due: Array, moving: Array, but: Role | None) -> Iterator[tuple[Agent, Array, Array]]:
        due = due & moving[:, None]
        due[:, 0] &= role != but
        for number, agent in enumerate(self._populations[role] if due.any() else ()):
            games, teams = np.divmod(np.flatnonzero(due & (self._drawn[role] == number)), len(due[0]))
            if len(games):
                yield agent, games, teams

    def _clues(self, agent: Agent, games: Array, teams: Array, rng: Generator) -> Array:
        arrays, shape = self._games, (len(games), len(self._games.rules.positions))
        if isinstance(agent, LeagueAgent) and array_form(agent, "encoder") is LeagueAgent:
            heard, exposed = self._heard(games, teams), arrays.shown.round[games] >= arrays.rules.first_exposed_round
            assert heard.keywords is not None
            prompt = Prompt(self.lexicon, heard.keywords, heard.history, arrays.shown.code[games, teams], exposed)
            draws = rng.random((len(games), 2, shape[1], CANDIDATES), np.float32)
            clues = agent.speaker(arrays.setup.lang).choose(prompt, draws, agent.temperature).words
            if len(lacking := np.flatnonzero((clues == NONE).any(axis=1))):
                clues[lacking] = self._nearest(agent, games[lacking], teams[lacking], rng)
            return clues
        if isinstance(agent, EmbeddingAgent):
            return self._nearest(agent, games, teams, rng)
        return self._random(games, teams, rng)

    def _nearest(self, agent: EmbeddingAgent, games: Array, teams: Array, rng: Generator) -> Array:
        from dwenv.agents.envs.embedding_kernels import pick_nearest

        arrays, setup = self._games, self._games.setup
        if agent not in self._shortlists:
            space = agent.clue_space(setup.lang)
            shortlists = np.array([space.shortlist(keyword) for keyword in setup.deck])
            self._shortlists[agent] = np.array([*map(arrays.layout.id_of, space.words)], np.int32)[shortlists]
        draws, near = rng.random((len(games), setup.rules.code_length)), np.empty(NEAREST, np.intp)
        clues, shortlists = np.empty(draws.shape, np.intp), self._shortlists[agent]
        pick_nearest(
            arrays.rules, arrays.tables, arrays.hidden, arrays.shown, games, teams, shortlists, draws, near, clues
        )
        return clues

    def _random(self, games: Array, teams: Array, rng: Generator) -> Array:
        """Drawn again while illegal. Where the vocabulary holds hardly a legal word, the turn is forfeited."""
        arrays, rules = self._games, self._games.rules
        clues = np.zeros((len(games), len(rules.teams), len(rules.positions)), np.intp)
        redraw = np.ones(clues.shape, bool)
        for _ in range(_MOST_DRAWS):
            clues[redraw] = rng.integers(rules.words, size=redraw.sum())
            repeated = np.triu(clues[..., :, None] == clues[..., None, :], 1).any(axis=2) & (not rules.clues_repeat)
            if not (redraw := repeated | ~arrays.is_legal(games, clues)).any():
                break
        return clues[np.arange(len(games)), teams]

    def _guesses(self, agent: Agent, role: Role, games: Array, teams: Array, rng: Generator) -> Array:
        setup = self._games.setup
        if not isinstance(agent, ListeningAgent):
            return rng.integers(len(setup.rules.codes), size=len(games))
        listener, guesses = agent.listener(setup.lang), np.empty(len(games), np.intp)
        if type(listener) is CosineListener:
            return self._guesses_by_cosine(listener, role, games, teams)
        # By round, so that no history is longer than it need be.
        order = self._games.shown.round[games].argsort(kind="stable")
        for some in np.split(order, range(_TURNS_AT_ONCE, len(order), _TURNS_AT_ONCE)):
            heard = self._heard(games[some], teams[some])
            scores = listener.scores(heard if role == "decoder" else heard._replace(keywords=None))
            guesses[some] = code_totals(scores).argmax(axis=1)
        return guesses

    def _guesses_by_cosine(self, listener: CosineListener, role: Role, games: Array, teams: Array) -> Array:
        from dwenv.agents.envs.embedding_kernels import score_by_cosine

        rules, vectors = self._games.setup.rules, self.lexicon.vectors(listener.table)
        scores, option = np.empty((len(games), rules.code_length, rules.slots), np.float32), np.empty_like(vectors[0])
        score_by_cosine(self._games.shown, games, teams, role == "decoder", vectors, option, scores)
        parts = np.split(scores, range(_TURNS_AT_ONCE, len(scores), _TURNS_AT_ONCE))
        return np.concatenate([code_totals(part).argmax(axis=1) for part in parts])

    def _names(self, agent: Agent, games: Array, teams: Array, rng: Generator) -> Array:
        """A tie-break is rare, and is played from views."""
        arrays, named = self._games, []
        seats = [f"{TEAMS[1 - team]}_0" for team in teams]
        asked = [engine.view(views.state_of(arrays, game), seat) for game, seat in zip(games, seats, strict=True)]
        for view, move in zip(asked, ask(agent, "keyword_guesser", asked, rng.spawn(len(asked))), strict=True):
            try:
                named.append([arrays.layout.id_of(str(word)) for word in check_move(view, move)])
            except MoveError:
                named.append([NONE] * view.rules.slots)
        return np.array(named)

    def _heard(self, games: Array, teams: Array) -> Heard:
        shown, rounds = self._games.shown, max(1, self._games.shown.round[games].max())
        parts = shown.clues[games, teams], shown.history[games, teams, :, :rounds], shown.keywords[games, teams]
        return Heard(self.lexicon, *parts, self._games.setup.rules.bans_characters)
