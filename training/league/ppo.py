"""Improving the speaker's network by PPO, at a price for a missed code that keeps the misses to a set share."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from dwenv.agents.league.speaker import EXCLUDED, Choices
from dwenv.agents.neural.small_networks import Learner
from dwenv.agents.vectors.table import Floats
from dwenv.training.league.arena import ROUNDS

_WIDTHS, _CRITIC_WIDTHS = (32, 32, 1), (64, 64, 1)
_EPOCHS, _BATCH, _CLIP = 2, 256, 0.2
# How much of a return is the later rounds' own leaks, and not the critic's guess at them.
_TRACE = 0.5


class Price(nn.Module):
    """What a decoded code is worth, against a leak, in each round: a PI controller on the share decoded.

    At any fixed price the speaker slides to one end or the other, to plain clues or to noise. A price for each round
    keeps it from buying later secrecy with early misses.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shortfall, self.level = nn.Buffer(torch.zeros(ROUNDS)), nn.Buffer(torch.full((ROUNDS,), -0.5))
        self.untrained = nn.Buffer(torch.zeros(()))

    def forward(self, decoded: Floats, goal: float, eased_in: float) -> Tensor:
        if not eased_in:
            self.untrained.fill_(decoded.mean())
        wanted = self.untrained + eased_in * (goal - self.untrained)
        self.shortfall.lerp_(wanted - torch.from_numpy(decoded).float(), 0.5)
        self.level.add_(self.shortfall, alpha=0.4).clamp_(-2, 0.4)
        return (self.level + 12 * self.shortfall).clamp(-3, 0.7).exp()


class Trainee(nn.Module):
    """The speaker's network with its critic, given some choices by which to scale their inputs."""

    def __init__(self, examples: Choices, rng: Generator) -> None:
        super().__init__()
        self.network, self.price = Learner(examples.features, _WIDTHS, rng), Price()
        # Every candidate is equally likely at first.
        nn.init.zeros_(self.network.layers[-1])
        self.critic = Learner(_summary(torch.from_numpy(examples.features)).numpy(), _CRITIC_WIDTHS, rng)

    def improve(
        self,
        optimiser: torch.optim.Optimizer,
        choices: Choices,
        gains: Tensor,
        leaks: Tensor,
        entropy: float,
        rng: Generator,
    ) -> float:
        """`gains` and `leaks` are rounds x games. Returns the entropy of a clue, in nats."""
        features = torch.from_numpy(np.ascontiguousarray(choices.features))
        allowed, picks, summaries = (
            torch.from_numpy(choices.allowed),
            torch.from_numpy(choices.picks),
            _summary(features),
        )

        def log_chances(turns: Tensor | slice) -> tuple[Tensor, Tensor]:
            every = self.network(features[turns])[..., 0].masked_fill(~allowed[turns], EXCLUDED).log_softmax(dim=2)
            return every, every.take_along_dim(picks[turns, :, None], dim=2).sum(dim=(1, 2))

        with torch.no_grad():
            _, before = log_chances(slice(None))
            values, returns, later = self.critic(summaries).view(gains.shape), gains - leaks, torch.zeros(())
            # A turn's clues change later turns through what they leak, and hardly through what is decoded.
            for round in reversed(range(ROUNDS)):
                returns[round] += later
                later = torch.lerp(values[round], later - leaks[round], _TRACE)
            returns, advantages = returns.flatten(), (returns - values).flatten()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        for _ in range(_EPOCHS):
            for turns in torch.from_numpy(rng.permutation(len(picks))).split(_BATCH):
                every, picked = log_chances(turns)
                ratio = (picked - before[turns]).exp()
                gain = torch.minimum(ratio * advantages[turns], ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages[turns])
                spread = -(every.exp() * every).sum(dim=2).mean()
                value_error = (self.critic(summaries[turns])[:, 0] - returns[turns]).square().mean()
                optimiser.zero_grad()
                (value_error - gain.mean() - entropy * spread).backward()
                optimiser.step()
        return float(spread.detach())


def _summary(features: Tensor) -> Tensor:
    return torch.cat([features.mean(dim=2), features.amax(dim=2)], dim=2).flatten(1)
