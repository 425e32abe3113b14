"""Reading a reply's move: take off the reasoning, take the answer that ends it, and refuse what is in doubt."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from dwenv.agents.llm.markup import bare_words, in_doubt
from dwenv.agents.llm.replies import Reply, split_reasoning
from dwenv.errors import MalformedMoveError
from dwenv.rules.moves import Move, check_move, parse_move
from dwenv.rules.views import GuessView, View
from dwenv.rules.wording import example_code

ANSWER_MARKERS = {"en": "Answer: ", "zh": "答案："}
# The rule and the detail of the fault, for each `Reply.finish` that leaves no answer.
_UNFINISHED = {
    "length": ("cut_off", "the reply was cut off at the token limit"),
    "content_filter": ("filtered", "the server's content filter withheld the reply"),
    "unparsable": ("no_answer", "the server could not parse the reply"),
}
# Only the end of a reply is read.
_MAX_LENGTH = 2**16
_FORMATTING = re.compile(r"```(?:[a-z]*[ \t\r]*$)?|\\[()[\]]|</?(?:answer|clues?|b|i|em|strong)>", re.I | re.M)
_LATEX = re.compile(r"\\(?:boxed|text|textbf|mathrm)\{([^{}]*)\}")
_SIGN_OFF = re.compile(r"\n(?:good luck|(?:I )?hope th(?:is|at) helps|祝你?好运)[!！.。]?\Z", re.I)
# Quoted text is matched too, so that a marker inside a quoted clue is passed over.
_MARKER = re.compile(r'(?P<marker>(?:answer(?: is)?|答案[是为]?)[*_ ]{0,4}[:：])|"[^"\n]*"|“[^“”\n]*”', re.I)
_DECORATION = " \t\r\n*_`$.。"
_CODE = re.compile(r"""[\d\s,，、;\-–—→>\[\]()（）【】{}"'*`]+""")
_LIST_ITEM = re.compile(r"\s*(?:[-•]|\*\s|[0-9][.)、])")


def read_move(view: View, reply: Reply) -> Move:
    """The legal move that the reply ends on, or else a `MoveError`."""
    if reply.finish in _UNFINISHED:
        raise MalformedMoveError(*_UNFINISHED[reply.finish])
    if reply.refusal:
        raise MalformedMoveError("refused", f"the model refused: {reply.refusal:.300}")
    text = _FORMATTING.sub("", split_reasoning(reply.text)[1][-_MAX_LENGTH:])
    text = _SIGN_OFF.sub("", _LATEX.sub(r"\1", _LATEX.sub(r"\1", text)).strip()).strip()
    if not text:
        raise MalformedMoveError("empty_reply", "the reply is empty")
    markers = [each for each in _MARKER.finditer(text) if each["marker"]]
    if markers and _json_list(text) is None:
        answer = text[markers[-1].end() :]
        if isinstance(view, GuessView) and _ends_with_echo(view, text, markers[0].end()):
            raise in_doubt("the reply ends with the example, and not with its own answer")
    else:
        # With no marker, only a code or JSON counts: any sentence could pass for words between commas.
        starts = 0, text.rfind("\n[") + 1, text.rfind("\n{") + 1, text.rfind("\n") + 1
        endings = (text[start:].strip(_DECORATION) for start in starts)
        answer = next((each for each in endings if _json_list(each) is not None or _CODE.fullmatch(each)), "")
    return check_move(view, _parse(view, answer.strip(_DECORATION)))


def _ends_with_echo(view: GuessView, text: str, first_answer_start: int) -> bool:
    """Whether the prompt's example line follows another answer. On its own, the example is as good a code as any."""
    example = str(list(example_code(view.rules)))
    is_example = text.splitlines()[-1].strip(_DECORATION).endswith(ANSWER_MARKERS[view.lang] + example)
    return is_example and not text[first_answer_start:].lstrip(_DECORATION).startswith(example)


def _parse(view: View, answer: str) -> Any:
    """The whole of the answer as a move. More text after a move may withdraw it, so that is no answer."""
    items, lines = _json_list(answer), [line for line in answer.splitlines() if line.strip()]
    if isinstance(view, GuessView):
        code = answer if items is None else str(items)
        if _CODE.fullmatch(code) and (items is not None or len(lines) == 1):
            return parse_move(view.rules, view.role, code)
    elif items is not None:
        return bare_words(view, items, quoted=True) if all(isinstance(item, str) for item in items) else items
    elif len(lines) == 1 or (lines and all(map(_LIST_ITEM.match, lines))):
        return bare_words(view, parse_move(view.rules, view.role, answer.strip("[]【】{}")), quoted=False)
    raise in_doubt("the reply does not end with an answer")


def _json_list(text: str) -> list[Any] | None:
    """The list that the text is in JSON: alone, or as an object's `answer` or its one list."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        found = msgspec.json.decode(text)
        values = ([found["answer"]] if "answer" in found else found.values()) if isinstance(found, dict) else [found]
        lists = [each for each in values if isinstance(each, list)]
        return lists[0] if len(lists) == 1 else None
    return None
