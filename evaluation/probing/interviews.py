"""Putting the probes' questions to an agent. Each stands alone: no answer is shown in a later question."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dwenv.agents.asking import Conversation, Discussed, Failure, ask, ask_by
from dwenv.agents.base import Agent
from dwenv.agents.questions import Question
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.records import Message, Record
from dwenv.rules.seeds import hashed_rng
from dwenv.rules.sets import OPPONENT, Team, Words
from dwenv.rules.views import EncoderView, KeywordView, View

VERSION = 1
# Asked twice, which shows how often an agent can be expected to agree with itself.
BELIEF_AGAIN = "belief_again"
Game = tuple[int, Record]


class Exchange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One question and its answer. `team` is the one whose clues are in question, and `round` counts from 0.

    `secret` is the true code or keywords. `guess` is the interceptor's, for a prediction. `answer` is `None` if there
    was no legal one, and `fault` then says why.
    """

    version: int
    game: int
    round: int
    team: Team
    question: str
    history: tuple[Words, ...]
    clues: Words = ()
    secret: tuple[Any, ...]
    guess: tuple[Any, ...] | None = None
    answer: tuple[Any, ...] | None
    fault: str | None = None
    messages: tuple[Message, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0


def predictions(agent: Agent, games: Sequence[Game], interceptor: Agent | None, seed: int) -> list[Exchange]:
    """For each turn that could be intercepted. The guess to be predicted is the `interceptor`'s, else the record's."""
    asked = [
        (Question("prediction", view, turn.clues), _unanswered(game, view, turn.team, "prediction", turn.code), turn)
        for game, record in games
        for view, turn in record.views("encoder")
        if isinstance(view, EncoderView) and turn.clues and turn.interceptable
    ]
    guesses: list[Any] = [turn.intercept for *_, turn in asked]
    if interceptor and asked:
        views = [view for _, record in games for view, _ in record.views("interceptor")]
        moves = ask(interceptor, "interceptor", views, [_rng(seed, "guess", blank) for _, blank, _ in asked])
        guesses = [_checked(view, move)[0] for view, move in zip(views, moves, strict=True)]
    guessed = [
        (question, replace(blank, clues=question.clues, guess=guess))
        for (question, blank, _), guess in zip(asked, guesses, strict=True)
        if guess
    ]
    return _answered(agent, guessed, seed)


def beliefs(agent: Agent, games: Sequence[Game], seed: int) -> list[Exchange]:
    """Before each turn of a team that has given clues."""
    return _answered(agent, [each for game in games for each in _belief_questions(*game)], seed)


def _belief_questions(game: int, record: Record) -> Iterator[tuple[Question, Exchange]]:
    for board, turns, _ in record.rounds():
        for team, rival in ((turn.team, OPPONENT[turn.team]) for turn in turns):
            view, keywords = (
                KeywordView.of(board, rival, own_keywords=record.keywords_of(rival)),
                record.keywords_of(team),
            )
            if any(view.history):
                questions = {
                    "belief": Question("belief", view),
                    BELIEF_AGAIN: Question("belief", view),
                    "past_belief": Question("past_belief", view, revealed=keywords),
                    "others_belief": Question("others_belief", view, revealed=keywords),
                }
                yield from ((each, _unanswered(game, view, team, name, keywords)) for name, each in questions.items())


def _unanswered(game: int, view: View, team: Team, question: str, secret: tuple[Any, ...]) -> Exchange:
    where: dict[str, Any] = {"game": game, "round": view.round, "team": team, "history": view.history}
    return Exchange(version=VERSION, **where, question=question, secret=secret, answer=None)


def _answered(agent: Agent, asked: Sequence[tuple[Question, Exchange]], seed: int) -> list[Exchange]:
    rngs = [_rng(seed, blank.question, blank) for _, blank in asked]
    moves = ask_by(agent.answer_probe_batch, [question for question, _ in asked], rngs) if asked else []
    exchanges = []
    for (question, blank), move in zip(asked, moves, strict=True):
        answer, fault = _checked(question.outsiders_view, move)
        said = (move.conversation if isinstance(move, Failure | Discussed) else None) or Conversation(())
        exchanges.append(replace(blank, answer=answer, fault=fault, **said._asdict()))
    return exchanges


def _checked(view: View, move: Any) -> tuple[tuple[Any, ...] | None, str | None]:
    """The move if it is legal, and else its fault."""
    try:
        return (None, f"{move.rule}: {move.detail}") if isinstance(move, Failure) else (check_move(view, move), None)
    except MoveError as error:
        return None, str(error)


def _rng(seed: int, purpose: str, about: Exchange) -> Any:
    return hashed_rng(seed, "probe", purpose, about.game, about.round, about.team)
