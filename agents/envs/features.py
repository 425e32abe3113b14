"""Observations that a network can learn from: word vectors, attribute ratings, or how alike clues and slots are."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain, islice, repeat
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dwenv.agents.interface.lexicon import Integers, Lexicon, Numbering, WordCache, positions_in
from dwenv.agents.interface.turns import NO_PLACE, TurnBatch, unit_vectors
from dwenv.agents.listeners.cosine import cosine_scores, raw_vectors
from dwenv.agents.listeners.knowledge import bundled_knowledge
from dwenv.agents.listeners.similarity import history_features
from dwenv.agents.ratings import public_ratings
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.envs.layout import ROLES, Parts, longest_draft, rounds_shown, split_parts
from dwenv.envs.options import CheckedOptions
from dwenv.files.text import PathLike
from dwenv.rules.views import EncoderView, GuessView, View
from dwenv.words import broad_vocabulary


class Features(ABC):
    """`parts` gives each part's shape, and `word_vectors` has a row for each word of the vocabulary."""

    parts: Parts

    def __init__(self, setup: CheckedOptions, vectors: PathLike | VectorTable) -> None:
        self.table = vectors if isinstance(vectors, VectorTable) else load_vectors(vectors, setup.lang)
        self.models, self._setup = self.table.models, setup
        self._vocabulary = neighbours(self.table, setup.vocabulary)

    @property
    def word_vectors(self) -> NDArray[np.float32]:
        return self._vocabulary.vectors

    def space(self, unwrapped: Any) -> spaces.Dict:
        box = spaces.Box(-1, 1, (sum(map(prod, self.parts.values())),), np.float32)
        return spaces.Dict(observation=box, action_mask=unwrapped["action_mask"])

    def split(self, observation: Any) -> dict[str, Any]:
        """The named parts of an observation, or of a batch of them, in NumPy or torch."""
        return split_parts(observation, self.parts)

    @abstractmethod
    def encode(self, view: View, draft: Sequence[str | None]) -> Floats:
        """From a view, whose words may be any text."""

    @abstractmethod
    def from_ids(self, parts: Mapping[str, Any], lexicon: Lexicon) -> Floats:
        """The same for a batch, from the parts of its observations in word ids."""


def make_features(setup: CheckedOptions, kind: str, vectors: PathLike | VectorTable) -> Features:
    if kind == "ratings":
        return RatingFeatures(setup)
    return (Similarities if kind == "similarities" else WordFeatures)(setup, vectors)


class WordFeatures(Features):
    def __init__(self, setup: CheckedOptions, vectors: PathLike | VectorTable) -> None:
        super().__init__(setup, vectors)
        dim, slots, length = self.table.dim, setup.rules.slots, setup.rules.code_length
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
        rows = np.zeros((end, self.table.dim), np.float32)
        for row, text in placed:
            if text:
                rows[row] += self.table.vector(text)

        one_hots = np.zeros(len(ROLES) + slots + length * slots, np.float32)
        ones = [ROLES.index(view.role), len(ROLES) + len(draft)]
        one_hots[ones + [len(ROLES) + slots * (1 + at) + slot for at, slot in enumerate(code)]] = 1
        counts = [view.round, *(n for tokens in view.tokens for n in (tokens.interceptions, tokens.miscommunications))]
        flat = np.concatenate([one_hots, np.divide(counts, self._rounds), unit_rows(rows).ravel()], dtype=np.float32)
        return np.clip(flat, -1, 1, out=flat)

    def from_ids(self, parts: Mapping[str, Any], lexicon: Lexicon) -> Floats:
        ids, count = {name: part.astype(np.intp) for name, part in parts.items()}, len(parts["role"])
        flat = np.empty((count, sum(map(prod, self.parts.values()))), np.float32)
        filled = self.split(flat)
        for name in ("role", "step", "code"):
            filled[name][:] = ids[name][..., None] == np.arange(filled[name].shape[-1])
        for name in ("round", "tokens"):
            filled[name][:] = parts[name] / self._rounds
        for name in ("target", "draft", "clues", "keywords"):
            filled[name][:] = unit_vectors(self.table)(lexicon, ids[name])
        history = ids["history"][..., : max(1, ids["round"].max())]
        filled["history"][:] = unit_rows(raw_vectors(self.table)(lexicon, history).sum(axis=3))
        return np.clip(flat, -1, 1, out=flat)


