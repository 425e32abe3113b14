"""Putting the probes' questions to an agent. Each stands alone: no answer is shown in a later question."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from numpy.random import Generator

from dwenv.agents.interface.agent import Agent, Question
from dwenv.agents.interface.asking import Conversation, Failure, MoveWithConversation, ask, ask_by
from dwenv.errors import MoveError
from dwenv.rules.moves import check_move
from dwenv.rules.records import Message, Record
from dwenv.rules.sets import OPPONENT, Team, Words
from dwenv.rules.views import EncoderView, KeywordView, View
from dwenv.seeds import hashed_rng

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
    model: str | None = None
    fingerprint: str | None = None
    cache_key: str | None = None
    forced: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        """What tells this question from the others of a probe."""
        return self.game, self.round, self.team, self.question


Saved = Mapping[tuple[object, ...], Exchange]


class Interviewer(NamedTuple):
    """The guesses to be predicted are the `interceptor`'s, or else the records'. `saved` answers are reused."""

    agent: Agent
    interceptor: Agent | None
    seed: int
    on_guesses: Callable[[list[Any]], None]

    def predictions(self, games: Sequence[Game], saved: Saved) -> list[Exchange]:
        """For each turn that could be intercepted."""
        turns = [
            (view, turn, _unanswered(game, view, turn.team, "prediction", turn.code))
            for game, record in games
            for view, turn in record.views("encoder")
            if isinstance(view, EncoderView) and turn.clues and turn.interceptable
        ]
        guesses: list[Any] = [turn.intercept for _, turn, _ in turns]
        if self.interceptor and turns:
            views = [view for _, record in games for view, _ in record.views("interceptor")]
            moves = ask(self.interceptor, "interceptor", views, [self._rng("guess", blank) for *_, blank in turns])
            self.on_guesses(moves)
            guesses = [_checked(view, move)[0] for view, move in zip(views, moves, strict=True)]
        asked = [
            (Question("prediction", view, turn.clues), replace(blank, clues=turn.clues, guess=guess))
            for (view, turn, blank), guess in zip(turns, guesses, strict=True)
            if guess and turn.clues
        ]
        return self._answered(asked, saved)

    def beliefs(self, games: Sequence[Game], saved: Saved) -> list[Exchange]:
        """Before each turn of a team that has given clues."""
        return self._answered([each for game in games for each in _belief_questions(*game)], saved)

    def _answered(self, asked: Sequence[tuple[Question, Exchange]], saved: Saved) -> list[Exchange]:
        new = [(question, blank) for question, blank in asked if blank.key not in saved]
        rngs = [self._rng(blank.question, blank) for _, blank in new]
        moves = ask_by(self.agent.answer_probe_batch, [question for question, _ in new], rngs) if new else []
        answered = {}
        for (question, blank), move in zip(new, moves, strict=True):
            answer, fault = _checked(question.outsiders_view, move)
            said = (move.conversation if isinstance(move, Failure | MoveWithConversation) else None) or Conversation(())
            answered[blank.key] = replace(blank, answer=answer, fault=fault, **said._asdict())
        return [answered.get(blank.key) or saved[blank.key] for _, blank in asked]

    def _rng(self, purpose: str, about: Exchange) -> Generator:
        return hashed_rng(self.seed, "probe", purpose, about.game, about.round, about.team)


def questions_about(record: Record) -> Iterator[Question]:
    """All that may be asked about a game."""
    for view, turn in record.views("encoder"):
        if isinstance(view, EncoderView) and turn.clues and turn.interceptable:
            yield Question("prediction", view, turn.clues)
    yield from (question for question, _ in _belief_questions(0, record))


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


def _checked(view: View, move: Any) -> tuple[tuple[Any, ...] | None, str | None]:
    """The move if it is legal, and else its fault."""
    try:
        return (None, f"{move.rule}: {move.detail}") if isinstance(move, Failure) else (check_move(view, move), None)
    except MoveError as error:
        return None, str(error)
