"""Choosing three clues together, for a teammate who may misread them and an opponent who may not."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.pragmatic.beliefs import centroids
from dwenv.agents.pragmatic.stakes import stakes
from dwenv.agents.vectors.neighbours import Neighbours
from dwenv.rules.sets import CODE_INDEX, CODE_LENGTH, CODES
from dwenv.rules.views import EncoderView

# How many of a keyword's nearest legal words are weighed alone, and how many of those are tried in every triple.
CANDIDATES = 128
FINALISTS = 6
# It is enough for one clue of the three to mislead, so some finalists are simply the words surest to be read.
_SAFE_FINALISTS = 2
# In picking the others, a word's log-chance of being read counts this much against its chance of being leaked.
_CAUTION = 1.5
_CODE_SLOTS = np.array(CODES).T
_POSITIONS = np.arange(CODE_LENGTH)


class Weighing(NamedTuple):
    """`words` has each position's finalists. The rest have an axis for each position."""

    words: NDArray[np.intp]
    decoded: NDArray[Any]
    intercepted: NDArray[Any]
    value: NDArray[Any]


def weigh(view: EncoderView, space: Neighbours, noise: float) -> Weighing | None:
    """Every triple of finalists, or `None` if there is no legal word. `noise` is the listeners', in cosines."""
    legal = view.legal_mask(space.words)
    if not legal[legal.argmax()]:
        return None
    words = np.array(
        [np.resize(space.nearest(view.keywords[slot], CANDIDATES, legal), CANDIDATES) for slot in view.code]
    )
    anchors = np.concatenate([space.table.embed(view.keywords), centroids(space.table, view.history)])
    # Listener (teammate, opponent) x slot x position x candidate. Each picks slots with odds exp(cosine / noise).
    cosines = (anchors @ space.vectors[words.ravel()].T).reshape(2, -1, *words.shape)
    odds = np.exp(cosines.astype(np.float64) / noise)
    worth = stakes(view.rules, view.round, *view.tokens)
    exposed = view.rules.allows_interception(view.round)

    read, leaked = odds[:, view.code, _POSITIONS] / odds.sum(axis=1)
    safest = np.argsort(-read, axis=1, kind="stable")[:, :_SAFE_FINALISTS]
    tempting = np.argsort(leaked * exposed - _CAUTION * np.log(read), axis=1, kind="stable")
    finalists = np.concatenate([safest, tempting[:, : FINALISTS - _SAFE_FINALISTS]], axis=1)
    words, odds = words[_POSITIONS[:, None], finalists], odds[:, :, _POSITIONS[:, None], finalists]

    first, second, third = (odds[:, slots, position] for position, slots in enumerate(_CODE_SLOTS))
    true = CODE_INDEX[view.code]
    pairs = (first[..., None] * second[:, :, None]).reshape(2, len(CODES), -1)
    chances = pairs[:, true, :, None] * third[:, true, None] / (pairs.transpose(0, 2, 1) @ third)
    decoded, intercepted = chances.reshape(2, *[FINALISTS] * CODE_LENGTH)
    intercepted = intercepted * exposed
    if_safe, if_cracked = (decoded * worth[0, cracked] + (1 - decoded) * worth[1, cracked] for cracked in (0, 1))
    value = (1 - intercepted) * if_safe + intercepted * if_cracked
    if not view.rules.clues_repeat:
        one, two, three = np.ix_(*words)
        value[(one == two) | (one == three) | (two == three)] = -np.inf
    return Weighing(words, decoded, intercepted, value)
