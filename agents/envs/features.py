"""A view as word vectors and one-hot numbers, which a network can learn from."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import unit_rows
from dwenv.envs.layout import ROLES, longest_draft, rounds_shown, split_parts
from dwenv.envs.options import CheckedOptions
from dwenv.files.text import PathLike
from dwenv.rules.views import EncoderView, GuessView, View


class WordFeatures:
    """`parts` gives each part's shape, and `word_vectors` has a row for each word of the vocabulary."""

    def __init__(self, setup: CheckedOptions, vectors: PathLike | VectorTable) -> None:
        self._table = vectors if isinstance(vectors, VectorTable) else load_vectors(vectors, setup.lang)
        self._vocabulary = neighbours(self._table, setup.vocabulary)
        dim, slots, length = self._table.dim, setup.rules.slots, setup.rules.code_length
        drafted, self._rounds = longest_draft(setup.rules), rounds_shown(setup.rules)
        # Where each part starts in the block of vectors that ends an observation, and the block's end.
        self._rows = tuple(accumulate((1, drafted, length, slots, 2 * slots), initial=0))
        self.parts: dict[str, tuple[int, ...]] = {
            "role": (len(ROLES),),
            "step": (slots,),
            "code": (length, slots),
            "round": (),
            "tokens": (2, 2),
            "target": (dim,),
            "draft": (drafted, dim),
            "clues": (length, dim),
            "keywords": (slots, dim),
            "history": (2, slots, dim),
        }

    @property
    def word_vectors(self) -> NDArray[np.float32]:
        return self._vocabulary.vectors

    def space(self, unwrapped: Any) -> spaces.Dict:
        box = spaces.Box(-1, 1, (sum(map(prod, self.parts.values())),), np.float32)
        return spaces.Dict(observation=box, action_mask=unwrapped["action_mask"])

    def split(self, observation: Any) -> dict[str, Any]:
        """The named parts of an observation, or of a batch of them, in NumPy or torch."""
        return split_parts(observation, self.parts)

    def encode(self, view: View, draft: Sequence[str | None]) -> NDArray[np.float32]:
        target, drafted, clues, keywords, history, end = self._rows
        length, slots = self.parts["code"]
        code = view.code if isinstance(view, EncoderView) else ()
        placed = [
            *enumerate(draft, drafted),
            *enumerate(view.clues if isinstance(view, GuessView) else (), clues),
            *enumerate(view.known_keywords, keywords),
            (target, view.known_keywords[code[len(draft)]] if code else None),
        ]
        for turn in view.turns:
            first = history + slots * (turn.team != view.team)
            placed += [(first + slot, clue) for slot, clue in zip(turn.code, turn.clues or (), strict=False)]
        rows = np.zeros((end, self._table.dim), np.float32)
        for row, text in placed:
            if text:
                rows[row] += self._table.vector(text)

        one_hots = np.zeros(len(ROLES) + slots + length * slots, np.float32)
        ones = [ROLES.index(view.role), len(ROLES) + len(draft)]
        one_hots[ones + [len(ROLES) + slots * (1 + at) + slot for at, slot in enumerate(code)]] = 1
        counts = [view.round, *(n for tokens in view.tokens for n in (tokens.interceptions, tokens.miscommunications))]
        flat = np.concatenate([one_hots, np.divide(counts, self._rounds), unit_rows(rows).ravel()], dtype=np.float32)
        return np.clip(flat, -1, 1, out=flat)
