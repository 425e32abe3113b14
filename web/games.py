"""A served game: a table, and the people and agents that sit at it."""

import secrets
import time
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from dwenv import engine
from dwenv.agents.table import SeedKey, Table
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.records import PERSON, PERSON_AND, Answer, Entrant, Match, Person, Record
from dwenv.rules.sets import TEAM_OF, Role, RuleSet, Team
from dwenv.web.guards import Refusal
from dwenv.web.recorded_turns import Script

_ROLES: tuple[Role, ...] = ("encoder", "decoder", "interceptor")


def new_key() -> str:
    return secrets.token_urlsafe(18)


class Player(Struct):
    """A person at a seat. An `invitation` is traded for the token once, so that whoever sent it cannot look in.

    `asked` is when the move now owed was first shown. `request` names the host's request that started the game.
    """

    participant: str | None = None
    invitation: str | None = None
    request: str | None = None
    token: str = field(default_factory=new_key)
    asked: float | None = None
    answers: list[tuple[Answer, tuple[str | int, ...]]] = []


class Seating(Struct):
    """Each team's other seats go to its agent in `specs`, or follow a `script`. Only `labels` may be shown.

    `changes` counts the moves made and the seats taken, so that a browser can tell that it is behind.
    `former` has each person who made moves and was then replaced, with their seat.
    """

    condition: str
    players: dict[str, Player] = field(name="places")
    specs: dict[Team, str] = {}
    labels: dict[Team, str] = {}
    script: Script | None = None
    changes: int = 0
    former: list[tuple[str, Player]] = []


class Game:
    """The table is given no agents: `OpenGames` asks them in threads, so that a slow one stops nobody's move."""

    def __init__(self, seating: Seating, table: Table, number: int = 0) -> None:
        self.seating, self.table, self.number = seating, table, number

    @classmethod
    def start(cls, seating: Seating, state: engine.State) -> "Game":
        match = seating.script.match() if seating.script else match_of(seating, state.board.rules)
        return cls(seating, Table(state, {}, SeedKey(new_key()), people=seating.players, match=match))

    @classmethod
    def restore(cls, seating: bytes, table: bytes, number: int) -> "Game":
        return cls(msgspec.json.decode(seating, type=Seating), Table.restore(table, {}), number)

    def dump(self) -> tuple[bytes, bytes]:
        """The seating and the table, as `restore` takes them."""
        return msgspec.json.encode(self.seating), self.table.save()

    def keys(self) -> list[str]:
        """The secrets by which browsers find this game."""
        keys = ((player.token, player.invitation, player.request) for player in self.seating.players.values())
        return list(filter(None, chain(*keys)))

    def replace_player(self, seat: str, successor: Player | None) -> None:
        """Give a person's seat to another person or, without a `successor`, to the team's agent."""
        seating = self.seating
        if (leaver := seating.players.pop(seat)).answers:
            seating.former.append((seat, leaver))
        if successor:
            seating.players[seat] = successor
        seating.changes += 1
        self.table.people = frozenset(seating.players)
        self.table.match = match_of(seating, self.table.state.board.rules)

    def note_asked(self, seat: str) -> bool:
        """Start the clock if the seat is being shown its move for the first time, and say whether it is."""
        player = self.seating.players[seat]
        if first := player.asked is None and self.table.state.role(seat) is not None:
            player.asked = time.time()
        return first

    def has_answered(self, seat: str, round: int, role: Role, move: Any) -> bool:
        """Whether the person has already made this very move. Another in its place is refused."""
        for answer, made in self.seating.players[seat].answers:
            if (answer.round, answer.role) == (round, role):
                if tuple(move) != made:
                    raise Refusal(409, "already_moved")
                return True
        return False

    def answer(self, seat: str, round: int, role: Role, move: Any) -> None:
        player, view = self.seating.players[seat], self.table.view(seat)
        if (view.round, view.role) != (round, role):
            raise Refusal(409, "not_your_move")
        try:
            checked = check_move(view, move)
        except MoveError as error:
            raise Refusal(422, "illegal", rule=error.rule) from None
        seconds = max(time.time() - player.asked, 0.0) if player.asked else 0.0
        player.answers.append((Answer(round, role, float(f"{seconds:.3f}")), tuple(move)))
        player.asked = None
        self.play(seat, checked)
        self.note_asked(seat)

    def play(self, seat: str, move: Any) -> None:
        self.table.play(seat, move)
        self.seating.changes += 1

    def record(self, line: int | None) -> Record:
        """`line` is its number among the finished games."""
        record = self.table.record()
        assert record.match
        shared_seats = {seat for seat, _ in self.seating.former}
        people = [
            Person(seat, player.participant, tuple(answer for answer, _ in player.answers), seat in shared_seats)
            for seat, player in (*self.seating.former, *self.seating.players.items())
            if player.participant
        ]
        match = replace(record.match, game=line or 0, deal=self.number)
        original = self.seating.script.original() if self.seating.script else None
        return replace(record, match=match, condition=self.seating.condition, people=tuple(people), original=original)


def match_of(seating: Seating, rules: RuleSet) -> Match:
    def players(team: Team, seats: set[str]) -> str:
        if seats <= seating.players.keys():
            return PERSON
        had_people = seats & {*seating.players, *dict(seating.former)}
        return f"{PERSON_AND if had_people else ''}{seating.specs[team]}"

    def entrant(team: Team) -> Entrant:
        roles = [players(team, {rules.seat(team, role, round) for round in (0, 1)}) for role in _ROLES]
        return Entrant(players(team, {seat for seat in rules.seats if TEAM_OF[seat] == team}), *roles)

    return Match(entrant("red"), entrant("blue"))
