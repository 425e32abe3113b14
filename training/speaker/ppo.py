"""Proximal policy optimisation (Schulman et al. 2017) of the rounds survived, with a turn's clues as one action."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from dwenv.agents.speakers.broad import FEATURES, Choices
from dwenv.rules.sets import RuleSet
from dwenv.training.networks import TrainableNetwork, new_network
from dwenv.training.speaker.rollout import GAME_FEATURES, OUTCOMES, SLOT_FEATURES, Round, is_alive, rounds_left_in
from dwenv.training.speaker.settings import SpeakerSettings

_WIDTH, _CRITIC_WIDTH = 24, 64
_CRITIC_RATE, _CRITIC_STEPS = 3e-3, 16
_MAX_GRADIENT_NORM = 1.0
_FIRST_MULTIPLIER, _MULTIPLIER_RATE = 0.5, 1.5


class ActorCritic(nn.Module):
    """The policy's output is added to `broad`'s utility, and starts at 0. The critic gives the rounds to come."""

    def __init__(self, rules: RuleSet, settings: SpeakerSettings, rng: Generator) -> None:
        super().__init__()
        self._rules, self._settings = rules, settings
        self.policy = TrainableNetwork(new_network((len(FEATURES), _WIDTH, _WIDTH, 1), rng, last_scale=0))
        # The critic sees the state and the two counts of tokens.
        critic_inputs = SLOT_FEATURES * rules.slots + GAME_FEATURES + 2
        self.critic = TrainableNetwork(new_network((critic_inputs, _CRITIC_WIDTH, _CRITIC_WIDTH, 1), rng))
        # Lagrange multipliers for `settings.decoded`: what a decoded code earns beyond its part in survival.
        # Each round has its own, or the policy would give unreadable clues in the late rounds.
        self.multipliers = nn.Buffer(torch.full((rules.rounds,), _FIRST_MULTIPLIER))
        self.policy_optimiser = torch.optim.Adam(self.policy.parameters(), settings.learning_rate, fused=True)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), _CRITIC_RATE, fused=True)

    def log_probabilities(self, features: Tensor, utility: Tensor) -> Tensor:
        """(..., clues, candidates)."""
        logits: Tensor = utility + self.policy(features)[..., 0]
        return logits.log_softmax(dim=-1)

    def value(self, states: Tensor, tokens: Tensor) -> Tensor:
        """`states` is (..., features), and `tokens` is (..., 2). They broadcast."""
        shape = torch.broadcast_shapes(states.shape[:-1], tokens.shape[:-1])
        inputs = torch.cat([states.expand(*shape, -1), tokens.expand(*shape, -1)], dim=-1)
        share_survived: Tensor = self.critic(inputs)[..., 0].sigmoid()
        return rounds_left_in(states) * share_survived

    @torch.no_grad()
    def action_values(self, rounds: list[Round]) -> Tensor:
        """(rounds, games, samples): Q = sum over outcomes of P(outcome) x [still alive] x (1 + V(next state))."""
        values = []
        for each in rounds:
            tokens = each.tokens[:, None, None] + OUTCOMES
            later = self.value(torch.from_numpy(each.next_states)[:, :, None], torch.from_numpy(tokens).float())
            weights = each.outcome_probabilities() * is_alive(self._rules, tokens)
            values.append((torch.from_numpy(weights).float() * (1 + later)).sum(dim=2))
        return torch.stack(values)

    def fit_critic(self, rounds: list[Round], rng: Generator) -> None:
        """V(state) moves towards the mean of Q over the state's samples."""
        states = torch.from_numpy(np.concatenate([each.state for each in rounds]))
        tokens = torch.from_numpy(np.concatenate([each.tokens for each in rounds])).float()
        targets = self.action_values(rounds).mean(dim=2).flatten()
        for _ in range(_CRITIC_STEPS):
            batch = torch.from_numpy(rng.integers(len(targets), size=512))
            self.critic_optimiser.zero_grad()
            (self.value(states[batch], tokens[batch]) - targets[batch]).square().mean().backward()
            self.critic_optimiser.step()

    def improve(self, rounds: list[Round], learning_rate: float, rng: Generator) -> float:
        """One PPO update. Returns the entropy of a clue, in nats."""
        settings, decoded = self._settings, torch.from_numpy(np.stack([each.decoded for each in rounds])).float()
        values = self.action_values(rounds) + self.multipliers[:, None, None] * decoded
        self.multipliers.add_(_MULTIPLIER_RATE * (settings.decoded - decoded.mean(dim=(1, 2)))).clamp_(min=0)
        # The baseline is the mean over the samples of the same turn, so the luck of the deal and the code cancels.
        advantages = (values - values.mean(dim=2, keepdim=True)).flatten()
        scale = advantages.std() + 1e-8
        choices = Choices(*(np.concatenate(each) for each in zip(*(each.choices for each in rounds), strict=True)))
        *_, picks, utility, features = (torch.from_numpy(each).flatten(0, 1) for each in choices)
        batches = torch.from_numpy(rng.permutation(len(picks))).split(settings.minibatch)

        def log_probability_of_picks(log_probabilities: Tensor, batch: Tensor) -> Tensor:
            return log_probabilities.take_along_dim(picks[batch, :, None], dim=2).sum(dim=(1, 2))

        with torch.no_grad():
            old = [log_probability_of_picks(self.log_probabilities(features[b], utility[b]), b) for b in batches]
        self.policy_optimiser.param_groups[0]["lr"] = learning_rate
        entropies = []
        for batch, old_log_probability in settings.epochs * list(zip(batches, old, strict=True)):
            log_probabilities = self.log_probabilities(features[batch], utility[batch])
            ratio = (log_probability_of_picks(log_probabilities, batch) - old_log_probability).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            gain = torch.minimum(ratio * advantages[batch], clipped * advantages[batch]).mean()
            probabilities = log_probabilities.exp()
            entropy = -(probabilities * log_probabilities).sum(dim=2).mean()
            # KL(policy || broad)
            divergence = (probabilities * (log_probabilities - utility[batch].log_softmax(dim=2))).sum(dim=2).mean()
            loss = (settings.naturalness * divergence - gain - settings.entropy * entropy) / scale
            self.policy_optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.policy.parameters(), _MAX_GRADIENT_NORM)
            self.policy_optimiser.step()
            entropies.append(entropy.item())
        return float(np.mean(entropies))
