import copy
import pickle
import random

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import test as conformance
from rich.cells import cell_len
from support import DEAL, ROOT, RULES, scripted_move

import dwenv
from dwenv.agents.envs import with_word_vectors
from dwenv.replays import replay_env
from dwenv.rules.sets import CODES


def sample(env, seat, observation):
    return env.action_space(seat).sample(observation.get("action_mask"))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("wrap", [lambda env: env, with_word_vectors])
def test_index_environments_conform(rules, wrap):
    conformance.api_test(wrap(dwenv.env(rules=rules)))
    conformance.seed_test(lambda: wrap(dwenv.env(rules=rules)))
    conformance.parallel_api_test(wrap(dwenv.parallel_env(rules=rules)))
    conformance.parallel_seed_test(lambda: wrap(dwenv.parallel_env(rules=rules)))


# PettingZoo says this of any action space that holds text.
@pytest.mark.filterwarnings("error::UserWarning", "ignore:Action space for each agent probably should be")
@pytest.mark.parametrize("rules", RULES)
def test_the_text_environment_conforms(rules):
    conformance.api_test(dwenv.text_env(rules=rules))
    conformance.seed_test(lambda: dwenv.text_env(rules=rules, lang="en"))


def test_registered_ids():
    assert isinstance(pettingzoo.make("aec", "dwenv/decrypto-v0", rules="meta"), dwenv.env)
    assert isinstance(pettingzoo.make("aec", "dwenv/decrypto_text-v0"), dwenv.text_env)
    assert isinstance(pettingzoo.make("parallel", "dwenv/decrypto-v0"), dwenv.parallel_env)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("make", [dwenv.env, dwenv.text_env, lambda **o: with_word_vectors(dwenv.env(**o))])
def test_a_copy_goes_on_as_the_original(make, clone):
    env = make(rules="tabletop", vocabulary=500, play_out=True)
    env.reset(seed=0)
    for seat in env.agent_iter(14):
        env.step(sample(env, seat, env.observe(seat)))
    twin = clone(env)
    for _ in range(2):
        for seat in env.agent_iter():
            assert data_equivalence(env.last(), twin.last())
            action = None if env.terminations[seat] else sample(env, seat, env.observe(seat))
            env.step(action)
            twin.step(action)
        assert env.unwrapped.record() == twin.unwrapped.record()
        env.reset()
        twin.reset()


def test_no_global_random_state_is_touched():
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    for env in (dwenv.env(), dwenv.text_env()):
        env.reset(seed=1)
        for seat in env.agent_iter():
            env.step(None if env.terminations[seat] else sample(env, seat, env.observe(seat)))
    dwenv.vector_env(4).reset()
    role = gymnasium.make("dwenv/Decoder-v0")
    role.reset()
    role.step(0)
    assert data_equivalence(before, (random.getstate(), np.random.get_state()))  # noqa: NPY002


def test_the_observations_parts():
    env = dwenv.env(lang="en", rules="tabletop", vocabulary=["purr", "keys", "cats", "flow", "sun", "ill", "rail"])
    env.reset(options={"deal": DEAL})
    words, empty = env.layout.words, env.layout.empty
    env.step(24)
    seen = env.observe("red_0")
    parts = dwenv.split_observation(seen)
    assert [words[int(at)] for at in parts["keywords"]] == list(DEAL.keywords[0])
    assert (parts["role"], parts["step"], words[int(parts["target"])]) == (1, 1, "piano")
    assert (parts["code"].tolist(), parts["draft"].tolist()) == ([0, 1, 2], [0, empty, empty])
    assert np.flatnonzero(seen["action_mask"]).tolist() == [25, 27, 28, 29, 30]
    assert np.flatnonzero(env.observe("red_1")["action_mask"]).tolist() == [31]
    for action in (25, 27, 28, 29, 30):
        env.step(action)
    assert dwenv.split_observation(env.observe("blue_1"))["clues"].tolist() == [4, 5, 6]
    env.step(0)
    env.step(5)
    parts = dwenv.split_observation(np.stack([env.observe("blue_0")["observation"]] * 2))
    assert parts["history"][1, 1, :, 0].tolist() == [0, 1, 3, empty]
    assert parts["turns"][0, :, 0].tolist() == [[22, 5, -1], [0, 0, -1]]
    assert parts["tokens"][0].tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("rules", RULES)
def test_masks_agree_with_the_rules_and_state_with_its_space(rules):
    env = dwenv.env(rules=rules, vocabulary=1500, play_out=True)
    env.reset(seed=3)
    for seat in env.agent_iter():
        view, observation = env.view(seat), env.observe(seat)
        assert env.state_space.contains(env.state())
        if view.role == "encoder" and view.round < 3:
            legal = [view.is_legal(word, env.draft(seat)) for word in env.setup.vocabulary]
            assert observation["action_mask"][24:-1].tolist() == legal
        env.step(None if env.terminations[seat] else sample(env, seat, observation))
    assert not env.record().faults


def test_state_holds_both_teams_secrets():
    env = dwenv.parallel_env(lang="en")
    seen, _ = env.reset(options={"deal": DEAL})
    expected = [*(seen[seat]["observation"] for seat in env.agents), DEAL.codes[0][0], DEAL.codes[1][0]]
    assert env.state().tolist() == np.concatenate(expected).tolist()


def test_strict_errors_leave_the_state_unchanged():
    env = dwenv.parallel_env(lang="en", vocabulary=["purr", "moons"], strict=True)
    env.reset(options={"deal": DEAL})
    before = env.state()
    with pytest.raises(dwenv.IllegalMoveError, match=r"keyword.*moon"):
        env.step({"red_0": 24, "blue_0": 25})
    with pytest.raises(dwenv.MalformedMoveError):
        env.step({"red_0": 24, "blue_0": 3})
    assert (env.state() == before).all()


