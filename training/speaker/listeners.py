"""The decoders and the fixed interceptors that a speaker trains with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dwenv.agents.interface.lexicon import WordCache, positions_in
from dwenv.agents.interface.parts import code_totals
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cosine import cosine_scores
from dwenv.agents.ratings import Ratings
from dwenv.agents.speakers.broad_words import COMMON_WORDS
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.neighbours import unknown_share
from dwenv.agents.vectors.recipes import uses_reserved_model
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.words import Vocabulary
from dwenv.words.ratings import public_passes

# In training the speaker is shown these tables, which share a model. The decoders' tables do not.
SPEAKERS_TABLES, DECODERS_TABLE = ("default", "tuned"), "corpus"
_MOST_UNKNOWN = 0.2
# A decoder's logit for an attribute is _SHARPNESS x log(_LEAST_FIT + fit), and for another word COSINE_SCALE x cosine.
_SHARPNESS, _LEAST_FIT, COSINE_SCALE = 6.0, 0.1, 16.0


class HiddenDecoder:
    """It uses one pass (one independent set) of the ratings, and one table.

    `noise` is the standard deviation of its error on each fit and each cosine.
    """

    def __init__(self, ratings: Ratings, noise: float) -> None:
        self._ratings, self._fit, self._noise = ratings, WordCache(ratings.fit), noise

    def probabilities(self, turns: TurnBatch, noise: Floats) -> Floats:
        """(turns, codes). `noise` is standard normal, (turns, n, slots). An attribute's error is at its index mod n."""
        columns = positions_in(self._ratings.attributes)(turns.lexicon, turns.clues)
        fit = np.take_along_axis(self._fit(turns.lexicon, turns.known_keywords).mT, columns[..., None], axis=1)
        errors = self._noise * np.take_along_axis(noise, columns[..., None] % noise.shape[1], axis=1)
        by_rating = _SHARPNESS * np.log(_LEAST_FIT + np.maximum(fit + errors, 0))
        by_cosine = COSINE_SCALE * (cosine_scores(self._ratings.tables[0], turns) + errors)
        return np.asarray(softmax(code_totals(np.where(columns[..., None] >= 0, by_rating, by_cosine)), axis=1))


class KnowledgeSplit(NamedTuple):
    """The ratings that the speaker is shown, and a decoder that uses the pass of ratings that is left out."""

    shown: Ratings
    decoder: HiddenDecoder


def splits_of_knowledge(lang: str, tables: Sequence[VectorTable], noise: float) -> list[KnowledgeSplit]:
    """One for each pass of the public ratings and each of the decoders' tables."""
    passes, splits = public_passes(lang), []
    for hidden in range(len(passes)):
        shown = Ratings(lang, np.delete(passes, hidden, axis=0), [load_vectors(name, lang) for name in SPEAKERS_TABLES])
        splits += [
            KnowledgeSplit(shown, HiddenDecoder(Ratings(lang, passes[hidden, None], [table]), noise))
            for table in tables
        ]
    return splits


def load_decoders_tables(sources: Sequence[str], lang: str, vocabulary: Vocabulary) -> list[VectorTable]:
    """Each must know most of the words that the speaker may give."""
    tables, common_words = [load_vectors(source, lang) for source in sources], Vocabulary(vocabulary[:COMMON_WORDS])
    for source, table in zip(sources, tables, strict=True):
        if uses_reserved_model(table.models, lang):
            raise DwenvError(
                f"{source}: comes from the stranger's model or the judge's data, which training may not use"
            )
        if table.lang not in (None, lang):
            raise DwenvError(f"{source}: is a table for {table.lang}, and the game is in {lang}")
        if (share := unknown_share(table, common_words)) > _MOST_UNKNOWN:
            raise DwenvError(
                f"{source}: has no vector for {share:.0%} of the common words; build it with all the words"
            )
    return tables
