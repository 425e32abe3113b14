"""Train an encoder by PPO, in one file and in CleanRL's manner, and benchmark it. Needs the `neural` extra.

python examples/ppo.py [en|zh]
"""

import sys
from dataclasses import dataclass

import gymnasium
import torch
from torch import nn

from dwenv.agents import ActionAgent
from dwenv.evaluation import benchmark

# An attribute that fits its keyword less than this is given only if there is no other. The training decoder has
# the same ratings as the policy, so the two could use faint ratings as a private code, which nobody else reads.
LEAST_FIT = 0.2


@dataclass
class Settings:
    lang: str = "en"
    games: int = 128
    rounds: int = 5
    updates: int = 150
    epochs: int = 2
    minibatch: int = 256
    learning_rate: float = 5e-3
    gamma: float = 0.7
    gae_lambda: float = 0.9
    clip: float = 0.2
    entropy: float = 0.003
    # The price of each bit that a turn gives away about the keywords, which would cost the later rounds.
    keyword_price: float = 0.02
    seed: int = 0
    small_benchmark: bool = False


def make_envs(settings):
    """One pair against a learning interceptor. A turn earns the share of its clues read, minus the share leaked."""
    return gymnasium.make_vec(
        "dwenv/BatchedEncoder-v0",
        settings.games,
        lang=settings.lang,
        rules=f"dogwhistle,players=3,rounds={settings.rounds}",
        play_out=True,
        vocabulary="broad",
        ratings=True,
        decoder="expert",
        interceptor="adaptive",
        reward="clues",
    )


class Policy(nn.Module):
    """One small network scores every attribute from a few features, so what it learns of one holds for all."""

    def __init__(self, features):
        super().__init__()
        # (attributes, deck): each attribute's centred ratings, as a unit vector.
        self.split, vectors = features.split, torch.tensor(features.word_vectors)
        self.correlation = vectors @ vectors.T  # (attributes, attributes): whether they fit the same keywords
        self.log_breadth = (vectors > 0).float().mean(dim=1).log()  # of the share of the deck that it fits
        self.actor = nn.Sequential(nn.Linear(7, 16), nn.ReLU(), nn.Linear(16, 1))
        self.critic = nn.Sequential(nn.Linear(6, 32), nn.Tanh(), nn.Linear(32, 1))

    def inputs(self, observation):
        """The attributes' features (games, attributes, 7), the critic's state (games, 6), and the action mask."""
        seen = {name: torch.tensor(part) for name, part in self.split(observation).items()}
        # (games, slots, 1): 1 for the slot whose clue is due.
        is_own = (seen["step"][:, : seen["code"].shape[1], None] * seen["code"]).sum(dim=1)[..., None]
        # (games, slots, attributes): how like each slot's past clues an attribute is.
        likeness = seen["history"] @ self.correlation
        # "Own" is for the slot whose clue is due, and "other" is the highest value among the other three slots.
        own_fit, other_fit = seen["target"], (seen["keywords"] * (1 - is_own)).amax(dim=1)
        own_likeness, other_likeness = (likeness * is_own).sum(dim=1), (likeness * (1 - is_own)).amax(dim=1)
        log_fit_ratio = (own_fit + 0.1).log() - (other_fit + 0.1).log()
        progress = seen["round"][:, None]  # rounds played / 8
        # The constants only bring the inputs to about unit size.
        features = [own_fit, other_fit, log_fit_ratio, own_likeness, other_likeness, self.log_breadth + 2, progress]
        attributes = 2 * torch.stack(torch.broadcast_tensors(*features), dim=2)
        state = torch.cat([seen["step"], 4 * progress, progress == 0], dim=1)
        is_legal = torch.tensor(observation["action_mask"], dtype=torch.bool)
        best_fit = (own_fit * is_legal).amax(dim=1, keepdim=True)
        return attributes, state, is_legal & (own_fit >= best_fit.clamp(max=LEAST_FIT))

    def forward(self, attributes, state, mask):
        logits = 4 * self.actor(attributes).squeeze(2).masked_fill(~mask, -1e9)
        return torch.distributions.Categorical(logits=logits, validate_args=False), self.critic(state).squeeze(1)


def train(policy, envs, settings):
    """Returns the mean reward of a turn in each update."""
    optimiser, curve = torch.optim.Adam(policy.parameters(), settings.learning_rate), []
    observation, _ = envs.reset(seed=settings.seed)
    for update in range(settings.updates):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - update / settings.updates)

        # Play. Every game has the same length, three steps a round.
        steps = []
        with torch.no_grad():
            for _ in range(3 * settings.rounds):
                inputs = policy.inputs(observation)
                choices, value = policy(*inputs)
                action = choices.sample()
                observation, reward, _, _, info = envs.step(action.numpy())
                reward = torch.tensor(reward - settings.keyword_price * info["keyword_bits"].clip(min=0))
                steps.append((*inputs, action, choices.log_prob(action), value, reward))
            # The step after a game ends only deals the next one.
            observation, *_ = envs.step(action.numpy())
            *inputs, action, old_log_prob, values, rewards = map(torch.stack, zip(*steps, strict=True))

            advantages, advantage, next_value = torch.zeros_like(rewards), 0, 0
            for step in reversed(range(len(steps))):
                delta = rewards[step] + settings.gamma * next_value - values[step]
                advantages[step] = advantage = delta + settings.gamma * settings.gae_lambda * advantage
                next_value = values[step]
            batch = [each.flatten(0, 1) for each in (*inputs, action, old_log_prob, advantages, advantages + values)]

        # Learn.
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(batch[0])).split(settings.minibatch):
                *inputs, action, old_log_prob, advantage, returns = (each[rows] for each in batch)
                choices, value = policy(*inputs)
                ratio = (choices.log_prob(action) - old_log_prob).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                gain = torch.minimum(ratio * advantage, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantage)
                loss = (value - returns).square() - gain - settings.entropy * choices.entropy()
                optimiser.zero_grad()
                loss.mean().backward()
                optimiser.step()

        curve.append(rewards.sum(dim=0).mean().item() / settings.rounds)
        if update % 10 == 0:
            print(f"update {update}: reward {curve[-1]:.3f} a turn, entropy {choices.entropy().mean():.2f}")
    return curve


def main(settings):
    torch.manual_seed(settings.seed)
    envs = make_envs(settings)
    policy = Policy(envs.features)
    curve = train(policy, envs, settings)

    @torch.no_grad()
    def act(observation, rng):
        logits = policy(*policy.inputs(observation))[0].logits.numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    agent = ActionAgent(act, envs, name="ppo")
    [score] = benchmark(agent, lang=settings.lang, small=settings.small_benchmark, encoder_only=True).entrants
    print(f"It survives {score.survived:.2f} rounds: {score.decoded:.1%} decoded and {score.cracked:.1%} cracked.")
    for flag in score.flags:
        print(flag)
    return curve, score


if __name__ == "__main__":
    main(Settings(*sys.argv[1:2]))
