"""The words that a league speaker of format 1 can choose from, and how near each is to a keyword."""

from collections.abc import Sequence

import numpy as np

from dwenv.agents.interface.lexicon import Array, WordCache
from dwenv.agents.vectors.neighbours import smallest
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.words import Deck, Vocabulary
from dwenv.words.spelling import resembles

SHORTLIST = 1024
_MOST_WORDS = 10_000


class Candidates:
    """`vectors` has the tables side by side, each scaled so that a product is a cosine in standard deviations."""

    def __init__(self, tables: Sequence[VectorTable], vocabulary: Vocabulary, deck: Deck) -> None:
        self.words, self._tables = Vocabulary(vocabulary[:_MOST_WORDS]), tables
        ends = np.cumsum([table.dim for table in tables])
        self.columns = [slice(end - table.dim, end) for table, end in zip(tables, ends, strict=True)]
        # Tables of one model share one unit of weight.
        models = [table.models or at for at, table in enumerate(tables)]
        self.weights = np.array([1 / models.count(each) for each in models], np.float32)
        self._scales = [np.sqrt(_cosine_deviation(table.embed(self.words))) for table in tables]
        self.vectors = self._embed(self.words)
        self.rarity = np.log1p(np.arange(len(self.words), dtype=np.float32) / 500)
        self.deck_nearness = self._nearness(deck)
        # For each keyword: its vector, its nearness to each word, the words that it bans, and its nearest words.
        self.keyword_vectors, self.nearness = WordCache(self._embed), WordCache(self._nearness)
        self.banned, self.shortlists = WordCache(self._banned), WordCache(self._shortlists)

    def _embed(self, texts: Sequence[str]) -> Floats:
        return np.hstack([table.embed(texts) / scale for table, scale in zip(self._tables, self._scales, strict=True)])

    def _nearness(self, keywords: Sequence[str]) -> Floats:
        """(keywords, words), standardised for each keyword."""
        near = (self._embed(keywords) * self.weights.repeat([table.dim for table in self._tables])) @ self.vectors.T
        scaled: Floats = (near - near.mean(axis=1, keepdims=True)) / (near.std(axis=1, keepdims=True) + 1e-6)
        return scaled

    def _banned(self, keywords: Sequence[str]) -> Array:
        """By the strictest ban of any rules."""
        banned = np.zeros((len(keywords), len(self.words)), bool)
        for row, keyword in zip(banned, keywords, strict=True):
            row[self.words.banned_by((keyword,), bans_characters=True)] = True
        return banned

    def _shortlists(self, keywords: Sequence[str]) -> Array:
        shortlists = []
        distances = np.where(self._banned(keywords), np.inf, -self._nearness(keywords))
        for keyword, row in zip(keywords, distances, strict=True):
            near = smallest(row, SHORTLIST + 64).tolist()
            shortlists.append(
                np.resize([at for at in near if not resembles(self.words[at], keyword)] or near, SHORTLIST)
            )
        return np.array(shortlists, np.int32)


def _cosine_deviation(units: Floats) -> np.float32:
    """The standard deviation of the cosines between words at large."""
    some = units[:: 1 + len(units) // 256]
    return np.float32(max((some @ some.T)[np.triu_indices(len(some), 1)].std() if len(some) > 2 else 1, 0.02))
