"""The games in memory. Each change is saved before a browser is told of it, and agents move as soon as they may."""

import asyncio
import sqlite3
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dwenv.agents.interface.asking import Failure
from dwenv.errors import AgentUnavailableError, DwenvError
from dwenv.replays.records import to_line
from dwenv.rules.sets import TEAM_OF, Role
from dwenv.web.agent_pool import AgentPool
from dwenv.web.games import Game
from dwenv.web.guards import MAX_OPEN_GAMES, Refusal
from dwenv.web.result_files import ResultFiles
from dwenv.web.store import Store

# A game that nobody has looked at for this long leaves memory. It comes back when somebody does.
IDLE_SECONDS = 30 * 60
_UPKEEP_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30


class OpenGame:
    """A game in memory, with its agents' moves in progress. `stalled` has the seats whose agent is unavailable.

    A commit waits for the disk, so agents' moves stay `unsaved` until a browser is about to be told of them.
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        self.unsaved = False
        self.visited = time.monotonic()
        self.agent_moves: dict[str, asyncio.Task[None]] = {}
        self.stalled: set[str] = set()
        self.changed = asyncio.Event()

    def notify(self) -> None:
        """Wake the requests that are waiting for a change."""
        self.changed.set()
        self.changed = asyncio.Event()


class OpenGames:
    def __init__(self, store: Store, files: ResultFiles, agents: AgentPool) -> None:
        self.store, self._files, self._agents = store, files, agents
        self._open: dict[int, OpenGame] = {}
        self._closing = False

    def add(self, game: Game, participant: str | None = None) -> OpenGame:
        """A study's `participant` is enrolled along with their first game."""
        if sum(not each.game.table.state.over for each in self._open.values()) >= MAX_OPEN_GAMES:
            raise Refusal(503, "full")
        with self.store.transaction():
            if participant:
                self.store.add_participant(participant, game.seating.condition)
            game.number = self.store.add_game(participant)
            self._write(game)
        self._open[game.number] = OpenGame(game)
        return self.get(game.number)

    def get(self, number: int) -> OpenGame:
        if number not in self._open:
            self._open[number] = OpenGame(Game.restore(*self.store.load_game(number), number))
        open_game = self._open[number]
        open_game.visited = time.monotonic()
        self._start_agents(open_game)
        return open_game

    def find(self, key: str, kind: str) -> tuple[OpenGame, str] | None:
        """The game and the seat whose key this is. `kind` is the field of `Player` that must hold it."""
        if (number := self.store.game_of(key)) is None:
            return None
        open_game = self.get(number)
        players = open_game.game.seating.players
        return next(((open_game, seat) for seat, player in players.items() if getattr(player, kind) == key), None)

    @contextmanager
    def changing(self, open_game: OpenGame) -> Iterator[Game]:
        """For a person's change to the game. It is saved and the other seats are told, or else it is undone."""
        before = open_game.game.dump()
        yield open_game.game
        try:
            self.save(open_game)
        except sqlite3.Error:
            open_game.game = Game.restore(*before, open_game.game.number)
            raise
        open_game.notify()
        self._start_agents(open_game)

    def save(self, open_game: OpenGame) -> None:
        with self.store.transaction():
            self._write(open_game.game)
        open_game.unsaved = False
        if open_game.game.table.state.over:
            with _warning_if_unwritten():
                self._files.write_finished()
            with _warning_if_unwritten():
                self._files.write_participants()

    def save_all(self) -> None:
        with _warning_if_unwritten():
            for open_game in self._open.values():
                if open_game.unsaved:
                    self.save(open_game)
            self._files.write_all()

    async def wait_for_change(self, open_game: OpenGame, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(open_game.changed.wait(), 0 if self._closing else seconds)

    async def run_upkeep(self) -> None:
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            self.save_all()
            for number, open_game in list(self._open.items()):
                if time.monotonic() - open_game.visited > IDLE_SECONDS:
                    for task in self._open.pop(number).agent_moves.values():
                        task.cancel()

    def close(self) -> None:
        """Answer the requests that are waiting, so that the server can stop at once."""
        self._closing = True
        for open_game in self._open.values():
            open_game.notify()

    def _write(self, game: Game) -> None:
        line = self.store.next_line() if game.table.state.over else None
        self.store.add_keys(game.number, game.keys())
        self.store.save_game(game.number, *game.dump(), to_line(game.record(line)), line)

    def _start_agents(self, open_game: OpenGame) -> None:
        for seat, role in open_game.game.table.state.waiting:
            if seat not in open_game.game.seating.players and seat not in open_game.agent_moves:
                open_game.agent_moves[seat] = asyncio.create_task(self._play_agent(open_game, seat, role))

    async def _play_agent(self, open_game: OpenGame, seat: str, role: Role) -> None:
        move = await self._ask_until_answered(open_game, seat, role)
        game = open_game.game
        if isinstance(move, Failure):
            _warn(f"the agent at {seat} forfeited a move in {game.seating.condition!r}: {move.detail}")
        del open_game.agent_moves[seat]
        open_game.stalled.discard(seat)
        round = game.table.state.board.round
        game.play(seat, move)
        open_game.unsaved = True
        state = game.table.state
        if state.over:
            with _warning_if_unwritten():
                self.save(open_game)
        # While only agents move within a round, the browsers have nothing new to show.
        if state.over or state.board.round > round or any(each in game.seating.players for each, _ in state.waiting):
            open_game.notify()
        self._start_agents(open_game)

    async def _ask_until_answered(self, open_game: OpenGame, seat: str, role: Role) -> object:
        seating, table, pause = open_game.game.seating, open_game.game.table, 1
        if seating.script:
            return seating.script.move(table.view(seat), table.rng(seat))
        while True:
            try:
                return await self._agents.move(seating.specs[TEAM_OF[seat]], role, table.view(seat), table.rng(seat))
            except AgentUnavailableError as error:
                _warn(f"an agent cannot play, and will be asked again: {error}")
            open_game.stalled.add(seat)
            open_game.notify()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)


@contextmanager
def _warning_if_unwritten() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, DwenvError) as error:
        _warn(f"could not write, and will try again: {error}")


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
