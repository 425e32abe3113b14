import importlib

import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from support import ROOT

from dwenv.evaluation import read_tournament, tournament


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def example(name):
    return importlib.import_module(name).main


def test_ppo_learns_to_be_read_against_the_adaptive_interceptor_and_is_benchmarked():
    settings = importlib.import_module("ppo").Settings(games=64, rounds=3, updates=20, small_benchmark=True)
    curve, score = example("ppo")(settings)
    assert curve[-1] > curve[0] + 0.2
    assert score.agent == "ppo" and score.survived > 2 and score.decoded > 0.6 and score.uses_reserved_data is False


def test_maskable_ppo_learns_to_be_understood_and_is_benchmarked():
    before, after, score = example("maskable_ppo")(vocabulary=1000, steps=9000, games=15)
    assert before < 0.33 and after > 0.42
    assert score.intervals["decoded"][0] > 1 / 24 and score.uses_reserved_data is False


def test_torchrl_learns_to_be_understood():
    read = example("torchrl_ppo")(vocabulary=300, frames=6000)
    assert read[0] < 0.32 and np.mean(read[-3:]) > 0.38


@pytest.mark.ray
def test_rllib_learns_to_be_understood():
    read = example("rllib_ppo")(vocabulary=300, iterations=15)
    assert read[0] < 0.32 and np.mean(read[-3:]) > 0.38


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
