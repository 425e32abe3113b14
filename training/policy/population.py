"""The decoders and interceptors that the encoder trains against."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dwenv.agents.listeners.cosine import cosines
from dwenv.agents.listeners.heard import Numbers, code_totals
from dwenv.agents.neural.policy.networks import ListeningMaps
from dwenv.agents.neural.policy.situations import COSINE_SCALE
from dwenv.rules.sets import SLOTS


class Population:
    """Each team of each game draws its listeners: a table or a learned listener, and how noisy a copy they are."""

    def __init__(
        self, teams: int, tables: int, learned: Sequence[ListeningMaps], noise: float, device: torch.device
    ) -> None:
        self._learned = learned
        self._kind = torch.randint(tables, (teams,), device=device)
        if learned:
            learns = torch.rand(teams, device=device) < 0.5
            self._kind = torch.where(learns, tables + torch.randint(len(learned), (teams,), device=device), self._kind)
        self._noise = noise * torch.rand(teams, 1, 1, 1, device=device)

    def guess(self, clues: list[Tensor], anchors: list[Tensor]) -> Numbers:
        """(teams, 2): the decoder's and the interceptor's code, from the clues and anchors in every table."""
        scores = [cosines(each, towards).unflatten(2, (2, SLOTS)) for each, towards in zip(clues, anchors, strict=True)]
        scores += [listener_scores(listener, clues[0], anchors[0]) for listener in self._learned]
        own = torch.stack(scores, dim=1)[torch.arange(len(self._kind)), self._kind]
        # Noise on a table's vectors comes to the same as noise on each cosine, and this is a new copy every time.
        noisy = (own + self._noise * torch.randn_like(own)).transpose(1, 2)
        return np.array(code_totals(noisy.cpu().numpy()).argmax(axis=2))


def listener_scores(listener: ListeningMaps, clues: Tensor, anchors: Tensor) -> Tensor:
    """(turns, clue, decoding or intercepting, slot)."""
    return torch.stack([listener(clues, anchors[:, :SLOTS], False), listener(clues, anchors[:, SLOTS:], True)], dim=2)


def listening_loss(listener: ListeningMaps, clues: Tensor, anchors: Tensor, code: Tensor) -> Tensor:
    """Every code is revealed after its turn, so listeners learn from the answer and need no reward."""
    logits = 2 * COSINE_SCALE * listener_scores(listener, clues, anchors)
    return cross_entropy(logits.flatten(0, 2), code.repeat_interleave(2))


def frozen_copy(module: torch.nn.Module, weights: dict[str, Tensor]) -> Any:
    snapshot = copy.deepcopy(module, {id(buffer): buffer for buffer in module.buffers()})
    snapshot.load_state_dict(weights)
    return snapshot.requires_grad_(False)
