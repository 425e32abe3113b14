"""One PPO policy for all four seats, with RLlib and a masking module: python examples/rllib_ppo.py"""

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env
from seats import Seats, make_game
from torch import nn


class MaskedSeats(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.actor = Seats(make_game(self.model_config["vocabulary"]).features)
        self.critic = nn.Sequential(
            nn.Linear(self.observation_space["observation"].shape[0], 16), nn.Tanh(), nn.Linear(16, 1)
        )

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def main(vocabulary=1000, iterations=40):
    ray.init("local", include_dashboard=False)
    register_env("decrypto", lambda _: ParallelPettingZooEnv(make_game(vocabulary)))
    algorithm = (
        PPOConfig()
        .environment("decrypto")
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedSeats, model_config={"vocabulary": vocabulary}))
        .training(train_batch_size_per_learner=400, minibatch_size=400, num_epochs=3, lr=5e-3, use_kl_loss=False)
        .debugging(seed=0)
        .build_algo()
    )
    read = []
    for _ in range(iterations):
        # An episode's return is the sum of the four seats'.
        read.append(algorithm.train()["env_runners"]["episode_return_mean"] / 4)
        print(f"clues read: {read[-1]:.1%}")
    ray.shutdown()
    return read


if __name__ == "__main__":
    main()
