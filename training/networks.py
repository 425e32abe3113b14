"""Fitting the small networks that play in NumPy. They are so small that the CPU is the fastest device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from dwenv.agents.interface.lexicon import WordCache
from dwenv.agents.listeners.network import Network


class TrainableNetwork(nn.Module):
    """A `Network` in torch."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = nn.ParameterList([torch.tensor(layer) for layer in network.layers])

    def forward(self, inputs: Tensor) -> Tensor:
        states = inputs.flatten(0, -2)
        for depth, layer in enumerate(self.layers):
            states = torch.addmm(layer[-1], states.relu_() if depth else states, layer[:-1])
        return states.unflatten(0, inputs.shape[:-1])  # type: ignore[no-any-return]

    def network(self) -> Network:
        return Network(tuple(layer.detach().numpy().copy() for layer in self.layers))


def new_network(widths: Sequence[int], rng: Generator, last_scale: float = 1.0) -> Network:
    """Random weights. `widths` runs from the inputs to the outputs. A `last_scale` of 0 makes every output 0."""
    layers = [rng.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs) for inputs, outputs in pairwise(widths)]
    layers[-1] *= last_scale
    return Network(tuple(layer.astype(np.float32) for layer in layers))


@contextmanager
def fixed_rounding() -> Iterator[None]:
    """Use one thread, and start with empty caches. Rounding errors depend on both, and training amplifies them."""
    WordCache.clear_all()
    # torch undoes `threadpool_limits` at its first operation, so it is told by itself.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)


@torch.enable_grad()
def minimise(
    loss: Callable[[], Tensor],
    parameters: Iterable[nn.Parameter] | Iterable[dict[str, object]],
    *,
    steps: int,
    learning_rate: float,
    weight_decay: float = 0.0,
) -> None:
    """AdamW on `loss()`, which draws its own batch, at a learning rate that falls linearly to zero."""
    optimiser = torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / max(steps, 1))
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