@pytest.mark.parametrize(
    "clues", ["purr, keys, flow", "purr\nkeys\nflow\n", "purr，keys、flow", ["purr", "keys", "flow"]]
)
@pytest.mark.parametrize("guess", ["0-1-2", "012", "[0, 1, 2]", "０ １ ２", np.array([0, 1, 2])])
def test_ways_to_write_a_move(clues, guess):
    env = dwenv.text_env(rules="tabletop3", strict=True)
    env.reset(options={"deal": DEAL})
    env.step(clues)
    env.step(guess)
    assert env.record().turns == (dwenv.Turn(0, "red", (0, 1, 2), ("purr", "keys", "flow"), (0, 1, 2), None, False),)


def test_an_illegal_move_shows_in_its_seats_info_alone():
    env = dwenv.text_env()
    env.reset(options={"deal": DEAL})
    env.step(("cat", "a", "b"))
    assert {seat: info["illegal"] for seat, info in env.infos.items()} == {
        "red_0": 1,
        "red_1": 0,
        "blue_0": 0,
        "blue_1": 0,
    }


def test_rendering_lines_chinese_up_and_keeps_clues_as_text():
    env = dwenv.text_env(rules="tabletop3", render_mode="ansi")
    env.reset(options={"deal": dwenv.Deal((("本田", "出租车", "圆圈", "戒指"),), ((CODES[0],) * 5,))})
    for move in (("招招手", "a", "3.14"), "012", ("[bold]", "\x1b[31m", "偶像剧"), "012", "012"):
        env.step(move)
    text = env.render()
    assert "[bold]" in text and "\\x1b[31m" in text and "\x1b" not in text
    assert (
        len(
            {
                cell_len(line[: line.index(mark)])
                for line in text.splitlines()
                for mark in ("2 圆圈", "3.14", "偶像剧")
                if mark in line
            }
        )
        == 1
    )


def returns(rules, reward, play_out, misses, cracks, forfeiting=None):
    env = dwenv.text_env(rules=rules, reward=reward, play_out=play_out)
    env.reset(options={"deal": DEAL})
    totals = dict.fromkeys(env.agents, 0.0)
    for seat in env.agent_iter():
        _, paid, over, *_ = env.last(observe=False)
        totals[seat] += paid
        forfeits = env.view(seat).role == "encoder" and seat.startswith(str(forfeiting))
        env.step(None if over or forfeits else scripted_move(env._game.state, seat, misses, cracks))
    return totals, env.record().outcome


turns = st.sets(st.tuples(st.integers(0, 1), st.integers(0, 7)))


@pytest.mark.parametrize("reward", ["outcome", "tokens", "clues"])
@given(st.sampled_from(RULES), st.booleans(), turns, turns)
def test_rewards_reach_every_seat_and_forfeiting_never_pays(reward, rules, play_out, misses, cracks):
    legal, outcome = returns(rules, reward, play_out, misses, cracks)
    forfeited, _ = returns(rules, reward, play_out, misses, cracks, forfeiting="red")
    assert forfeited["red_0"] <= legal["red_0"] + 1e-9
    assert legal["red_0"] == pytest.approx(legal["red_1"])
    assert legal["blue_0"] == pytest.approx(legal.get("blue_1", legal["blue_0"]))
    if reward != "clues":
        assert abs(legal["red_0"] - outcome.payoff("red")) < 0.5
        assert legal["red_0"] == pytest.approx(-legal["blue_0"])


def test_dense_rewards():
    # Red is read in full 8 times and intercepted once. A wrong guess here has no slot right.
    assert returns("meta", "clues", False, (), {(0, 3)})[0] == pytest.approx({"red_0": 7, "red_1": 7, "blue_0": 1})
    assert returns("meta", "tokens", False, (), {(0, 3)})[0]["red_0"] == pytest.approx(1 - 1 / 33)
    assert returns("meta", lambda turn: turn.round, False, (), ())[0] == {"red_0": 28, "red_1": 28, "blue_0": -28}


@pytest.mark.parametrize(
    "options",
    [{"rules": "chess"}, {"lang": "fr"}, {"reward": "fun"}, {"rule": "meta"}, {"vocabulary": 0}, {"render_mode": "x"}],
)
def test_bad_options_are_named(options):
    [(name, value)] = options.items()
    with pytest.raises(dwenv.DwenvError, match=f"{name}|{value}"):
        dwenv.env(**options)


@pytest.mark.parametrize("make", [dwenv.env, dwenv.text_env, lambda: replay_env(ROOT / "tests/formats/run-1")])
def test_playing_before_a_reset_is_refused(make):
    env = make()
    for call in (env.agent_iter, env.last, env.record, lambda: env.step(0)):
        with pytest.raises(dwenv.DwenvError, match="call reset"):
            call()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [dwenv.parallel_env, dwenv.text_env, lambda **options: gymnasium.make("dwenv/Decoder-v0", **options).unwrapped],
)
def test_an_unseeded_copy_keeps_its_game_and_then_deals_its_own(make, clone):
    env = make(vocabulary=300)
    env.reset()
    envs = [env, clone(env), clone(env)]
    assert len({each.record() for each in envs}) == 1
    for each in envs:
        each.reset()
    assert len({each.record().keywords for each in envs}) == 3


def test_the_text_action_space_holds_every_form_of_move():
    space = dwenv.text_env().action_space("red_0")
    assert all(move in space for move in ("a, b, c", ["a", "b", "c"], (2, 0, 1), np.array([2, 0, 1])))
    assert not any(move in space for move in (3, [], ["a", 1], [0.5]))
