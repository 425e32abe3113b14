"""The compiled model of the speaker: P(clue | keywords, code, the other clues so far)."""

import numpy as np

from dwenv.agents.interface.lexicon import Array
from dwenv.agents.listeners.bayesian.arrays import (
    AS_OWN,
    CANDIDATES,
    CONTEXT,
    FEATURES,
    FIT,
    HIDDEN,
    Rounds,
    Scratch,
    Tables,
    Weights,
)
from dwenv.envs.arrays.compiling import summing_helper, summing_kernel

_FEATURES, _PLACE = len(FEATURES), CONTEXT.index("place")
# Where each row starts in `Scratch.features`. The last three rows are for values on the way.
_ROWS = range(0, (_FEATURES + 3) * CANDIDATES, CANDIDATES)
_OWN_FIT, _RIVAL_FIT, _FREE_FIT, _DECODED, _CRACKED, _OWN_ODDS, _RIVAL_ODDS, _GIVEN_FOR_SLOT, _GIVEN = _ROWS[3:-3]
_OTHER_FIT, _OTHER_ODDS, _LOGITS = _ROWS[-3:]
_TEAMMATE, _EAVESDROPPER = 0, 1
# A teammate chooses a slot with odds (_LEAST_FIT + fit)^2.
_LEAST_FIT = np.float32(0.1)
_ZERO, _ONE, _LARGEST_GAP = np.float32(0), np.float32(1), np.float32(30)


@summing_helper
def clue_log_probability(
    tables: Tables,
    weights: Weights,
    rounds: Rounds,
    codes: Array,
    scratch: Scratch,
    keywords: Array,
    game: int,
    round: int,
    code: int,
    place: int,
) -> float:
    """Of the clue that was given in this place, if these were the keywords and the code."""
    slot, rows = codes[code, place], scratch.features
    column = _column_of(tables.candidates, keywords[slot], rounds.words[game, round, place])
    if column < 0:
        return float(rounds.evidence[rounds.rows[game, round, place], AS_OWN, keywords[slot]])
    _describe_candidates(tables, rounds, codes, scratch, keywords, game, round, code, place)

    for at in range(CANDIDATES):
        logit = _ZERO
        for feature in range(_FEATURES):
            logit += weights.linear[feature] * rows[feature * CANDIDATES + at]
        rows[_LOGITS + at] = logit
    for unit in range(HIDDEN):
        bias = weights.context[unit, _PLACE] * np.float32(place) + weights.context[unit, _PLACE + 1]
        for feature in range(_PLACE):
            bias += weights.context[unit, feature] * rounds.context[game, round, slot, feature]
        for at in range(CANDIDATES):
            state = bias
            for feature in range(_FEATURES):
                state += weights.hidden[unit, feature] * rows[feature * CANDIDATES + at]
            rows[_LOGITS + at] += weights.output[unit] * _larger(state, _ZERO)

    # log softmax = -log sum of exp(logit - the given word's logit).
    given_logit, total = rows[_LOGITS + column], _ZERO
    for at in range(CANDIDATES):
        excess = -_larger(given_logit - rows[_LOGITS + at], -_LARGEST_GAP)
        # exp(x) is about (1 + x / 1024) ^ 1024, which vector instructions can compute.
        power = _ONE + _larger(excess, -_LARGEST_GAP) * np.float32(1 / 1024)
        for _ in range(10):
            power *= power
        total += power
    return float(-np.log(total))


@summing_kernel
def describe_clues(
    tables: Tables, rounds: Rounds, codes: Array, scratch: Scratch, keywords: Array, features: Array, columns: Array
) -> None:
    """Training data, from games whose `keywords` are known.

    `features` is (games, rounds, clues, FEATURES x CANDIDATES). `columns` gets the clue's position among them, or -1.
    """
    for game in range(len(keywords)):
        for round in range(rounds.code.shape[1]):
            code = rounds.code[game, round]
            for place in range(codes.shape[1] if code >= 0 else 0):
                keyword = keywords[game, codes[code, place]]
                columns[game, round, place] = _column_of(tables.candidates, keyword, rounds.words[game, round, place])
                _describe_candidates(tables, rounds, codes, scratch, keywords[game], game, round, code, place)
                for at in range(_FEATURES * CANDIDATES):
                    features[game, round, place, at] = scratch.features[at]


@summing_helper
def _column_of(candidates: Array, keyword: int, word: int) -> int:
    column = -1
    for at in range(CANDIDATES):
        column = max(column, at if candidates[keyword, at] == word else -1)
    return column


