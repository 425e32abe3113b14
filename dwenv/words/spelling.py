"""How words are compared, and what a keyword bans.

A keyword bans a few strings, and a clue is spelled out so that a substring search finds them. That one search
serves a single clue and, in `Vocabulary`, twenty thousand words at once.
"""

import re
import unicodedata
from functools import lru_cache

from dwenv.rules.sets import Words

MAX_CLUE_LENGTH = 64

_HAN_RANGES = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HAN = re.compile(f"[{_HAN_RANGES}]")
_WORD = re.compile(rf"[{_HAN_RANGES}]+|[^\W_{_HAN_RANGES}]+")


def fold(text: str) -> str:
    """The form in which words are compared."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


@lru_cache(maxsize=2**16)
def spell_out(clue: str) -> str:
    """The folded clue, then its words with a space on either side of each."""
    folded = fold(clue)
    return f"{folded}\n {' '.join(_WORD.findall(folded))} "


@lru_cache(maxsize=2**14)
def banned_strings(keyword: str, bans_characters: bool) -> Words:
    """What a spelled-out clue may not hold, on account of this keyword."""
    folded = fold(keyword)
    if HAN.search(folded):
        return tuple(dict.fromkeys("".join(folded.split()))) if bans_characters else (folded,)
    phrase = " ".join(_WORD.findall(folded))
    return tuple(f" {form} " for form in (phrase, *_plurals(phrase))) if phrase else (folded,)


def _plurals(word: str) -> Words:
    if word.endswith(("s", "x", "z", "ch", "sh", "o")):
        return word + "s", word + "es"
    if re.search("[^aeiou]y$", word):
        return word + "s", word[:-1] + "ies"
    return (word + "s",)
