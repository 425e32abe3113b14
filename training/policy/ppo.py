"""Proximal policy optimisation (Schulman et al. 2017), with a turn's three clues as one action."""

import torch
from torch import Tensor, nn

from dwenv.agents.neural.policy.networks import Speaker, natural_logits
from dwenv.agents.neural.policy.situations import CONTEXT, FEATURES, Situations
from dwenv.rules.sets import CODE_LENGTH
from dwenv.training.policy.rollout import Round
from dwenv.training.policy.settings import PolicySettings

_CRITIC_WIDTH = 64
_MAX_GRADIENT_NORM = 1.0
# This many turns' activations stay in a processor's cache.
_TURNS_AT_ONCE = 32


def make_critic() -> nn.Module:
    """Values a turn from its `summary`."""
    inputs, width = CODE_LENGTH * (3 * FEATURES + CONTEXT), _CRITIC_WIDTH
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1))


def summary(seen: Situations) -> Tensor:
    features = seen.features
    return torch.cat([features.amax(dim=2), features.amin(dim=2), features.mean(dim=2), seen.context], dim=2).flatten(1)


def improve(
    speaker: Speaker,
    critic: nn.Module,
    optimiser: torch.optim.Optimizer,
    rounds: list[Round],
    rows: slice,
    distinct: bool,
    settings: PolicySettings,
) -> float:
    """One PPO update on these rows of the rounds just played. Returns the entropy of a clue, in nats."""
    seen = Situations(*(torch.cat(parts) for parts in zip(*(each.seen.take(rows) for each in rounds), strict=True)))
    picks, summaries = torch.cat([each.picks[rows] for each in rounds]), summary(seen)
    rewards = torch.stack([each.reward[rows] for each in rounds])

    def log_chances(turns: Tensor) -> tuple[Tensor, Tensor]:
        every = speaker.log_chances(seen.take(turns), picks[turns], distinct)
        return every, every.take_along_dim(picks[turns, :, None], dim=2).sum(dim=(1, 2))

    with torch.no_grad():
        old_log_chances = torch.cat([each.log_chance[rows] for each in rounds])
        values = critic(summaries).view(rewards.shape)
        advantages, ahead, next_value = torch.zeros_like(rewards), 0.0, 0.0
        for at in reversed(range(len(rounds))):
            surprise = rewards[at] + settings.discount * next_value - values[at]
            advantages[at] = ahead = surprise + settings.discount * settings.gae_lambda * ahead
            next_value = values[at]
        returns, advantages = (advantages + values).flatten(), advantages.flatten()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def loss_of(turns: Tensor) -> tuple[Tensor, Tensor]:
        every, picked = log_chances(turns)
        ratio = (picked - old_log_chances[turns]).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * advantages[turns], clipped * advantages[turns]).mean()
        entropy = -(every.exp() * every).sum(dim=2).mean()
        loss = -gain - settings.entropy * entropy
        if settings.naturalness:
            natural = natural_logits(seen.features[turns]).log_softmax(dim=2)
            loss += settings.naturalness * (every.exp() * (every - natural)).sum(dim=2).mean()
        return loss, entropy

    for _ in range(settings.epochs):
        for turns in torch.randperm(len(picks), device=picks.device).split(settings.minibatch):
            optimiser.zero_grad()
            (critic(summaries[turns]).squeeze(1) - returns[turns]).square().mean().backward()
            for some in turns.split(len(turns) if picks.is_cuda else _TURNS_AT_ONCE):
                loss, entropy = loss_of(some)
                (loss * len(some) / len(turns)).backward()
            nn.utils.clip_grad_norm_([*speaker.parameters(), *critic.parameters()], _MAX_GRADIENT_NORM)
            optimiser.step()
    return float(entropy.detach())
