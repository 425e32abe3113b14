"""The compiled loop of `NearestSpeaker`."""

from dwenv.agents.interface.lexicon import Array
from dwenv.envs.arrays.compiling import kernel


@kernel
def pick_evenly(
    candidates: Array, is_legal: Array, draws: Array, may_repeat: bool, most: int, clues: Array, found: Array
) -> None:
    """Each clue is one of the first `most` legal candidates, chosen by a draw in [0, 1). `found` counts those.

    `candidates` and `is_legal` are (turns, clues, width), and the others (turns, clues). `candidates` is overwritten.
    """
    for turn in range(len(clues)):
        for place in range(clues.shape[1]):
            count = 0
            for column in range(candidates.shape[2]):
                word, is_allowed = candidates[turn, place, column], is_legal[turn, place, column]
                for earlier in range(0 if may_repeat else place):
                    is_allowed &= word != clues[turn, earlier]
                candidates[turn, place, count] = word
                count += is_allowed
            found[turn, place] = min(count, most)
            clues[turn, place] = candidates[turn, place, int(draws[turn, place] * found[turn, place])]
