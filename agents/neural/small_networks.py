"""Training the networks of `dwenv.agents.listeners.network`. They are small enough that the CPU is the fastest."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from dwenv.agents.listeners.heard import Numbers, code_cells
from dwenv.agents.listeners.network import Network
from dwenv.agents.vectors.table import Floats

# From the network's outputs for some rows, and the numbers of those rows.
Loss = Callable[[Tensor, Tensor], Tensor]
_ROWS_FOR_SCALING = 2000


class Learner(nn.Module):
    """A `Network` in torch, which first scales its inputs to the spread that they have in `examples`."""

    def __init__(self, examples: Floats, widths: Sequence[int], rng: Generator) -> None:
        super().__init__()
        sample = torch.from_numpy(examples[:: 1 + len(examples) // _ROWS_FOR_SCALING]).flatten(0, -2)
        self.mean, self.spread = nn.Buffer(sample.mean(dim=0)), nn.Buffer(sample.std(dim=0).clamp(min=0.05))
        shapes = pairwise([examples.shape[-1], *widths])
        drawn = [rng.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs) for inputs, outputs in shapes]
        self.layers = nn.ParameterList([torch.tensor(each, dtype=torch.float32) for each in drawn])

    @classmethod
    def resuming(cls, network: Network) -> "Learner":
        """One that starts as the network, with its inputs as they are."""
        learner = cls(np.zeros((2, len(network.layers[0]) - 1), np.float32), (), np.random.default_rng(0))
        learner.spread[:], learner.layers = 1, nn.ParameterList(map(torch.tensor, network.layers))
        return learner

    def forward(self, inputs: Tensor) -> Tensor:
        states = inputs.flatten(0, -2)
        for at, layer in enumerate(self._layers()):
            states = torch.addmm(layer[-1], states.relu_() if at else states, layer[:-1])
        return states.unflatten(0, inputs.shape[:-1])  # type: ignore[no-any-return]

    def network(self) -> Network:
        return Network(tuple(layer.detach().numpy().copy() for layer in self._layers()))

    def _layers(self) -> list[Tensor]:
        first, *rest = self.layers
        weights = first[:-1] / self.spread[:, None]
        return [torch.cat([weights, (first[-1] - self.mean @ weights)[None]]), *rest]


def fit(
    learner: Learner,
    inputs: Floats,
    loss: Loss,
    rng: Generator,
    *,
    steps: int,
    batch: int,
    rate: float,
    decay: float = 0,
) -> Network:
    """AdamW on random batches of the rows, at a rate that falls to zero."""
    rows = torch.from_numpy(inputs)
    optimiser = torch.optim.AdamW(learner.parameters(), rate, weight_decay=decay, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        chosen = torch.from_numpy(rng.integers(len(rows), size=batch))
        optimiser.zero_grad()
        loss(learner(rows[chosen]), chosen).backward()
        optimiser.step()
    return learner.network()


def code_loss(codes: Numbers, slots: int, length: int) -> Loss:
    """For scores of shape (turns, clues, slots, 1): the cross-entropy of each turn's code, given by its number."""
    cells, labels = torch.from_numpy(code_cells(slots, length)), torch.from_numpy(codes)
    return lambda scores, rows: nn.functional.cross_entropy(scores.flatten(1)[:, cells].sum(dim=2), labels[rows])
