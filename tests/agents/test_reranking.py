import numpy as np

from dwenv import EncoderView, Vocabulary
from dwenv.agents import make_agent
from dwenv.agents.neural.reranking import RerankingAgent

VIEW = EncoderView(lang="en", keywords=("cat", "piano", "river", "bread"), code=(3, 0, 2))
HISTORY = (("dog",), (), ("water",), ("toast",))


class ByLength(RerankingAgent):
    """Its decoder reads any clue, and its interceptor the long ones."""

    calls = 0

    def score_batch(self, views):
        self.calls += 1
        sureness = [[9 if view.role == "decoder" else len(clue) / 4 for clue in view.clues] for view in views]
        return [np.eye(4)[list(VIEW.code)] * np.array(each)[:, None] for each in sureness]


def clues(agent, view, games=30):
    return agent.encode_batch([view] * games, [np.random.default_rng(game) for game in range(games)])


def test_secrecy_prefers_what_an_interceptor_cannot_read():
    view = EncoderView(lang="en", keywords=VIEW.keywords, code=VIEW.code, history=HISTORY)
    careless, careful = (clues(ByLength(secrecy=secrecy), view) for secrecy in (0, 1))
    assert np.mean(np.char.str_len(careful)) < np.mean(np.char.str_len(careless)) - 1.5
    assert all(view.is_legal(clue) and clue not in view.given for move in careful for clue in move)


def test_games_share_one_call_and_do_not_affect_each_other():
    agent = ByLength()
    moves = clues(agent, VIEW)
    assert agent.calls == 1
    assert agent.encode(VIEW, np.random.default_rng(7)) == moves[7]


def test_a_vocabulary_may_be_as_small_as_a_turn():
    agent = make_agent(ByLength(), "en", vocabulary=Vocabulary(["dog", "water", "toast", "cat"]))
    assert sorted(clues(agent, VIEW, games=1)[0]) == ["dog", "toast", "water"]
