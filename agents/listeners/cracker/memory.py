"""The turns that a cracker has studied."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dwenv.agents.interface.lexicon import Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cracker.spelling import SlotCounts, spelling_keys
from dwenv.words import Deck
from dwenv.words.spelling import fold


@dataclass(frozen=True, eq=False)
class Memory:
    """`clues`, the keywords that were their `targets`, and `code` are (turns, clues). Words index `texts`."""

    texts: tuple[str, ...]
    clues: Integers
    targets: Integers
    code: Integers
    round: Integers

    @classmethod
    def of(cls, turns: TurnBatch) -> "Memory":
        """From turns that have their clues, keywords and codes."""
        used, words = np.unique(np.stack([turns.clues, turns.targets()]), return_inverse=True)
        clues, targets = words.astype(np.int32)
        return cls(tuple(turns.lexicon.texts(used)), clues, targets, turns.known_code, turns.round)

    @classmethod
    def empty(cls) -> "Memory":
        nothing = np.zeros((0, 1), np.int32)
        return cls((), nothing, nothing, nothing, nothing[:, 0])

    def followed_by(self, later: "Memory", most_turns: int) -> "Memory":
        """The last `most_turns` turns of the two."""
        if self.code.shape[1] != later.code.shape[1]:
            return later
        texts, shift = self.texts + later.texts, len(self.texts)
        pairs = np.concatenate([[self.clues, self.targets], np.add([later.clues, later.targets], shift)], axis=1)
        used, words = np.unique(pairs[:, -most_turns:], return_inverse=True)
        code = np.concatenate([self.code, later.code])[-most_turns:]
        round = np.concatenate([self.round, later.round])[-most_turns:]
        clues, targets = words.astype(np.int32)
        return Memory(tuple([texts[at] for at in used.tolist()]), clues, targets, code, round)

    def pair_counts(self, deck: Deck) -> tuple[dict[str, int], csr_array]:
        """A row for each folded clue, and (rows + 1, deck): its uses for each keyword. The last row is zeros."""
        row_of: dict[str, int] = {}
        rows = np.array([row_of.setdefault(fold(text), len(row_of)) for text in self.texts], np.intp)[self.clues]
        columns = np.array([-1 if at is None else at for at in map(deck.find, self.texts)], np.intp)[self.targets]
        in_deck = columns >= 0
        ones = np.ones(in_deck.sum(), np.float32)
        return row_of, csr_array((ones, (rows[in_deck], columns[in_deck])), shape=(len(row_of) + 1, len(deck)))

    @cached_property
    def slot_counts(self) -> SlotCounts:
        return SlotCounts(spelling_keys(self.texts)[self.clues], self.round, self.code)
