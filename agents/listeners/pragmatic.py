"""The listener of `pragmatic`, which needs no training."""

from functools import lru_cache

import numpy as np

from dwenv.agents.interface.turns import TurnBatch, in_parts
from dwenv.agents.interface.vector_source import UsesVectors
from dwenv.agents.listeners.cosine import raw_vectors
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.words import Deck, Vocabulary

# The speaker is modelled as P(word | keyword) ∝ exp(SHARPNESS x cosine).
SHARPNESS = 14.0
# Real speakers differ from that model, so each past clue counts as only this part of an observation.
TEMPERING = 0.7
# In decoding, the weight of each of a slot's past clues, beside a weight of 1 for its keyword.
OWN_HISTORY = 0.1
_WORDS_FOR_NORMALISING = 4096
# Words nearer than this are mostly the keyword's own forms, which a speaker may not say.
_NEAREST_CLUE = 0.6
_KEYWORDS_AT_ONCE = 2**15


class PragmaticListener(UsesVectors):
    """As an interceptor it keeps a posterior over the deck for each slot.

    A keyword may be in no deck, so it adds each clue's cosine with the mean of the slot's past clues.
    """

    def scores(self, turns: TurnBatch) -> Floats:
        if turns.keywords is None:
            return in_parts(self._interceptor_scores, turns, 1 + _KEYWORDS_AT_ONCE // len(turns.deck))
        table = self.table(turns.lang)
        past_clues = turns.vectors(table, turns.history).sum(axis=2)
        slots = unit_rows(turns.vectors(table, turns.keywords) + OWN_HISTORY * past_clues)
        return turns.vectors(table, turns.clues) @ slots.mT

    def posterior(self, turns: TurnBatch) -> Floats:
        """(turns, slots, deck). A slot with no clues yet has the uniform prior."""
        table = self.table(turns.lang)
        keywords, log_normalisers = _speaker_model(table, turns.deck, turns.vocabulary)
        past_clues = turns.vectors(table, turns.history).sum(axis=2)
        log_likelihood = TEMPERING * (past_clues @ keywords - turns.clue_counts()[..., None] * log_normalisers)
        weights = np.exp(log_likelihood - log_likelihood.max(axis=-1, keepdims=True))
        posterior: Floats = weights / weights.sum(axis=-1, keepdims=True)
        return posterior

    def _interceptor_scores(self, turns: TurnBatch) -> Floats:
        table = self.table(turns.lang)
        keywords, log_normalisers = _speaker_model(table, turns.deck, turns.vocabulary)
        clues = turns.vectors(table, turns.clues)
        log_predictive = np.log(np.exp(clues @ keywords - log_normalisers) @ self.posterior(turns).mT)
        centroids = unit_rows(raw_vectors(table)(turns.lexicon, turns.history).sum(axis=2))
        scores: Floats = log_predictive / SHARPNESS + clues @ centroids.mT
        return scores


@lru_cache(maxsize=8)
def _speaker_model(table: VectorTable, deck: Deck, vocabulary: Vocabulary) -> tuple[Floats, Floats]:
    """The keywords' vectors times `SHARPNESS`, (dimensions, deck), and the log of each one's normalising constant."""
    keywords = np.ascontiguousarray(SHARPNESS * neighbours(table, deck).vectors.T)
    # Evenly spaced words stand for the whole vocabulary.
    words = neighbours(table, vocabulary).vectors[:: -(-len(vocabulary) // _WORDS_FOR_NORMALISING)]
    log_normalisers = [
        np.log(np.exp(np.minimum(words @ part, SHARPNESS * _NEAREST_CLUE)).mean(axis=0))
        for part in np.array_split(keywords, 1 + len(deck) // 1024, axis=1)
    ]
    return keywords, np.concatenate(log_normalisers).astype(np.float32)
