"""PPO in one file, in CleanRL's manner, on the batched environments. This is the place to start.

python examples/ppo.py [Encoder|Decoder|Interceptor]
"""

import sys
from dataclasses import dataclass

import gymnasium
import numpy as np
import torch
from torch import nn

import dwenv  # noqa: F401 - registers the environments
from dwenv.agents.neural.head import CodeHead, WordHead


@dataclass
class Settings:
    role: str = "Encoder"
    vocabulary: int = 2000
    games: int = 256
    steps: int = 12
    updates: int = 40
    epochs: int = 2
    minibatch: int = 512
    learning_rate: float = 5e-3
    gamma: float = 0.7
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.01
    seed: int = 0


def make_envs(settings):
    """An encoder sees word vectors, and a guesser how alike each clue and slot are. The partners are `embedding`."""
    seeing = {"vectors": "default"} if settings.role == "Encoder" else {"similarities": True}
    options = {"vocabulary": settings.vocabulary, "reward": "clues", "rules": "dogwhistle,rounds=4", "play_out": True}
    return gymnasium.make_vec(f"dwenv/Batched{settings.role}-v0", settings.games, **seeing, **options)


class Policy(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.features, self.speaks = features, "target" in features.parts
        size = features.parts["target"][0] if self.speaks else np.prod(features.parts["similarities"])
        self.head = WordHead(size, features.word_vectors) if self.speaks else CodeHead(features.parts["similarities"])
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def look(self, observation):
        """Of an encoder's observation, only the vector of the keyword to be clued."""
        seen = 4 * self.features.split(observation)["target"] if self.speaks else observation["observation"]
        return torch.tensor(seen), torch.tensor(observation["action_mask"], dtype=torch.bool)

    def forward(self, seen, mask):
        logits = self.head(seen).masked_fill(~mask, -1e9)
        return torch.distributions.Categorical(logits=logits, validate_args=False), self.critic(seen).squeeze(-1)


@torch.no_grad()
def accuracy(policy, envs, role):
    """The share of red's clues that its decoder, or blue's interceptor, puts in the right slot, in a game each."""
    observation, over = envs.reset(seed=10**6)[0], [False]
    while not over[0]:
        observation, _, over, *_ = envs.step(policy(*policy.look(observation))[0].sample().numpy())
    turns = [turn for game in range(envs.num_envs) for turn in envs.record(game).turns if turn.team == "red"]
    right = (
        [t.clues_leaked for t in turns if t.interceptable] if role == "Interceptor" else [t.clues_read for t in turns]
    )
    return np.mean(right) / 3


def main(settings):
    torch.manual_seed(settings.seed)
    envs = make_envs(settings)
    policy = Policy(envs.features)
    optimiser = torch.optim.Adam(policy.parameters(), settings.learning_rate)
    before = accuracy(policy, envs, settings.role)

    observation, ended = envs.reset(seed=settings.seed)[0], torch.zeros(settings.games, dtype=torch.bool)
    for update in range(settings.updates):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - update / settings.updates)

        # Play. The step after a game ends only deals the next, so nothing is learned from it.
        steps = []
        with torch.no_grad():
            for _ in range(settings.steps):
                seen, mask = policy.look(observation)
                choices, value = policy(seen, mask)
                action, counts = choices.sample(), ~ended
                observation, reward, terminated, *_ = envs.step(action.numpy())
                ended = torch.tensor(terminated)
                steps.append((seen, mask, action, choices.log_prob(action), value, torch.tensor(reward), ended, counts))
            seen, mask, action, old_log_prob, value, reward, done, counts = map(torch.stack, zip(*steps, strict=True))

            advantage, ahead, next_value = torch.zeros_like(reward), 0, policy(*policy.look(observation))[1]
            for at in reversed(range(settings.steps)):
                discount = settings.gamma * ~done[at]
                ahead = reward[at] + discount * (next_value + settings.gae_lambda * ahead) - value[at]
                advantage[at], next_value = ahead, value[at]
            batch = [each[counts] for each in (seen, mask, action, old_log_prob, advantage, advantage + value)]

        # Learn.
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(batch[0])).split(settings.minibatch):
                seen, mask, action, old_log_prob, advantage, target = (each[rows] for each in batch)
                choices, value = policy(seen, mask)
                ratio, advantage = (choices.log_prob(action) - old_log_prob).exp(), advantage - advantage.mean()
                gain = torch.minimum(ratio * advantage, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantage)
                loss = (
                    (value - target).square() - gain / (advantage.std() + 1e-8) - settings.entropy * choices.entropy()
                )
                optimiser.zero_grad()
                loss.mean().backward()
                optimiser.step()

    after = accuracy(policy, envs, settings.role)
    print(f"{settings.role}: {before:.1%} of clues are put in the right slot before training, and {after:.1%} after.")
    return before, after


if __name__ == "__main__":
    main(Settings(*sys.argv[1:2]))
