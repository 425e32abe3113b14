"""An outsider's beliefs about which keyword is in which slot."""

from functools import lru_cache

import numpy as np

from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours, sum_of
from dwenv.agents.vectors.table import Floats, unit_rows
from dwenv.rules.board import History
from dwenv.words import WordList

# A speaker is taken to say a word with a chance that grows as exp(SHARPNESS x its cosine with the keyword).
SHARPNESS = 14.0
# Real speakers differ from that one, so each past clue counts as only part of an observation.
TEMPERING = 0.7
_WORDS_FOR_NORMALISING = 4096
# Words nearer than this are mostly the keyword's own forms, which a speaker may not say.
_NEAREST_CLUE = 0.6


class Beliefs:
    """A posterior over the deck for each slot."""

    def __init__(self, table: VectorTable, deck: WordList, vocabulary: WordList) -> None:
        self.deck = deck
        self._table = table
        self._keywords = np.ascontiguousarray(SHARPNESS * neighbours(table, deck).vectors.T)
        # Evenly spaced words stand for the vocabulary, in telling keywords with many near words from those with few.
        spoken = neighbours(table, vocabulary).vectors[:: -(-len(vocabulary) // _WORDS_FOR_NORMALISING)]
        self._log_totals = np.concatenate(
            [
                np.log(np.exp(np.minimum(spoken @ part, SHARPNESS * _NEAREST_CLUE)).mean(axis=0))
                for part in np.array_split(self._keywords, 1 + len(deck) // 1024, axis=1)
            ]
        ).astype(np.float32)

    def posterior(self, history: History) -> Floats:
        """Slots x deck. A slot with no clues yet has the flat prior."""
        said = summed(self._table, history)
        counts = np.array([len(clues) for clues in history], np.float32)
        evidence = TEMPERING * (said @ self._keywords - counts[:, None] * self._log_totals)
        weights = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        posterior: Floats = weights / weights.sum(axis=1, keepdims=True)
        return posterior

    def log_likelihood(self, clues: Floats, posterior: Floats) -> Floats:
        """Clues x slots: how likely each clue is from each slot, up to a constant for each clue."""
        likelihood: Floats = np.log(np.exp(clues @ self._keywords - self._log_totals) @ posterior.T)
        return likelihood


beliefs_for = lru_cache(maxsize=8)(Beliefs)


def summed(table: VectorTable, history: History) -> Floats:
    """For each slot, the sum of its clues' unit vectors."""
    membership = np.eye(len(history), dtype=np.float32).repeat([len(clues) for clues in history], axis=1)
    return membership @ table.embed([clue for clues in history for clue in clues])


def centroids(table: VectorTable, history: History) -> Floats:
    return unit_rows(np.array([sum_of(table, clues) for clues in history]))
