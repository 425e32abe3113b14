"""Where a single learner's episodes come from: games against agents, or recorded games."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dwenv import engine
from dwenv.agents.asking import Failure, apply, ask
from dwenv.agents.base import Agent
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.envs.game import Game
from dwenv.envs.layout import MAX_ROUNDS
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError, MoveError
from dwenv.replays.playback import Playback
from dwenv.rules.board import Turn
from dwenv.rules.moves import check_code
from dwenv.rules.records import Record
from dwenv.rules.seeds import hashed_rng, seat_rng
from dwenv.rules.sets import CODE_LENGTH, TEAM_INDEX, TEAM_OF, TEAMS, Role, Team
from dwenv.rules.views import View

Population = Spec | Sequence[Spec]
_MAX_REDEALS = 100


class LiveEpisodes:
    """The learner holds one role for one team. Every other move is an agent's."""

    def __init__(self, role: Role, setup: CheckedOptions, populations: Mapping[Role, Population]) -> None:
        self._role = role
        self._team: Team = "blue" if role == "interceptor" else "red"
        self._game = Game(setup)
        self._populations = {each: _load(each, specs, setup) for each, specs in populations.items()}
        self._unpaid = 0.0

    @property
    def over(self) -> bool:
        return self._game.state.over

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        game = self._game
        # Agents' forfeits can end a game before the learner has had a move.
        for attempt in range(_MAX_REDEALS):
            game.reset(None if attempt else seed, options)
            draws = hashed_rng(game.seed, "population", game.number)
            self._agents = {
                (team, role): agents[draws.integers(len(agents))]
                for team in TEAMS
                for role, agents in self._populations.items()
            }
            self._rngs = {seat: seat_rng(game.seed, game.number, 0, seat) for seat in game.setup.rules.seats}
            self._unpaid = self._let_agents_move()
            if not self.over:
                return
        raise DwenvError(f"the {self._role} had no move in {_MAX_REDEALS} games: {game.state.faults[-1].detail}")

    def view(self) -> View:
        return engine.view(self._game.state, self._seat())

    def play(self, move: Any) -> tuple[float, bool]:
        """The reward up to the learner's next move, and whether this one was illegal."""
        seat = self._seat()
        reward = self._own(self._game.play(seat, move)) + self._unpaid
        illegal, self._unpaid = bool(self._game.illegal[seat]), 0.0
        return reward + self._let_agents_move(), illegal

    def record(self) -> Record:
        return self._game.record()

    def _seat(self) -> str:
        return self._game.setup.rules.seat(self._team, self._role, self._game.state.board.round)

    def _own(self, paid: list[float] | None) -> float:
        return paid[TEAM_INDEX[self._team]] if paid else 0.0

    def _let_agents_move(self) -> float:
        game, reward = self._game, 0.0
        while not self.over and game.state.role(self._seat()) != self._role:
            seat, role = game.state.waiting[0]
            agent = self._agents[TEAM_OF[seat], "interceptor" if role == "keyword_guesser" else role]
            [move] = ask(agent, role, [engine.view(game.state, seat)], [self._rngs[seat]])
            # Nobody reads a training run's records, so a broken partner would go unnoticed.
            if isinstance(move, Failure) and move.rule == "error":
                raise DwenvError(f"the {role}, {name_of(agent)}, failed: {move.detail}")
            reward += self._own(game.move_to(apply(game.state, seat, move), seat))
        return reward


class RecordedEpisodes:
    """The learner guesses at recorded clues, and the game goes on as it was recorded."""

    def __init__(self, playback: Playback, setup: CheckedOptions) -> None:
        self._playback = playback
        self._setup = setup

    @property
    def over(self) -> bool:
        return not self._playback.moves

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._playback.reset(seed, options, shuffled=True, rounds=MAX_ROUNDS)

    def view(self) -> View:
        return self._playback.view()

    def play(self, move: Any) -> tuple[float, bool]:
        try:
            guess = check_code(move)
        except MoveError:
            if self._setup.strict:
                raise
            guess = None
        _, turn = self._playback.moves.pop(0)
        decoding = self._playback.role == "decoder"
        return self._pay(replace(turn, decode=guess) if decoding else replace(turn, intercept=guess)), guess is None

    def record(self) -> Record:
        return self._playback.record()

    def _pay(self, turn: Turn) -> float:
        decoding, reward = self._playback.role == "decoder", self._setup.reward
        if callable(reward):
            return float(reward(turn)) * (1 if decoding else -1)
        right = turn.clues_read if decoding else turn.clues_leaked
        return right / CODE_LENGTH if reward == "clues" else float(right == CODE_LENGTH)


def _load(role: Role, population: Population, setup: CheckedOptions) -> list[Agent]:
    specs = [population] if isinstance(population, str | Agent) else list(population)
    if not specs:
        raise DwenvError(f"the population of {role}s is empty")
    return [make_agent(spec, setup.lang, deck=setup.deck, vocabulary=setup.vocabulary) for spec in specs]
