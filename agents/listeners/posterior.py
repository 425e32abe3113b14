"""An eavesdropper's posterior over the deck for each slot, and what it predicts of new clues.

A clue w is evidence on every slot: that its own slot's keyword k fits it, and that the other slots' keywords do not.
A speaker may give several kinds of clue, such as near words and distant ones. A word's `ratios`, of shape
(1 + kinds, deck), hold this evidence as likelihood ratios:

    ratios[OTHER, k]      = P(k is in another slot | w) / P(k)
    ratios[OWN + kind, k] = P(k is in w's slot | w, kind) / P(k) / ratios[OTHER, k]

    posterior[slot, k] ∝ product over all clues of ratios[OTHER, k] x product over the slot's clues of own[k]

`own` mixes the kinds by each past clue's `kind_weights`. 1 minus their sum is the chance that it was only noise.
"""

from typing import NamedTuple

import numpy as np

from dwenv.agents.interface.lexicon import Integers, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.vectors.table import Floats

OTHER, OWN = 0, 1


class Prediction(NamedTuple):
    """What the posterior says, for each turn.

    - `predictive`: (turns, slots, words, kinds), the mean of a word's ratio under the slot's posterior.
    - `log_evidence`: (turns, slots), log P(the slot's clues | one keyword) - log P(them | a new keyword for each).
    - `concentration`: (turns, slots), the posterior's sum of squares. It runs from 1 / deck, when flat, to 1.
    """

    predictive: Floats
    log_evidence: Floats
    concentration: Floats


def predict(ratios: WordCache, turns: TurnBatch, kind_weights: Floats, words: Integers) -> Prediction:
    """For `words`, of shape (turns, words). `kind_weights` is (turns, slots, rounds, kinds)."""
    return _run(ratios, turns, kind_weights, words, 1)[0]


def posterior(ratios: WordCache, turns: TurnBatch, kind_weights: Floats) -> Floats:
    """(turns, slots, deck)."""
    return _run(ratios, turns, kind_weights, turns.clues[:, :0], len(turns))[1]


def _run(
    ratios: WordCache, turns: TurnBatch, kind_weights: Floats, words: Integers, turns_kept: int
) -> tuple[Prediction, Floats]:
    from dwenv.agents.listeners.posterior_kernel import predict_turns

    rows, (history, clues, words) = ratios.locate(turns.lexicon, turns.history, turns.clues, words)
    kind_weights = kind_weights * (turns.history != turns.lexicon.empty)[..., None]
    count, slots, deck = *history.shape[:2], len(turns.deck)
    prediction = Prediction(
        *(np.empty((count, slots, *shape), np.float32) for shape in ((words.shape[1], rows.shape[1] - 1), (), ()))
    )
    posteriors, scratch = np.empty((turns_kept, slots, deck), np.float32), np.empty((2, deck), np.float32)
    predict_turns(rows, history, kind_weights, clues, words, scratch, posteriors, *prediction)
    return prediction, posteriors
