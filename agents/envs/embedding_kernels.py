"""`embedding`'s clues and guesses, for games held in arrays."""

import numpy as np

from dwenv.envs.arrays.compiling import kernel, summing_kernel
from dwenv.envs.arrays.kernel import is_legal
from dwenv.envs.arrays.state import NONE, Array, Hidden, Rules, Shown, Tables


@kernel
def pick_nearest(
    rules: Rules,
    tables: Tables,
    hidden: Hidden,
    shown: Shown,
    games: Array,
    teams: Array,
    shortlists: Array,
    draws: Array,
    near: Array,
    clues: Array,
) -> None:
    """As `nearest_clues` does, within the shortlist of each keyword of the deck. `near` is room for the legal ones."""
    for at in range(len(games)):
        game, team = games[at], teams[at]
        for position in range(len(rules.positions)):
            row, found = hidden.deck_rows[game, team, shown.code[game, team, position]], 0
            for place in range(shortlists.shape[1]):
                near[found] = word = shortlists[row, place]
                legal = is_legal(rules, tables, hidden, shown, game, team, word)
                for earlier in range(0 if rules.clues_repeat else position):
                    legal &= word != clues[at, earlier]
                found += legal
                if found == len(near):
                    break
            clues[at, position] = near[int(draws[at, position] * found)] if found else NONE


@summing_kernel
def score_by_cosine(
    shown: Shown, games: Array, teams: Array, decoding: bool, vectors: Array, option: Array, scores: Array
) -> None:
    """As `CosineListener` does, with no copy of the words' vectors. `option` is room for one."""
    for at in range(len(games)):
        game, team = games[at], teams[at]
        for slot in range(scores.shape[2]):
            option.fill(0)
            for round in range(1 if decoding else shown.round[game]):
                word = shown.keywords[game, team, slot] if decoding else shown.history[game, team, slot, round]
                for axis in range(len(option)):
                    option[axis] += vectors[np.uintp(word), axis]
            for position in range(scores.shape[1]):
                clue = vectors[np.uintp(shown.clues[game, team, position])]
                product = clue_square = option_square = np.float32(0)
                for axis in range(len(option)):
                    product += clue[axis] * option[axis]
                    clue_square += clue[axis] * clue[axis]
                    option_square += option[axis] * option[axis]
                scores[at, position, slot] = product / np.sqrt(clue_square * option_square) if product else 0
