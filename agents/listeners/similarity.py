"""Features that say how near a clue is to a keyword, or to a slot's past clues, in several vector tables."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from dwenv.agents.interface.lexicon import WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.vectors.table import Floats, VectorTable, unit_rows
from dwenv.words import bundled_vocabulary
from dwenv.words.spelling import fold

_SAMPLE_WORDS = 2048
_SHARPNESS = 16
# Words nearer than this are mostly the keyword's own forms.
_NEAREST_CLUE = 0.6
# Two spellings of one word have the same hash.
spelling_hashes = WordCache(lambda texts: np.array([hash(fold(text)) for text in texts]))


def cosine_statistics(table: VectorTable, lang: str, keywords: Sequence[str]) -> Floats:
    """(keywords, 3): the mean, standard deviation and soft maximum of each keyword's cosines with common words.

    They tell whether a cosine is high for that keyword.
    """
    cosines = table.embed(keywords) @ _sample_vectors(table, lang).T
    peak = np.log(np.exp(_SHARPNESS * np.minimum(cosines, _NEAREST_CLUE)).mean(axis=1)) / _SHARPNESS
    return np.stack([cosines.mean(axis=1), cosines.std(axis=1), peak], axis=1)


def history_features(tables: Sequence[VectorTable], turns: TurnBatch) -> Floats:
    """(turns, clues, slots, 2 x tables + 1).

    For each table, a clue's cosine with the mean of the slot's past clues and with the nearest of them. Last, whether
    it is one of them.
    """
    has_clue = (turns.history != turns.lexicon.empty)[:, None]
    features = []
    for table in tables:
        clues, past = turns.vectors(table, turns.clues), turns.vectors(table, turns.history)
        cosines = (clues @ past.reshape(len(turns), -1, table.dim).mT).reshape(*turns.clues.shape, *past.shape[1:3])
        nearest = np.where(has_clue, cosines, -1).max(axis=3) * has_clue.any(axis=3)
        features += [clues @ unit_rows(past.sum(axis=2)).mT, nearest]
    new, old = (spelling_hashes(turns.lexicon, words) for words in (turns.clues, turns.history))
    repeats = ((new[:, :, None, None] == old[:, None]) & has_clue).any(axis=3)
    return np.stack([*features, repeats], axis=-1, dtype=np.float32)


@lru_cache(maxsize=16)
def _sample_vectors(table: VectorTable, lang: str) -> Floats:
    words = bundled_vocabulary(lang)
    return table.embed(words[:: len(words) // _SAMPLE_WORDS])
