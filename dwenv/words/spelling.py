"""How words are compared, and what a keyword bans.

A keyword bans a few strings. `spell_out` expands a clue into a text in which a substring search finds them. The same
search serves a single clue and, in `Vocabulary`, twenty thousand words at once.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import combinations, groupby

Words = tuple[str, ...]

MAX_CLUE_LENGTH = 64

_HAN_RANGES = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HAN = re.compile(f"[{_HAN_RANGES}]")
_WORD = re.compile(rf"[{_HAN_RANGES}]+|[^\W_{_HAN_RANGES}]+")
# Unicode's default ignorable code points, and the controls other than white space.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)
_HAN_RUN = re.compile(f"{HAN.pattern}+")


@lru_cache(maxsize=2**16)
def fold(text: str) -> str:
    """The normal form in which words are compared: case, width, script and invisible characters do not count."""
    if text.isascii() and text.isprintable():
        return text.lower().strip()
    return simplified(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))).casefold().strip()


def simplified(text: str) -> str:
    """With traditional Chinese characters as simplified ones, one for one."""
    return _HAN_RUN.sub(lambda run: _converter()(run[0]), text)


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


@lru_cache(maxsize=2**16)
def spell_out(clue: str) -> str:
    """The folded clue; its words, with a space on either side of each; and the words that it spells across gaps.

    Those are the whole clue run together, and any row of single letters. Longer words that merely meet, as in
    "to be an actor", spell nothing.
    """
    folded = fold(clue)
    words = _WORD.findall(folded)
    joined = ["".join(words)] if len(words) > 1 else []
    for is_letter, row in groupby(words, lambda word: len(word) == 1):
        letters = "".join(row) if is_letter else ""
        joined += [letters[start:end] for start, end in combinations(range(len(letters) + 1), 2) if end - start > 1]
    return f"{folded}\n {' '.join(words)} " + "".join(f"\n {word} " for word in joined)


@lru_cache(maxsize=2**14)
def banned_strings(keyword: str, bans_characters: bool) -> Words:
    """The strings that this keyword bans from a spelled-out clue."""
    folded = fold(keyword)
    words = _WORD.findall(folded)
    if HAN.search(folded):
        return tuple(dict.fromkeys("".join(folded.split()) if bans_characters else (folded, "".join(words))))
    phrases = dict.fromkeys((" ".join(words), "".join(words))) if words else ()
    return tuple(f" {form} " for phrase in phrases for form in (phrase, *_plurals(phrase))) or (folded,)


def resembles(clue: str, keyword: str) -> bool:
    """For words in letters: whether the two begin with the same three, share a run of four, or one holds the other."""
    clue, keyword = fold(clue), fold(keyword)
    if not keyword or HAN.search(keyword):
        return False
    runs = (keyword[start : start + 4] for start in range(max(1, len(keyword) - 3)))
    return clue[:3] == keyword[:3] or (len(clue) > 2 and clue in keyword) or any(run in clue for run in runs)


def _plurals(word: str) -> Words:
    if word.endswith(("s", "x", "z", "ch", "sh", "o")):
        return word + "s", word + "es"
    if re.search("[^aeiou]y$", word):
        return word + "s", word[:-1] + "ies"
    return (word + "s",)
