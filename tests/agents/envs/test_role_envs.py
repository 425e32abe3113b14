import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from support import DEAL, RULES, play_script

import dwenv
from dwenv import engine
from dwenv.agents import Agent, load_vectors, make_agent
from dwenv.agents.envs import SnapToWord, with_word_vectors

ROLES = ["Encoder", "Decoder", "Interceptor"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("role", ROLES)
def test_they_conform(role, rules):
    check_env(gymnasium.make(f"dwenv/{role}-v0", rules=rules, vocabulary=2000).unwrapped)


@pytest.mark.filterwarnings("error::UserWarning", "ignore:.*is different from the unwrapped version")
def test_wrapped_and_recorded_ones_conform():
    check_env(SnapToWord(with_word_vectors(gymnasium.make("dwenv/Encoder-v0", vocabulary=2000))))
    check_env(gymnasium.make("dwenv/Interceptor-v0", games=[engine.record(play_script("tabletop"))]).unwrapped)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("role", ROLES)
def test_the_learner_holds_one_role_in_every_round(role, rules):
    env = gymnasium.make(f"dwenv/{role}-v0", rules=rules, play_out=True).unwrapped
    env.reset(seed=0)
    rounds, over, paid = [], False, 0
    while not over:
        assert env.view().role == role.lower()
        rounds.append(env.view().round)
        _, reward, over, *_ = env.step(env.action_masks().argmax())
        paid += reward
    first = int(role == "Interceptor" and rules != "meta")
    assert sorted(set(rounds)) == list(range(first, env.setup.rules.rounds))
    assert paid == env.record().outcome.payoff("blue" if role == "Interceptor" else "red")


class Says(Agent):
    def __init__(self, word):
        self.word = word

    def encode(self, view, rng):
        return [self.word] * 3


def test_a_population_is_drawn_once_a_game():
    env = gymnasium.make("dwenv/Decoder-v0", rules="meta", encoder=[Says("1"), Says("2")], play_out=True).unwrapped
    said = []
    for seed in range(20):
        env.reset(seed=seed)
        while not env.step(0)[2]:
            pass
        said.append(frozenset(clue for turn in env.record().turns for clue in turn.clues))
    assert set(said) == {frozenset("1"), frozenset("2")}


def test_a_broken_partner_is_not_passed_over():
    class Broken(Agent):
        def encode(self, view, rng):
            raise KeyError("oops")

    for encoder, message in ((Broken(), "oops"), (Says(""), "had no move")):
        with pytest.raises(dwenv.DwenvError, match=message):
            gymnasium.make("dwenv/Decoder-v0", encoder=encoder).reset()


def test_recorded_games_pay_for_right_codes_and_their_clues_are_embedded_by_text():
    state = play_script("meta", until=lambda state: True)
    for seat, move in (("red_0", ("kittens and yarn", "keys", "flow")), ("red_1", (0, 1, 3)), ("blue_0", (0, 1, 3))):
        state = engine.play(state, seat, move)
    env = gymnasium.make("dwenv/Decoder-v0", games=[engine.record(state)])
    assert dwenv.split_observation(env.reset(seed=0)[0])["clues"][0] == env.unwrapped.layout.unknown
    assert env.step(0)[1:3] == (1, True)
    wrapped = with_word_vectors(env)
    parts = wrapped.features.split(wrapped.reset()[0])
    assert (parts["clues"] @ parts["keywords"].T)[0].argmax() == 0
    assert wrapped.step(1)[1] == 0


def test_vector_observations_hold_what_embedding_goes_by():
    env = with_word_vectors(gymnasium.make("dwenv/Interceptor-v0", play_out=True))
    env.reset(seed=0)
    parts = env.features.split(env.step(0)[0])
    expected = make_agent("embedding").score(env.unwrapped.view())
    np.testing.assert_allclose(parts["clues"] @ parts["history"][1].T, expected, atol=1e-5)


def test_a_continuous_action_snaps_to_the_nearest_legal_word():
    env = SnapToWord(gymnasium.make("dwenv/Encoder-v0", lang="en", vocabulary=["tax", "cats", "kitten", "violin"]))
    env.reset(options={"deal": DEAL})
    for word in ("cats", "piano"):
        env.step(load_vectors(lang="en").vector(word))
    assert env.unwrapped.draft() == ("kitten", "violin")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original(clone):
    env = with_word_vectors(gymnasium.make("dwenv/Encoder-v0", vocabulary=500, decoder=["random", "pragmatic"]))
    env.reset(seed=0)
    env.step(7)
    twin = clone(env)
    for action in range(30):
        result = env.step(action)
        assert data_equivalence(result, twin.step(action))
        if result[2]:
            assert data_equivalence(env.reset(), twin.reset())
