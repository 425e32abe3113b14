"""From a view and a draft to an observation, and from an action back to a move.

`dwenv.envs.arrays.views` makes the same observations for many games at once, and a test holds the two equal.
"""

from functools import lru_cache
from operator import index
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.envs.layout import Layout
from dwenv.envs.options import CheckedOptions
from dwenv.errors import MalformedMoveError
from dwenv.rules.sets import Role, RuleSet, Words
from dwenv.rules.views import EncoderView, GuessView, KeywordView, View
from dwenv.words import Vocabulary

Observation = dict[str, NDArray[Any]]
# The words that a seat has picked so far in its move. `None` stands for an action that was no word.
Draft = tuple[str | None, ...]


class Observer:
    """For a seat that has every role, the actions are the codes, then the words, then pass.

    For one `role`, they are only that role's: the words for an encoder, and else the codes.
    """

    def __init__(self, setup: CheckedOptions, role: Role | None = None) -> None:
        self.layout, self.vocabulary, self.role = Layout(setup), setup.vocabulary, role
        self._codes = () if role == "encoder" else setup.rules.codes
        self._words = range(len(self._codes), len(self._codes) + len(setup.vocabulary) * (role in (None, "encoder")))
        self._words_in_move = {"encoder": setup.rules.code_length, "keyword_guesser": setup.rules.slots}
        self.actions = self._words.stop + (role is None)

    def space(self) -> spaces.Dict:
        return spaces.Dict(observation=self.layout.box(), action_mask=spaces.Box(0, 1, (self.actions,), np.int8))

    def observe(self, view: View, draft: Draft = ()) -> Observation:
        return {"observation": self.layout.encode(view, draft), "action_mask": self.action_mask(view, draft)}

    def action_mask(self, view: View, draft: Draft = ()) -> NDArray[np.int8]:
        """With no legal move, it allows pass or, if there is no pass, everything: samplers fail on an empty mask."""
        mask = np.zeros(self.actions, np.int8)
        has_move = True
        if isinstance(view, EncoderView):
            given = () if view.rules.clues_repeat else (*view.given, *filter(None, draft))
            mask[self._words.start : self._words.stop], has_move = _legal(
                self.vocabulary, view.rules, view.keywords, given
            )
        elif isinstance(view, KeywordView):
            mask[self._words.start : self._words.stop] = 1
        elif isinstance(view, GuessView):
            mask[: len(self._codes)] = 1
        if not has_move or view.role is None:
            mask[0 if self.role else -1 :] = 1
        return mask

    def take(self, role: Role | None, draft: Draft, action: Any) -> tuple[Draft, Any]:
        """The draft after this action, and the move if the action completes one, else `None`."""
        number = as_index(action)
        if (words_needed := self._words_in_move.get(role or "")) is None:
            return (), self._codes[number] if 0 <= number < len(self._codes) else number
        draft = (*draft, self._word(number))
        return ((), draft) if len(draft) == words_needed else (draft, None)

    def check(self, view: View, draft: Draft, action: Any) -> None:
        """Raise a `MoveError` unless the action is legal."""
        number = as_index(action)
        word = self._word(number)
        if word and isinstance(view, EncoderView) and (fault := view.fault(word, [*filter(None, draft)])):
            raise fault
        if not (0 <= number < self.actions and self.action_mask(view, draft)[number]):
            raise MalformedMoveError("malformed", f"the {view.role or 'idle seat'} may not take action {action!r}")

    def _word(self, action: int) -> str | None:
        return self.vocabulary.words[action - self._words.start] if action in self._words else None


def as_index(action: Any) -> int:
    """The action as an integer, or -1 for anything else."""
    try:
        return index(action.item() if isinstance(action, np.ndarray) and action.size == 1 else action)
    except TypeError:
        return -1


@lru_cache(maxsize=64)
def _legal(vocabulary: Vocabulary, rules: RuleSet, keywords: Words, given: Words) -> tuple[NDArray[np.int8], bool]:
    """Cached, since where clues may repeat an encoder has one mask for a whole game."""
    legal = EncoderView(rules=rules, keywords=keywords, code=()).legal_mask(vocabulary, given)
    return legal.view(np.int8), bool(legal.any())
