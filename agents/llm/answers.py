"""Finding a reply's final answer. Where there is doubt, there is no answer, and the model is asked again."""

import json
import re
from contextlib import suppress
from itertools import takewhile
from typing import Any

from dwenv.agents.llm.markup import bare_words
from dwenv.agents.llm.replies import Reply
from dwenv.errors import MalformedMoveError
from dwenv.rules.moves import Move, check_move, parse_move
from dwenv.rules.views import GuessView, View

_MAX_REPLY_LENGTH = 2**20
_THOUGHT_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
_FENCE = re.compile(r"```(?:[a-z]*[ \t\r]*$)?", re.MULTILINE)
# After a quotation mark in mid-line, the word is more likely part of a clue that the model is quoting.
_MARKER = re.compile(r'^(?:[^\w\n]{0,8}|[^"“\n]*?)(?:answer|答案)[*_" ]{0,4}[:：]', re.IGNORECASE | re.MULTILINE)
_DECORATION = " \t\r\n*_`.。"
_WRAPPER = re.compile(r"\\[()[\]]|</?(?:answer|clues?|b|i|em|strong)>", re.IGNORECASE)
_LATEX = re.compile(r"\\(?:boxed|text|textbf|mathrm)\{([^{}]*)\}")
_LIST_ITEM = re.compile(r"[-•]|\*\s|[0-9][.)]")


def without_thoughts(text: str) -> str:
    """Either tag may be missing: some chat templates write the first, and a reply may end before the second."""
    return _THOUGHT_START.split(_THOUGHT_END.split(text)[-1])[0].strip()


def read_move(view: View, reply: Reply) -> Move:
    """The legal move that the reply ends on, or else a `MoveError`."""
    if reply.finish == "length":
        raise MalformedMoveError("cut_off", "the reply was cut off at the token limit")
    if reply.finish == "content_filter":
        raise MalformedMoveError("filtered", "the server's content filter withheld the reply")
    if reply.refusal:
        raise MalformedMoveError("refused", f"the model refused: {reply.refusal:.300}")
    text = _WRAPPER.sub("", _FENCE.sub("", without_thoughts(reply.text[-_MAX_REPLY_LENGTH:]))).strip()
    text = _LATEX.sub(r"\1", _LATEX.sub(r"\1", text))
    if not text:
        raise MalformedMoveError("empty_reply", "the reply is empty")
    *_, after_marker = parts = _MARKER.split(text)
    last_line = text.splitlines()[-1].strip(_DECORATION)
    if _is_bare_answer(view, last_line):
        answer = last_line
    elif len(parts) > 1 or _is_bare_answer(view, text):
        answer = after_marker.strip(_DECORATION + "$")
    else:
        raise MalformedMoveError("no_answer", "the reply does not end with an answer")
    return check_move(view, _parse(view, answer))


def _is_bare_answer(view: View, text: str) -> bool:
    if isinstance(view, GuessView):
        return isinstance(parse_move(view.rules, view.role, text), tuple)
    items, length = _leading_list(text)
    return length == len(text) > 0 and all(isinstance(item, str) for item in items)


def _parse(view: View, answer: str) -> Any:
    items, length = _leading_list(answer)
    first, *further = [line.strip() for line in answer.splitlines() if line.strip()] or [""]
    if isinstance(view, GuessView):
        return parse_move(view.rules, view.role, str(items) if length else first.strip(_DECORATION))
    if not length:
        is_listed = _LIST_ITEM.match(first) and further and _LIST_ITEM.match(further[0])
        text = "\n".join(takewhile(_LIST_ITEM.match, [first, *further])) if is_listed else first.strip("[]【】{}.。 ")
        items = parse_move(view.rules, view.role, text)
    return bare_words(view, items, quoted=bool(length)) if all(isinstance(item, str) for item in items) else items


def _leading_list(text: str) -> tuple[list[Any], int]:
    """The JSON list that the text starts with, alone or as an object's one value, and its length in characters."""
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            found, length = json.JSONDecoder().raw_decode(text)
            lists = [each for each in found.values() if isinstance(each, list)] if isinstance(found, dict) else [found]
            if len(lists) == 1:
                return lists[0], length
    return [], 0
