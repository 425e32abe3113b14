"""What a clue's spelling and length say about its slot, whatever the clue means."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from dwenv.agents.interface.lexicon import Integers, WordCache
from dwenv.agents.vectors.table import Floats
from dwenv.words.spelling import fold

# The columns of `spelling_keys`: a hash of the word; its length; hashes of its first and its last character, and of its
# capitals and non-letters; and a number that sorts as the alphabet does.
WORD, LENGTH, FIRST, LAST, SHAPE, ORDER = range(6)
# A clue has nine traits: its first five keys, its rank in the turn by length and by alphabet, and its length and its
# initial together with the round. There is a feature for each of its own traits, and one for each of the other clues'.
FEATURES = 2 * 9
_BUCKET_BITS = 19
_PRIOR_COUNT = 1.5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def spelling_keys(texts: Sequence[str]) -> Integers:
    """(texts, the six columns named above)."""

    def keys(text: str) -> list[int]:
        shape = "".join("A" if char.isupper() else char for char in text if char.isupper() or not char.isalpha())
        word, first, last, shape_hash = (crc32(each.encode()) for each in (fold(text), text[:1], text[-1:], shape))
        return [word, len(text), first, last, shape_hash, int.from_bytes(fold(text).encode()[:7].ljust(7))]

    return np.array([*map(keys, texts)], np.int64).reshape(-1, 6)


cached_spelling_keys = WordCache(spelling_keys)


class SlotCounts:
    """How often each slot went with each trait of a clue, such as its length, or with a trait of another clue."""

    def __init__(self, keys: Integers, round: Integers, code: Integers) -> None:
        """Of the studied turns: `keys` is (turns, clues, 6), and `code` is (turns, clues)."""
        self._shape = code.shape[1], int(code.max(initial=0)) + 1
        buckets, slots = _buckets(keys, round), self._shape[1]
        cells = buckets * slots + code[:, :, None, None]
        counts = np.bincount(cells.ravel(), minlength=slots << _BUCKET_BITS) if len(code) else np.zeros(slots)
        smoothed = counts.reshape(-1, slots).astype(np.float32) + np.float32(_PRIOR_COUNT)
        self._log_ratios = np.log(smoothed / (smoothed @ np.full((slots, 1), 1 / slots, np.float32)))

    def features(self, keys: Integers, round: Integers, slots: int) -> Floats:
        """(turns, clues, slots, FEATURES): log P(slot | trait) - log P(slot), for its own traits and the others'."""
        if (keys.shape[1], slots) != self._shape:
            return np.zeros((*keys.shape[:2], slots, FEATURES), np.float32)
        log_ratios = self._log_ratios.take(_buckets(keys, round), axis=0)
        return np.concatenate([log_ratios[:, :, 0], log_ratios[:, :, 1:].sum(axis=2)], axis=2).mT


def _buckets(keys: Integers, round: Integers) -> Integers:
    """(turns, clues, source clue, traits): hash buckets. The first source is the clue itself, and the others follow."""
    length = keys.shape[1]
    ranks = [(keys[:, :, None, by] > keys[:, None, :, by]).sum(axis=2) for by in (LENGTH, ORDER)]
    in_round = [32 * keys[..., by] + round[:, None] for by in (LENGTH, FIRST)]
    traits = np.concatenate([keys[..., :ORDER], np.stack([*ranks, *in_round], axis=2)], axis=2).astype(np.uint64)
    place, distance = np.arange(length)[:, None], np.arange(length)
    # A clue's own traits count alike in every place. Another clue's count apart for each pair of places.
    relation = np.where(distance == 0, 0, 1 + length * place + distance)
    salt = (relation[..., None] * traits.shape[2] + np.arange(traits.shape[2])).astype(np.uint64) << np.uint64(40)
    hashed = (traits[:, (place + distance) % length] + salt) * _MULTIPLIER
    hashed = (hashed ^ hashed >> np.uint64(32)) * _MULTIPLIER
    return np.asarray(hashed >> np.uint64(64 - _BUCKET_BITS), np.intp)
