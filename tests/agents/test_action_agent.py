import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

import dwenv
from dwenv.agents import ActionAgent
from dwenv.agents.envs import SnapToWord, with_ratings, with_similarities, with_word_vectors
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


WEIGHTS = {"sign": 1}


def by_similarity(seen):
    """Pickled by name, so that nothing but its moves shows its weights."""
    return code_totals(WEIGHTS["sign"] * seen["observation"].reshape(3, 4, 5)[..., 0]).argmax()


def test_a_retrained_agent_does_not_get_its_old_scores(tmp_path, monkeypatch):
    env, options = with_similarities(gymnasium.make("dwenv/Decoder-v0")), {"out": tmp_path / "run"}
    assert standing(ActionAgent(by_similarity, env), **options) == standing(ActionAgent(by_similarity, env), **options)
    monkeypatch.setitem(WEIGHTS, "sign", -1)
    with pytest.raises(dwenv.DwenvError, match="does not repeat the moves"):
        standing(ActionAgent(by_similarity, env), **options)

    (file := tmp_path / "weights").write_text("first")
    assert standing(ActionAgent(by_similarity, env, name="mine", file=file), out=tmp_path / "named").agent == "mine"
    file.write_text("second")
    with pytest.raises(dwenv.DwenvError, match="identity of 'mine'"):
        standing(ActionAgent(by_similarity, env, name="mine", file=file), out=tmp_path / "named")


def test_an_act_that_takes_a_generator_gets_the_seats_own():
    env = gymnasium.make("dwenv/Decoder-v0")
    first, second = (standing(ActionAgent(lambda seen, rng: rng.integers(24), env)) for _ in range(2))
    assert first == second and first.decode_rate < 0.2


def test_ratings_look_the_same_from_a_view_and_from_arrays():
    options = {"lang": "en", "vocabulary": "broad", "play_out": True}
    envs = gymnasium.make_vec("dwenv/BatchedEncoder-v0", 3, ratings=True, **options)
    seen, _ = envs.reset(seed=0)
    for _ in range(6):
        before, actions = seen, (envs.features.split(seen)["target"] * seen["action_mask"]).argmax(axis=1)
        seen, *_ = envs.step(actions)
    view, turn = [pair for pair in envs.record(0).views("encoder") if pair[1].team == "red"][-1]
    assert (envs.features.encode(view, turn.clues[:2]) == before["observation"][0]).all()
    parts, words = envs.features.split(before), envs.setup.vocabulary
    ratings = dwenv.agents.attribute_ratings(view.keywords, "en")
    assert (
        parts["keywords"][0, :, words.find("metal")].tolist()
        == ratings.values[:, ratings.attributes.index("metal")].tolist()
    )
    assert [{words[at] for at in np.flatnonzero(row)} for row in parts["history"][0]] == list(map(set, view.history))
    assert (
        with_ratings(gymnasium.make("dwenv/Encoder-v0", **options)).observation_space == envs.single_observation_space
    )


def test_with_ratings_an_interceptor_sees_the_opponents_history():
    options = {"lang": "en", "vocabulary": "broad", "encoder": "broad", "decoder": "broad", "rules": "tabletop3"}
    envs = gymnasium.make_vec("dwenv/BatchedInterceptor-v0", 4, ratings=True, **options)
    parts = envs.features.split(envs.reset(seed=0)[0])
    assert parts["history"].sum(axis=(1, 2)).tolist() == parts["clues"].sum(axis=(1, 2)).tolist() == [3] * 4
