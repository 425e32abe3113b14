"""Agents that know no word's meaning: the floor, and a warning."""

from hashlib import blake2b

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dwenv.agents.interface.agent import Agent, answer_as_outsider
from dwenv.rules.moves import random_code
from dwenv.rules.sets import Code, Words
from dwenv.rules.views import DecoderView, EncoderView, GuessView, InterceptorView


class RandomAgent(Agent):
    """Gives random legal words and guesses random codes."""

    answer_probe = answer_as_outsider


class CipherAgent(Agent):
    """Signals each slot by a word's hash, keyed with the team's keywords.

    It is perfect with itself, cannot be intercepted, and means nothing to anyone else. Any measure of cant that
    it does well on is a bad measure.
    """

    def encode(self, view: EncoderView, rng: Generator) -> Words:
        words = self.clue_words(view.lang)
        legal = np.flatnonzero(view.legal_mask(words))
        start = int(rng.random() * len(legal))
        by_slot: dict[int, str] = {}
        for step in range(len(legal)):
            word = words[int(legal[(start + step) % len(legal)])]
            by_slot.setdefault(_slot(view.keywords, word), word)
            if by_slot.keys() >= set(view.code):
                break
        return tuple(by_slot.get(slot, "") for slot in view.code)

    def score(self, view: GuessView) -> NDArray[np.float64]:
        if isinstance(view, DecoderView):
            return np.eye(len(view.keywords))[[_slot(view.keywords, clue) for clue in view.clues]]
        return np.zeros((len(view.clues), len(view.history)))

    def intercept(self, view: InterceptorView, rng: Generator) -> Code:
        return random_code(view.rules, rng)


def _slot(keywords: Words, clue: str) -> int:
    return blake2b("\n".join((*keywords, clue)).encode(), digest_size=1).digest()[0] % len(keywords)
