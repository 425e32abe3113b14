"""A served game: a table, and the people and agents that sit at it."""

import secrets
import time
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from dwenv import engine
from dwenv.agents.table import SeedKey, Table
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.records import PERSON, PERSON_AND, Answer, Entrant, Match, Person, Record
from dwenv.rules.sets import TEAM_OF, Role, RuleSet, Team
from dwenv.web.guards import Refusal
from dwenv.web.studies.turns import Script

_ROLES: tuple[Role, ...] = ("encoder", "decoder", "interceptor")


def new_key() -> str:
    return secrets.token_urlsafe(18)


class Place(Struct):
    """A person's seat. An `invitation` is traded for the token once, so that whoever sent it cannot look in.

    `asked` is when the move now owed was first shown.
    """

    participant: str | None = None
    invitation: str | None = None
    token: str = field(default_factory=new_key)
    asked: float | None = None
    answers: list[tuple[Answer, tuple[str | int, ...]]] = []


class Seating(Struct):
    """Each team's other seats go to its agent in `specs`, or follow a `script`. Only `labels` may be shown.

    `changes` counts the moves made and the seats taken, so that a browser can tell that it is behind.
    """

    condition: str
    places: dict[str, Place]
    specs: dict[Team, str] = {}
    labels: dict[Team, str] = {}
    script: Script | None = None
    changes: int = 0


class Game:
    """The table is given no agents: the hall asks them elsewhere, so that a slow one stops nobody's move."""

    def __init__(self, seating: Seating, table: Table, number: int = 0) -> None:
        self.seating, self.table, self.number = seating, table, number

    @classmethod
    def start(cls, seating: Seating, state: engine.State) -> "Game":
        match = seating.script.match() if seating.script else match_of(seating, state.board.rules)
        return cls(seating, Table(state, {}, SeedKey(new_key()), people=seating.places, match=match))

    def note_asked(self, seat: str) -> bool:
        """Start the clock if the seat is being shown its move for the first time, and say whether it is."""
        place = self.seating.places[seat]
        if first := place.asked is None and self.table.state.role(seat) is not None:
            place.asked = time.time()
        return first

    def answer(self, seat: str, round: int, role: Role, move: Any) -> bool:
        """Make a person's move. One that was made before is not made again, and gives False."""
        place, view = self.seating.places[seat], self.table.view(seat)
        for answer, made in place.answers:
            if (answer.round, answer.role) == (round, role):
                if tuple(move) != made:
                    raise Refusal(409, "already_moved")
                return False
        if (view.round, view.role) != (round, role):
            raise Refusal(409, "not_your_move")
        try:
            checked = check_move(view, move)
        except MoveError as error:
            raise Refusal(422, "illegal", rule=error.rule) from None
        seconds = max(time.time() - place.asked, 0.0) if place.asked else 0.0
        place.answers.append((Answer(round, role, float(f"{seconds:.3f}")), tuple(move)))
        place.asked = None
        self.play(seat, checked)
        return True

    def play(self, seat: str, move: Any) -> None:
        self.table.play(seat, move)
        self.seating.changes += 1

    def record(self, line: int | None) -> Record:
        """`line` is its number among the finished games."""
        record = self.table.record()
        assert record.match
        people = [
            Person(seat, place.participant, tuple(answer for answer, _ in place.answers))
            for seat, place in self.seating.places.items()
            if place.participant
        ]
        match = replace(record.match, game=line or 0, deal=self.number)
        return replace(record, match=match, condition=self.seating.condition, people=tuple(people))


def match_of(seating: Seating, rules: RuleSet) -> Match:
    def players(team: Team, seats: set[str]) -> str:
        people = seats & seating.places.keys()
        return PERSON if people == seats else f"{PERSON_AND if people else ''}{seating.specs[team]}"

    def entrant(team: Team) -> Entrant:
        roles = [players(team, {rules.seat(team, role, round) for round in (0, 1)}) for role in _ROLES]
        return Entrant(players(team, {seat for seat in rules.seats if TEAM_OF[seat] == team}), *roles)

    return Match(entrant("red"), entrant("blue"))
