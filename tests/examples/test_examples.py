import runpy

import pytest
import torch
from stable_baselines3.common.env_util import make_vec_env
from support import ROOT

from dwenv.evaluation import read_tournament, tournament


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"]


def test_maskable_ppo_learns_to_be_understood():
    before, after = example("maskable_ppo")(vocabulary=1000, steps=9000, games=15)
    assert before < 0.33 and after > 0.42


def test_torchrl_plays_legal_moves_and_updates_the_head():
    batch, head = example("torchrl_ppo")(vocabulary=200, frames=400)
    assert batch["seats", "action_mask"].gather(-1, batch["seats", "action"][..., None]).all()
    assert batch["next", "seats", "terminated"].any() and not batch["next", "seats", "info", "illegal"].any()
    assert head.query.weight.any()


@pytest.mark.ray
def test_rllib_keeps_to_the_mask_and_updates_the_head():
    module = example("rllib_ppo")(vocabulary=200, iterations=2)
    seen = {"observation": torch.ones(1, module.actor[0].in_features), "action_mask": torch.eye(225)[[100]]}
    assert module.forward_inference({"obs": seen})["action_dist_inputs"].softmax(-1)[0, 100] == 1
    assert module.actor[1].query.weight.any()


def test_an_agent_of_ones_own_beats_the_baseline():
    best = example("own_agent")().standings[0]
    assert best.agent == "Wary" and best.intervals["score"][0] > 0.5


def test_the_tournament_file():
    results = tournament(**read_tournament(ROOT / "examples" / "tournament.toml") | {"deals": 4})
    assert (results.run.rules, results.run.lang, results.games) == ("tabletop", "en", 24)
    assert results.run.entrants[1].decoder == "embedding,vectors=stranger"


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_stable_baselines_makes_a_vector_environment_from_the_id():
    assert make_vec_env("dwenv/Decoder-v0", 2).reset()["action_mask"].shape == (2, 24)
