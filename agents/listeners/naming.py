"""From beliefs about the opponents' keywords to a guess at them."""

import numpy as np

from dwenv.agents.vectors.table import Floats
from dwenv.rules.clues import clue_fault
from dwenv.rules.sets import Words
from dwenv.rules.views import View
from dwenv.words import WordList

_CONSIDERED = 16


def likeliest(deck: WordList, posterior: Floats, count: int) -> list[list[tuple[str, float]]]:
    """For each slot, its `count` likeliest keywords with their chances."""
    return [
        [(deck[at], float(chances[at])) for at in np.argsort(-chances, kind="stable")[:count].tolist()]
        for chances in posterior
    ]


def name_keywords(view: View, deck: WordList, posterior: Floats) -> Words:
    """For each slot, the likeliest keyword that is not the team's own and that the slot's clues do not rule out."""
    guesses: list[str] = []
    for clues, suspects in zip(view.history, likeliest(deck, posterior, _CONSIDERED), strict=True):
        words = [word for word, _ in suspects]
        taken = {*view.known_keywords, *guesses}
        possible = (w for w in words if w not in taken and not any(clue_fault(c, (w,), view.rules) for c in clues))
        guesses.append(next(possible, words[0]))
    return tuple(guesses)
