import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from support import RULES

import dwenv
from dwenv.agents import Agent, EmbeddingAgent, make_agent
from dwenv.agents.envs import VectorPlayers, with_similarities, with_word_vectors
from dwenv.agents.envs.batched import BatchedRoleEnv
from dwenv.agents.vectors.neighbours import neighbours
from dwenv.rules.deals import draw_deal

ROLES = ["Encoder", "Decoder", "Interceptor"]


def batched(role, n=8, **options):
    return gymnasium.make_vec(f"dwenv/Batched{role}-v0", n, **{"vocabulary": 1000} | options)


def legal_actions(seen, rng):
    return (seen["action_mask"] * rng.random(seen["action_mask"].shape)).argmax(axis=1)


class Repeats(Agent):
    """Gives the clues of a finished game again."""

    def __init__(self, record):
        self.clues = {(turn.team, turn.round): turn.clues for turn in record.turns}

    def encode(self, view, rng):
        return self.clues[view.team, view.round]


@pytest.mark.parametrize("rules", [*RULES, "tabletop,slots=5,code_length=2,rounds=10"])
@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("features", "wrap"),
    [({}, lambda env: env), ({"vectors": "default"}, with_word_vectors), ({"similarities": True}, with_similarities)],
)
def test_a_game_goes_as_it_does_in_the_single_environment(role, rules, features, wrap):
    options, rng = {"rules": rules, "reward": "tokens", "vocabulary": 1000}, np.random.default_rng(0)
    env = batched(role, 3, **options, **features)
    assert isinstance(env, BatchedRoleEnv)
    deals = [draw_deal(env.setup.deck, env.setup.rules, 0, number) for number in range(3)]
    seen, _ = env.reset(seed=0, options={"deals": deals})
    steps, over = [], [False]
    while not over[0]:
        actions = legal_actions(seen, rng)
        before, (seen, rewards, over, *_) = seen, env.step(actions)
        assert seen in env.observation_space
        steps.append(({key: part[0] for key, part in before.items()}, actions[0], rewards[0], over[0]))

    single = wrap(gymnasium.make(f"dwenv/{role}-v0", encoder=Repeats(env.record(0)), **options))
    expected, _ = single.reset(options={"deal": deals[0]})
    for seen, action, reward, over in steps:
        np.testing.assert_allclose(seen["observation"], expected["observation"], atol=1e-5)
        assert (seen["action_mask"] == expected["action_mask"]).all()
        expected, paid, ended, *_ = single.step(action)
        assert (reward, over) == (pytest.approx(paid, abs=1e-6), ended)
    assert single.unwrapped.record() == env.record(0)


class Shouts(EmbeddingAgent):
    def encode(self, view, rng):
        return [f"{clue} {view.round}!" for clue in super().encode(view, rng)]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("encoder", ["embedding", "random", Shouts()])
def test_games_start_again_on_the_step_after_they_end(role, encoder):
    env = RecordEpisodeStatistics(batched(role, encoder=encoder, rules="tabletop", similarities=role != "Encoder"))
    assert isinstance(env.unwrapped, VectorEnv) and env.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    (seen, _), rng, ended = env.reset(seed=0), np.random.default_rng(0), np.zeros(8, bool)
    for _ in range(30):
        was_over, (seen, rewards, ended, _, info) = ended, env.step(legal_actions(seen, rng))
        assert not (rewards[was_over].any() or ended[was_over].any() or info["illegal"].any())
        assert all(len(env.unwrapped.record(game).turns) <= 2 for game in np.flatnonzero(was_over))
    assert env.episode_count >= 8 and set(env.return_queue) <= {-1, 0, 1}


def test_a_subclass_that_overrides_a_move_is_called():
    class Stubborn(EmbeddingAgent):
        def decode(self, view, rng):
            return (3, 2, 1)

    env = batched("Interceptor", 2, encoder=Shouts(), decoder=Stubborn())
    env.reset(seed=0)
    assert {(turn.decode, turn.clues[0][-1]) for turn in env.record(1).turns} == {((3, 2, 1), "!")}
    with pytest.raises(dwenv.DwenvError, match="Stubborn cannot be the decoder on arrays"):
        VectorPlayers(dwenv.vector_env(2), decoder=Stubborn())


def test_a_seeded_copy_goes_on_as_the_original():
    env, rng = batched("Encoder", decoder=["embedding", "random"]), np.random.default_rng(0)
    seen, _ = env.reset(seed=0)
    twin = copy.deepcopy(env)
    for _ in range(20):
        actions = legal_actions(seen, rng)
        seen, *_ = result = env.step(actions)
        assert data_equivalence(result, twin.step(actions))


def test_illegal_actions_forfeit_or_raise():
    env = batched("Decoder", 2)
    env.reset(seed=0)
    assert env.step(np.array([0, 24]))[-1]["illegal"].tolist() == [0, 1]
    strict = batched("Decoder", 2, strict=True)
    strict.reset(seed=0)
    with pytest.raises(dwenv.IllegalMoveError, match="game 1"):
        strict.step(np.array([0, 24]))


@pytest.mark.parametrize("spec", ["embedding", "broad", "expert"])
@pytest.mark.parametrize("rules", ["dogwhistle", "tabletop"])
def test_players_on_arrays_make_the_moves_that_they_make_from_views(spec, rules):
    env, agent = dwenv.vector_env(40, rules=rules, play_out=True), make_agent(spec)
    players = VectorPlayers(env, encoder=spec, decoder=spec, interceptor=spec, seed=0)
    env.reset(seed=0)
    for _ in range(10):
        env.step(players.act())
    records = [env.record(game) for game in range(40)]
    assert not any(record.faults for record in records)
    for role, guess in (("decoder", "decode"), ("interceptor", "intercept")):
        views, turns = zip(*(each for record in records for each in record.views(role)), strict=True)
        moves = getattr(agent, f"{guess}_batch")(views, [None] * len(views))
        assert np.mean([move == getattr(turn, guess) for move, turn in zip(moves, turns, strict=True)]) > 0.99
    for view, turn in records[0].views("encoder") if spec == "embedding" else ():
        space = neighbours(agent.table("zh"), agent.clue_words("zh"))
        nearest = space.nearest(view.keywords[view.code[0]], 16, view.legal_mask(space.words))
        assert space.words.find(turn.clues[0]) in nearest


def test_each_team_draws_from_the_population_once_a_game():
    env = dwenv.vector_env(200, play_out=True, vocabulary=2000)
    players = VectorPlayers(env, decoder=["embedding", "random"], seed=0)
    env.reset(seed=0)
    decoded = sum(env.step(players.act())[-1]["read"] == 3 for _ in range(16))
    assert 0.4 < (decoded > 5).mean() < 0.6 and ((decoded > 5) | (decoded < 4)).mean() > 0.97
