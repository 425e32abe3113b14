"""The interceptors that a speaker trains against."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from dwenv.agents.interface.parts import Listener, code_totals
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cosine import CosineListener
from dwenv.agents.listeners.cracker.files import bundled_cracker, save_cracker
from dwenv.agents.listeners.pragmatic import PragmaticListener
from dwenv.agents.speakers.broad import BroadSpeaker
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.table import Floats
from dwenv.training.cracker.adaptive import AdaptiveCracker
from dwenv.training.cracker.fitting import study
from dwenv.training.revealed import RevealedTurns, code_numbers
from dwenv.training.speaker.listeners import COSINE_SCALE, HiddenDecoder
from dwenv.training.speaker.rollout import Arena

# An interceptor takes its likeliest code. A softmax at this temperature is a smooth form of that choice.
_TEMPERATURE = 0.5


class Opponent:
    """Every method takes turns with their clues and codes."""

    def code_logits(self, turns: TurnBatch) -> Floats:
        raise NotImplementedError

    def chance_to_crack(self, turns: TurnBatch) -> Floats:
        chances: Floats = softmax(self.code_logits(turns.for_interceptor()) / _TEMPERATURE, axis=1)
        return chances[np.arange(len(turns)), code_numbers(turns)]

    def is_cracked(self, turns: TurnBatch) -> Floats:
        return np.asarray(self.code_logits(turns.for_interceptor()).argmax(axis=1) == code_numbers(turns), np.float32)

    def study(self, speakers: Sequence[BroadSpeaker], decoder: HiddenDecoder, rng: Generator) -> None:
        """At the start of a season."""

    def learn(self, games: RevealedTurns) -> None:
        """After each update's games."""

    def save(self, folder: Path) -> None:
        """At the end of a season."""


class FixedOpponents(Opponent):
    """`expert`'s interceptor, `pragmatic`'s, and a cosine interceptor for each table. They pool their beliefs."""

    def __init__(self, lang: str, tables: Sequence[VectorTable]) -> None:
        self._cracker = bundled_cracker("expert-cracker", lang)
        self._others: list[Listener] = [PragmaticListener(), *map(CosineListener, tables)]

    def code_logits(self, turns: TurnBatch) -> Floats:
        others = np.mean([softmax(COSINE_SCALE * code_totals(each.scores(turns)), axis=1) for each in self._others], 0)
        return np.asarray(np.log(softmax(self._cracker.code_logits(turns), axis=1) + others / 2 + 1e-9))


class LearningOpponent(Opponent):
    """A new cracker for each season. It studies games of the `arena`, and then learns from the training games."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    def study(self, speakers: Sequence[BroadSpeaker], decoder: HiddenDecoder, rng: Generator) -> None:
        self._arena.play(speakers[int(rng.integers(len(speakers)))], decoder, _never, 1, rng)
        games = self._arena.finished_turns()
        self._adaptive = AdaptiveCracker(study(bundled_cracker("public-cracker", games.turns.lang), games, rng))

    def code_logits(self, turns: TurnBatch) -> Floats:
        return self._adaptive.cracker.code_logits(turns)

    def learn(self, games: RevealedTurns) -> None:
        self._adaptive.learn_codes(games.turns)
        self._adaptive.learn_keywords(games.turns)

    def save(self, folder: Path) -> None:
        save_cracker(self._adaptive.cracker, folder)


def _never(turns: TurnBatch) -> Floats:
    return np.zeros(len(turns), np.float32)
