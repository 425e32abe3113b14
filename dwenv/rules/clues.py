"""Which clues are legal."""

from collections.abc import Collection

from dwenv.errors import IllegalMoveError
from dwenv.rules.sets import RuleSet, Words
from dwenv.words.spelling import MAX_CLUE_LENGTH, banned_strings, fold, spell_out


def clue_fault(clue: str, keywords: Words, rules: RuleSet, given: Collection[str] = ()) -> IllegalMoveError | None:
    """The rule that the clue breaks, if any. `given` holds the folded clues that the team may not repeat."""
    if len(clue) > MAX_CLUE_LENGTH:
        return IllegalMoveError("too_long", f"a clue has {len(clue)} characters, and the limit is {MAX_CLUE_LENGTH}")
    if not fold(clue):
        return IllegalMoveError("empty", "a clue is empty")
    spelled = spell_out(clue)
    for keyword in keywords:
        for banned in banned_strings(keyword, rules.bans_characters):
            if banned in spelled:
                part = "" if banned.strip() == fold(keyword) else f"{banned.strip()!r}, from "
                return IllegalMoveError("keyword", f"the clue {clue!r} holds {part}the keyword {keyword!r}")
    if not rules.clues_repeat and fold(clue) in given:
        return IllegalMoveError("repeated_clue", f"the team has already given the clue {clue!r}")
    return None
