"""What holds for every agent, then specs, then each agent's own behaviour."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from support import DEAL, RULES, agent_views

import dwenv
from dwenv.agents import Agent, EmbeddingAgent, VectorTable, load_vectors, make_agent
from dwenv.agents.interface.asking import Failure, ask
from dwenv.evaluation import tournament
from dwenv.rules.moves import check_move
from dwenv.rules.outcomes import Tokens
from dwenv.rules.sets import RULE_SETS
from dwenv.seeds import hashed_rng

SPECS = [
    "random",
    "cipher",
    "embedding",
    "embedding,vectors=stranger",
    "pragmatic",
    "written",
    "broad",
    "expert",
    "judge",
]
ENCODING = dwenv.EncoderView(lang="en", keywords=DEAL.keywords[0], code=(2, 0, 1))


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize(("rules", "lang"), list(zip(RULES, ["zh", "en", "zh", "en"], strict=True)))
def test_moves_are_legal_and_depend_on_the_view_and_the_generator_alone(spec, rules, lang):
    views = [view for view, move in agent_views(make_agent(spec, lang), rules, lang, games=2) if check_move(view, move)]
    views.append(dwenv.KeywordView(lang=lang, history=views[-1].history))
    for role in {view.role for view in views}:
        some = [view for view in views if view.role == role]
        batched = ask(make_agent(spec, lang), role, some, [hashed_rng(at) for at in range(len(some))])
        agent = make_agent(spec, lang)
        backwards = [ask(agent, role, [some[at]], [hashed_rng(at)])[0] for at in reversed(range(len(some)))]
        assert list(map(check_move, some, batched)) == list(map(check_move, some, backwards[::-1]))


@pytest.mark.parametrize("spec", SPECS)
def test_a_vocabulary_with_no_legal_word_forfeits_and_does_not_raise(spec):
    agent = make_agent(spec, "en", vocabulary=dwenv.load_vocabulary(["cats"]))
    assert not any(agent.encode(ENCODING, hashed_rng(0)))


def test_score_decides_both_guesses_jointly():
    class Scorer(Agent):
        def score(self, view):
            return [[9, 8, 0, 0], [9, 0, 0, 0], [0, 0, 0, 1]]

    view = dwenv.DecoderView(keywords=DEAL.keywords[0], clues=("a", "b", "c"))
    assert Scorer().decode(view, None) == Scorer().intercept_batch([view], [None])[0] == (1, 0, 3)


def test_either_form_of_a_method_overrides_an_ancestors_other_form():
    class Batched(Agent):
        def encode_batch(self, views, rngs):
            return [("a", "b", "c")] * len(views)

    class Loud(Batched):
        def encode(self, view, rng):
            return tuple(clue.upper() for clue in super().encode(view, rng))

    class Quiet:
        def encode(self, view, rng):
            return ("x", "y", "z")

    class Mixed(Quiet, Batched):
        pass

    assert Batched().encode(ENCODING, None) == ("a", "b", "c")
    assert Loud().encode_batch([ENCODING], [None]) == [("A", "B", "C")]
    assert Mixed().encode_batch([ENCODING], [None]) == [("x", "y", "z")]


def test_one_games_error_changes_no_other_game():
    class Picky(Agent):
        def encode(self, view, rng):
            clues = super().encode(view, rng)
            return clues if view.round == 0 else 1 / 0

    views = [ENCODING, replace(ENCODING, round=1), ENCODING]
    first, failed, last = ask(Picky(), "encoder", views, [hashed_rng(at) for at in range(3)])
    assert [first, last] == [Agent().encode(ENCODING, hashed_rng(at)) for at in (0, 2)]
    assert isinstance(failed, Failure) and "ZeroDivisionError" in failed.detail and "test_agents.py" in failed.detail


BOTS = """
from dwenv.agents import Agent

class Sly(Agent):
    def __init__(self, k: int, name: str = "", bold: bool = False, weight=1.0):
        self.options = k, name, bold, weight

class Many(Agent):
    def __init__(self, names: list[str], sizes: "tuple[int, ...]", files: "list[Path] | None" = None):
        self.options = names, sizes, files

class Stranger:
    pass
