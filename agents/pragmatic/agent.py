"""The `pragmatic` agent's three roles, and its account of itself."""

import numpy as np
from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.embedding import EmbeddingAgent
from dwenv.agents.pragmatic.beliefs import SHARPNESS, Beliefs, beliefs_for, centroids, summed
from dwenv.agents.pragmatic.speaker import Weighing, weigh
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.errors import DwenvError
from dwenv.rules.clues import clue_fault
from dwenv.rules.sets import CODE_LENGTH, Words
from dwenv.rules.views import DecoderView, EncoderView, GuessView, KeywordView, View

# Beside its keyword, what each of a slot's past clues counts for when decoding.
OWN_HISTORY = 0.1
# A keyword may be in no deck, so an interceptor also goes by plain likeness to a slot's past clues.
LIKENESS = 1.0
_LEAST_NOISE = 0.005


class Candidate(Struct, frozen=True):
    """Three clues, with the agent's own estimates: of being decoded, of being intercepted, and of the team's score."""

    clues: Words
    decoded: float
    intercepted: float
    value: float


class Explanation(Struct, frozen=True):
    """`candidates` are an encoder's best triples. `beliefs` give, for each slot, the keywords that an outsider would
    think likeliest from `view.history`, with their chances."""

    candidates: list[Candidate]
    beliefs: list[list[tuple[str, float]]]


class PragmaticAgent(EmbeddingAgent):
    """Weighs being understood against being intercepted. `noise` is how far it expects listeners to differ from it."""

    def __init__(self, vectors: str | VectorTable = "default", noise: float = 0.08, encoding: str = "utf-8") -> None:
        if not _LEAST_NOISE <= noise <= 1:
            raise DwenvError(f"pragmatic's noise must be between {_LEAST_NOISE} and 1, not {noise}")
        super().__init__(vectors, encoding)
        self.noise = noise

    def encode(self, view: EncoderView, rng: Generator) -> Words:
        weighing = weigh(view, self.clue_space(view.lang), self.noise)
        return self._candidate(view, weighing, int(weighing.value.argmax())).clues if weighing else ("",) * CODE_LENGTH

    def score(self, view: GuessView) -> Floats:
        table = self.table(view.lang)
        clues = table.embed(view.clues)
        if isinstance(view, DecoderView):
            said = summed(table, view.history)
            return clues @ unit_rows(table.embed(view.keywords) + OWN_HISTORY * said).T
        beliefs = self._beliefs(view)
        likelihood = beliefs.log_likelihood(clues, beliefs.posterior(view.history))
        scores: Floats = likelihood / SHARPNESS + LIKENESS * clues @ centroids(table, view.history).T
        return scores

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Words:
        """For each slot, the likeliest keyword that is not the team's own and that the slot's clues do not rule out."""
        guesses: list[str] = []
        for clues, likeliest in zip(view.history, self.explain(view, count=16).beliefs, strict=True):
            words = [word for word, _ in likeliest]
            taken = {*view.own_keywords, *guesses}
            possible = (w for w in words if w not in taken and not any(clue_fault(c, (w,), view.rules) for c in clues))
            guesses.append(next(possible, words[0]))
        return tuple(guesses)

    def explain(self, view: View, count: int = 5) -> Explanation:
        """The `count` likeliest keywords for each slot and, for an encoder's view, its `count` best candidates."""
        beliefs = self._beliefs(view)
        likeliest = [
            [(beliefs.deck[at], float(chances[at])) for at in np.argsort(-chances, kind="stable")[:count].tolist()]
            for chances in beliefs.posterior(view.history)
        ]
        weighing = weigh(view, self.clue_space(view.lang), self.noise) if isinstance(view, EncoderView) else None
        if not weighing:
            return Explanation([], likeliest)
        ranked = (self._candidate(view, weighing, at) for at in np.argsort(-weighing.value, axis=None, kind="stable"))
        distinct = {candidate.clues: candidate for candidate in ranked if candidate.value > -np.inf}
        return Explanation(list(distinct.values())[:count], likeliest)

    def _beliefs(self, view: View) -> Beliefs:
        return beliefs_for(self.table(view.lang), self.keyword_deck(view.lang), self.clue_words(view.lang))

    def _candidate(self, view: View, weighing: Weighing, number: int) -> Candidate:
        picks, words = np.unravel_index(number, weighing.value.shape), self.clue_words(view.lang).words
        clues = tuple([words[finalists[pick]] for finalists, pick in zip(weighing.words, picks, strict=True)])
        return Candidate(clues, *(float(estimates[picks]) for estimates in weighing[1:]))
