"""The compiled loop behind `TurnBatch.is_legal`."""

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.envs.arrays.compiling import kernel


@kernel
def mark_legal(bans: Array, keywords: Array, given: Array, vocabulary_size: int, words: Array, legal: Array) -> None:
    """`bans[keyword]` has a bit for each word. `keywords`, `given`, `words` and `legal` have a row for each turn."""
    for turn in range(len(words)):
        for column in range(words.shape[1]):
            word = words[turn, column]
            is_legal = 0 <= word < vocabulary_size
            if is_legal:
                byte = 0
                for slot in range(keywords.shape[1]):
                    byte |= bans[np.uintp(keywords[turn, slot]), np.uintp(word >> 3)]
                is_legal = not byte >> (word & 7) & 1
                for earlier in range(given.shape[1]):
                    is_legal &= given[turn, earlier] != word
            legal[turn, column] = is_legal
