"""The interceptors that a speaker trains against."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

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
# The chance that the keywords are found is sigmoid((leaked - _LEAK_AT_HALF) / _LEAK_SCALE). These two were fitted, so
# that `LearningOpponent` cracks each round about as often as the benchmark's Bayesian attacker, which is far slower.
_LEAK_AT_HALF, _LEAK_SCALE = 1.3, 0.3


class Opponent:
    """Every method takes turns with their clues and codes."""

    def code_logits(self, turns: TurnBatch) -> Floats:
        raise NotImplementedError

    def chance_to_know_keywords(self, leaked: Floats) -> Floats:
        """If it knows them, it cracks the code whatever its logits are."""
        return np.zeros_like(leaked)

    def chance_to_crack(self, turns: TurnBatch, leaked: Floats, temperature: float = _TEMPERATURE) -> Floats:
        chances = softmax(self.code_logits(turns.for_interceptor()) / temperature, axis=1)
        knows = self.chance_to_know_keywords(leaked)
        return np.asarray(knows + (1 - knows) * chances[np.arange(len(turns)), code_numbers(turns)])

    def chance_to_crack_greedily(self, turns: TurnBatch, leaked: Floats) -> Floats:
        return self.chance_to_crack(turns, leaked, temperature=1e-4)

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
    """A new cracker for each season. It studies games of the `arena`, and then learns from the training games.

    A cracker misses much of what a speaker's choices reveal, and a policy would learn to leak in just those ways. So
    this opponent also finds the keywords, with a chance that grows with the information in the clues.
    """

    def __init__(self, arena: Arena) -> None:
        self._arena = arena

    def study(self, speakers: Sequence[BroadSpeaker], decoder: HiddenDecoder, rng: Generator) -> None:
        self._arena.play(speakers[int(rng.integers(len(speakers)))], decoder, _never, 1, rng)
        games = self._arena.finished_turns()
        self._adaptive = AdaptiveCracker(study(bundled_cracker("public-cracker", games.turns.lang), games, rng))

    def code_logits(self, turns: TurnBatch) -> Floats:
        return self._adaptive.cracker.code_logits(turns)

    def chance_to_know_keywords(self, leaked: Floats) -> Floats:
        return np.asarray(expit((leaked - _LEAK_AT_HALF) / _LEAK_SCALE))

    def learn(self, games: RevealedTurns) -> None:
        self._adaptive.learn_codes(games.turns)
        self._adaptive.learn_keywords(games.turns)

    def save(self, folder: Path) -> None:
        save_cracker(self._adaptive.cracker, folder)


def _never(turns: TurnBatch, leaked: Floats) -> Floats:
    return np.zeros(len(turns), np.float32)
