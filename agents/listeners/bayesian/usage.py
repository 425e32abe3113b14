"""Which words a speaker gives for each keyword: counted in its games, and smoothed by how well the words fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from dwenv.agents.interface.lexicon import Integers, Lexicon, WordCache
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.bayesian.arrays import CANDIDATES, Tables
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.eavesdropper import USUAL_FIT, word_fit
from dwenv.agents.ratings import Ratings
from dwenv.agents.vectors.fallback import rows_for
from dwenv.agents.vectors.table import Floats
from dwenv.words import Deck, broad_vocabulary
from dwenv.words.spelling import fold

# The model chooses among the speaker's commonest words. Any other word has a fixed probability for each keyword.
_MOST_WORDS = 1024
_FIT_BINS = 25
# The weight of the counts that the fit predicts, beside the true counts. An unseen word counts as used this often.
_SMOOTHING, _UNSEEN_USES = 0.3, 0.3
# A keyword whose fit to a clue is well above _RIVAL_FIT is less likely to be in another slot, by this share.
_AVOIDANCE, _RIVAL_FIT, _FIT_SOFTNESS = 0.85, 0.25, 0.08


class WordUsage:
    """`words` are the commonest clues, and `coverage` is the share of all clues that they make up.

    `evidence` has for any word (3, deck): log P(word | its keyword), the log-likelihood that a keyword is in another
    slot, and the word's fit.
    """

    def __init__(self, memory: Memory, ratings: Ratings, deck: Deck) -> None:
        self._ratings, self.deck = ratings, deck
        self._row_of, self._counts = memory.pair_counts(deck)
        uses = self._counts.sum(axis=1)
        commonest = np.argsort(-uses[:-1], kind="stable")[:_MOST_WORDS]
        commonest = commonest[uses[commonest] > 0]
        self.words = np.array(list(self._row_of), object)[commonest].tolist()
        self.coverage = float(uses[commonest].sum() / max(uses.sum(), 1))

        # (words, deck). `lift` says how much likelier than chance a word is for a keyword, given its bin of fit.
        fit, counts = word_fit(ratings, self.words, deck), self._counts[commonest].toarray()
        bins, by_chance = _bins(fit).ravel(), np.repeat(uses[commonest] / len(deck), len(deck))
        self._lift = (np.bincount(bins, counts.ravel(), _FIT_BINS) + 0.01) / (
            np.bincount(bins, by_chance, _FIT_BINS) + 1
        )
        expected = self._expected_counts(counts, fit)
        self._totals = self._counts.sum(axis=0) + _SMOOTHING * expected.sum(axis=0) + 1
        shares = (counts + _SMOOTHING * expected) / self._totals

        # (deck, CANDIDATES). If there are too few words, the last rows are for no word.
        padding = (0, max(1, CANDIDATES - len(self.words))), (0, 0)
        shares, expected, fit = (np.pad(each, padding).T for each in (shares, expected / self._totals, fit))
        candidates = np.argsort(-shares, axis=1, kind="stable")[:, :CANDIDATES]
        log_shares = [np.log(np.take_along_axis(each, candidates, axis=1) + 1e-9) for each in (shares, expected)]
        log_breadth = np.log((fit > USUAL_FIT).mean(axis=0) + 0.01)[candidates]
        fixed_features = np.hstack([*log_shares, log_breadth], dtype=np.float32)
        self.tables = Tables(candidates.astype(np.uint32), fixed_features, np.ascontiguousarray(fit, np.float32))
        self.evidence = WordCache(self._evidence_of)

    def _expected_counts(self, counts: Floats, fit: Floats) -> Floats:
        """(words, deck): each word's uses, shared among the keywords by their fit."""
        lift = self._lift[_bins(fit)]
        return np.asarray((counts.sum(axis=1, keepdims=True) + _UNSEEN_USES) * lift / lift.sum(axis=1, keepdims=True))

    def _evidence_of(self, words: Sequence[str]) -> Floats:
        fit = word_fit(self._ratings, words, self.deck)
        counts = self._counts[[self._row_of.get(fold(word), len(self._row_of)) for word in words]].toarray()
        shares = (counts + _SMOOTHING * self._expected_counts(counts, fit)) / self._totals
        in_other_slot = np.log1p(-_AVOIDANCE * expit((fit - _RIVAL_FIT) / _FIT_SOFTNESS))
        return np.stack([np.log(shares), in_other_slot, fit], axis=1, dtype=np.float32)


def with_plain_clues(turns: TurnBatch) -> TurnBatch:
    """A text that is in no word list, such as "metal 42", counts as the attributes among its words, if it has any.

    Otherwise a speaker could make every clue a new word, of which there are no counts. The text is split into words
    as a vector table splits it, so the words that a reader finds are kept.
    """
    attributes = broad_vocabulary(turns.lang)

    def plain(text: str) -> str:
        if text in turns.deck or text in turns.vocabulary:
            return text
        return " ".join(attributes[row] for row in sorted(set(rows_for(text, attributes.find)))) or text

    return replace(turns, lexicon=Lexicon(turns.vocabulary, map(plain, turns.lexicon.others)))


def _bins(fit: Floats) -> Integers:
    return (fit * _FIT_BINS).astype(np.intp).clip(max=_FIT_BINS - 1)
