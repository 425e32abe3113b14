"""How a view becomes a flat array, and how that array splits into named parts."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.envs.options import CheckedOptions
from dwenv.errors import ArgumentError, DwenvError
from dwenv.rules.board import Turn
from dwenv.rules.sets import RULE_SETS, RuleSet, Team, Words
from dwenv.rules.views import EncoderView, GuessView, View
from dwenv.words import Deck, Vocabulary

# In an array, this stands for no code, no slot or no move.
NONE = -1
ROLES = (None, "encoder", "decoder", "interceptor", "keyword_guesser")
_ROLE_NUMBER = {role: number for number, role in enumerate(ROLES)}
_WORD_PARTS = ("target", "draft", "clues", "keywords", "history")
Parts = dict[str, tuple[int, ...]]


def rounds_shown(rules: RuleSet) -> int:
    """Shorter games are padded, so that all the named rule sets have one layout."""
    return max(rules.rounds, RULE_SETS["dogwhistle"].rounds)


def longest_draft(rules: RuleSet) -> int:
    # A draft holds a turn's clues, or a tie-break's words before the last.
    return max(rules.code_length, rules.slots - 1)


def parts_of(rules: RuleSet) -> Parts:
    """A leading 2 is the seat's own team, then the opponents."""
    return {
        "role": (),
        "round": (),
        "step": (),
        "target": (),
        "code": (rules.code_length,),
        "draft": (longest_draft(rules),),
        "clues": (rules.code_length,),
        "keywords": (rules.slots,),
        "tokens": (2, 2),
        "history": (2, rules.slots, rounds_shown(rules)),
        "turns": (2, rounds_shown(rules), 3),
    }


def split_observation(observation: Any) -> dict[str, Any]:
    """`env.layout.split`, for the named rule sets."""
    return split_parts(observation, parts_of(RULE_SETS["dogwhistle"]))


def split_parts(observation: Any, parts: Parts) -> dict[str, Any]:
    flat = observation.get("observation") if isinstance(observation, dict) else observation
    ends = list(accumulate(map(prod, parts.values())))
    if flat is None or not getattr(flat, "shape", None):
        raise ArgumentError(f"an observation must be an array, or a dict that holds one, not {type(flat).__name__}")
    if flat.shape[-1] != ends[-1]:
        cause = f"expected an observation of {ends[-1]} numbers, not {flat.shape[-1]}"
        raise DwenvError(f"{cause}; split it with its own environment's layout.split or features.split")
    return {
        name: flat[..., end - prod(shape) : end].reshape((*flat.shape[:-1], *shape))
        for (name, shape), end in zip(parts.items(), ends, strict=True)
    }


@lru_cache(maxsize=8)
def _numbered(vocabulary: Vocabulary, deck: Deck) -> tuple[Words, Words, dict[str | None, int]]:
    """The words; the same with an empty text each for `empty` and `unknown`; and each word's id."""
    words = (*vocabulary, *(word for word in deck if word not in vocabulary))
    return words, (*words, "", ""), dict(zip(words, range(len(words)), strict=True))


class Layout:
    """Word ids for one vocabulary and deck, and observations in those ids.

    `words[id]` is the vocabulary, then the deck's other words. The two ids after those are `empty` and `unknown`.
    `codes[number]` is a code, and `parts` gives the shape of each part of an observation.
    """

    def __init__(self, setup: CheckedOptions) -> None:
        self.vocabulary, self.codes, self.parts = setup.vocabulary, setup.rules.codes, parts_of(setup.rules)
        self._starts = dict(zip(self.parts, accumulate(map(prod, self.parts.values()), initial=0), strict=False))
        self._rules, self._rounds = setup.rules, rounds_shown(setup.rules)
        self.words, self.texts, self._ids = _numbered(setup.vocabulary, setup.deck)
        self.empty, self.unknown = len(self.words), len(self.words) + 1
        self.blank = self._fill(self.empty, NONE, role=0, round=0, step=0, tokens=0)
        self._kept: dict[Team, tuple[Words, tuple[Turn, ...], NDArray[np.float32]]] = {}

    def id_of(self, word: str | None) -> int:
        found = self._ids.get(word)
        if found is None and word:
            found = self.vocabulary.find(word)
        return self.unknown if found is None else found

    def split(self, observation: Any) -> dict[str, Any]:
        """The named parts of a flat observation, or of a batch of them, in NumPy or torch."""
        return split_parts(observation, self.parts)

    def box(self) -> spaces.Box:
        return spaces.Box(self._fill(0, NONE), self._fill(self.unknown, max(len(self.codes), self._rounds)))

    def encode(self, view: View, draft: Sequence[str | None] = ()) -> NDArray[np.float32]:
        """The view as numbers, with the words that the seat has picked so far in this move."""
        flat = self._known(view).copy()
        if isinstance(view, EncoderView):
            head = [_ROLE_NUMBER[view.role], view.round, len(draft), self.id_of(view.keywords[view.code[len(draft)]])]
            head += view.code
        else:
            head = [_ROLE_NUMBER[view.role], view.round, len(draft), self.empty, *(NONE,) * self._rules.code_length]
        head += map(self.id_of, draft)
        if isinstance(view, GuessView):
            head += (*(self.empty,) * self.parts["draft"][0], *map(self.id_of, view.clues))
        flat[: len(head)] = head
        return flat

    def _known(self, view: View) -> NDArray[np.float32]:
        """Own keywords, tokens, histories and turns. They change once a round, so each team's are kept and added to."""
        keywords = view.known_keywords
        kept_keywords, turns, flat = self._kept.get(view.team, (None, (), self.blank))
        if kept_keywords is keywords and turns is view.turns:
            return flat
        if kept_keywords != keywords or view.turns[: len(turns)] != turns:
            turns, flat = (), self.blank
        flat, numbers = flat.copy(), self._rules.code_numbers
        for turn in view.turns[len(turns) :]:
            side = int(turn.team != view.team)
            for slot, clue in zip(turn.code, turn.clues or (), strict=False):
                flat[self._starts["history"] + (side * self._rules.slots + slot) * self._rounds + turn.round] = (
                    self.id_of(clue)
                )
            at = self._starts["turns"] + (side * self._rounds + turn.round) * 3
            flat[at : at + 3] = [numbers.get(code or (), NONE) for code in (turn.code, turn.decode, turn.intercept)]
        counts = [count for tokens in view.tokens for count in (tokens.interceptions, tokens.miscommunications)]
        flat[self._starts["tokens"] - len(keywords) : self._starts["history"]] = [*map(self.id_of, keywords), *counts]
        self._kept[view.team] = keywords, view.turns, flat
        return flat

    def _fill(self, words: int, others: int, **named: int) -> NDArray[np.float32]:
        values = [named.get(name, words if name in _WORD_PARTS else others) for name in self.parts]
        return np.repeat(np.array(values, np.float32), [prod(shape) for shape in self.parts.values()])
