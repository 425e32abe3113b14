"""The compiled loop that compares each new clue with each slot's past clues."""

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.envs.arrays.compiling import summing_kernel


@summing_kernel
def compare_vectors(vectors: Array, ends: Array, clues: Array, history: Array, has_clue: Array, cosines: Array) -> None:
    """`vectors` has several tables side by side, and `ends` the column where each ends.

    `cosines` is (turns, clues, slots, tables, 2), all zeros. It gets the mean and the largest cosine with past clues.
    """
    for turn in range(len(clues)):
        for slot in range(history.shape[1]):
            count = 0
            for round in range(history.shape[2]):
                if has_clue[turn, slot, round]:
                    count += 1
                    for place in range(clues.shape[1]):
                        start = 0
                        for table in range(len(ends)):
                            new = vectors[np.uintp(clues[turn, place]), start : ends[table]]
                            past = vectors[np.uintp(history[turn, slot, round]), start : ends[table]]
                            cosine, start = np.float32(0), ends[table]
                            for axis in range(len(new)):
                                cosine += new[axis] * past[axis]
                            cell = cosines[turn, place, slot, table]
                            cell[0] += (cosine - cell[0]) / count
                            cell[1] = cosine if count == 1 else max(cell[1], cosine)


@summing_kernel
def compare_keys(keys: Array, clues: Array, history: Array, has_clue: Array, matches: Array) -> None:
    """`matches` is (turns, clues, slots, keys), all zeros. It counts the slot's past clues that have the same key."""
    for turn in range(len(clues)):
        for slot in range(history.shape[1]):
            for round in range(history.shape[2]):
                for place in range(clues.shape[1] if has_clue[turn, slot, round] else 0):
                    new, past = keys[np.uintp(clues[turn, place])], keys[np.uintp(history[turn, slot, round])]
                    for column in range(matches.shape[3]):
                        matches[turn, place, slot, column] += new[column] == past[column]
