"""The DogWhistle paper's speaker."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dwenv.agents.interface.lexicon import Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.interface.vector_source import UsesVectors
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours, smallest
from dwenv.words import Vocabulary

NEAREST = 16
# Nearly always, this many of a keyword's neighbours hold enough legal words. Otherwise the search widens.
_FIRST_WIDTH = 24


class NearestSpeaker(UsesVectors):
    """For each slot of the code, it gives any of the 16 legal words that are nearest to the keyword."""

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        return self._pick(turns, rng.random(turns.known_code.shape), _FIRST_WIDTH)

    def _pick(self, turns: TurnBatch, draws: NDArray[np.float64], width: int) -> Integers:
        from dwenv.agents.speakers.nearest_kernel import pick_evenly

        # (turns, clues, width), nearest first.
        candidates = nearest_words(self.table(turns.lang), turns, width)
        is_legal = turns.is_legal(candidates)
        clues, found = np.empty(draws.shape, np.intp), np.empty(draws.shape, np.intp)
        pick_evenly(candidates, is_legal, draws, turns.rules.clues_repeat, NEAREST, clues, found)
        fewest = found.min(axis=1)
        clues[fewest == 0] = turns.lexicon.empty
        if width < len(turns.vocabulary) and (too_few := fewest < NEAREST).any():
            clues[too_few] = self._pick(turns[too_few], draws[too_few], 8 * width)
        return clues


def nearest_words(table: VectorTable, turns: TurnBatch, count: int) -> Integers:
    """(turns, clues, count): the words nearest to each keyword of the code, without those that it bans itself."""
    return _nearest_cache(table, turns.vocabulary, turns.rules.bans_characters, count)(turns.lexicon, turns.targets())


@lru_cache(maxsize=32)
def _nearest_cache(table: VectorTable, vocabulary: Vocabulary, bans_characters: bool, count: int) -> WordCache:
    def nearest(keywords: Sequence[str]) -> Integers:
        rows = []
        for keyword in keywords:
            distances = -(neighbours(table, vocabulary).vectors @ table.vector(keyword))
            distances[vocabulary.banned_by((keyword,), bans_characters)] = np.inf
            rows.append(smallest(distances, count))
        return np.array(rows, np.int32)

    return WordCache(nearest)
