"""The table: one game, with its players seated. Tournaments, role environments and people all play through it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from dwenv import engine
from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import Failure, MoveWithConversation, ask
from dwenv.errors import DwenvError
from dwenv.files.formats import format_fault
from dwenv.rules.records import Match, Record, Transcript
from dwenv.rules.sets import TEAM_OF, Role, Team
from dwenv.rules.views import View
from dwenv.seeds import seat_rng

Players = Mapping[tuple[Team, Role], Agent]
ROLES: tuple[Role, ...] = ("encoder", "decoder", "interceptor", "keyword_guesser")
_VERSION = 1


class SeedKey(Struct, frozen=True):
    """What the seats' generators are hashed from: a run's seed, the deal's number, and its first or second playing."""

    seed: int | str
    deal: int = 0
    leg: int = 0


class _Saved(Struct):
    version: int
    state: engine.State
    seed_key: SeedKey = msgspec.field(name="luck")
    people: frozenset[str]
    strict: bool
    match: Match | None
    transcripts: list[Transcript]
    generators: dict[str, dict[str, Any]]


class Table:
    """`players` has an agent for each team and role. The other roles, and the seats of `people`, are the caller's.

    With `strict`, the caller's illegal moves raise. An agent's are always forfeited.
    """

    def __init__(
        self,
        state: engine.State,
        players: Players,
        seed_key: SeedKey,
        *,
        people: Iterable[str] = (),
        strict: bool = False,
        match: Match | None = None,
    ) -> None:
        self.state, self.players, self.people, self.match = state, players, frozenset(people), match
        self._seed_key, self._strict = seed_key, strict
        self._transcripts: list[Transcript] = []
        self._generators: dict[str, Generator] = {}

    def agent_at(self, seat: str, role: Role) -> Agent | None:
        return None if seat in self.people else self.players.get((TEAM_OF[seat], role))

    def awaited(self) -> list[str]:
        """The seats whose move the caller owes."""
        return [seat for seat, role in self.state.waiting if self.agent_at(seat, role) is None]

    def view(self, seat: str) -> View:
        return engine.view(self.state, seat)

    def rng(self, seat: str) -> Generator:
        if seat not in self._generators:
            self._generators[seat] = seat_rng(self._seed_key.seed, self._seed_key.deal, self._seed_key.leg, seat)
        return self._generators[seat]

    def play(self, seat: str, move: Any) -> None:
        """Make a move of the caller's."""
        self._take(seat, move, self._strict)

    def record(self) -> Record:
        return replace(engine.record(self.state), match=self.match, transcripts=tuple(self._transcripts))

    def save(self) -> bytes:
        """All but the agents, as JSON. It holds every secret."""
        generators = {seat: dict(rng.bit_generator.state) for seat, rng in self._generators.items()}
        seating = self.people, self._strict, self.match
        return msgspec.json.encode(
            _Saved(_VERSION, self.state, self._seed_key, *seating, self._transcripts, generators)
        )

    @classmethod
    def restore(cls, saved: bytes, players: Players) -> "Table":
        """The table that `save` described. With the same agents, it goes on as that one would have."""
        try:
            raw = msgspec.json.decode(saved, type=dict)
            if cause := format_fault(raw.get("version"), _VERSION):
                raise DwenvError(f"a saved table: {cause}")
            parts = msgspec.convert(raw, _Saved)
        except msgspec.DecodeError as error:
            raise DwenvError(f"a saved table: damaged: {error}") from None
        table = cls(parts.state, players, parts.seed_key, people=parts.people, strict=parts.strict, match=parts.match)
        table._transcripts = parts.transcripts
        for seat, state in parts.generators.items():
            table.rng(seat).bit_generator.state = state
        return table

    def _take(self, seat: str, move: Any, strict: bool) -> None:
        before = self.state
        if isinstance(move, Failure):
            self.state = engine.forfeit(before, seat, move.rule, move.detail)
        else:
            self.state = engine.play(before, seat, move, strict=strict)
        if isinstance(move, Failure | MoveWithConversation) and move.conversation and (role := before.role(seat)):
            self._transcripts.append(Transcript(before.board.round, seat, role, *move.conversation))


def let_agents_move(
    tables: Iterable[Table], asking: Callable[[Agent, Role], None] = lambda agent, role: None
) -> list[tuple[Agent, Role, Failure]]:
    """Have agents make the moves that they owe now, each asked once for all its tables. Returns those that failed."""
    owed = defaultdict[tuple[int, Role], list[tuple[Agent, Table, str]]](list)
    for table in tables:
        for seat, role in table.state.waiting:
            if (agent := table.agent_at(seat, role)) is not None:
                owed[id(agent), role].append((agent, table, seat))
    failures = []
    for (_, role), seats in owed.items():
        asking(seats[0][0], role)
        views, rngs = [table.view(seat) for _, table, seat in seats], [table.rng(seat) for _, table, seat in seats]
        for (agent, table, seat), move in zip(seats, ask(seats[0][0], role, views, rngs), strict=True):
            table._take(seat, move, strict=False)
            if isinstance(move, Failure):
                failures.append((agent, role, move))
    return failures
