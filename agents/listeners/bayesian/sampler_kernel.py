"""Metropolis-Hastings sampling of one game's keywords and its current code."""

from typing import Any, NamedTuple

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.agents.listeners.bayesian.arrays import AS_OTHER, AS_OWN, Rounds, Scratch, Tables, Weights
from dwenv.agents.listeners.bayesian.model_kernel import clue_log_probability
from dwenv.envs.arrays.compiling import summing_helper, summing_kernel

OLD, NEW = 0, 1
# Each clue is conditioned on the others in its turn, which counts their dependence twice. So the likelihood is raised
# to a power below 1. During burn-in the power rises to it.
_POWER, _FIRST_POWER, _BURN_IN = 0.8, 0.35, 200
# A clue's gain is the change in its log-likelihood under a proposal. Its rough gain is an estimate of that, from word
# counts alone. These are the variances of the estimate's error: if the clue's own keyword has changed, and if not.
_VARIANCE_IF_CHANGED, _VARIANCE_IF_NOT = 2.0, 0.4
# The chain is checked at this many points. It stops at check n if one code leads by _CLEAR_LEAD / n^0.7.
_CHECKS, _CLEAR_LEAD = 6, 0.85


class Proposals(NamedTuple):
    """Cumulative probabilities.

    `keywords` is (slots, clues + 1, deck): given that the slot has the clue of that place, or (last) none.
    `codes` is (the code so far, the next code). `places` is (codes, slots), with `clues` for no place.
    """

    keywords: Array
    codes: Array
    places: Array
    first_code: int


class Chain(NamedTuple):
    """The `OLD` state and the `NEW` one that is proposed, on the first axis of the first three arrays.

    `keywords` is (2, slots), and `codes` is (2, rounds). `log_probabilities` is (2, rounds, clues), by the model.
    `rough_gains`, (rounds, clues), estimates how much the proposal raises each of those.
    `visits`, (codes,), counts the steps that each code has been the current one.
    """

    keywords: Array
    codes: Array
    log_probabilities: Array
    rough_gains: Array
    visits: Array


