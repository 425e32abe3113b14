"""The `pragmatic` agent's three roles, and its account of itself."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.listeners.beliefs import Beliefs, beliefs_for
from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.listeners.heard import Heard, Listener
from dwenv.agents.listeners.naming import likeliest, name_keywords
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.agents.pragmatic.speaker import Weighing, weigh
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, KeywordView, View

# Beside its keyword, what each of a slot's past clues counts for when decoding.
OWN_HISTORY = 0.1
_LEAST_NOISE = 0.005


class Candidate(Struct, frozen=True):
    """A turn's clues, with the agent's estimates of being decoded, of being intercepted, and of the team's score."""

    clues: Words
    decoded: float
    intercepted: float
    value: float


class Explanation(Struct, frozen=True):
    """`candidates` are an encoder's best turns. `beliefs` give, for each slot, the keywords that an outsider would
    think likeliest from `view.history`, with their chances."""

    candidates: list[Candidate]
    beliefs: list[list[tuple[str, float]]]


class _PragmaticListener(NamedTuple):
    table: VectorTable
    beliefs: Callable[[], Beliefs]

    def scores(self, heard: Heard) -> Floats:
        if heard.keywords is None:
            return self.beliefs().scores(heard)
        reminded = unit_rows(heard.options(self.table) + OWN_HISTORY * heard.said(self.table))
        return cosines(heard.lexicon.units(self.table)[heard.clues], reminded)


class PragmaticAgent(EmbeddingAgent):
    """Weighs being understood against being intercepted. `noise` is how far it expects listeners to differ from it."""

    @checked
    def __init__(
        self, vectors: PathLike | VectorTable = "default", noise: float = 0.08, encoding: str = "utf-8"
    ) -> None:
        if not _LEAST_NOISE <= noise <= 1:
            raise DwenvError(f"pragmatic's noise must be between {_LEAST_NOISE} and 1, not {noise}")
        super().__init__(vectors, encoding)
        self.noise = noise

    def encode(self, view: EncoderView, rng: Generator) -> Words:
        weighing = weigh(view, self.clue_space(view.lang), self.noise)
        if not weighing:
            return ("",) * len(view.code)
        return self._candidate(view, weighing, int(weighing.value.argmax())).clues

    def listener(self, lang: str) -> Listener:
        return _PragmaticListener(self.table(lang), partial(self._beliefs, lang))

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Words:
        beliefs = self._beliefs(view.lang)
        return name_keywords(view, beliefs.deck, beliefs.posterior(Heard.of([view]))[0])

    def explain(self, view: View, count: int = 5) -> Explanation:
        """The `count` likeliest keywords for each slot and, for an encoder's view, its `count` best candidates."""
        beliefs = self._beliefs(view.lang)
        suspects = likeliest(beliefs.deck, beliefs.posterior(Heard.of([view]))[0], count)
        weighing = weigh(view, self.clue_space(view.lang), self.noise) if isinstance(view, EncoderView) else None
        if not weighing:
            return Explanation([], suspects)
        ranked = (self._candidate(view, weighing, at) for at in np.argsort(-weighing.value, axis=None, kind="stable"))
        distinct = {candidate.clues: candidate for candidate in ranked if candidate.value > -np.inf}
        return Explanation(list(distinct.values())[:count], suspects)

    def _beliefs(self, lang: str) -> Beliefs:
        return beliefs_for(self.table(lang), self.keyword_deck(lang), self.clue_words(lang))

    def _candidate(self, view: View, weighing: Weighing, number: int) -> Candidate:
        picks, words = np.unravel_index(number, weighing.value.shape), self.clue_words(view.lang).words
        clues = tuple([words[finalists[pick]] for finalists, pick in zip(weighing.words, picks, strict=True)])
        return Candidate(clues, *(float(estimates[picks]) for estimates in weighing[1:]))
