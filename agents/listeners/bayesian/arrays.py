"""The arrays that the compiled loops take. A word's number is its position in `WordUsage.words`."""

from typing import NamedTuple

import numpy as np

from dwenv.agents.interface.lexicon import Array

# For each keyword, the model chooses among this many words. As constants, these sizes let the compiler unroll loops.
CANDIDATES, HIDDEN = 64, 16
# What the model sees of each candidate.
FEATURES = (
    "log_share",  # log P(word | keyword), from the counts
    "log_expected_share",  # the same from the word's uses and its fit alone
    "log_breadth",  # log (the share of the deck that it fits)
    "own_fit",
    "rival_fit",  # the best fit among the team's other keywords
    "free_fit",  # the same among the keywords that the code leaves out
    "decoded",  # P(a teammate finds the code), given the turn's other clues
    "cracked",  # the fourth root of the same for an eavesdropper
    "own_predictive",  # the fourth root of how much the eavesdropper expects the word for this slot
    "rival_predictive",  # the same for all the other slots together
    "was_given_for_slot",
    "was_given",  # 2 if for this slot, 1 if only for another, and else 0
)
# What it sees of the clue's slot and turn.
CONTEXT = (
    "slot_concentration",
    "slot_clues",
    "rounds_played",
    "is_first_round",
    "is_last_round",
    "was_missed",
    "was_intercepted",
    "place",
)
# The rows of a word's evidence, as `WordUsage` describes them.
AS_OWN, AS_OTHER, FIT = range(3)


class Tables(NamedTuple):
    """`candidates` is (deck, CANDIDATES), and `fixed_features` has their first three `FEATURES`, one after another.

    `fit` is (deck, words + 1). The last word stands for any that the model does not choose from.
    """

    candidates: Array
    fixed_features: Array
    fit: Array


class Rounds(NamedTuple):
    """What is public in each round of some games. The first two axes are the game and the round.

    - `code`: its number, or -1 if the round has no clues or its code is the one in question.
    - `words`: (..., clues). `rows` is the same as indices into `evidence`, which is `WordUsage.evidence`.
    - `predictive`: (..., slots, words + 1), how much `broad`'s eavesdropper expects each word for each slot.
    - `given`: (..., slots, words + 1). It is 2 if that slot has had the word, 1 if only another has, and else 0.
    - `context`: (..., slots, CONTEXT without the place).
    """

    code: Array
    words: Array
    rows: Array
    predictive: Array
    given: Array
    context: Array
    evidence: Array


class Weights(NamedTuple):
    """logit = `linear` · features + `output` · relu(`hidden` · features + `context` · (context, 1))."""

    hidden: Array
    context: Array
    output: Array
    linear: Array


class Scratch(NamedTuple):
    """Room for one clue: `features` has FEATURES x CANDIDATES and then three more rows, in one flat array.

    `odds` is (teammate or eavesdropper, clues, slots), and `rest` is (teammate or eavesdropper, slots).
    """

    features: Array
    odds: Array
    rest: Array

    @classmethod
    def of(cls, slots: int, clues: int) -> "Scratch":
        shapes = (len(FEATURES) + 3) * CANDIDATES, (2, clues, slots), (2, slots)
        return cls(*(np.empty(shape, np.float32) for shape in shapes))
