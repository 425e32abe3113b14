"""One game, with its secrets: the only thing that statistics and reports read."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from dwenv.errors import DwenvError
from dwenv.rules.board import Board, Turn
from dwenv.rules.outcomes import Outcome, Tokens
from dwenv.rules.sets import OPPONENT, TEAM_INDEX, Code, Role, Team, Words, rule_set
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, View

RECORD_VERSION = 1
# Stands for a spec in a role that people play. A role that one shares with an agent is `PERSON_AND` and its spec.
PERSON = "person"
PERSON_AND = f"{PERSON} + "


class Fault(Struct, frozen=True):
    """A forfeited move. `rule` is the rule that it broke, or `error` if the agent raised.

    In a keyword tie-break, `round` is the number of rounds played.
    """

    round: int
    seat: str
    role: Role
    rule: str
    detail: str


class Message(Struct, frozen=True):
    speaker: str
    text: str


class Transcript(Struct, frozen=True):
    """What a language model was asked, and answered, for one move.

    `model` and `fingerprint` are what its server reported. Moves with one `cache_key` shared their replies, which were
    paid for once. In a `forced` move, the last message was written under constraints, since the model gave no answer.
    """

    round: int
    seat: str
    role: Role
    messages: tuple[Message, ...]
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model: str | None = None
    fingerprint: str | None = None
    cache_key: str | None = None
    forced: bool = False


class Entrant(Struct, frozen=True):
    """A side's name, and who plays each of its roles. The interceptor also guesses keywords."""

    name: str
    encoder: str
    decoder: str
    interceptor: str

    def spec(self, role: Role) -> str:
        return self.encoder if role == "encoder" else self.decoder if role == "decoder" else self.interceptor


class Match(Struct, frozen=True):
    """Who played. In a run, `game` and `deal` number the game and its deal."""

    red: Entrant
    blue: Entrant
    game: int = 0
    deal: int = 0

    def entrant(self, team: Team) -> Entrant:
        return self.red if team == "red" else self.blue

    def roles(self) -> set[tuple[str, str]]:
        """Each spec that plays, with each role that it has."""
        roles: tuple[Role, ...] = ("encoder", "decoder", "interceptor")
        return {(entrant.spec(role), role) for entrant in (self.red, self.blue) for role in roles}


class Answer(Struct, frozen=True):
    """How long a person took for one move."""

    round: int
    role: Role
    seconds: float


class Person(Struct, frozen=True, omit_defaults=True):
    """If the seat was `shared`, it changed hands during the game, and only the moves in `answers` are this person's."""

    seat: str
    participant: str
    answers: tuple[Answer, ...] = ()
    shared: bool = False

    def seconds(self, round: int, role: Role) -> float | None:
        return next((each.seconds for each in self.answers if (each.round, each.role) == (round, role)), None)


class Original(Struct, frozen=True):
    """In a study of recorded turns: the agent whose role the person took, and what it had guessed in each turn."""

    agent: str
    role: Role
    guesses: tuple[Code | None, ...]


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A game so far. `keywords` and `keyword_guesses` are by team, red first. An unfinished game has no `outcome`."""

    version: int
    rules: str
    lang: str
    keywords: tuple[Words, ...]
    turns: tuple[Turn, ...]
    outcome: Outcome | None = None
    keyword_guesses: tuple[Words | None, ...] = ()
    faults: tuple[Fault, ...] = ()
    play_out: bool = False
    guesses_recorded: bool = True
    match: Match | None = None
    transcripts: tuple[Transcript, ...] = ()
    condition: str | None = None
    people: tuple[Person, ...] = ()
    original: Original | None = None

    def person(self, team: Team, role: Role, round: int) -> Person | None:
        """The person who had the team's role in this round, if one did."""
        seated = (each for each in self.people if each.seat == rule_set(self.rules).seat(team, role, round))
        return next((each for each in seated if not each.shared or each.seconds(round, role) is not None), None)

    def player(self, team: Team, role: Role, round: int) -> str | None:
        """`PERSON`, or the spec of the agent that had the role, if that was recorded."""
        if self.person(team, role, round):
            return PERSON
        return self.match.entrant(team).spec(role).removeprefix(PERSON_AND) if self.match else None

    def keywords_of(self, team: Team) -> Words:
        """The team's keywords: none for a lone interceptor."""
        return self.keywords[TEAM_INDEX[team]] if TEAM_INDEX[team] < len(self.keywords) else ()

    def rounds(self) -> Iterator[tuple[Board, tuple[Turn, ...], Board]]:
        """For each round: the board before it, its turns, and the board after it."""
        board = Board.empty(rule_set(self.rules), self.lang)
        for _, group in groupby(self.turns, lambda turn: turn.round):
            turns = tuple(group)
            before, board = board, board.after(turns, scored=self.guesses_recorded)
            yield before, turns, board

    @property
    def tokens(self) -> tuple[Tokens, Tokens]:
        """Red's and blue's tokens after the last turn."""
        return Board.empty(rule_set(self.rules), self.lang).after(self.turns, scored=self.guesses_recorded).tokens

    def views(self, role: str) -> Iterator[tuple[View, Turn]]:
        """Each turn in which the role had a move, with what it knew at the time."""
        if role not in ("encoder", "decoder", "interceptor"):
            raise DwenvError(f"unknown role {role!r}; choose from encoder, decoder, interceptor")
        for board, turns, _ in self.rounds():
            for turn in turns:
                keywords, rival = self.keywords_of(turn.team), OPPONENT[turn.team]
                if role == "encoder":
                    yield EncoderView.of(board, turn.team, keywords=keywords, code=turn.code), turn
                elif role == "decoder" and turn.clues:
                    yield DecoderView.of(board, turn.team, keywords=keywords, clues=turn.clues), turn
                elif turn.clues and turn.interceptable:
                    yield InterceptorView.of(board, rival, clues=turn.clues, own_keywords=self.keywords_of(rival)), turn
