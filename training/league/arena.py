"""Playing the speaker through a batch of games, and what its listeners make of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from dwenv.agents.cracker.fitting import Lessons
from dwenv.agents.league.speaker import CANDIDATES, Choices, Prompt, Speaker
from dwenv.agents.listeners.heard import Heard, Lexicon, Numbers, code_totals
from dwenv.agents.vectors.table import Floats
from dwenv.rules.sets import RULE_SETS
from dwenv.words import Deck, Vocabulary

RULES = RULE_SETS["dogwhistle"]
# Against a cracker nearly every game is decided by then.
ROUNDS = 5


class Games(NamedTuple):
    """One team's side of each game. Rows run round, then game. `unseen` is the family of tables hidden from each."""

    heard: Heard
    codes: Numbers
    choices: Choices
    unseen: Numbers | None

    @property
    def count(self) -> int:
        return len(self.codes) // ROUNDS

    def overheard(self) -> tuple[Heard, Numbers]:
        """The turns that can be intercepted, as an opponent hears them, and their codes."""
        later = slice(self.count, None)
        return self.heard.take(later)._replace(keywords=None), self.codes[later]

    def lessons(self) -> Lessons:
        turns = np.arange(len(self.codes))
        return Lessons(self.heard, self.codes, turns % self.count, turns >= self.count, np.zeros_like(turns))


class Arena:
    def __init__(self, deck: Deck, vocabulary: Vocabulary) -> None:
        self.lexicon = Lexicon([*vocabulary, *(word for word in deck if word not in vocabulary), ""])
        places = self.lexicon.places_in(deck)
        self._keywords = np.flatnonzero(places >= 0)

    def play(self, speaker: Speaker, count: int, rng: Generator, unseen: Numbers | None = None) -> Games:
        keywords = self._keywords[
            np.array([rng.choice(len(self._keywords), RULES.slots, replace=False) for _ in range(count)])
        ]
        history = np.full((count, RULES.slots, ROUNDS - 1), self.lexicon.empty)
        numbers = rng.integers(len(RULES.codes), size=(ROUNDS, count))
        pasts, made = [], []
        for round, code in enumerate(np.array(RULES.codes)[numbers]):
            draws = rng.random((count, 2, RULES.code_length, CANDIDATES), np.float32)
            prompt = Prompt(self.lexicon, keywords, history[..., : max(round, 1)], code, np.full(count, round > 0))
            made.append(speaker.choose(prompt, draws, unseen=unseen))
            pasts.append(history.copy())
            if round < ROUNDS - 1:
                history[np.arange(count)[:, None], code, round] = made[-1].words % len(self.lexicon.texts)
        choices = Choices(*map(np.concatenate, zip(*made, strict=True)))
        clues = choices.words % len(self.lexicon.texts)
        heard = Heard(self.lexicon, clues, np.concatenate(pasts), np.tile(keywords, (ROUNDS, 1)), RULES.bans_characters)
        return Games(heard, numbers.ravel(), choices, None if unseen is None else np.tile(unseen, ROUNDS))


def chance_of(scores: Floats, codes: Numbers) -> Floats:
    """That a listener who draws a code by these logits draws the true one."""
    return softmax(code_totals(scores), axis=1)[np.arange(len(codes)), codes].astype(np.float32)


def right(scores: Floats, codes: Numbers) -> Floats:
    return (code_totals(scores).argmax(axis=1) == codes).astype(np.float32)
