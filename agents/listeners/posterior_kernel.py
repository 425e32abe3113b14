"""The compiled loop of `dwenv.agents.listeners.posterior`, which gives the equations."""

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.envs.arrays.compiling import summing_kernel

OTHER, OWN = 0, 1
# Smaller numbers would become subnormal, which processors multiply very slowly.
_TINY = np.float32(1e-15)


@summing_kernel
def predict_turns(
    ratios: Array,
    history: Array,
    kind_weights: Array,
    clues: Array,
    words: Array,
    scratch: Array,
    posteriors: Array,
    predictive: Array,
    log_evidence: Array,
    concentration: Array,
) -> None:
    """`history`, `clues` and `words` index `ratios`. `posteriors` has room for every turn, or for one to be reused."""
    (slots, deck), kinds = posteriors.shape[1:], kind_weights.shape[3]
    shared, mixture = scratch[0], scratch[1]
    for turn in range(len(history)):
        posterior = posteriors[turn % len(posteriors)]
        shared.fill(1)
        for clue in clues[turn]:
            other = ratios[np.uintp(clue), OTHER]
            for keyword in range(deck):
                shared[keyword] *= other[keyword]
        for slot in range(slots):
            weights, scale = posterior[slot], np.float32(1)
            weights.fill(1)
            log_evidence[turn, slot] = 0
            for round in range(history.shape[2]):
                row, noise = np.uintp(history[turn, slot, round]), np.float32(1)
                for kind in range(kinds):
                    noise -= kind_weights[turn, slot, round, kind]
                if noise < 1:
                    mixture.fill(max(noise, 0))
                    for kind in range(kinds):
                        own, weight = ratios[row, OWN + kind], kind_weights[turn, slot, round, kind]
                        for keyword in range(deck):
                            mixture[keyword] += weight * own[keyword]
                    other, reliable, total = ratios[row, OTHER], np.float32(1 - noise), np.float32(0)
                    for keyword in range(deck):
                        weights[keyword] = weights[keyword] * scale * mixture[keyword] + _TINY
                        shared[keyword] = shared[keyword] * (reliable * other[keyword] + noise) + _TINY
                        total += weights[keyword]
                    # The next clue rescales the weights to a mean of 1, so that they cannot overflow.
                    scale = np.float32(deck / total)
                    log_evidence[turn, slot] -= np.log(scale)

        for slot in range(slots):
            weights, total, squares = posterior[slot], np.float32(0), np.float32(0)
            for keyword in range(deck):
                weights[keyword] *= shared[keyword]
                total += weights[keyword]
            scale = np.float32(1 / total)
            for keyword in range(deck):
                weights[keyword] = weights[keyword] * scale + _TINY
                squares += weights[keyword] * weights[keyword]
            concentration[turn, slot] = squares

        # Four slots share one pass over a word's ratios. With fewer left, the last is simply done again.
        for first in range(0, slots, 4):
            a, b, c, d = first, min(first + 1, slots - 1), min(first + 2, slots - 1), min(first + 3, slots - 1)
            of_a, of_b, of_c, of_d = posterior[a], posterior[b], posterior[c], posterior[d]
            for cell in range(words.shape[1] * kinds):
                column, kind = cell // kinds, cell % kinds
                own = ratios[np.uintp(words[turn, column]), OWN + kind]
                sum_a = sum_b = sum_c = sum_d = np.float32(0)
                for keyword in range(deck):
                    sum_a += own[keyword] * of_a[keyword]
                    sum_b += own[keyword] * of_b[keyword]
                    sum_c += own[keyword] * of_c[keyword]
                    sum_d += own[keyword] * of_d[keyword]
                predictive[turn, a, column, kind], predictive[turn, b, column, kind] = sum_a, sum_b
                predictive[turn, c, column, kind], predictive[turn, d, column, kind] = sum_c, sum_d
