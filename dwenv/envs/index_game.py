"""A game played in numbered actions: the codes, then the vocabulary's words, then pass."""

from operator import index
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv import engine
from dwenv.envs.arrays.state import NONE
from dwenv.envs.game import Game
from dwenv.envs.layout import Layout
from dwenv.envs.options import CheckedOptions
from dwenv.errors import MalformedMoveError
from dwenv.rules.views import EncoderView, View


def as_index(action: Any) -> int:
    """The action as an integer, or -1 for anything else."""
    try:
        return index(action.item() if isinstance(action, np.ndarray) and action.size == 1 else action)
    except TypeError:
        return -1


class IndexGame(Game):
    """Words are picked one at a time into a seat's draft, and judged together, so that timing gives nothing away."""

    def __init__(self, setup: CheckedOptions) -> None:
        super().__init__(setup)
        self.layout = Layout(setup)
        self._first_word = len(setup.rules.codes)
        self._words_in_move = {"encoder": setup.rules.code_length, "keyword_guesser": setup.rules.slots}
        self.pass_action = self._first_word + len(setup.vocabulary)
        self.drafts: dict[str, tuple[str | None, ...]] = {}
        kinds = np.repeat(np.eye(3, dtype=np.int8), (self._first_word, len(setup.vocabulary), 1), axis=1)
        self._fixed_masks: dict[str | None, NDArray[np.int8]] = {
            "decoder": kinds[0],
            "interceptor": kinds[0],
            "keyword_guesser": kinds[1],
            None: kinds[2],
        }
        # Where clues may repeat, an encoder's mask holds for the whole game.
        self._clue_masks: dict[str, NDArray[np.int8]] = {}

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        super().reset(seed, options)
        self.drafts, self._clue_masks = {}, {}

    def act(self, seat: str, action: Any) -> list[float] | None:
        """Apply one action of a seat that owes a move."""
        number = as_index(action)
        needed = self._words_in_move.get(self.state.role(seat) or "")
        if self.setup.strict:
            self.check(seat, action)
        if needed is None:
            return self.play(seat, self.layout.codes[number] if 0 <= number < self._first_word else number)
        draft = (*self.drafts.pop(seat, ()), self._word(number))
        if len(draft) == needed:
            return self.play(seat, draft)
        self.drafts[seat] = draft
        self.illegal[seat] = 0
        return None

    def check(self, seat: str, action: Any) -> None:
        """Raise a `MoveError` unless the seat's mask allows the action."""
        number, view = as_index(action), engine.view(self.state, seat)
        if 0 <= number <= self.pass_action and self._mask(view, seat)[number]:
            return
        word = self._word(number)
        if word and isinstance(view, EncoderView) and (fault := view.fault(word, self._picked(seat))):
            raise fault
        raise MalformedMoveError("malformed", f"{seat} is {view.role or 'idle'}, and may not take action {action!r}")

    def observe(self, seat: str) -> dict[str, NDArray[Any]]:
        view = engine.view(self.state, seat)
        return {
            "observation": self.layout.encode(view, self.drafts.get(seat, ())),
            "action_mask": self._mask(view, seat),
        }

    def global_state(self) -> NDArray[np.float32]:
        """Every seat's observation in seat order, then each encoding team's code for this round."""
        state, seats = self.state, self.setup.rules.seats
        seen = [self.layout.encode(engine.view(state, seat), self.drafts.get(seat, ())) for seat in seats]
        no_code = (NONE,) * self.setup.rules.code_length
        codes = [no_code if state.over else row[state.board.round % len(row)] for row in state.deal.codes]
        return np.concatenate([*seen, *codes], dtype=np.float32)

    def state_space(self) -> spaces.Box:
        box, rules = self.layout.box(), self.setup.rules
        codes = np.ones(len(rules.encoding_teams) * rules.code_length, np.float32)
        low, high = [box.low] * rules.players, [box.high] * rules.players
        return spaces.Box(np.concatenate([*low, codes * NONE]), np.concatenate([*high, codes * (rules.slots - 1)]))

    def _word(self, action: int) -> str | None:
        first = self._first_word
        return self.setup.vocabulary.words[action - first] if first <= action < self.pass_action else None

    def _picked(self, seat: str) -> list[str]:
        return [word for word in self.drafts.get(seat, ()) if word]

    def _mask(self, view: View, seat: str) -> NDArray[np.int8]:
        if not isinstance(view, EncoderView):
            return self._fixed_masks[view.role].copy()
        if seat not in self._clue_masks or not view.rules.clues_repeat:
            legal = view.legal_mask(self.setup.vocabulary, self._picked(seat))
            mask = self._clue_masks[seat] = np.zeros(self.pass_action + 1, np.int8)
            mask[self._first_word : -1], mask[-1] = legal.view(np.int8), not legal[legal.argmax()]
        return self._clue_masks[seat].copy()
