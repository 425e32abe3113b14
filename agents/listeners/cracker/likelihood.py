"""What one clue says about each keyword of the deck."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from dwenv.agents.interface.lexicon import Array
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.cracker.spelling import FIRST, LENGTH, spelling_keys
from dwenv.agents.listeners.knowledge import Knowledge, join_features
from dwenv.agents.listeners.network import Network
from dwenv.agents.listeners.posterior import OTHER, OWN
from dwenv.agents.vectors.table import Floats
from dwenv.words import Deck
from dwenv.words.spelling import HAN, fold

# One clue never makes a keyword impossible.
_LEAST_OWN_RATIO, _LEAST_OTHER_RATIO, _MOST_OTHER_RATIO = 1e-3, 0.05, 3.0
_PAIRS_AT_ONCE = 2**16
_PRIOR_COUNT = 0.2


class PairFeatures:
    """Describes any word beside every keyword: by what is known of the two, and by how the speaker has used them."""

    def __init__(self, knowledge: Knowledge, memory: Memory, deck: Deck, bans_characters: bool) -> None:
        self._knowledge, self._deck = knowledge, deck
        self._keywords, self._keyword_spelling = _describe_deck(knowledge, deck), spelling_keys(deck)
        self._row_of, self._counts = memory.pair_counts(deck)
        self._keyword_totals = self._counts.sum(axis=0)
        self._keywords_with = defaultdict[str, list[int]](list)
        for column, keyword in enumerate(deck if bans_characters else ()):
            for character in HAN.findall(fold(keyword)):
                self._keywords_with[character].append(column)

    def __call__(self, words: Sequence[str]) -> list[Floats]:
        """(words, deck, features), in parts that fit the processor's cache."""
        described, spelling = self._knowledge.of_clues(words), spelling_keys(words)
        # (words, deck): how often the speaker gave each word for each keyword, and how often chance would.
        counts = self._counts[[self._row_of.get(fold(word), len(self._row_of)) for word in words]].toarray()
        word_totals = counts.sum(axis=1, keepdims=True)
        expected = word_totals * self._keyword_totals / max(self._keyword_totals.sum(), 1)
        is_banned = np.zeros(counts.shape, bool)
        for row, word in zip(is_banned, words, strict=True):
            row[[column for character in fold(word) for column in self._keywords_with.get(character, ())]] = True
            row[[] if (own := self._deck.find(word)) is None else own] = True
        mutual_information = np.log((counts + _PRIOR_COUNT) / (expected + _PRIOR_COUNT))
        same_initial, same_length = (spelling[:, by, None] == self._keyword_spelling[:, by] for by in (FIRST, LENGTH))
        log_totals = np.broadcast_arrays(np.log1p(word_totals) / 3, np.log1p(self._keyword_totals) / 3)
        of_pairs = [np.log1p(counts), mutual_information, 3 * is_banned, same_initial, same_length, *log_totals]

        def features_of(part: slice) -> Floats:
            known = self._knowledge.features(described[None, part], self._keywords)[0]
            return join_features([known, *(each[part, :, None] for each in of_pairs)])

        step = 1 + _PAIRS_AT_ONCE // len(self._deck)
        return [features_of(slice(start, start + step)) for start in range(0, len(words), step)]


def likelihood_ratios(features: PairFeatures, network: Network, words: Sequence[str]) -> Floats:
    """(words, 1 + kinds, deck + 1), as `dwenv.agents.listeners.posterior` defines them.

    The extra, last column holds P(kind | word).
    """
    logits = np.concatenate([np.ascontiguousarray(network(part).mT) for part in features(words)])
    peaks = logits.max(axis=2, keepdims=True)
    ratios = np.exp(np.maximum(logits - peaks, -30))
    means = ratios.mean(axis=2, keepdims=True)
    ratios /= means
    ratios[:, OTHER] = ratios[:, OTHER].clip(_LEAST_OTHER_RATIO, _MOST_OTHER_RATIO)
    ratios[:, OWN:] = np.maximum(ratios[:, OWN:], _LEAST_OWN_RATIO) / ratios[:, OTHER, None]
    # The kinds share one softmax over (kind, keyword).
    kind_shares = peaks + np.log(means)
    kind_shares[:, OWN:] = softmax(kind_shares[:, OWN:], axis=1)
    return np.concatenate([ratios, kind_shares], axis=2)


@lru_cache(maxsize=4)
def _describe_deck(knowledge: Knowledge, deck: Deck) -> dict[str, Array]:
    """As one turn's keywords. With the keywords adjacent in memory, a word is compared with them all much faster."""
    # Training reuses this result, so its rounding must not depend on the number of threads.
    with threadpool_limits(1):
        described = knowledge.of_keywords(deck)
    return {name: np.asfortranarray(described[name])[None] for name in described.dtype.names or ()}
