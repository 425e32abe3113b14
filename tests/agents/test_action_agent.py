import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

import dwenv
from dwenv.agents import ActionAgent
from dwenv.agents.envs import SnapToWord, with_similarities, with_word_vectors
from dwenv.agents.interface.parts import code_totals
from dwenv.evaluation import tournament


def standing(agent, **options):
    return tournament(agent, deals=10, vocabulary=2000, **options).standings[0]


def test_a_direction_goes_through_the_action_and_observation_wrappers():
    env = SnapToWord(with_word_vectors(gymnasium.make("dwenv/Encoder-v0", vocabulary=2000, rules="tabletop")))
    env.reset(seed=0)
    before = env.unwrapped.view()
    result = standing(ActionAgent(lambda seen: env.env.features.split(seen)["target"], env), rules="tabletop")
    assert result.decode_rate > 0.9 and result.forfeit_rate == 0 and env.unwrapped.view() == before


@pytest.mark.parametrize("batched", [False, True])
def test_a_guesser_plays_its_role_and_leaves_the_rest_to_others(batched):
    single = with_similarities(gymnasium.make("dwenv/Decoder-v0"))
    env = gymnasium.make_vec("dwenv/BatchedDecoder-v0", 2, similarities=True) if batched else single
    agent = ActionAgent(lambda seen: code_totals(env.features.split(seen)["similarities"][..., 0]).argmax(axis=-1), env)
    mine, baseline = standing(agent), standing("embedding")
    assert (mine.decode_rate, mine.intercept_rate) == (baseline.decode_rate, baseline.intercept_rate)


@pytest.mark.parametrize("make", [dwenv.env, lambda **options: with_word_vectors(dwenv.parallel_env(**options))])
def test_it_is_shown_what_the_environment_shows(make):
    env, shown = make(vocabulary=300, rules="tabletop"), []
    agent = ActionAgent(lambda seen: shown.append(seen) or seen["action_mask"].argmax(), env)
    started = env.reset(seed=0)
    expected = started[0]["red_0"] if started else env.observe("red_0")
    assert len(set(agent.encode(env.unwrapped.view("red_0"), None))) == 3
    assert all((shown[0][key] == expected[key]).all() for key in expected)
    assert standing(agent, rules="tabletop").forfeit_rate == 0


def test_what_it_cannot_play_is_refused():
    env = gymnasium.make("dwenv/Decoder-v0")
    assert standing(ActionAgent(lambda seen: np.argmax(seen[:24]), FlattenObservation(env))).forfeit_rate == 0
    with pytest.raises(dwenv.DwenvError, match="FrameStackObservation"):
        ActionAgent(len, FrameStackObservation(env, 2))
    for options, message in (({"lang": "en"}, "is in zh"), ({"rules": "meta,slots=5"}, "has the sizes of")):
        with pytest.raises(dwenv.DwenvError, match=message):
            standing(ActionAgent(len, env), **options)
