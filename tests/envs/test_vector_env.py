import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from scipy.stats import chisquare
from support import DEAL

import dwenv


def random_actions(env, rng):
    shape = env.num_envs, env.teams
    sizes = {"clues": (3,), "keywords": (4,)}
    words = {name: rng.integers(len(env.setup.vocabulary), size=shape + size) for name, size in sizes.items()}
    return words | {name: rng.integers(24, size=shape) for name in ("decode", "intercept")}


def test_a_game_is_dealt_afresh_on_the_step_after_it_ends():
    env, rng = dwenv.vector_env(64, vocabulary=500), np.random.default_rng(0)
    seen, _ = env.reset(seed=0)
    over, resets = np.zeros(64, bool), 0
    for _ in range(20):
        before, was_over = seen["encoder"]["keywords"], over
        seen, rewards, over, truncated, _ = env.step(random_actions(env, rng))
        fresh = seen["encoder"]
        assert ((fresh["keywords"] != before).any(axis=(1, 2)) == was_over).all()
        assert fresh["active"][was_over].all() and (fresh["history"][was_over] == env.layout.empty).all()
        assert not (fresh["tokens"][was_over].any() or rewards[was_over].any() or truncated.any())
        resets += was_over.sum()
    assert resets > 100


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_and_observations_are_snapshots(clone):
    env, rng = dwenv.vector_env(16, rules="tabletop", vocabulary=500), np.random.default_rng(0)
    env.reset(seed=0)
    first, *_ = env.step(random_actions(env, rng))
    kept, twin = copy.deepcopy(first), clone(env)
    for _ in range(12):
        actions = random_actions(env, rng)
        assert data_equivalence(env.step(actions), twin.step(actions), exact=True)
    assert data_equivalence(first, kept, exact=True)


def test_seeds_decide_the_deals():
    env = dwenv.vector_env(8, vocabulary=500)
    one, same, other = (env.reset(seed)[0] for seed in (1, 1, 2))
    assert data_equivalence(one, same) and not data_equivalence(one, other)


def test_first_and_later_deals_are_even_and_repeat_nothing_that_they_may_not():
    env, rng = (
        dwenv.vector_env(20_000, rules="meta,rounds=2", deck=list("abcdefgh"), vocabulary=9),
        np.random.default_rng(0),
    )
    first, _ = env.reset(seed=0)
    for _ in range(4):
        ended, *_ = env.step(random_actions(env, rng))
    later, *_ = env.step(random_actions(env, rng))
    assert (ended["encoder"]["turns"][:, 0, 0, 0] != ended["encoder"]["turns"][:, 0, 1, 0]).all()
    for seen in (first["encoder"], later["encoder"]):
        for part, kinds in ((seen["keywords"][:, 0, 1:], 8 * 7 * 6), (seen["code"][:, 0], 24)):
            counts = np.unique(part, axis=0, return_counts=True)[1]
            assert len(counts) == kinds and chisquare(counts).pvalue > 0.001


def test_without_copies_the_next_step_overwrites_what_a_step_gave():
    env, twin, rng = dwenv.vector_env(8, copy=False), dwenv.vector_env(8), np.random.default_rng(0)
    first, _ = env.reset(seed=0)
    twin.reset(seed=0)
    for _ in range(9):
        actions = random_actions(env, rng)
        latest = twin.step(actions)
        assert data_equivalence(env.step(actions), latest, exact=True) and data_equivalence(first, latest[0])
    assert not first["encoder"]["round"].flags.writeable


@pytest.mark.slow
def test_it_plays_where_compiled_code_cannot_be_kept():
    script = """
import numba.core.caching, dwenv
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open("/no such folder/file", "w")
print(dwenv.vector_env(3).reset()[0]["phase"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[0 0 0]"


def test_refusals_leave_the_games_unchanged():
    env = dwenv.vector_env(1, lang="en", vocabulary=["purr", "moons"], strict=True)
    env.reset(options={"deals": [DEAL]})
    before = env.flat_observations()
    with pytest.raises(dwenv.IllegalMoveError, match=r"\['clues'\]\[0, 1\]"):
        env.step({"clues": np.array([[[0, 0, 1], [0, 0, 1]]])})
    for actions in ({}, {"clues": np.zeros((1, 2, 3))}, {"clues": np.zeros((1, 3), int)}, {"clue": 0}):
        with pytest.raises(dwenv.DwenvError, match="clues"):
            env.step(actions)
    assert (env.flat_observations() == before).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dwenv.vector_env(1, vocabulary=9).step({}), "call reset"),
        (lambda: dwenv.vector_env(0), "from 1"),
        (lambda: dwenv.vector_env(10**9), "from 1"),
        (lambda: dwenv.vector_env(2, reward=len), "info arrays"),
        (lambda: dwenv.vector_env(2, vocabulary=9).reset(options={"deals": [DEAL]}), "2 deals"),
        (lambda: dwenv.vector_env(1, vocabulary=9).reset(options={"deals": [DEAL]}), "not in the deck"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(dwenv.DwenvError, match=message):
        make()


def test_unseeded_copies_deal_their_own_games():
    env = dwenv.vector_env(8, vocabulary=500)
    env.reset()
    twin = copy.deepcopy(env)
    assert twin.record(0) == env.record(0) and not data_equivalence(env.reset(), twin.reset())
