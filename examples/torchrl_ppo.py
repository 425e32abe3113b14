"""One PPO policy for all four seats, with TorchRL: python examples/torchrl_ppo.py"""

import torch
from seats import Seats, make_game
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators


def main(vocabulary=1000, frames=20_000):
    torch.manual_seed(0)
    game = make_game(vocabulary)
    env = PettingZooWrapper(game, group_map={"seats": game.possible_agents}, use_mask=True, seed=0)
    size = game.observation_space("red_0")["observation"].shape[0]
    seen = ("seats", "observation", "observation")

    actor = ProbabilisticActor(
        TensorDictModule(Seats(game.features), [seen], [("seats", "logits")]),
        in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(MLP(size, 1, num_cells=[16]), [seen], [("seats", "value")])
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.0)
    keys = {name: ("seats", name) for name in ("value", "reward", "done", "terminated", "advantage", "value_target")}
    ppo.set_keys(action=env.action_key, **keys)
    ppo.make_value_estimator(ValueEstimators.GAE, gamma=1.0, lmbda=1.0)
    optimiser = torch.optim.Adam(ppo.parameters(), 5e-3)

    read = []
    for batch in Collector(env, actor, frames_per_batch=400, total_frames=frames):
        with torch.no_grad():
            ppo.value_estimator(batch)
        for _ in range(3):
            losses = ppo(batch)
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimiser.step()
        read.append(float(batch["next", "seats", "reward"][batch["next", "seats", "done"]].mean()))
        print(f"clues read: {read[-1]:.1%}")
    return read


if __name__ == "__main__":
    main()
