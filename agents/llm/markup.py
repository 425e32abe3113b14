"""Removing markup from a model's words: emphasis, brackets, numbering, and notes that would reveal the slot."""

import re
from collections.abc import Sequence

from dwenv.errors import MalformedMoveError
from dwenv.rules.views import EncoderView, View

_PAIRS = ("**", "__", "``", "<>", "[]", "{}", "$$", '""', "''", "“”", "‘’", "「」", "【】", "《》")
_SLOT = r"(?:slot|keyword|position|槽位|编号)\s*#?(?P<slot>[0-9])|(?P<hao>[0-9])\s*号位?"
_NUMBER_BEFORE = re.compile(
    rf"(?:{_SLOT}|(?:clue|word|线索)?\s*(?P<count>[0-9]))\s*[*_]*(?:[:：)）、]|\.(?![0-9])|[-=]>|→|- )", re.I
)
_NUMBER_AFTER = re.compile(rf"(?:[(（\[]|\s[-–—]\s|[-=]>|→)\s*(?:for\s+)?(?:{_SLOT}|(?P<bare>[0-9]))\s*[)）\]]?$", re.I)
_BULLET = re.compile(r"^(?:[-•]|\*(?=\s))\s*(?=[^\W0-9]|[*_`\"])")
# Outside JSON, only up to three plain words can be told from a remark.
_PLAIN_WORD = r"(?!(?:and|or)\b(?!-))[^\W_](?:[^\W_]|['’&+%·-])*"
_PLAIN_PHRASE = re.compile(rf"{_PLAIN_WORD}(?: {_PLAIN_WORD}){{0,2}}", re.I)
_LEFT_OVER_MARKUP = re.compile(rf"\*\*|~~|`|\\|{_SLOT}", re.I)
# What the prompts' examples have in the place of words.
_PLACEHOLDER = re.compile(
    r"(?:first|second|third|fourth) (?:clue|word)|(?:clue|word) ?[0-9]|(?:线索|词)[一二三四0-9]|[.…]+", re.I
)
_MAX_ITEM_LENGTH = 512


def in_doubt(detail: str) -> MalformedMoveError:
    return MalformedMoveError("no_answer", detail)


def bare_words(view: View, items: Sequence[str], quoted: bool) -> list[str]:
    """The words alone. Raises if their numbers could mean another order, or if a word is still in doubt."""
    slots = view.code if isinstance(view, EncoderView) else range(view.rules.slots)
    words = []
    for position, item in enumerate(items):
        word = _BULLET.sub("", item[:_MAX_ITEM_LENGTH].strip())
        word = _unwrapped(word.removeprefix("and ") if position == len(items) - 1 and not quoted else word, quoted)
        for note in (_NUMBER_BEFORE.match(word), _NUMBER_AFTER.search(word)):
            if note and (rest := word.replace(note[0], "", 1).strip()):
                number = int(next(filter(None, note.groups())))
                counts_from_one = note.groupdict().get("count") and number == position + 1
                if not counts_from_one and (number,) != tuple(slots[position : position + 1]):
                    raise in_doubt("give the words alone, in order, with no numbers or slots")
                word = _unwrapped(rest, quoted)
        if is_filler(word) or not (quoted or is_plain(word)):
            raise in_doubt(f"{word!r:.80} is not a word or short phrase of your own; leave out markup and notes")
        words.append(word)
    return words


def is_plain(phrase: str) -> bool:
    return _PLAIN_PHRASE.fullmatch(phrase) is not None


def is_filler(word: str) -> bool:
    """Whether the word is from a prompt's example, or still holds markup or a slot's number."""
    return bool(_PLACEHOLDER.fullmatch(word) or _LEFT_OVER_MARKUP.search(word))


def _unwrapped(text: str, quoted: bool) -> str:
    while len(text) > 2 and text[0] + text[-1] in _PAIRS:
        text = text[1:-1].strip()
    # Emphasis around a whole line leaves marks at one end of its first and last words.
    return text if quoted else text.strip("*_` ")
