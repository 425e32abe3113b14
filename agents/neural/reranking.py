"""Giving clues with a model that can only read them."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import softmax

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.speakers.nearest import NearestSpeaker
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.errors import DwenvError
from dwenv.rules.sets import Words
from dwenv.rules.views import EncoderView, GuessView

CANDIDATES = 8
SECRECY = 0.5
# Candidates are drawn from this many times their number: the very nearest words are also near each other, and leak.
_POOL_FACTOR = 6


class RerankingAgent(ComposedAgent):
    """Draws `candidates` words near each keyword from a table, and gives the one that its own scores like best.

    A candidate is worth the chance that a decoder reads it, minus `secrecy` times the chance that an interceptor
    does. A subclass defines `score_batch`, whose scores are taken as logits, and `scorer_provenance`.
    """

    def __init__(
        self, vectors: str | VectorTable = "default", candidates: int = CANDIDATES, secrecy: float = SECRECY
    ) -> None:
        if candidates < 1 or not 0 <= secrecy < np.inf:
            raise DwenvError(f"candidates must be 1 or more and secrecy 0 or more, not {candidates} and {secrecy}")
        self._cosine = CosineListener(vectors)
        super().__init__(NearestSpeaker(vectors), self._cosine, self._cosine)
        self.candidates = candidates
        self.secrecy = secrecy

    def scorer_provenance(self) -> Provenance:
        """What `score_batch` depends on. The table's share is added to it."""
        return Provenance()

    def provenance(self, lang: str) -> Provenance:
        return Provenance.union([self.scorer_provenance(), super().provenance(lang)])

    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> list[Words]:
        drafts = list(map(self._drafts, views, rngs))
        trials = [
            [_listeners(view, clues, self.secrecy > 0) for clues in each]
            for view, each in zip(views, drafts, strict=True)
        ]
        asked = [listener for each in trials for listeners in each for listener in listeners]
        scores = iter(self.score_batch(asked) if asked else ())
        moves = []
        for view, each, heard in zip(views, drafts, trials, strict=True):
            worth = [self._worth(view, np.array([next(scores) for _ in listeners])) for listeners in heard]
            best = np.argmax(worth, axis=0) if each else ()
            moves.append(tuple(each[draft][at] for at, draft in enumerate(best)) or ("",) * len(view.code))
        return moves

    def _drafts(self, view: EncoderView, rng: Generator) -> list[Words]:
        """Whole turns with no word in common, so that one view tries several candidates, each in a likely context."""
        space = neighbours(self._cosine.table(view.lang), self.clue_words(view.lang))
        free = view.legal_mask(space.words)
        unused = free.copy()
        unused[[at for at in map(space.words.find, view.given) if at is not None]] = False
        # Even where the rules allow a clue again, it gives its slot away.
        if unused.sum() >= len(view.code):
            free = unused
        count = min(self.candidates, int(free.sum()) // len(view.code))
        if not count:
            return []
        columns = []
        for slot in view.code:
            picks = rng.choice(space.nearest(view.keywords[slot], count * _POOL_FACTOR, free), count, replace=False)
            free[picks] = False
            columns.append([space.words.words[pick] for pick in picks])
        return list(zip(*columns, strict=True))

    def _worth(self, view: EncoderView, scores: NDArray[np.floating]) -> NDArray[np.floating]:
        """Of each of a draft's clues, given the decoder's scores and then the interceptor's, if it was asked."""
        read, *leaked = softmax(scores, axis=-1)[:, range(len(view.code)), view.code]
        worth: NDArray[np.floating] = read - self.secrecy * sum(leaked)
        return worth


def _listeners(view: EncoderView, clues: Words, overheard: bool) -> list[GuessView]:
    """What the teammate would see and, once there is a history to go by, what an opponent would."""
    if not overheard or not any(view.history):
        return [view.for_decoder(clues)]
    return [view.for_decoder(clues), view.for_interceptor(clues)]


def split_scores(scores: NDArray[np.float32], views: Sequence[GuessView]) -> list[NDArray[np.float32]]:
    """A table for each view, from scores that run by view, then clue, then slot."""
    parts = np.split(scores, np.cumsum([len(view.clues) * len(view.options) for view in views]))
    return [part.reshape(len(view.clues), -1) for part, view in zip(parts, views, strict=False)]
