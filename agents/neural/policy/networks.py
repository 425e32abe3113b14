"""The policy's networks."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.neural.head import WordHead
from dwenv.agents.neural.policy.situations import CHANCES, CONTEXT, FEATURES, NEARNESS, Situations
from dwenv.rules.sets import CODE_LENGTH

_WIDTH = 32
_CARRIED = CHANCES.stop - CHANCES.start
# Before training, a candidate's odds grow with its nearness to the keyword, as a free association's do.
_NATURAL_SHARPNESS = 3.0
_EXCLUDED = -1e4


class Speaker(nn.Module):
    """Picks the three clues in turn, each knowing how safe and how revealing the earlier ones were.

    A candidate's logit adds up a natural-association prior, a small network on its cosines, and the word-vector head.
    """

    def __init__(self, word_vectors: Tensor) -> None:
        super().__init__()
        self.from_features = nn.Linear(FEATURES, _WIDTH)
        self.from_context = nn.Linear(CONTEXT + CODE_LENGTH + _CARRIED, _WIDTH)
        self.mix = nn.Linear(_WIDTH, _WIDTH)
        self.judge = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(self.judge.weight)
        self.from_target = nn.Linear(word_vectors.shape[1], _WIDTH)
        self.head = WordHead(_WIDTH, word_vectors, scale=1.0)

    def choose(self, seen: Situations, noise: Tensor | float, distinct: bool) -> tuple[Tensor, Tensor]:
        """Each position's pick among its candidates, and the log-probability of the three together.

        A pick is the best after adding `noise`, which samples if it is Gumbel.
        """
        picks = torch.zeros(seen.legal.shape[:2], dtype=torch.long, device=seen.legal.device)
        log_chance = torch.zeros(len(picks), device=picks.device)
        for at in range(CODE_LENGTH):
            now = slice(at, at + 1)
            logits = self._logits(seen, picks, distinct, now)
            picks[:, now] = (logits + (noise[:, now] if isinstance(noise, Tensor) else noise)).argmax(dim=2)
            log_chance += logits.log_softmax(dim=2).take_along_dim(picks[:, now, None], dim=2).flatten()
        return picks, log_chance

    def log_chances(self, seen: Situations, picks: Tensor, distinct: bool) -> Tensor:
        """Every candidate's log-probability at each position, given the picks before it."""
        return self._logits(seen, picks, distinct, slice(None)).log_softmax(dim=2)

    def _logits(self, seen: Situations, picks: Tensor, distinct: bool, positions: slice) -> Tensor:
        picked = seen.features[..., CHANCES].take_along_dim(picks[..., None, None], dim=2).squeeze(2)
        order = torch.eye(CODE_LENGTH, device=picks.device)
        earlier = order.cumsum(dim=0) - order
        context = torch.cat([seen.context, order.expand(len(picks), -1, -1), earlier @ picked], dim=2)
        state = self.from_context(context[:, positions])
        features, candidates, legal = (part[:, positions] for part in (seen.features, seen.candidates, seen.legal))
        if distinct:
            taken = (
                candidates[..., None] == seen.candidates.take_along_dim(picks[..., None], dim=2)[:, None, None, :, 0]
            )
            legal = legal & ~(taken & earlier[positions, None].bool()).any(dim=3)
        hidden = self._hidden(features.flatten(0, 1), (state + self.from_features.bias).flatten(0, 1))
        query = (state + self.from_target(seen.target[:, positions])).tanh()
        logits: Tensor = (
            natural_logits(features) + (hidden @ self.judge.weight[0]).view(legal.shape) + self.head(query, candidates)
        )
        return logits.masked_fill(~legal, _EXCLUDED)

    def _hidden(self, features: Tensor, states: Tensor) -> Tensor:
        """Flat, since autograd copies a view that is changed in place."""
        weights = self.from_features.weight.T.expand(len(features), -1, -1)
        first = torch.baddbmm(states[:, None], features, weights).relu_()
        return torch.addmm(self.mix.bias, first.flatten(0, 1), self.mix.weight.T).relu_()


def natural_logits(features: Tensor) -> Tensor:
    return _NATURAL_SHARPNESS * features[..., NEARNESS]


class ListeningMaps(nn.Module):
    """Scores a clue against a slot by their cosine after a learned linear map, which starts as the identity."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.maps = nn.Parameter(torch.eye(dim).repeat(2, 1, 1))

    def forward(self, clues: Tensor, options: Tensor, intercepting: bool) -> Tensor:
        """(turns, clues, slots), from unit vectors. Decoding and intercepting each have their own map."""
        clues, options = (normalize(vectors @ self.maps[int(intercepting)], dim=-1) for vectors in (clues, options))
        return cosines(clues, options)
