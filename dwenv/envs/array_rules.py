"""The rules as look-up tables. Each is filled in by the function that judges a single game, so the two agree."""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dwenv.rules.outcomes import Tokens, judge
from dwenv.rules.sets import CODE_LENGTH, CODES, RuleSet
from dwenv.words import Deck, Vocabulary

Array = NDArray[Any]

UNDECIDED = 2
CODE_SLOTS = np.array(CODES, np.int8)
_PACKED_SLOTS = np.pad(CODE_SLOTS, ((0, 0), (0, 1))).view(np.int32)[:, 0]
# How many slots two codes have in the same place. The last column, for no guess, is 0.
MATCHES = np.pad((CODE_SLOTS[:, None] == CODE_SLOTS[None]).sum(axis=2), ((0, 0), (0, 1))).astype(np.int8)


class Verdicts:
    """Red's payoff on tokens, or `UNDECIDED`."""

    def __init__(self, rules: RuleSet) -> None:
        counts = range(rules.tokens + 1)
        self._base = np.uint8(len(counts))
        outcomes = [
            judge(rules, Tokens(*tokens[:2]), Tokens(*tokens[2:]), rules.rounds * last_round)
            for last_round, *tokens in product((False, True), counts, counts, counts, counts)
        ]
        self._table = np.array([each.payoff("red") if each else UNDECIDED for each in outcomes], np.int8)

    def __call__(self, tokens: Array, last_round: Array) -> Array:
        """For tokens of shape (games, 2, 2). Counts past the end mean nothing, and their verdicts go unused."""
        key = last_round.astype(np.uint8)
        for count in tokens.reshape(-1, 4).T:
            key = key * self._base + count.view(np.uint8)
        return self._table.take(key, mode="clip")


class Bans:
    """Which words each of a deck's keywords bans.

    `bits` has a row for each keyword and a bit for each word. It outgrows the processor's cache, so most words are
    cleared by a far smaller filter: 64 bits a word, one for each class of keywords that holds one that bans it.
    """

    def __init__(self, deck: Deck, vocabulary: Vocabulary, rules: RuleSet) -> None:
        banned = [vocabulary.banned_by((keyword,), rules) for keyword in deck]
        # Keywords that ban the same words share a class, which keeps the filter sparse.
        times = np.bincount(np.concatenate(banned), minlength=len(vocabulary))
        most_banned = [words[times[words].argmax()] if len(words) else -1 for words in banned]
        ranks = np.argsort(np.argsort(most_banned))
        self._keyword_class = np.uint64(1) << (ranks * 64 // len(deck)).astype(np.uint64)
        self._banning_classes = np.zeros(len(vocabulary), np.uint64)
        self.bits = np.zeros((len(deck), -(-len(vocabulary) // 8)), np.uint8)
        for row, words in enumerate(banned):
            np.bitwise_or.at(self.bits[row], words >> 3, (1 << (words & 7)).astype(np.uint8))
            self._banning_classes[words] |= self._keyword_class[row]

    def __call__(self, keywords: Array, words: Array) -> Array:
        """Whether each word is banned, for keywords (teams, 4), as rows of the deck, and words (teams, k)."""
        first, second, third, fourth = self._keyword_class.take(keywords).T
        classes = (first | second | third | fourth).repeat(words.shape[1])
        suspects = np.flatnonzero(self._banning_classes.take(words.reshape(-1), mode="clip") & classes != 0)
        suspect_words = words.take(suspects)
        rows = keywords.take(suspects // words.shape[1], axis=0).T.astype(np.intp, order="C")
        packed = self.bits.take(rows * self.bits.shape[1] + (suspect_words >> 3), mode="clip")
        banned = np.zeros(words.size, bool)
        banned[suspects] = np.bitwise_or.reduce(packed, axis=0) >> (suspect_words & 7) & 1
        return banned.reshape(words.shape)


bans_for = lru_cache(maxsize=4)(Bans)


def slots_of(codes: Array) -> Array:
    """`CODE_SLOTS[codes]`, moving each code's slots as one 32-bit item."""
    return _PACKED_SLOTS.take(codes)[..., None].view(np.int8)[..., :CODE_LENGTH]


def draw_distinct(rng: np.random.Generator, size: int, count: int, times: int) -> NDArray[np.int32]:
    """Times x count: in each row, distinct numbers below `size`, with every ordered choice equally likely."""
    # The ith draw is a rank among the numbers that are left. Going backwards turns the ranks into numbers.
    drawn = np.empty((count, times), np.int32)
    for at in range(count):
        drawn[at] = rng.integers(size - at, size=times, dtype=np.int32)
    for at in reversed(range(count - 1)):
        drawn[at + 1 :] += drawn[at + 1 :] >= drawn[at]
    return drawn.T
