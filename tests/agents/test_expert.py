"""The agents that know the attribute ratings."""

import numpy as np
import pytest
from msgspec.structs import replace
from support import agent_views
from threadpoolctl import threadpool_limits

import dwenv
from dwenv.agents import Agent, attribute_ratings, make_agent
from dwenv.agents.listeners.knowledge import Knowledge
from dwenv.agents.ratings import Ratings, public_ratings
from dwenv.agents.vectors.recipes import uses_reserved_model
from dwenv.evaluation import crossplay, tournament
from dwenv.evaluation.benchmarking.guessing import Guesses, guess
from dwenv.evaluation.benchmarking.protocol import stored_turns
from dwenv.evaluation.benchmarking.scores import share_guessed
from dwenv.replays import read_games
from dwenv.words.ratings import public_passes, reserved_passes, reserved_word_lists
from dwenv.words.written_clues import written_clues

LANGS = ["zh", "en"]
VIEW = dwenv.EncoderView(lang="en", keywords=("beard", "toothbrush", "pill", "backpack"), code=(0, 1, 3))


def guessed(spec, role, games):
    agent = make_agent(spec, games[0].lang)
    return share_guessed(guess(Guesses(spec), agent, role, games, range(len(games))), games)[0]


@pytest.mark.parametrize("lang", LANGS)
def test_expert_reads_and_cracks_better_than_the_baseline_and_uses_no_reserved_data(lang):
    games = list(read_games(stored_turns(lang)))
    for role, gain in (("decoder", 0.1), ("interceptor", 0.1)):
        assert guessed("expert", role, games) > guessed("embedding", role, games) + gain
    # The stored games come in fives, of which `pragmatic` gives the second and `broad` the third.
    assert guessed("expert", "interceptor", games[1::5]) > 0.7
    assert (
        guessed("judge", "decoder", games[2::5])
        > 0.8
        > 0.5
        > guessed("embedding,vectors=stranger", "decoder", games[2::5])
    )
    for spec, is_reserved in (("expert", False), ("broad", False), ("written", False), ("judge", True)):
        assert uses_reserved_model(make_agent(spec, lang).provenance(lang).models, lang) == is_reserved


def test_expert_sees_through_a_fixed_signal_for_each_slot():
    class Counts(Agent):
        def encode(self, view, rng):
            return [*map(str, view.code)]

    [cell] = crossplay(Counts(), interceptors="expert", lang="en", deals=20).crossplay.interception
    assert cell.rate > 0.95


def test_expert_intercepts_as_well_as_the_baseline_where_it_knows_no_keyword(tmp_path):
    deck = dwenv.load_deck(lang="en")
    others = [word for word in dwenv.load_vocabulary(lang="en")[2000:2600] if word not in deck]
    tournament("embedding", deck=others, deals=900, rules="dogwhistle,rounds=4,tokens=4,players=3", out=tmp_path)
    games = list(read_games(tmp_path))
    assert guessed("expert", "interceptor", games) > guessed("embedding", "interceptor", games) - 0.03


def test_judge_samples_so_that_a_faint_accident_does_not_satisfy_it():
    judge, rngs = make_agent("judge", "en"), np.random.default_rng(0).spawn(200)
    for clues, least, most in ((("whereas", "thus", "albeit"), 0, 0.5), (("razor", "dentist", "hiking"), 0.97, 1)):
        view = VIEW.for_decoder(clues)
        _, counts = np.unique(judge.decode_batch([view] * len(rngs), rngs), axis=0, return_counts=True)
        assert least <= counts.max() / len(rngs) <= most


@pytest.mark.parametrize("spec", ["broad", "expert"])
@pytest.mark.parametrize("lang", LANGS)
def test_no_place_in_the_turn_is_a_decoy(spec, lang):
    agent, ratings = make_agent(spec, lang), attribute_ratings(lang=lang)
    fit = {word: dict(zip(ratings.attributes, row, strict=True)) for word, row in zip(*ratings[::2], strict=True)}
    turns = [(view, move) for view, move in agent_views(agent, lang=lang, games=8) if view.role == "encoder"]
    fits = [[fit[view.keywords[view.code[at]]].get(move[at], np.nan) for at in range(3)] for view, move in turns]
    assert np.nanmean(fits, axis=0).min() > 0.4 and np.ptp(np.nanmean(fits, axis=0)) < 0.1
    assert len({agent.encode(turns[0][0], np.random.default_rng(seed)) for seed in range(20)}) > 5


