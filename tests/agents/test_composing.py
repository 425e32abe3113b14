import gymnasium
import numpy as np
import pytest
from support import agent_views

import dwenv
from dwenv.agents import EmbeddingAgent, TurnBatch, compose, load_vectors, make_agent
from dwenv.agents.envs import VectorPlayers
from dwenv.agents.envs.batched import BatchedRoleEnv, OneByOneRoleEnv
from dwenv.agents.specs import name_of
from dwenv.evaluation import evaluate, tournament


class ByLastClue:
    def scores(self, turns):
        """Whether the clue is the very word that the slot had in an earlier round."""
        return (turns.clues[:, :, None, None] == turns.history[:, None]).any(axis=3).astype(float)


class SlotAsWord:
    def clues(self, turns, rng):
        return 1000 + turns.code


def test_a_users_parts_play_the_same_from_views_and_on_arrays():
    agent = compose(encoder=SlotAsWord(), interceptor=ByLastClue())
    [standing] = tournament(agent, lang="en", deals=20).standings
    assert standing.intercepted_rate > 0.5 and standing.decode_rate < 0.2

    env = dwenv.vector_env(50, lang="en", play_out=True)
    players = VectorPlayers(env, encoder=agent, interceptor=ByLastClue(), seed=0)
    env.reset(seed=0)
    for _ in range(16):
        info = env.step(players.act())[-1]
    assert (info["leaked"] == 3).mean() > 0.95


def test_an_agent_plays_on_arrays_in_the_roles_that_it_does_not_override():
    class Sly(EmbeddingAgent):
        def encode(self, view, rng):
            return super().encode(view, rng)

    def kind(**partners):
        return type(gymnasium.make_vec("dwenv/BatchedEncoder-v0", 2, vocabulary=500, **partners).unwrapped)

    assert kind(decoder=Sly(), interceptor=compose(interceptor=ByLastClue())) is BatchedRoleEnv
    assert kind(encoder=SlotAsWord(), decoder=ByLastClue(), interceptor=[ByLastClue(), "random"]) is BatchedRoleEnv
    assert kind(encoder=Sly()) is OneByOneRoleEnv


def test_a_subclasss_score_decides_both_of_its_guesses():
    class Contrary(EmbeddingAgent):
        def score(self, view):
            return -super().score(view)

    assert tournament(Contrary(), lang="en", deals=10).standings[0].decode_rate < 0.05


def test_specs_fill_roles_and_each_keeps_its_own_way_of_guessing():
    agent = compose(encoder="cipher", decoder="cipher", interceptor="cipher")
    [standing] = tournament(agent, lang="en", deals=20).standings
    assert standing.decode_rate == 1 and standing.intercept_rate < 0.15
    mixed = evaluate("sample/en", compose(decoder="random"), task="insider").insider
    assert not mixed.scored_alone and mixed.code_accuracy < 0.07


def test_a_batch_holds_what_its_views_do():
    views = [
        view for view, _ in agent_views(make_agent("embedding", "en"), lang="en", games=1) if view.role == "decoder"
    ]
    turns = TurnBatch.of(views)
    assert turns.texts(turns.clues).tolist() == [list(view.clues) for view in views]
    assert [[tuple(filter(None, row)) for row in rows] for rows in turns.texts(turns.history)] == [
        list(view.history) for view in views
    ]
    last, first_turn = views[-1], views[-1].turns[1]
    assert turns.places[-1, list(first_turn.code), 0].tolist() == [0, 1, 2] and first_turn.team == last.team
    table = load_vectors("corpus", "en")
    assert np.allclose(turns.vectors("corpus", turns.keywords)[-1], table.embed(last.keywords))
    hidden = turns.for_interceptor()
    assert hidden.keywords is None and hidden.code is None and (hidden.tokens == turns.tokens[:, ::-1]).all()


def test_a_part_that_gives_the_wrong_shape_is_named():
    class Flat:
        def scores(self, turns):
            return np.zeros(len(turns))

    with pytest.raises(dwenv.DwenvError, match="scores must give an array of shape"):
        evaluate("sample", compose(decoder=Flat()))
    with pytest.raises(dwenv.DwenvError, match="must be a spec, or have a method `clues`"):
        compose(encoder=Flat())
    with pytest.raises(dwenv.DwenvError, match=r"give an instance, Flat\(\)"):
        compose(decoder=Flat)


def test_a_batched_decoder_is_told_that_its_encoder_forfeits():
    class Mute:
        def clues(self, turns, rng):
            return np.full(turns.code.shape, -1)

    with pytest.raises(dwenv.DwenvError, match="the encoder's clues are illegal"):
        gymnasium.make_vec("dwenv/BatchedDecoder-v0", 2, vocabulary=500, encoder=Mute()).reset(seed=0)


def test_a_speakers_draws_do_not_depend_on_the_other_games_of_its_batch():
    class Draws:
        def clues(self, turns, rng):
            shape = turns.code.shape
            with pytest.raises(ValueError, match="a row a turn"):
                turns.is_legal(np.arange(len(turns)))
            by_size = rng.integers(1000, 2000, shape) + rng.choice(9, size=shape) + 9 * rng.random(shape, np.float32)
            return (by_size + rng.gumbel(turns.code, scale=9) + rng.integers(9, high=99 + turns.code)).astype(int)

    agent, view = compose(encoder=Draws(), name="mine"), dwenv.EncoderView(keywords=tuple("山水火木"), code=(0, 1, 2))
    assert agent.encode_batch([view] * 3, [*map(np.random.default_rng, range(3))])[2] == agent.encode(
        view, np.random.default_rng(2)
    )
    assert name_of(agent) == "mine"


def test_batches_that_give_one_number_to_different_new_words_get_each_words_own_vector():
    table = dwenv.agents.load_vectors("default", "en")
    for clues in (("red apple", "cat", "Cat"), ("blue sea", "Cat", "cat"), ("cat", "red apple", "blue sea")):
        turns = dwenv.agents.TurnBatch.of([dwenv.InterceptorView(lang="en", clues=clues)])
        assert tuple(turns.texts(turns.clues)[0]) == clues
        assert np.allclose(turns.vectors(table, turns.clues)[0], table.embed(clues))
