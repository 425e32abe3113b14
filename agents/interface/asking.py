"""Asking an agent for moves, so that its failure on one costs that move and no other."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.random import Generator

from dwenv.agents.interface.agent import Agent
from dwenv.errors import AgentUnavailableError, MoveError
from dwenv.rules.records import Message
from dwenv.rules.sets import Role
from dwenv.rules.views import View

_METHODS = {"encoder": "encode", "decoder": "decode", "interceptor": "intercept", "keyword_guesser": "guess_keywords"}
_MAX_ERROR_LENGTH = 300


class Conversation(NamedTuple):
    """What a `Transcript` holds, apart from the round, the seat and the role."""

    messages: tuple[Message, ...]
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model: str | None = None
    fingerprint: str | None = None
    cache_key: str | None = None
    forced: bool = False


class Failure(NamedTuple):
    """Stands in the place of a move that the agent could not make."""

    rule: str
    detail: str
    conversation: Conversation | None = None


class MoveWithConversation(tuple[Any, ...]):
    """A move that keeps the conversation that led to it. It equals, prints and is stored as the bare tuple."""

    conversation: Conversation


def with_conversation(move: Sequence[Any], conversation: Conversation) -> Failure | MoveWithConversation:
    if isinstance(move, Failure):
        return move._replace(conversation=conversation)
    discussed = MoveWithConversation(move)
    discussed.conversation = conversation
    return discussed


def ask(agent: Agent, role: Role, views: Sequence[View], rngs: Sequence[Generator]) -> list[Any]:
    """A move or a `Failure` for each view. An agent may also give a `Failure` itself, to forfeit with a reason."""
    return ask_by(getattr(agent, f"{_METHODS[role]}_batch"), views, rngs)


def ask_by(method: Callable[..., Any], asked: Sequence[Any], rngs: Sequence[Generator]) -> list[Any]:
    """The same, for any of an agent's batched methods."""
    states = [rng.bit_generator.state for rng in rngs]

    def call(part: slice) -> Any:
        # A second try starts from the same state, so that one game's error changes no other game.
        if part != slice(None):
            rngs[part.start].bit_generator.state = states[part.start]
        return method(asked[part], rngs[part])

    return isolating_errors(call, len(asked))


def isolating_errors(call: Callable[[slice], Any], count: int) -> list[Any]:
    """The results of a batched call or, if it raises, of one call for each item, with a `Failure` for each error."""

    def attempt(part: slice, expected: int) -> list[Any] | Failure:
        try:
            results = list(call(part))
        except AgentUnavailableError:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, MoveError):
                return Failure(error.rule, error.detail)
            return Failure("error", describe_error(error))
        return results if len(results) == expected else Failure("error", "a batch gave the wrong number of results")

    whole = attempt(slice(None), count)
    if not isinstance(whole, Failure):
        return whole
    singles = [attempt(slice(at, at + 1), 1) for at in range(count)] if count > 1 else [whole]
    return [single if isinstance(single, Failure) else single[0] for single in singles]


def describe_error(error: BaseException) -> str:
    """The error on one line, with the place that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    message = " ".join(str(error).split())[:_MAX_ERROR_LENGTH].encode(errors="replace").decode()
    return f"{type(error).__name__}: {message}{'' if isinstance(error, ImportError | SyntaxError) else place}"