@summing_helper
def _describe_candidates(
    tables: Tables,
    rounds: Rounds,
    codes: Array,
    scratch: Scratch,
    keywords: Array,
    game: int,
    round: int,
    code: int,
    place: int,
) -> None:
    """Fill `scratch.features` for the candidates of the keyword that this place's clue is for."""
    rows, own_slot = scratch.features, codes[code, place]
    keyword, rest = np.uintp(keywords[own_slot]), scratch.rest
    _weigh_other_clues(rounds, codes, scratch, keywords, game, round, code, place)
    for at in range(3 * CANDIDATES):
        rows[at] = tables.fixed_features[keyword, at]
    for at in range(CANDIDATES):
        word = tables.candidates[keyword, at]
        rows[_OWN_FIT + at] = tables.fit[keyword, word]
        rows[_OWN_ODDS + at] = rounds.predictive[game, round, own_slot, word]
        rows[_GIVEN + at] = rounds.given[game, round, own_slot, word]
    for at in range(CANDIDATES):
        rows[_GIVEN_FOR_SLOT + at] = _ONE if rows[_GIVEN + at] > _ONE else _ZERO
        rows[_RIVAL_FIT + at] = rows[_FREE_FIT + at] = rows[_RIVAL_ODDS + at] = 0
        rows[_DECODED + at] = rows[_CRACKED + at] = 0

    # P(true code) = the word's odds for its own slot / the sum over all slots of its odds x those of the rest.
    for slot in range(len(keywords)):
        if slot == own_slot:
            continue
        fits, predictive = tables.fit[keywords[slot]], rounds.predictive[game, round, slot]
        for at in range(CANDIDATES):
            word = tables.candidates[keyword, at]
            rows[_OTHER_FIT + at], rows[_OTHER_ODDS + at] = fits[word], predictive[word]
        teammates_rest, eavesdroppers_rest, is_free = rest[_TEAMMATE, slot], rest[_EAVESDROPPER, slot], _ONE
        for other in range(codes.shape[1]):
            is_free *= _ZERO if codes[code, other] == slot else _ONE
        for at in range(CANDIDATES):
            fit, odds = rows[_OTHER_FIT + at], rows[_OTHER_ODDS + at]
            rows[_DECODED + at] += _teammates_odds(fit) * teammates_rest
            rows[_CRACKED + at] += odds * eavesdroppers_rest
            rows[_RIVAL_ODDS + at] += odds
            rows[_RIVAL_FIT + at] = _larger(rows[_RIVAL_FIT + at], fit)
            rows[_FREE_FIT + at] = _larger(rows[_FREE_FIT + at], fit * is_free)
    teammates_rest, eavesdroppers_rest = rest[_TEAMMATE, own_slot], rest[_EAVESDROPPER, own_slot]
    for at in range(CANDIDATES):
        teammates_odds, odds = _teammates_odds(rows[_OWN_FIT + at]), rows[_OWN_ODDS + at]
        rows[_DECODED + at] = teammates_odds / (teammates_odds * teammates_rest + rows[_DECODED + at])
        rows[_CRACKED + at] = np.sqrt(np.sqrt(odds / (odds * eavesdroppers_rest + rows[_CRACKED + at])))
        rows[_OWN_ODDS + at], rows[_RIVAL_ODDS + at] = np.sqrt(np.sqrt(odds)), np.sqrt(np.sqrt(rows[_RIVAL_ODDS + at]))


@summing_helper
def _weigh_other_clues(
    rounds: Rounds, codes: Array, scratch: Scratch, keywords: Array, game: int, round: int, code: int, place: int
) -> None:
    """`scratch.rest[listener, slot]` gets the odds of the turn's other clues, if this clue were for that slot.

    They are summed over the codes that allow it, and are relative to the odds of the other clues' true slots.
    """
    odds, rest = scratch.odds, scratch.rest
    for other in range(codes.shape[1]):
        fits, word = rounds.evidence[rounds.rows[game, round, other], FIT], rounds.words[game, round, other]
        predictive, held = rounds.predictive[game, round, :, word], codes[code, other]
        for slot in range(len(keywords)):
            by_teammate = _teammates_odds(fits[keywords[slot]]) / _teammates_odds(fits[keywords[held]])
            odds[_TEAMMATE, other, slot] = _ONE if other == place else by_teammate
            odds[_EAVESDROPPER, other, slot] = _ONE if other == place else predictive[slot] / predictive[held]
            rest[_TEAMMATE, slot] = rest[_EAVESDROPPER, slot] = 0
    for guess in range(len(codes)):
        by_teammate = by_eavesdropper = _ONE
        for other in range(codes.shape[1]):
            by_teammate *= odds[_TEAMMATE, other, codes[guess, other]]
            by_eavesdropper *= odds[_EAVESDROPPER, other, codes[guess, other]]
        rest[_TEAMMATE, codes[guess, place]] += by_teammate
        rest[_EAVESDROPPER, codes[guess, place]] += by_eavesdropper


@summing_helper
def _teammates_odds(fit: np.float32) -> np.float32:
    return (_LEAST_FIT + fit) * (_LEAST_FIT + fit)


@summing_helper
def _larger(first: np.float32, second: np.float32) -> np.float32:
    """Unlike `max`, it compiles to a vector instruction."""
    return first if first > second else second
