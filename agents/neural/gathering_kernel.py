"""The loop behind `row_products`."""

import numpy as np

from dwenv.envs.arrays.compiling import summing_kernel
from dwenv.envs.arrays.state import Array


@summing_kernel
def fill_products(vectors: Array, words: Array, queries: Array, products: Array) -> None:
    """Four words at a time, so that their rows are fetched together. The last may stand more than once."""
    last = words.shape[1] - 1
    for row in range(len(words)):
        for at in range(0, last + 1, 4):
            b, c, d = min(at + 1, last), min(at + 2, last), min(at + 3, last)
            one, two = vectors[words[row, at]], vectors[words[row, b]]
            three, four = vectors[words[row, c]], vectors[words[row, d]]
            for number in range(queries.shape[1]):
                query, filled = queries[row, number], products[row, number]
                first = second = third = fourth = np.float32(0)
                for axis in range(len(query)):
                    first += one[axis] * query[axis]
                    second += two[axis] * query[axis]
                    third += three[axis] * query[axis]
                    fourth += four[axis] * query[axis]
                filled[at], filled[b], filled[c], filled[d] = first, second, third, fourth
