"""From a fine-tuned encoder to a table of word vectors, in less time than a short training took."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from time import monotonic

import numpy as np

from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.building import reduced_vectors
from dwenv.agents.vectors.encoder import WordEncoder
from dwenv.agents.vectors.table import unit_rows
from dwenv.training.finetuning.pairs import Pair
from dwenv.training.finetuning.schedule import Watcher
from dwenv.words import load_deck, load_vocabulary

# Enough for the deck, the commonest clues, and a good fit of the linear map.
MIN_ENCODED = 4000
_TIMED_WORDS = 512
_RIDGE = 1.0


def most_needed(words: list[str], pairs: Sequence[Pair], lang: str, examples_seen: int) -> list[str]:
    """The words to encode: the deck, and then in turn the commonest clue words and the commonest training words.

    There are two for each example that training saw. Training encoded as many, and backpropagated too.
    """
    count = max(MIN_ENCODED, 2 * examples_seen)
    trained = [word for word, _ in Counter(chain.from_iterable(pairs)).most_common()]
    alternating = chain.from_iterable(zip_longest(load_vocabulary(lang=lang), trained))
    needed = set(list(dict.fromkeys(filter(None, chain(load_deck(lang=lang), alternating, words))))[:count])
    return [word for word in words if word in needed]


def encode_table(encoder: WordEncoder, words: list[str], dim: int, watcher: Watcher) -> VectorTable:
    started, announced = monotonic(), False

    def progress(done: int, total: int) -> None:
        nonlocal announced
        if not announced and done >= min(_TIMED_WORDS, total):
            minutes, announced = (monotonic() - started) * total / done / 60, True
            watcher.note(f"Encoding {total:,} words for the table, which takes about {minutes:.1f} min")
        watcher.progress(done, total)

    return VectorTable(words, reduced_vectors(encoder, words, dim, progress))


def with_estimates(encoded: VectorTable, untrained: VectorTable, words: list[str]) -> VectorTable:
    """A table of `words`. One that was not encoded gets a linear map of its vector before training.

    The map is a ridge regression, fitted to the encoded words.
    """
    before = untrained.embed(encoded.words)  # encoded words x untrained dimensions
    weights = np.linalg.solve(before.T @ before + _RIDGE * np.eye(untrained.dim), before.T @ encoded.vectors)
    vectors = unit_rows(untrained.embed(words) @ weights.astype(np.float32))
    row_of = {word: row for row, word in enumerate(words)}
    vectors[[row_of[word] for word in encoded.words]] = encoded.vectors
    known_rows = np.flatnonzero(vectors.any(axis=1))
    return VectorTable([words[row] for row in known_rows], vectors[known_rows])
