"""How a view becomes a flat array, and how that array splits into named parts."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.rules.board import Turn
from dwenv.rules.sets import CODE_INDEX, CODE_LENGTH, CODES, RULE_SETS, SLOTS, Team, Words
from dwenv.rules.views import EncoderView, GuessView, View

ROLES = (None, "encoder", "decoder", "interceptor", "keyword_guesser")
_ROLE_NUMBER = {role: number for number, role in enumerate(ROLES)}
MAX_ROUNDS = max(rules.rounds for rules in RULE_SETS.values())
NONE = -1

# A leading 2 is the seat's own team, then the opponents.
PARTS: dict[str, tuple[int, ...]] = {
    "role": (),
    "round": (),
    "step": (),
    "target": (),
    "code": (CODE_LENGTH,),
    "draft": (CODE_LENGTH,),
    "clues": (CODE_LENGTH,),
    "keywords": (SLOTS,),
    "tokens": (2, 2),
    "history": (2, SLOTS, MAX_ROUNDS),
    "turns": (2, MAX_ROUNDS, 3),
}
_WORD_PARTS = ("target", "draft", "clues", "keywords", "history")
_STARTS = dict(zip(PARTS, accumulate(map(prod, PARTS.values()), initial=0), strict=False))


def split_observation(observation: Any) -> dict[str, Any]:
    """The named parts of a flat observation, or of a batch of them, in NumPy or torch. See docs/environments.md."""
    return split_parts(observation, PARTS)


def split_parts(observation: Any, parts: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    flat = observation["observation"] if isinstance(observation, dict) else observation
    ends = list(accumulate(map(prod, parts.values())))
    if flat.shape[-1] != ends[-1]:
        raise DwenvError(f"expected an observation of {ends[-1]} numbers, not {flat.shape[-1]}")
    return {
        name: flat[..., end - prod(shape) : end].reshape((*flat.shape[:-1], *shape))
        for (name, shape), end in zip(parts.items(), ends, strict=True)
    }


class Layout:
    """Word ids for one vocabulary and deck, and observations in those ids.

    `words[id]` is the vocabulary, then the deck's other words. The two ids after those are `empty` and `unknown`.
    """

    def __init__(self, setup: CheckedOptions) -> None:
        self.vocabulary = setup.vocabulary
        self.words: Words = (*setup.vocabulary, *(word for word in setup.deck if word not in setup.vocabulary))
        self.empty, self.unknown = len(self.words), len(self.words) + 1
        self._ids: dict[str | None, int] = dict(zip(self.words, range(len(self.words)), strict=True))
        self.blank = self._fill(self.empty, NONE, role=0, round=0, step=0, tokens=0)
        self._kept: dict[Team, tuple[Words, tuple[Turn, ...], NDArray[np.float32]]] = {}

    def id_of(self, word: str | None) -> int:
        found = self._ids.get(word)
        if found is None and word:
            found = self.vocabulary.find(word)
        return self.unknown if found is None else found

    def box(self) -> spaces.Box:
        return spaces.Box(self._fill(0, NONE), self._fill(self.unknown, len(CODES)))

    def space(self, actions: int) -> spaces.Dict:
        return spaces.Dict(observation=self.box(), action_mask=spaces.Box(0, 1, (actions,), np.int8))

    def encode(self, view: View, draft: Sequence[str | None] = ()) -> NDArray[np.float32]:
        """The view as numbers, with the words that the seat has picked so far in this move."""
        flat = self._known(view).copy()
        if isinstance(view, EncoderView):
            head = [_ROLE_NUMBER[view.role], view.round, len(draft), self.id_of(view.keywords[view.code[len(draft)]])]
            head += view.code
        else:
            head = [_ROLE_NUMBER[view.role], view.round, len(draft), self.empty, *(NONE,) * CODE_LENGTH]
        head += map(self.id_of, draft)
        if isinstance(view, GuessView):
            head += (*(self.empty,) * CODE_LENGTH, *map(self.id_of, view.clues))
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
        flat = flat.copy()
        for turn in view.turns[len(turns) :]:
            side = int(turn.team != view.team)
            for slot, clue in zip(turn.code, turn.clues or (), strict=False):
                flat[_STARTS["history"] + (side * SLOTS + slot) * MAX_ROUNDS + turn.round] = self.id_of(clue)
            at = _STARTS["turns"] + (side * MAX_ROUNDS + turn.round) * 3
            flat[at : at + 3] = [CODE_INDEX.get(code or (), NONE) for code in (turn.code, turn.decode, turn.intercept)]
        counts = [count for tokens in view.tokens for count in (tokens.interceptions, tokens.miscommunications)]
        flat[_STARTS["tokens"] - len(keywords) : _STARTS["history"]] = [*map(self.id_of, keywords), *counts]
        self._kept[view.team] = keywords, view.turns, flat
        return flat

    def _fill(self, words: int, others: int, **named: int) -> NDArray[np.float32]:
        values = [named.get(name, words if name in _WORD_PARTS else others) for name in PARTS]
        return np.repeat(np.array(values, np.float32), [prod(shape) for shape in PARTS.values()])
