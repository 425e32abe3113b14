"""Which words each of a deck's keywords bans, in a form that the kernel can look up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dwenv.envs.arrays.state import Array
from dwenv.errors import DwenvError
from dwenv.rules.sets import RuleSet
from dwenv.words import Deck, Vocabulary

_MAX_BITS = 2**33


class Bans(NamedTuple):
    """`bits` has a row for each keyword and a bit for each word.

    It outgrows the processor's cache, so most words are cleared by a far smaller filter: keywords fall in 64 classes,
    and each word has a bit for every class that holds one that bans it.
    """

    bits: Array
    keyword_classes: Array
    banning_classes: Array


@lru_cache(maxsize=4)
def bans_for(deck: Deck, vocabulary: Vocabulary, rules: RuleSet) -> Bans:
    if len(deck) * len(vocabulary) > _MAX_BITS:
        raise DwenvError(f"the deck's size times the vocabulary's may be at most {_MAX_BITS:,}")
    banned = [vocabulary.banned_by((keyword,), rules.bans_characters) for keyword in deck]
    # Keywords that ban the same words share a class, which keeps the filter sparse.
    times = np.bincount(np.concatenate(banned), minlength=len(vocabulary))
    most_banned = [words[times[words].argmax()] if len(words) else -1 for words in banned]
    classes = np.uint64(1) << (np.argsort(np.argsort(most_banned)) * 64 // len(deck)).astype(np.uint64)
    bans = Bans(
        np.zeros((len(deck), -(-len(vocabulary) // 8)), np.uint8), classes, np.zeros(len(vocabulary), np.uint64)
    )
    for row, words in enumerate(banned):
        np.bitwise_or.at(bans.bits[row], words >> 3, (1 << (words & 7)).astype(np.uint8))
        bans.banning_classes[words] |= classes[row]
    return bans
