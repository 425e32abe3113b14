"""An outsider's beliefs about which keyword is in which slot."""

from functools import lru_cache

import numpy as np

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.listeners.heard import Heard, in_parts
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats
from dwenv.words import WordList

# A speaker is taken to say a word with a chance that grows as exp(SHARPNESS x its cosine with the keyword).
SHARPNESS = 14.0
# Real speakers differ from that one, so each past clue counts as only part of an observation.
TEMPERING = 0.7
_WORDS_FOR_NORMALISING = 4096
# Words nearer than this are mostly the keyword's own forms, which a speaker may not say.
_NEAREST_CLUE = 0.6
_KEYWORDS_AT_ONCE = 2**15


class Beliefs:
    """An interceptor that keeps a posterior over the deck for each slot.

    A keyword may be in no deck, so it also goes by plain likeness to a slot's past clues.
    """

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

    def posterior(self, heard: Heard) -> Floats:
        """Turns x slots x deck. A slot with no clues yet has the flat prior."""
        evidence = TEMPERING * (heard.said(self._table) @ self._keywords - heard.counts()[..., None] * self._log_totals)
        weights = np.exp(evidence - evidence.max(axis=-1, keepdims=True))
        posterior: Floats = weights / weights.sum(axis=-1, keepdims=True)
        return posterior

    def scores(self, heard: Heard) -> Floats:
        return in_parts(self._scores, heard, 1 + _KEYWORDS_AT_ONCE // len(self.deck))

    def _scores(self, heard: Heard) -> Floats:
        clues = heard.lexicon.units(self._table)[heard.clues]
        likelihood = np.log(np.exp(clues @ self._keywords - self._log_totals) @ self.posterior(heard).mT)
        scores: Floats = likelihood / SHARPNESS + cosines(clues, heard.centroids(self._table))
        return scores


beliefs_for = lru_cache(maxsize=8)(Beliefs)
