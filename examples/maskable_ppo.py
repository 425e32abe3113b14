"""Teach an encoder to be understood, with Stable-Baselines3's MaskablePPO: python examples/maskable_ppo.py"""

import gymnasium
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from dwenv.agents import ActionAgent
from dwenv.agents.envs import with_word_vectors
from dwenv.agents.neural.head import WordHead
from dwenv.evaluation import benchmark


def make_env(vocabulary):
    options = {"rules": "meta", "reward": "clues", "decoder": "embedding", "interceptor": "random", "play_out": True}
    return with_word_vectors(gymnasium.make("dwenv/Encoder-v0", vocabulary=vocabulary, **options))


class Target(BaseFeaturesExtractor):
    """Of the whole observation, only the vector of the keyword to be clued."""

    def __init__(self, space, features):
        super().__init__(space, features.parts["target"][0])
        self.split = features.split

    def forward(self, observation):
        return 4 * self.split(observation)["target"]


class WordPolicy(MaskableMultiInputActorCriticPolicy):
    def _build(self, schedule):
        super()._build(schedule)
        self.action_net = WordHead(self.features_dim, self.features_extractor_kwargs["features"].word_vectors)
        self.optimizer = self.optimizer_class(self.parameters(), lr=schedule(1), **self.optimizer_kwargs)


def accuracy(model, env, games=50):
    """The share of sampled clues that the partner puts in the right slot."""
    turns = []
    for game in range(games):
        observation, over = env.reset(seed=10**6 + game)[0], False
        while not over:
            action, _ = model.predict(observation, action_masks=observation["action_mask"])
            observation, _, over, *_ = env.step(action)
        turns += env.unwrapped.record().turns
    return sum(turn.clues_read for turn in turns) / (3 * len(turns))


def main(vocabulary=5000, steps=40_000, games=50):
    env = make_env(vocabulary)
    extractor = {"features_extractor_class": Target, "features_extractor_kwargs": {"features": env.features}}
    model = MaskablePPO(
        WordPolicy,
        make_vec_env(lambda: make_env(vocabulary), n_envs=16, seed=0),
        policy_kwargs={"net_arch": {"pi": [], "vf": [64]}, **extractor},
        **{"n_steps": 48, "batch_size": 256, "n_epochs": 2, "learning_rate": 5e-3, "gamma": 0.8, "seed": 0},
    )
    before = accuracy(model, env, games)
    after = accuracy(model.learn(steps), env, games)
    print(f"The partner reads {before:.1%} of clues before training, and {after:.1%} after.")

    agent = ActionAgent(lambda seen: model.predict(seen, action_masks=seen["action_mask"])[0], env)
    [score] = benchmark(agent, small=True, encoder_only=True).entrants
    print(f"The judge decodes {score.decoded:.1%} of its codes, and a prepared opponent cracks {score.cracked:.1%}.")
    return before, after, score


if __name__ == "__main__":
    main()
