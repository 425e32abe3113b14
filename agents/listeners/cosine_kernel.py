"""The compiled loop of `CosineListener`."""

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.envs.arrays.compiling import summing_kernel


@summing_kernel
def cosines_with_means(vectors: Array, clues: Array, options: Array, empty: int, total: Array, scores: Array) -> None:
    """scores[turn, clue, slot] = cos(vectors[clues[turn, clue]], sum of vectors[options[turn, slot, :]]).

    `empty` is the row that stands for no word, and `total` is room for one vector.
    """
    for turn in range(len(scores)):
        for slot in range(scores.shape[2]):
            total.fill(0)
            for word in options[turn, slot]:
                for axis in range(0 if word == empty else len(total)):
                    total[axis] += vectors[np.uintp(word), axis]
            for place in range(scores.shape[1]):
                clue = vectors[np.uintp(clues[turn, place])]
                product = clue_square = total_square = np.float32(0)
                for axis in range(len(total)):
                    product += clue[axis] * total[axis]
                    clue_square += clue[axis] * clue[axis]
                    total_square += total[axis] * total[axis]
                scores[turn, place, slot] = product / np.sqrt(clue_square * total_square) if product else 0
