"""`embedding`'s clues, for games held in arrays."""

from dwenv.envs.arrays.compiling import kernel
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
