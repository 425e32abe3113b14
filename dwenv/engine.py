"""The game as pure functions on an immutable state: `start`, then `view` and `play` until nobody is `waiting`."""

from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dwenv.errors import DwenvError, MoveError
from dwenv.rules.board import Board, Turn
from dwenv.rules.deals import Deal
from dwenv.rules.moves import Move, check_move
from dwenv.rules.outcomes import DRAW, Outcome, decide_outcome, higher_wins
from dwenv.rules.records import RECORD_VERSION, Fault, Record
from dwenv.rules.sets import OPPONENT, TEAM_INDEX, TEAM_OF, TEAMS, Role, RuleSet, Words
from dwenv.rules.views import DecoderView, EncoderView, IdleView, InterceptorView, KeywordView, View
from dwenv.words.spelling import fold

Waiting = tuple[tuple[str, Role], ...]


class State(Struct, frozen=True):
    """A game with all its secrets.

    `waiting` holds the seats that owe a move in this phase, with their roles. They move in any order, and
    `hidden_moves` keeps each move from the others until the last is made. `clues` are this round's, once shown.
    """

    deal: Deal
    board: Board
    waiting: Waiting
    play_out: bool = False
    hidden_moves: tuple[tuple[int, Role, tuple[str | int, ...] | None], ...] = ()
    clues: tuple[Words | None, ...] = ()
    outcome: Outcome | None = None
    keyword_guesses: tuple[Words | None, ...] = ()
    faults: tuple[Fault, ...] = ()

    @property
    def over(self) -> bool:
        return not self.waiting

    def role(self, seat: str) -> Role | None:
        """The role in which the seat owes a move, if it does."""
        for waiting, role in self.waiting:
            if waiting == seat:
                return role
        return None


def start(deal: Deal, rules: RuleSet, lang: str = "zh", *, play_out: bool = False) -> State:
    """A new game. With `play_out` every round is played, and the outcome is the one that would have ended it."""
    return State(deal, Board.empty(rules, lang), _encoders(rules, 0), play_out)


def view(state: State, seat: str) -> View:
    team = TEAM_OF[seat]
    own, board = TEAM_INDEX[team], state.board
    keywords = state.deal.keywords[own] if own < len(state.deal.keywords) else ()
    match state.role(seat):
        case "encoder":
            return EncoderView.of(board, team, keywords=keywords, code=state.deal.codes[own][board.round])
        case "decoder":
            return DecoderView.of(board, team, keywords=keywords, clues=state.clues[own])
        case "interceptor":
            return InterceptorView.of(board, team, clues=state.clues[1 - own], own_keywords=keywords)
        case "keyword_guesser":
            return KeywordView.of(board, team, own_keywords=keywords)
    return IdleView.of(board, team, own_keywords=keywords)


def play(state: State, seat: str, move: Any, *, strict: bool = False) -> State:
    """The state after the seat's move. A move that the rules refuse is forfeited or, if `strict`, raises."""
    role = _owed_role(state, seat)
    try:
        checked = check_move(view(state, seat), move)
    except MoveError as error:
        if strict:
            raise
        return forfeit(state, seat, error.rule, error.detail)
    return _advance(state, seat, role, checked)


def forfeit(state: State, seat: str, rule: str, detail: str) -> State:
    """The state after the seat has failed to make a legal move."""
    role = _owed_role(state, seat)
    fault = Fault(state.board.round, seat, role, rule, detail)
    return _advance(replace(state, faults=(*state.faults, fault)), seat, role, None)


def record(state: State) -> Record:
    return Record(
        version=RECORD_VERSION,
        rules=state.board.rules.name,
        lang=state.board.lang,
        keywords=state.deal.keywords,
        turns=state.board.turns,
        outcome=state.outcome,
        keyword_guesses=state.keyword_guesses,
        # Sorted, so that the order in which seats moved within a phase leaves no trace.
        faults=tuple(sorted(state.faults, key=lambda fault: (fault.round, fault.role != "encoder", fault.seat))),
        play_out=state.play_out,
    )


def _owed_role(state: State, seat: str) -> Role:
    role = state.role(seat)
    if role is None:
        raise DwenvError("the game is over" if state.over else f"{seat} has no move to make")
    return role


def _advance(state: State, seat: str, role: Role, move: Move | None) -> State:
    moves = (*state.hidden_moves, (TEAM_INDEX[TEAM_OF[seat]], role, move))
    if len(state.waiting) > 1:
        return replace(state, waiting=tuple([each for each in state.waiting if each[0] != seat]), hidden_moves=moves)
    made: dict[tuple[int, Role], Any] = {(team, role): move for team, role, move in moves}
    if role == "encoder":
        return _show_clues(state, tuple([made[team, role] for team in range(len(made))]))
    if role == "keyword_guesser":
        return _break_tie(state, (made[0, role], made[1, role]))
    return _reveal(state, state.clues, made)


def _show_clues(state: State, clues: tuple[Words | None, ...]) -> State:
    guessers = _guessers(state.board.rules, state.board.round, tuple(map(bool, clues)))
    return replace(state, waiting=guessers, hidden_moves=(), clues=clues) if guessers else _reveal(state, clues, {})


def _reveal(state: State, clues: tuple[Words | None, ...], guesses: dict[tuple[int, Role], Any]) -> State:
    rules, round = state.board.rules, state.board.round
    turns = [
        Turn(
            round=round,
            team=team,
            code=state.deal.codes[own][round],
            clues=clues[own],
            decode=guesses.get((own, "decoder")),
            intercept=guesses.get((1 - own, "interceptor")),
            interceptable=rules.allows_interception(round),
        )
        for own, team in enumerate(rules.encoding_teams)
    ]
    board = state.board.after(turns)
    state = replace(state, board=board, hidden_moves=(), clues=())
    outcome = state.outcome or decide_outcome(rules, *board.tokens, board.round)
    if rules.keyword_tiebreak and state.outcome is None and outcome == DRAW:
        return replace(state, waiting=_seats(rules, round, [(team, "keyword_guesser") for team in TEAMS]))
    return _next_round(state, outcome)


def _break_tie(state: State, guesses: tuple[Words | None, Words | None]) -> State:
    red, blue = (
        sum(fold(guess) == fold(keyword) for guess, keyword in zip(words or (), keywords, strict=False))
        for words, keywords in zip(guesses, reversed(state.deal.keywords), strict=True)
    )
    return _next_round(replace(state, hidden_moves=(), keyword_guesses=guesses), higher_wins(red, blue, "keywords"))


def _next_round(state: State, outcome: Outcome | None) -> State:
    board = state.board
    goes_on = outcome is None or (state.play_out and board.round < board.rules.rounds)
    return replace(state, outcome=outcome, waiting=_encoders(board.rules, board.round) if goes_on else ())


@cache
def _encoders(rules: RuleSet, round: int) -> Waiting:
    return _seats(rules, round, [(team, "encoder") for team in rules.encoding_teams])


@cache
def _guessers(rules: RuleSet, round: int, clues_shown: tuple[bool, ...]) -> Waiting:
    teams = [team for team, shown in zip(rules.encoding_teams, clues_shown, strict=True) if shown]
    interceptors = [(OPPONENT[team], "interceptor") for team in teams if rules.allows_interception(round)]
    return _seats(rules, round, [*((team, "decoder") for team in teams), *interceptors])


def _seats(rules: RuleSet, round: int, roles: list[tuple[Any, Any]]) -> Waiting:
    by_seat = {rules.seat(team, role, round): role for team, role in roles}
    return tuple((seat, by_seat[seat]) for seat in rules.seats if seat in by_seat)
