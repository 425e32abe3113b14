"""The DogWhistle paper's listener."""

from functools import lru_cache

import numpy as np

from dwenv.agents.interface.lexicon import WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.interface.vector_source import UsesVectors
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.rules.sets import Words
from dwenv.rules.views import KeywordView
from dwenv.words import Deck


class CosineListener(UsesVectors):
    """A clue fits a slot by its cosine with the keyword or, for an interceptor, with the mean of the past clues."""

    def scores(self, turns: TurnBatch) -> Floats:
        return cosine_scores(self.table(turns.lang), turns)

    def name_keywords(self, view: KeywordView, deck: Deck) -> Words:
        """For each slot, the keyword nearest to the mean of its clues."""
        space = neighbours(self.table(view.lang), deck)
        return tuple(space.closest_to(clues) for clues in view.history)


def cosine_scores(table: VectorTable, turns: TurnBatch) -> Floats:
    """(turns, clues, slots). It is 0 where either side has no vector."""
    from dwenv.agents.listeners.cosine_kernel import cosines_with_means

    options = turns.history if turns.keywords is None else turns.keywords[..., None]
    vectors, (clues, options, [empty]) = raw_vectors(table).locate(
        turns.lexicon, turns.clues, options, np.array([turns.lexicon.empty])
    )
    scores = np.empty((*clues.shape, options.shape[1]), np.float32)
    cosines_with_means(vectors, clues, options, empty, np.empty(table.dim, np.float32), scores)
    return scores


@lru_cache(maxsize=16)
def raw_vectors(table: VectorTable) -> WordCache:
    """Vectors with their own lengths, since the paper takes the mean of those."""
    return WordCache(lambda texts: np.array([*map(table.vector, texts)]))