def test_secrecy_trades_readability_for_secrecy():
    specs = ["broad,secrecy=0", "broad,secrecy=3"]
    table = crossplay(specs, decoders="embedding,vectors=corpus", interceptors="expert", lang="en", deals=40).crossplay
    for plain, secret in ([cell for cell in table.decoding if "corpus" in cell.listener], table.interception):
        assert plain.interval[0] > secret.interval[1]


@pytest.mark.parametrize("spec", ["broad", "expert", "written"])
@pytest.mark.parametrize("rules", ["tabletop,slots=6,code_length=4,rounds=12", "tabletop,slots=2,code_length=1"])
def test_they_play_other_sizes(spec, rules):
    [result] = tournament(spec, rules=rules, lang="en", deals=6).standings
    assert result.forfeit_rate == 0 and result.decode_rate > 0.6


def test_broad_plays_keywords_that_were_never_rated():
    deck = "walrus saxophone lava bicycle tulip glacier omelette astronaut cathedral screwdriver".split()
    assert not attribute_ratings(deck, "en").is_rated.all()
    assert tournament("broad", decoder="judge", lang="en", deck=deck, deals=10).standings[0].decode_rate > 0.7


def test_explain_gives_the_clues_that_it_plays_and_how_well_they_fit():
    agent, view = (
        make_agent("broad", "en"),
        replace(VIEW, round=1, history=(("hair",), ("bathroom",), ("medicine",), ())),
    )
    why = agent.explain(view, rng=np.random.default_rng(3))
    chosen = why.candidates[0]
    assert chosen.clues == agent.encode(view, np.random.default_rng(3))
    assert tuple(np.argmax(chosen.fits, axis=1)) == view.code and chosen.decoded > 0.5 > chosen.intercepted
    assert "toothbrush" in [keyword for keyword, _ in agent.explain(view, count=40).beliefs[1]]


def test_written_gives_the_keywords_written_clues_and_does_not_repeat_them():
    turns = [
        (view, move) for view, move in agent_views(make_agent("written", "en"), lang="en") if view.role == "encoder"
    ]
    pairs = [(view, slot, clue) for view, move in turns for slot, clue in zip(view.code, move, strict=True)]
    assert all(clue.lower() in map(str.lower, written_clues("en")[view.keywords[slot]]) for view, slot, clue in pairs)
    assert not any(clue in view.history[slot] for view, slot, clue in pairs)


@pytest.mark.parametrize("lang", LANGS)
def test_the_ratings_cover_the_deck_and_their_passes_agree(lang):
    passes = np.concatenate([public_passes(lang), reserved_passes(lang)])
    assert len(dwenv.load_vocabulary("broad", lang)) >= 300 and (passes > 0).sum(axis=2).mean(axis=1).min() >= 25
    agreement = np.corrcoef(passes.reshape(len(passes), -1))[np.triu_indices(len(passes), 1)]
    assert 0.7 < agreement.min() < agreement.max() < 0.97
    assert all(each.keys() == set(dwenv.load_deck(lang=lang)) for each in reserved_word_lists(lang))


def test_a_keyword_outside_the_deck_gets_predicted_ratings():
    ratings = attribute_ratings(["tiger", "trombonist"], "en")
    tiger, trombonist = (dict(zip(ratings.attributes, row, strict=True)) for row in ratings.values)
    assert ratings.is_rated.tolist() == [True, False]
    assert tiger["striped"] > 0.6 > 0.1 > tiger["music"] and trombonist["music"] > 0.3 > trombonist["striped"]


def test_what_is_computed_from_the_ratings_does_not_depend_on_the_number_of_threads():
    def described(threads):
        with threadpool_limits(threads):
            knowledge = Knowledge("en", Ratings("en", public_passes("en"), public_ratings("en").tables))
        return knowledge.of_keywords(["cat", "quasar"]).tobytes()

    assert described(1) == described(2)
