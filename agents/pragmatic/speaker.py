"""Choosing a turn's clues together, for a teammate who may misread them and an opponent who may not."""

from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.pragmatic.stakes import stakes
from dwenv.agents.vectors.neighbours import Neighbours, centroids
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import EncoderView

# How many of a keyword's nearest legal words are weighed alone, and how many of those are tried in every combination.
CANDIDATES = 128
FINALISTS = 6
# It is enough for one clue of a turn to mislead, so some finalists are simply the words surest to be read.
_SAFE_FINALISTS = 2
# In picking the others, a word's log-chance of being read counts this much against its chance of being leaked.
_CAUTION = 1.5
# Keeps a product of four odds finite at the least noise. As a power of two, it changes no ratio by a bit.
_ODDS_SCALE = 2.0**-64


class Weighing(NamedTuple):
    """`words` has each position's finalists. The rest have an axis for each position."""

    words: NDArray[np.intp]
    decoded: NDArray[Any]
    intercepted: NDArray[Any]
    value: NDArray[Any]


def weigh(view: EncoderView, space: Neighbours, noise: float) -> Weighing | None:
    """Every combination of finalists, or `None` if there is no legal word. `noise` is the listeners', in cosines."""
    legal = view.legal_mask(space.words)
    if not legal[legal.argmax()]:
        return None
    words = np.array(
        [np.resize(space.nearest(view.keywords[slot], CANDIDATES, legal), CANDIDATES) for slot in view.code]
    )
    anchors = np.concatenate([space.table.embed(view.keywords), centroids(space.table, view.history)])
    # Listener (teammate, opponent) x slot x position x candidate. Each picks slots with odds exp(cosine / noise).
    nearness = cosines(anchors, space.vectors[words.ravel()]).reshape(2, -1, *words.shape)
    odds = np.exp(nearness.astype(np.float64) / noise)
    worth = stakes(view.rules, view.round, *view.tokens)
    exposed = view.rules.allows_interception(view.round)

    positions = np.arange(len(view.code))
    read, leaked = odds[:, view.code, positions] / odds.sum(axis=1)
    safest = np.argsort(-read, axis=1, kind="stable")[:, :_SAFE_FINALISTS]
    tempting = np.argsort(leaked * exposed - _CAUTION * np.log(read), axis=1, kind="stable")
    finalists = np.concatenate([safest, tempting[:, : FINALISTS - _SAFE_FINALISTS]], axis=1)
    words, odds = words[positions[:, None], finalists], odds[:, :, positions[:, None], finalists]

    # Listener x code x finalist, for each position. The last is summed over the codes by a product of matrices.
    codes, true = _slots_by_position(view.rules), view.rules.code_numbers[view.code]
    *earlier, last = (_ODDS_SCALE * odds[:, slots, position] for position, slots in enumerate(codes))
    heads = np.ones((*last.shape[:2], 1))
    for each in earlier:
        heads = (heads[..., None] * each[:, :, None]).reshape(*last.shape[:2], -1)
    chances = heads[:, true, :, None] * last[:, true, None] / (heads.mT @ last)
    decoded, intercepted = chances.reshape(2, *[FINALISTS] * len(view.code))
    intercepted = intercepted * exposed
    if_safe, if_cracked = (decoded * worth[0, cracked] + (1 - decoded) * worth[1, cracked] for cracked in (0, 1))
    value = (1 - intercepted) * if_safe + intercepted * if_cracked
    if not view.rules.clues_repeat:
        for one, other in combinations(np.ix_(*words), 2):
            value[np.broadcast_to(one == other, value.shape)] = -np.inf
    return Weighing(words, decoded, intercepted, value)


@cache
def _slots_by_position(rules: RuleSet) -> NDArray[np.intp]:
    return np.array(rules.codes).T