class Similarities(Features):
    """For a guesser, five numbers for each clue and slot, and zeros for any other role.

    They are the cosine with what stands for the slot, with the mean of its past clues and with the nearest of those;
    whether the clue is one of them; and whether the slot has any.
    """

    def __init__(self, setup: CheckedOptions, vectors: PathLike | VectorTable) -> None:
        super().__init__(setup, vectors)
        self.parts = {"similarities": (setup.rules.code_length, setup.rules.slots, 5)}

    def encode(self, view: View, draft: Sequence[str | None]) -> Floats:
        if not isinstance(view, GuessView):
            return np.zeros(prod(self.parts["similarities"]), np.float32)
        return self._of(TurnBatch.of([view], self._setup.deck, self._setup.vocabulary)).ravel()

    def from_ids(self, parts: Mapping[str, Any], lexicon: Lexicon) -> Floats:
        seen = np.zeros((len(parts["role"]), prod(self.parts["similarities"])), np.float32)
        for side, role in enumerate(("decoder", "interceptor")):
            if len(rows := np.flatnonzero(parts["role"] == ROLES.index(role))):
                ids = {name: part[rows].astype(np.intp) for name, part in parts.items()}
                history = ids["history"][:, side, :, : max(1, ids["round"].max())]
                turns = TurnBatch(
                    rules=self._setup.rules,
                    lang=self._setup.lang,
                    deck=self._setup.deck,
                    lexicon=lexicon,
                    round=ids["round"],
                    tokens=ids["tokens"],
                    history=history,
                    places=np.full(history.shape, NO_PLACE),
                    clues=ids["clues"],
                    keywords=ids["keywords"] if role == "decoder" else None,
                )
                seen[rows] = self._of(turns)
        return seen

    def _of(self, turns: TurnBatch) -> Floats:
        cosines, with_history = cosine_scores(self.table, turns)[..., None], history_features([self.table], turns)
        has_past = np.broadcast_to(turns.clue_counts()[:, None, :, None] > 0, cosines.shape)
        return np.concatenate([cosines, with_history, has_past], axis=-1).reshape(len(turns), -1).clip(-1, 1)


class RatingFeatures(Features):
    """Each vector has a number for each word of `vocabulary="broad"`, in the order of its actions.

    `target` and `keywords` are the public ratings. `history` is 1 for each attribute that a slot of the team whose
    code is in question has had. `draft` and `clues` are one-hot.
    `word_vectors` describe each attribute by the keywords that it fits.
    """

    def __init__(self, setup: CheckedOptions) -> None:
        self._setup, self._attributes, ratings = setup, broad_vocabulary(setup.lang), public_ratings(setup.lang)
        self.models = bundled_knowledge("public", setup.lang).provenance().models
        self._fit = WordCache(self._fit_of)
        fit = self._fit_of(ratings.deck).T
        self._word_vectors = unit_rows(fit - fit.mean(axis=1, keepdims=True))
        size, slots, length = len(self._attributes), setup.rules.slots, setup.rules.code_length
        self.parts = {
            "step": (slots,),
            "code": (length, slots),
            "round": (),
            "tokens": (2, 2),
            "target": (size,),
            "draft": (length - 1, size),
            "clues": (length, size),
            "keywords": (slots, size),
            "history": (slots, size),
        }

    @property
    def word_vectors(self) -> NDArray[np.float32]:
        return self._word_vectors

    def encode(self, view: View, draft: Sequence[str | None]) -> Floats:
        numbering, (length, slots) = Numbering(self._setup.vocabulary), self.parts["code"]

        def numbered(texts: Iterable[str | None], size: int) -> Integers:
            return numbering.numbers(text or "" for text in islice(chain(texts, repeat("")), size))

        code = view.code if isinstance(view, EncoderView) else ()
        history = [numbered(clues, 1 + max(map(len, view.history))) for clues in view.history]
        parts = {
            "role": ROLES.index(view.role),
            "step": len(draft),
            "code": code or [-1] * length,
            "round": view.round,
            "tokens": [(each.interceptions, each.miscommunications) for each in view.tokens],
            "target": numbered([view.known_keywords[code[len(draft)]]] if code else [], 1)[0],
            "draft": numbered(draft, length),
            "clues": numbered(getattr(view, "clues", ()), length),
            "keywords": numbered(view.known_keywords, slots),
            "history": [history, history],
        }
        return self.from_ids({name: np.array([part]) for name, part in parts.items()}, numbering.lexicon()).ravel()

    def from_ids(self, parts: Mapping[str, Any], lexicon: Lexicon) -> Floats:
        ids, count = {name: part.astype(np.intp) for name, part in parts.items()}, len(parts["round"])
        flat = np.zeros((count, sum(map(prod, self.parts.values()))), np.float32)
        filled = self.split(flat)
        for name in ("step", "code"):
            filled[name][:] = ids[name][..., None] == np.arange(filled[name].shape[-1])
        for name in ("round", "tokens"):
            filled[name][:] = parts[name] / rounds_shown(self._setup.rules)
        for name in ("target", "keywords"):
            filled[name][:] = self._fit(lexicon, ids[name])
        given = {"draft": ids["draft"][:, : len(filled["draft"][0]), None], "clues": ids["clues"][..., None]}
        given["history"] = ids["history"][np.arange(count), (ids["role"] == ROLES.index("interceptor")).astype(int)]
        for name, words in given.items():
            columns = positions_in(self._attributes)(lexicon, words)
            game, row, _ = cells = np.nonzero(columns >= 0)
            filled[name][game, row, columns[cells]] = 1
        return flat

    def _fit_of(self, keywords: Sequence[str]) -> Floats:
        ratings = public_ratings(self._setup.lang)
        fit = ratings.fit(keywords)[:, np.array([*map(ratings.attributes.find, self._attributes)])]
        return np.asarray(fit * np.array([*map(bool, keywords)])[:, None])
