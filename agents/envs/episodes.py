"""Where a single learner's episodes come from: games against agents, or recorded games."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.parts import Listener, Speaker
from dwenv.agents.specs import Spec, compose, make_player, name_of
from dwenv.agents.table import Players, SeedKey, Table, let_agents_move
from dwenv.envs.dealer import Dealer
from dwenv.envs.layout import rounds_shown
from dwenv.envs.options import CheckedOptions
from dwenv.envs.rewards import team_rewards
from dwenv.errors import DwenvError, MoveError
from dwenv.replays.playback import Playback
from dwenv.rules.board import Turn
from dwenv.rules.moves import check_code
from dwenv.rules.records import Record
from dwenv.rules.sets import TEAM_INDEX, TEAMS, Role, Team
from dwenv.rules.views import View
from dwenv.seeds import hashed_rng

Population = Spec | Speaker | Listener | Sequence[Spec | Speaker | Listener]
Populations = Mapping[Role, Sequence[Agent]]
MAX_REDEALS = 100


class LiveEpisodes:
    """The learner holds one role for one team. Every other move is an agent's."""

    def __init__(self, role: Role, setup: CheckedOptions, populations: Populations) -> None:
        self._role = role
        self._team: Team = "blue" if role == "interceptor" else "red"
        self._setup, self._dealer = setup, Dealer(setup)
        self._populations = populations
        self._seated: Table | None = None

    @property
    def _table(self) -> Table:
        if self._seated is None:
            raise DwenvError("call reset() first")
        return self._seated

    @property
    def over(self) -> bool:
        return self._table.state.over

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        dealer = self._dealer
        # Agents' forfeits can end a game before the learner has had a move.
        for attempt in range(MAX_REDEALS):
            self._last_rewarded = dealer.start(None if attempt else seed, options)
            seed_key = SeedKey(dealer.seed, dealer.number)
            self._seated = Table(self._last_rewarded, self._draw_players(), seed_key, strict=self._setup.strict)
            self._let_agents_move()
            if not self.over:
                return
        cause = faults[-1].detail if (faults := self._table.state.faults) else "the rules give it none"
        raise DwenvError(f"the {self._role} had no move in {MAX_REDEALS} games: {cause}")

    def view(self) -> View:
        return self._table.view(self._seat())

    def play(self, move: Any) -> tuple[float, bool]:
        """The reward up to the learner's next move, and whether this one was illegal."""
        table = self._table
        faults = table.state.faults
        table.play(self._seat(), move)
        illegal = table.state.faults is not faults
        self._let_agents_move()
        before, self._last_rewarded = self._last_rewarded, table.state
        return team_rewards(self._setup.reward, before, table.state)[TEAM_INDEX[self._team]], illegal

    def record(self) -> Record:
        return self._table.record()

    def _seat(self) -> str:
        return self._setup.rules.seat(self._team, self._role, self._table.state.board.round)

    def _draw_players(self) -> Players:
        draws = hashed_rng(self._dealer.seed, "population", self._dealer.number)
        players = {
            (team, role): agents[int(draws.integers(len(agents)))]
            for team in TEAMS
            for role, agents in self._populations.items()
        }
        players |= {(team, "keyword_guesser"): players[team, "interceptor"] for team in TEAMS}
        del players[self._team, self._role]
        return players

    def _let_agents_move(self) -> None:
        while not self.over and not self._table.awaited():
            for agent, role, failure in let_agents_move([self._table]):
                # Nobody reads a training run's records, so a broken partner would go unnoticed.
                if failure.rule == "error":
                    raise DwenvError(f"the {role}, {name_of(agent)}, failed: {failure.detail}")


class RecordedEpisodes:
    """The learner guesses at recorded clues, and the game goes on as it was recorded."""

    def __init__(self, playback: Playback, setup: CheckedOptions) -> None:
        for rules in playback.rule_sets:
            if rules.codes != setup.rules.codes:
                raise DwenvError(f"games of {rules.name} have other slots or codes than {setup.rules.name}")
        self._playback = playback
        self._setup = setup

    @property
    def over(self) -> bool:
        return not self._playback.moves

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._playback.reset(seed, options, shuffled=True, rounds=rounds_shown(self._setup.rules))

    def view(self) -> View:
        return self._playback.view()

    def play(self, move: Any) -> tuple[float, bool]:
        try:
            guess = check_code(move, self._setup.rules)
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
        return right / len(turn.code) if reward == "clues" else float(right == len(turn.code))


def load_populations(
    setup: CheckedOptions, encoder: Population, decoder: Population, interceptor: Population
) -> Populations:
    """A spec that is given more than once is one agent. A bare speaker or listener plays the role that it is given."""
    given: dict[Role, Population] = {"encoder": encoder, "decoder": decoder, "interceptor": interceptor}
    populations, loaded = {}, dict[str | int, Agent]()
    for role, population in given.items():
        members: list[Any] = [population] if isinstance(population, Spec | Speaker | Listener) else list(population)
        if not members:
            raise DwenvError(f"the population of {role}s is empty")
        specs = [each if isinstance(each, Spec) else compose(**{role: each}) for each in members]
        keys = [spec if isinstance(spec, str) else id(spec) for spec in specs]
        loaded |= {key: make_player(spec, setup) for key, spec in zip(keys, specs, strict=True) if key not in loaded}
        populations[role] = [loaded[key] for key in keys]
    return populations
