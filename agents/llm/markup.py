"""Taking a chat model's dress off its clues: emphasis, brackets, numbering, and notes that give the slot away."""

import re
from collections.abc import Sequence

from dwenv.errors import MalformedMoveError
from dwenv.rules.views import EncoderView, View

_PAIRS = ("**", "__", "``", "<>", "[]", "{}", "$$", '""', "''", "“”", "‘’", "「」", "【】", "《》", "~~")
_SLOT = r"(?:slot|keyword|position|槽位|编号)\s*#?(?P<slot>[0-9])|(?P<hao>[0-9])\s*号位?"
_BEFORE = re.compile(
    rf"(?:{_SLOT}|(?:clue|word|线索)?\s*(?P<count>[0-9]))\s*[*_]*(?:[:：)）、]|\.(?![0-9])|[-=]>|→|- )", re.I
)
_AFTER = re.compile(rf"(?:[(（\[]|\s[-–—]\s|[-=]>|→)\s*(?:for\s+)?(?:{_SLOT}|(?P<bare>[0-9]))\s*[)）\]]?$", re.I)
_BULLET = re.compile(r"^(?:[-•]|\*(?=\s))\s*(?=[^\W0-9]|[*`\"])")
# What may be left over from a dress that we do not know. Quoted as JSON, a clue is given more benefit of the doubt.
_DOUBTFUL_IF_QUOTED = re.compile(rf"\*\*|`|\\|{_SLOT}", re.I)
_DOUBTFUL = re.compile(rf"""[*`\\<>{{}}[\]()（）"“”:：=→]|\s[-–—]\s|{_SLOT}""", re.I)
_MAX_DRESSED_LENGTH = 512


def bare_words(view: View, items: Sequence[str], quoted: bool) -> list[str]:
    """The words alone. Raises if their numbers could mean another order, or if a word is still in doubt."""
    slots = view.code if isinstance(view, EncoderView) else range(view.rules.slots)
    words = []
    for position, item in enumerate(items):
        word = _unwrapped(_BULLET.sub("", item[:_MAX_DRESSED_LENGTH].strip()))
        for note in (_BEFORE.match(word), _AFTER.search(word)):
            if note and (rest := word.replace(note[0], "", 1).strip()):
                number = int(next(filter(None, note.groups())))
                counts = note.groupdict().get("count") and number == position + 1
                if not counts and (number,) != tuple(slots[position : position + 1]):
                    raise MalformedMoveError("no_answer", "give the words alone, in order, with no numbers or slots")
                word = _unwrapped(rest)
        if (_DOUBTFUL_IF_QUOTED if quoted else _DOUBTFUL).search(word):
            raise MalformedMoveError(
                "no_answer", f"{word!r:.80} is not a bare word or phrase; leave out markup and notes"
            )
        words.append(word)
    return words


def _unwrapped(text: str) -> str:
    while len(text) > 2 and text[0] + text[-1] in _PAIRS:
        text = text[1:-1].strip()
    # Emphasis round a whole line reaches us as marks at one end of its first and last words.
    return text.strip("*` ") if text.startswith(("**", "`")) or text.endswith(("**", "`")) else text