"""


@pytest.fixture
def bots(tmp_path, monkeypatch):
    (tmp_path / "spec_bots.py").write_text(BOTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def test_options_take_their_declared_types(bots):
    assert make_agent("spec_bots:Sly,k=3,name=007,bold=true,weight=0.5").options == (3, "007", True, 0.5)
    assert make_agent(" spec_bots.py:Sly, k=3, name=a,b.txt").options[1] == "a,b.txt"
    assert isinstance(make_agent("Embedding"), EmbeddingAgent)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("embeding", "unknown agent 'embeding'; choose from random"),
        ("embedding,vector=x", "unknown option 'vector'; it takes vectors, encoding"),
        ("random,k=1", "unknown option 'k'; it takes none"),
        ("embedding,stranger", "name=value"),
        ("embedding,vectors=absent.vec", "absent.vec"),
        ("no_such_module:Sly", "No module named 'no_such_module'"),
        ("spec_bots:Shy", "has no class 'Shy'"),
        ("spec_bots:Sly", "needs the option k"),
        ("spec_bots:Sly,k=many", "'k' takes int"),
        ("spec_bots:Sly,k=1,k=2", "twice"),
        ("spec_bots:Stranger", "does not extend"),
        ("pragmatic,noise=0", "noise must be"),
    ],
)
def test_a_bad_spec_is_explained(bots, spec, message):
    with pytest.raises(dwenv.DwenvError, match=message):
        make_agent(spec)


def test_embedding_picks_evenly_among_the_16_nearest_legal_words():
    table, words, agent = load_vectors(lang="en"), dwenv.load_vocabulary(lang="en"), make_agent("embedding", "en")
    ranked = (words[at] for at in np.argsort(-table.embed(words) @ table.vector("river")))
    expected = [word for word in list(ranked)[:40] if ENCODING.is_legal(word)][:16]
    rng = hashed_rng(0)
    picks = Counter(agent.encode(ENCODING, rng)[0] for _ in range(1600))
    assert set(picks) == set(expected)
    assert min(picks.values()) > 65


def test_embedding_scores_a_history_by_the_mean_of_its_clues():
    agent = EmbeddingAgent(VectorTable(["north", "east", "far"], [[0, 1], [1, 0], [3, 0]]))
    view = dwenv.InterceptorView(
        clues=("north", "east", "unheard"), history=(("north", "east"), ("north", "far"), (), ("east",))
    )
    expected = [[0.5**0.5, 0.1**0.5, 0, 0], [0.5**0.5, 0.9**0.5, 0, 1], [0, 0, 0, 0]]
    np.testing.assert_allclose(agent.score(view), expected, atol=1e-6)


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_pragmatic_beats_embedding_and_intercepts_it_more_often_than_it_does_itself(lang):
    results = tournament(["pragmatic", "embedding"], deals=60, lang=lang)
    assert results.standings[0].agent == "pragmatic" and results.standings[0].score > 0.85
    rates = [
        tournament("embedding", interceptor=spec, deals=60, lang=lang).standings[0]
        for spec in ("pragmatic", "embedding")
    ]
    assert rates[0].intercept_rate > rates[1].intercept_rate + 0.03


def test_pragmatic_takes_more_risk_when_an_interception_would_lose_the_game():
    agent = make_agent("pragmatic")
    views = [view for view, _ in agent_views(agent, games=8) if view.role == "encoder" and view.round in (2, 3)]

    def estimates(tokens):
        best = [agent.explain(replace(view, tokens=tokens), 1).candidates[0] for view in views]
        return np.mean([(each.decoded, each.intercepted) for each in best], axis=0)

    assert (estimates((Tokens(0, 0), Tokens(1, 0))) < estimates((Tokens(0, 1), Tokens(0, 0)))).all()


def test_pragmatic_explains_itself_and_names_keywords():
    agent = make_agent("pragmatic", "en")
    history = (("violin", "keyboard", "organ"), ("nurse", "surgeon", "clinic"), ("snow", "cold", "season"), ())
    explained = agent.explain(replace(ENCODING, history=history, round=3))
    assert explained.candidates[0].clues == agent.encode(replace(ENCODING, history=history, round=3), None)
    assert [each.value for each in explained.candidates] == sorted(
        (c.value for c in explained.candidates), reverse=True
    )
    assert "piano" in dict(explained.beliefs[0]) and explained.beliefs[3][0][1] < 0.01
    guesses = agent.guess_keywords(dwenv.KeywordView(rules=RULE_SETS["tabletop"], lang="en", history=history), None)
    assert guesses[2] == "winter" and not set(guesses) & {clue for clues in history for clue in clues}


def test_pragmatic_decodes_with_the_teams_history():
    view = dwenv.DecoderView(lang="en", keywords=DEAL.keywords[0], clues=("tuesday",) * 3)
    reminded = replace(view, history=((), (), (), ("monday", "friday")))
    agent = make_agent("pragmatic", "en")
    assert agent.score(reminded)[0, 3] > agent.score(view)[0, 3] + 0.05


@pytest.mark.parametrize("parent", [Agent, EmbeddingAgent])
def test_a_batched_method_may_call_its_parents(parent):
    class Batched(parent):
        def encode_batch(self, views, rngs):
            return super().encode_batch(views, rngs)

        def decode_batch(self, views, rngs):
            return super().decode_batch(views, rngs)

    class Child(Batched):
        pass

    class Single(Batched):
        def decode(self, view, rng):
            return super().decode(view, rng)

    view = dwenv.DecoderView(lang="en", keywords=DEAL.keywords[0], clues=("toast", "kitten", "violin"))
    for kind in (Batched, Child, Single):
        assert kind().decode_batch([view], [hashed_rng(0)]) == [parent().decode(view, hashed_rng(0))]
        assert kind().encode(ENCODING, hashed_rng(0)) == parent().encode(ENCODING, hashed_rng(0))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("names=[a, b],sizes=[1,2]", (["a", "b"], (1, 2), None)),
        ('names=["a,b"],sizes=3,4,files=x.txt', (["a,b"], (3, 4), [Path("x.txt")])),
        ("names=a,sizes=[]", (["a"], (), None)),
    ],
)
def test_options_may_be_lists(bots, options, expected):
    assert make_agent(f"spec_bots:Many,{options}").options == expected
