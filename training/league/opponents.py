"""The crackers that the speaker meets: the newest, which goes on learning, and those of the seasons before."""

import numpy as np
import torch
from numpy.random import Generator

from dwenv.agents.cracker.fitting import Lessons
from dwenv.agents.cracker.listener import Cracker, slot_features
from dwenv.agents.listeners.heard import Numbers
from dwenv.agents.listeners.network import Network
from dwenv.agents.neural.small_networks import Learner, code_loss
from dwenv.agents.vectors.table import Floats
from dwenv.training.league.arena import RULES, chance_of

_NEWEST_SHARE = 0.6
_LEARNING_RATE = 5e-4
_BATCH = 128


class Opponents:
    def __init__(self, crackers: list[Cracker]) -> None:
        self._crackers = list(crackers)
        self._learner = Learner.resuming(crackers[-1].network)
        self._optimiser = torch.optim.Adam(self._learner.parameters(), _LEARNING_RATE, fused=True)

    def chances(self, lessons: Lessons, rng: Generator) -> Floats:
        """For each turn, the chance that its game's cracker gives the true code. The newest then learns the answers."""
        games, newest = lessons.sides.max() + 1, len(self._crackers) - 1
        drawn = np.where(rng.random(games) < _NEWEST_SHARE, newest, rng.integers(newest + 1, size=games))[lessons.sides]
        chances = np.zeros(len(drawn), np.float32)
        for number, cracker in enumerate(self._crackers):
            if (met := lessons.exposed & (drawn == number)).any():
                features, codes = slot_features(cracker.evidence, lessons.take(met).overheard()), lessons.codes[met]
                chances[met] = chance_of(cracker.network(features)[..., 0], codes)
                if number == newest:
                    self._crackers[-1] = cracker._replace(network=self._learn(features, codes, rng))
        return chances

    def _learn(self, features: Floats, codes: Numbers, rng: Generator) -> Network:
        inputs, loss = torch.from_numpy(features), code_loss(codes, RULES.slots, RULES.code_length)
        for rows in torch.from_numpy(rng.permutation(len(codes))).split(_BATCH):
            self._optimiser.zero_grad()
            loss(self._learner(inputs[rows]), rows).backward()
            self._optimiser.step()
        return self._learner.network()
