"""The game and the network that the TorchRL and RLlib examples share."""

import torch

import dwenv
from dwenv.agents.envs import with_word_vectors
from dwenv.agents.neural.head import WordHead


def make_game(vocabulary):
    """One round, so that a team is paid the share of its clues that are read: a quarter by chance."""
    return with_word_vectors(dwenv.parallel_env(rules="dogwhistle,rounds=1", vocabulary=vocabulary, reward="clues"))


class Seats(torch.nn.Module):
    """Logits for every action: a learned head over words and, for guesses, the clues' cosines with the keywords."""

    def __init__(self, features):
        super().__init__()
        self.split, self.codes = features.split, torch.tensor(dwenv.CODES)
        self.head = WordHead(features.parts["target"][0], features.word_vectors)

    def forward(self, observation):
        parts = self.split(observation)
        codes = 30 * (parts["clues"] @ parts["keywords"].mT)[..., range(3), self.codes].sum(dim=-1)
        return torch.cat([codes, self.head(4 * parts["target"]), torch.zeros_like(codes[..., :1])], dim=-1)