@summing_kernel
def sample_codes(
    tables: Tables,
    weights: Weights,
    rounds: Rounds,
    codes: Array,
    scratch: Scratch,
    game: int,
    chain: Chain,
    proposals: Proposals,
    uniform: Array,
) -> None:
    """Fill `chain.visits`. The chain's last round is the current one. `uniform` is (steps, slots + 2)."""
    steps, slots, length, now = len(uniform), proposals.places.shape[1], codes.shape[1], chain.codes.shape[1] - 1
    for round in range(now):
        chain.codes[OLD, round] = chain.codes[NEW, round] = rounds.code[game, round]
    chain.codes[OLD, now] = proposals.first_code
    for slot in range(slots):
        place = proposals.places[proposals.first_code, slot]
        chain.keywords[OLD, slot] = _draw(proposals.keywords[slot, place], uniform[0, slot])
    for round in range(now + 1):
        code = chain.codes[OLD, round]
        for place in range(length if code >= 0 else 0):
            chain.log_probabilities[OLD, round, place] = clue_log_probability(
                tables, weights, rounds, codes, scratch, chain.keywords[OLD], game, round, code, place
            )

    for step in range(1, steps):
        # The first steps only look for keywords. Then every other step proposes another code.
        log_ratio = _propose(chain, proposals, uniform[step], step > _BURN_IN // 4 and step % 2 == 0)
        margin, power = log_ratio - np.log(uniform[step, slots + 1]), min(_POWER, _FIRST_POWER + step / _BURN_IN)
        if margin > -np.inf and _is_accepted(tables, weights, rounds, codes, scratch, game, chain, margin, power):
            chain.codes[OLD, now] = chain.codes[NEW, now]
            for slot in range(slots):
                chain.keywords[OLD, slot] = chain.keywords[NEW, slot]
            for round in range(now + 1):
                for place in range(length):
                    chain.log_probabilities[OLD, round, place] = chain.log_probabilities[NEW, round, place]
        if step > _BURN_IN:
            chain.visits[chain.codes[OLD, now]] += 1
            check, steps_since = divmod(step, steps // _CHECKS)
            if steps_since == 0 and _lead(chain.visits) > _CLEAR_LEAD / check**0.7:
                break


@summing_helper
def _propose(chain: Chain, proposals: Proposals, uniform: Array, changes_code: bool) -> float:
    """Draw one keyword again, or else another code and the keywords of the slots whose clue it changes.

    Returns log q(old | new) - log q(new | old), or -inf if the new state is impossible or the same.
    """
    old, new, slots = chain.keywords[OLD], chain.keywords[NEW], proposals.places.shape[1]
    old_code = new_code = chain.codes[OLD, -1]
    redrawn_slot, log_ratio = -1, 0.0
    if changes_code:
        new_code = _draw(proposals.codes[old_code], uniform[slots])
        log_ratio = _log_mass(proposals.codes[new_code], old_code) - _log_mass(proposals.codes[old_code], new_code)
    else:
        redrawn_slot = int(uniform[slots] * slots)
    chain.codes[NEW, -1] = new_code

    is_different, is_possible = new_code != old_code, True
    for slot in range(slots):
        new[slot], old_place, new_place = old[slot], proposals.places[old_code, slot], proposals.places[new_code, slot]
        if slot == redrawn_slot or new_place != old_place:
            new[slot] = _draw(proposals.keywords[slot, new_place], uniform[slot])
            log_ratio += _log_mass(proposals.keywords[slot, old_place], old[slot])
            log_ratio -= _log_mass(proposals.keywords[slot, new_place], new[slot])
        is_different |= new[slot] != old[slot]
        for other in range(slot):
            is_possible &= new[other] != new[slot]
    return log_ratio if is_different and is_possible else -np.inf


@summing_helper
def _is_accepted(
    tables: Tables,
    weights: Weights,
    rounds: Rounds,
    codes: Array,
    scratch: Scratch,
    game: int,
    chain: Chain,
    margin: float,
    power: float,
) -> bool:
    """Whether `margin` + `power` x the gain in log-likelihood is above 0.

    It starts from rough gains, and replaces them by the model's one at a time. It gives up once the total is a standard
    deviation below 0. The clues whose own keyword has changed come first, since their rough gains are the least exact.
    """
    old, new, length, variance = chain.keywords[OLD], chain.keywords[NEW], codes.shape[1], 0.0
    now = chain.codes.shape[1] - 1
    for round in range(now + 1):
        for place in range(length if chain.codes[NEW, round] >= 0 else 0):
            old_slot, new_slot = codes[chain.codes[OLD, round], place], codes[chain.codes[NEW, round], place]
            evidence, gain = rounds.evidence[rounds.rows[game, round, place]], 0.0
            for slot in range(len(old)):
                gain += evidence[AS_OWN if slot == new_slot else AS_OTHER, new[slot]]
                gain -= evidence[AS_OWN if slot == old_slot else AS_OTHER, old[slot]]
            chain.rough_gains[round, place] = gain
            margin += power * gain
            has_changed = (old_slot, old[old_slot]) != (new_slot, new[new_slot])
            variance += _VARIANCE_IF_CHANGED if has_changed else _VARIANCE_IF_NOT

    for wants_changed in (True, False):
        for round in range(now, -1, -1):
            code = chain.codes[NEW, round]
            for place in range(length if code >= 0 else 0):
                old_slot, new_slot = codes[chain.codes[OLD, round], place], codes[code, place]
                has_changed = (old_slot, old[old_slot]) != (new_slot, new[new_slot])
                if has_changed != wants_changed:
                    continue
                if margin + np.sqrt(max(variance, 0.0)) < 0:
                    return False
                exact = clue_log_probability(tables, weights, rounds, codes, scratch, new, game, round, code, place)
                chain.log_probabilities[NEW, round, place] = exact
                gain = exact - chain.log_probabilities[OLD, round, place]
                margin += power * (gain - chain.rough_gains[round, place])
                variance -= _VARIANCE_IF_CHANGED if has_changed else _VARIANCE_IF_NOT
    return margin > 0


@summing_helper
def _draw(cumulative: Array, uniform: Any) -> int:
    """By binary search."""
    low, high, target = 0, len(cumulative) - 1, uniform * cumulative[-1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] < target else (low, middle)
    return low


@summing_helper
def _log_mass(cumulative: Array, at: int) -> float:
    return float(np.log((cumulative[at] - (cumulative[at - 1] if at else 0)) / cumulative[-1] + 1e-30))


@summing_helper
def _lead(visits: Array) -> float:
    """The largest share minus the second largest."""
    first = second = total = 0.0
    for count in visits:
        first, second, total = max(first, count), max(second, min(first, count)), total + count
    return (first - second) / total
