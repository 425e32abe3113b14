"""What a trainer of language models needs of the game: messages to send, the move in a reply, and positions to ask."""

import json
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dwenv.agents.llm.answers import ANSWER_MARKERS, read_move
from dwenv.agents.llm.replies import Reply
from dwenv.agents.llm.templates import PromptSet, bundled_sources
from dwenv.arguments import check_argument, checked
from dwenv.errors import ArgumentError, DwenvError, MoveError
from dwenv.files.formats import format_fault
from dwenv.files.text import PathLike
from dwenv.replays.reading import read_games
from dwenv.rules.moves import Move, check_code
from dwenv.rules.records import Record
from dwenv.rules.sets import Code
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, View

Messages = list[dict[str, Any]]
TurnView = EncoderView | DecoderView | InterceptorView
_VIEWS: dict[str, type[TurnView]] = {each.role: each for each in (EncoderView, DecoderView, InterceptorView)}
_VERSION = 1
_SHORT = PromptSet(None, bundled_sources("short"))


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None


class _Position(Struct):
    version: int
    role: str
    view: Any
    code: Code


@checked
def messages_for(view: View, prompts: PathLike | None = None) -> Messages:
    """The messages with which the agent `llm` asks for this view's move, given the same `prompts`."""
    if view.role is None:
        raise DwenvError("this seat has no move to make, so there is nothing to ask")
    return _messages(view, PromptSet(prompts, bundled_sources("short")) if prompts else _SHORT)


@checked
def move_from(view: View | str, reply: str | Messages) -> Move:
    """The legal move that the agent `llm` would read in the reply, or else a `MoveError` that says why not.

    A row's `position` can stand for the view.
    """
    return read_move(read_position(view)[0] if isinstance(view, str) else view, Reply(_text_of(reply), finish="stop"))


@checked
def positions(
    games: PathLike | Iterable[Record], role: str = "encoder", *, prompts: PathLike | None = None, split: str = "train"
) -> Iterator[dict[str, Any]]:
    """A row for each of the role's turns in these records, or in any path that `read_games` takes.

    `prompt` is the view's messages, and `position` is for `Reward`. `completion` is a reply to learn from: the clues
    that were given or, for a guesser, the true code. Turns with no legal clues are left out.
    """
    if role not in _VIEWS:
        raise DwenvError(f"unknown role {role!r}; choose from {', '.join(_VIEWS)}")
    records = games if isinstance(games, Iterable) and not isinstance(games, str) else read_games(games, split=split)
    prompt_set = PromptSet(prompts, bundled_sources("short"))
    return (
        {
            "prompt": _messages(view, prompt_set),
            "completion": [{"role": "assistant", "content": reply}],
            "position": msgspec.json.encode(_Position(_VERSION, role, view, turn.code)).decode(),
        }
        for record in map(_as_record, records)
        for view, turn in record.views(role)
        if turn.clues and (reply := _reply_giving(view, turn.clues if role == "encoder" else turn.code))
    )


def read_position(position: object) -> tuple[TurnView, Code]:
    """The view and the true code, from a row's `position`, an encoder's view, or a guesser's view and its code."""
    match position:
        case EncoderView():
            return position, position.code
        case (DecoderView() | InterceptorView() as view, code):
            return view, check_code(code, view.rules)
        case str():
            with suppress(msgspec.DecodeError, KeyError):
                if cause := format_fault(msgspec.json.decode(position, type=dict).get("version"), _VERSION):
                    raise DwenvError(f"a position: {cause}")
                stored = msgspec.json.decode(position, type=_Position)
                return msgspec.convert(stored.view, _VIEWS[stored.role]), stored.code
    raise DwenvError(
        "a position is one from positions(), an encoder's view, or a pair of a guesser's view and the code"
    )


def _as_record(game: Record) -> Record:
    check_argument("each of games", game, Record)
    return game


def _text_of(reply: str | Messages) -> str:
    if isinstance(reply, str):
        return reply
    try:
        content = msgspec.convert(reply, Annotated[list[_Message], Meta(min_length=1)])[-1].content or ""
    except msgspec.ValidationError:
        raise ArgumentError(f"a reply is a string or a list of chat messages, not {reprlib.repr(reply)}") from None
    return content if isinstance(content, str) else "".join(part.text for part in content)


def _messages(view: View, prompts: PromptSet) -> Messages:
    system, question = prompts.asking(view).opening(view)
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def _reply_giving(view: View, move: Move) -> str | None:
    """The shortest that reads back as the move: a clue with a comma in it needs quotes."""
    for answer in (", ".join(map(str, move)), json.dumps(move, ensure_ascii=False)):
        with suppress(MoveError):
            if move_from(view, reply := ANSWER_MARKERS[view.lang] + answer) == move:
                return reply
    return None
