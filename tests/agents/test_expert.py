import numpy as np
import pytest
from support import agent_views

import dwenv
from dwenv.agents import Agent, make_agent
from dwenv.agents.league.palette import leans_on_spelling
from dwenv.agents.vectors.recipes import rests_on_stranger
from dwenv.evaluation import crossplay, tournament
from dwenv.evaluation.benchmarking.protocol import stored_turns
from dwenv.evaluation.benchmarking.scores import guessed
from dwenv.replays import read_games


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_it_reads_and_cracks_better_than_the_baseline_and_owes_the_stranger_nothing(lang):
    games, expert, baseline = (
        list(read_games(stored_turns(lang))),
        make_agent("expert", lang),
        make_agent("embedding", lang),
    )
    for role, gain in (("decoder", 0.04), ("interceptor", 0.1)):
        assert guessed(expert, role, games)[0] > guessed(baseline, role, games)[0] + gain
    secretive = [game for game in games if game.match.red.encoder == "pragmatic"]
    assert guessed(expert, "interceptor", secretive)[0] > 0.7
    assert not rests_on_stranger(expert.provenance(lang).models, lang)


def test_it_sees_through_a_fixed_signal_for_each_slot():
    class Counts(Agent):
        def encode(self, view, rng):
            return [*map(str, view.code)]

    [cell] = crossplay(Counts(), interceptors="expert", lang="en", deals=20).crossplay.interception
    assert cell.rate > 0.95


def test_it_intercepts_as_well_as_the_baseline_where_it_knows_no_keyword(tmp_path):
    deck = dwenv.load_deck(lang="en")
    others = [word for word in dwenv.load_vocabulary(lang="en")[2000:2600] if word not in deck]
    tournament("embedding", deck=others, deals=60, rules="dogwhistle,rounds=4,tokens=4", out=tmp_path)
    games = list(read_games(tmp_path))
    expert, baseline = (guessed(make_agent(spec, "en"), "interceptor", games)[0] for spec in ("expert", "embedding"))
    assert expert > baseline - 0.03


def test_its_clues_are_mixed_and_do_not_lean_on_spelling():
    agent = make_agent("expert", "en")
    turns = [(view, move) for view, move in agent_views(agent, lang="en", games=5) if view.role == "encoder"]
    assert not [
        c
        for view, move in turns
        for c, s in zip(move, view.code, strict=True)
        if leans_on_spelling(c, view.keywords[s])
    ]
    assert leans_on_spelling("currant", "curry") and not leans_on_spelling("spice", "curry")
    assert len({agent.encode(turns[0][0], np.random.default_rng(seed)) for seed in range(20)}) > 15


@pytest.mark.parametrize("rules", ["tabletop,slots=6,code_length=4,rounds=12", "tabletop,slots=2,code_length=1"])
def test_it_plays_other_sizes(rules):
    [result] = tournament("expert", rules=rules, lang="en", deals=10).standings
    assert result.forfeit_rate == 0 and result.decode_rate > 0.6
