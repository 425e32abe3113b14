"""The games in play: each change is saved before anyone hears of it, and agents move as soon as they may."""

import asyncio
import sqlite3
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from dwenv.agents.interface.asking import Failure
from dwenv.agents.table import Table
from dwenv.errors import AgentUnavailableError, DwenvError
from dwenv.replays.records import to_line
from dwenv.rules.sets import TEAM_OF, Role
from dwenv.web.games import Game, Seating
from dwenv.web.guards import MAX_OPEN_GAMES, Refusal
from dwenv.web.staff import Staff
from dwenv.web.store import Store

# A game that nobody has looked at for this long leaves memory. It comes back when somebody does.
IDLE_SECONDS = 30 * 60
_TIDY_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30


class Room:
    """A game in memory. `stalled` holds the seats whose agent cannot answer for now."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.visited = time.monotonic()
        self.thinking: dict[str, asyncio.Task[None]] = {}
        self.stalled: set[str] = set()
        self.changed = asyncio.Event()

    def announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class Hall:
    def __init__(self, store: Store, staff: Staff) -> None:
        self.store, self._staff = store, staff
        self._rooms: dict[int, Room] = {}
        self._closing = False

    def check_space(self) -> None:
        if sum(not room.game.table.state.over for room in self._rooms.values()) >= MAX_OPEN_GAMES:
            raise Refusal(503, "full")

    def open(self, game: Game, participant: str | None = None) -> Room:
        self.check_space()
        keys = [key for place in game.seating.places.values() for key in (place.token, place.invitation) if key]
        with self.store.transaction():
            game.number = self.store.add_game(keys, participant)
            self._write(game)
        self._rooms[game.number] = Room(game)
        return self.room(game.number)

    def room(self, number: int) -> Room:
        room = self._rooms.get(number) or self._rooms.setdefault(number, Room(self._load(number)))
        room.visited = time.monotonic()
        self._wake_agents(room)
        return room

    def find(self, key: str, kind: str) -> tuple[Room, str] | None:
        """The game and the seat whose `token` or `invitation` this is."""
        if (number := self.store.game_of(key)) is None:
            return None
        room = self.room(number)
        return next(((room, s) for s, place in room.game.seating.places.items() if getattr(place, kind) == key), None)

    def save(self, room: Room) -> None:
        """Save the game as it now is or, failing that, put it back as it was."""
        try:
            self._write(room.game)
        except sqlite3.Error:
            room.game = self._load(room.game.number)
            raise

    def commit(self, room: Room, *, quietly: bool = False) -> None:
        """Save a change, tell the other seats, and go on from it."""
        self.save(room)
        if room.game.table.state.over:
            with _warning_if_unwritten():
                self.store.write_finished()
        if not quietly:
            room.announce()
        self._wake_agents(room)

    async def wait_for_change(self, room: Room, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(room.changed.wait(), 0 if self._closing else seconds)

    async def keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            for number, room in list(self._rooms.items()):
                if time.monotonic() - room.visited > IDLE_SECONDS:
                    for task in self._rooms.pop(number).thinking.values():
                        task.cancel()
            self.write_files()

    def write_files(self) -> None:
        with _warning_if_unwritten():
            self.store.write_files()

    def close(self) -> None:
        """Answer those who are waiting, so that the server can stop at once."""
        self._closing = True
        for room in self._rooms.values():
            room.announce()

    def _write(self, game: Game) -> None:
        line = self.store.next_line() if game.table.state.over else None
        seating, record = msgspec.json.encode(game.seating), to_line(game.record(line))
        self.store.save_game(game.number, seating, game.table.save(), record, line)

    def _load(self, number: int) -> Game:
        seating, saved = self.store.load_game(number)
        return Game(msgspec.json.decode(seating, type=Seating), Table.restore(saved, {}), number)

    def _wake_agents(self, room: Room) -> None:
        for seat, role in room.game.table.state.waiting:
            if seat not in room.game.seating.places and seat not in room.thinking:
                room.thinking[seat] = asyncio.create_task(self._let_move(room, seat, role))

    async def _let_move(self, room: Room, seat: str, role: Role) -> None:
        move = await self._ask_until_answered(room, seat, role)
        if isinstance(move, Failure):
            _warn(f"the agent at {seat} forfeited a move in {room.game.seating.condition!r}: {move.detail}")
        del room.thinking[seat]
        room.stalled.discard(seat)
        table, round = room.game.table, room.game.table.state.board.round
        room.game.play(seat, move)
        # While only agents move within a round, nobody need be woken.
        news = table.state.over or table.state.board.round > round or table.people & dict(table.state.waiting).keys()
        with _warning_if_unwritten():
            self.commit(room, quietly=not news)

    async def _ask_until_answered(self, room: Room, seat: str, role: Role) -> object:
        seating, table, pause = room.game.seating, room.game.table, 1
        if seating.script:
            return seating.script.move(table.view(seat), table.rng(seat))
        while True:
            try:
                return await self._staff.move(seating.specs[TEAM_OF[seat]], role, table.view(seat), table.rng(seat))
            except AgentUnavailableError as error:
                _warn(f"an agent cannot play, and will be asked again: {error}")
            room.stalled.add(seat)
            room.announce()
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
