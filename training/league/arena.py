"""Playing the speaker through a batch of games on the array engine."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from dwenv.agents.cracker.fitting import Lessons
from dwenv.agents.league.speaker import CANDIDATES, Choices, Prompt, Speaker
from dwenv.agents.listeners.heard import Heard, Lexicon, Numbers, code_totals
from dwenv.agents.vectors.table import Floats
from dwenv.envs.vector import VectorEnv
from dwenv.rules.sets import rule_set
from dwenv.words import Deck, Vocabulary

# Against a cracker nearly every game is decided in five rounds. The speaker sees no score, so nobody need guess.
RULES = rule_set("dogwhistle,rounds=5,players=3")
ROUNDS = RULES.rounds


class Games(NamedTuple):
    """Rows run round, then game."""

    lessons: Lessons
    choices: Choices


class Arena:
    def __init__(self, deck: Deck, vocabulary: Vocabulary, games: int) -> None:
        self.games = games
        self._env = VectorEnv(games, rules=RULES, deck=deck, vocabulary=vocabulary, play_out=True)
        self._lexicon = Lexicon(self._env.layout.texts)

    def play(self, speaker: Speaker, rng: Generator, unseen: Numbers | None = None) -> Games:
        """`unseen` is the family of tables that is hidden from the speaker in each game."""
        env, no_guesses = self._env, np.zeros((self.games, 1), np.intp)
        seen, _ = env.reset(int(rng.integers(2**62)))
        keywords, pasts, made = seen["encoder"]["keywords"][:, 0], [], []
        for round in range(ROUNDS):
            pasts.append(seen["encoder"]["history"][:, 0, :, : ROUNDS - 1])
            code, exposed = seen["encoder"]["code"][:, 0], np.full(self.games, round > 0)
            prompt = Prompt(self._lexicon, keywords, pasts[-1][..., : max(round, 1)], code, exposed)
            draws = rng.random((self.games, 2, RULES.code_length, CANDIDATES), np.float32)
            made.append(speaker.choose(prompt, draws, unseen=unseen))
            env.step({"clues": made[-1].words[:, None]})
            seen, *_ = env.step({"decode": no_guesses, "intercept": no_guesses})
        choices, turns = Choices(*map(np.concatenate, zip(*made, strict=True))), np.arange(ROUNDS * self.games)
        clues = np.where(choices.words < 0, env.layout.empty, choices.words)
        heard = Heard(
            self._lexicon, clues, np.concatenate(pasts), np.tile(keywords, (ROUNDS, 1)), RULES.bans_characters
        )
        codes = seen["encoder"]["turns"][:, 0, :, 0].T.ravel().astype(np.intp)
        return Games(Lessons(heard, codes, turns % self.games, turns >= self.games, np.zeros_like(turns)), choices)


def chance_of(logits: Floats, codes: Numbers) -> Floats:
    """That a listener who draws a code by these logits draws the true one."""
    return np.asarray(softmax(code_totals(logits), axis=1)[np.arange(len(codes)), codes], np.float32)


def is_right(scores: Floats, codes: Numbers) -> Floats:
    return np.asarray(code_totals(scores).argmax(axis=1) == codes, np.float32)
