"""Two games that differ only in a secret look the same from every seat that may not know it."""

import copy
import random

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import DEAL, RULES, any_rules

import dwenv
from dwenv.agents.envs import with_word_vectors
from dwenv.rules.sets import TEAM_OF

OTHER_KEYWORDS = ("apple", "horse", "window", "guitar", "snake", "candle")
DECK = dwenv.load_deck([*DEAL.keywords[0], "owl", "pen", *DEAL.keywords[1], "sun", "cup", *OTHER_KEYWORDS])
# The keywords are in the vocabulary, so masks differ with them, but only the first 100 words are played.
VOCABULARY = dwenv.load_vocabulary([*(f"word{number}" for number in range(100)), *DECK])
games = st.tuples(any_rules(), st.integers(0, 2**32), st.booleans())


def deal_for(rules):
    codes = tuple(rules.codes[(3 + round) % len(rules.codes)] for round in range(rules.rounds))
    return dwenv.Deal((DECK[: rules.slots], DECK[6 : 6 + rules.slots]), (codes, codes[::-1]))


def start(rules, deal, play_out):
    env = dwenv.env(rules=rules, lang="en", deck=DECK, vocabulary=VOCABULARY, play_out=play_out, reward="clues")
    env.reset(options={"deal": deal})
    return env


def random_action(env, rng):
    codes = len(env.layout.codes)
    if rng.random() < 0.03:
        return codes + len(VOCABULARY)
    guessing = env.view(env.agent_selection).role in ("decoder", "interceptor")
    return rng.randrange(codes) if guessing else codes + rng.randrange(100)


def assert_alike(one, other, seats):
    for seat in seats:
        seen = [
            (e.view(seat), e.infos[seat], e.rewards[seat], e.terminations[seat], e.agent_selection)
            for e in (one, other)
        ]
        assert seen[0] == seen[1]
        assert data_equivalence(one.observe(seat), other.observe(seat), exact=True)


@given(games, st.sampled_from(["red", "blue"]))
def test_keywords(game, team):
    rules, seed, play_out = game
    deal, others = deal_for(rules), OTHER_KEYWORDS[: rules.slots]
    keywords = (others, deal.keywords[1]) if team == "red" else (deal.keywords[0], others)
    one, other = (start(rules, each, play_out) for each in (deal, replace(deal, keywords=keywords)))
    rng = random.Random(seed)
    assert (one.view("red_0") == other.view("red_0")) == (team == "blue")
    while not any(one.terminations.values()):
        action = random_action(one, rng)
        one.step(action)
        other.step(action)
        assert_alike(one, other, [seat for seat in one.agents if TEAM_OF[seat] != team])


@given(games, st.integers(0, 3))
def test_this_rounds_code_and_later_ones(game, round):
    rules, seed, _ = game
    assume(round < rules.rounds - 1)
    deal = deal_for(rules)
    red, blue = deal.codes
    codes = ((*red[:round], *red[round + 1 :], red[round]), blue[: round + 1] + blue[round + 1 :][::-1])
    one, other = (start(rules, each, True) for each in (deal, replace(deal, codes=codes)))
    rng, encoder = random.Random(seed), one.setup.rules.seat("red", "encoder", round)
    while one.view("red_0").round <= round:
        assert_alike(one, other, [s for s in one.agents if s != encoder or one.view(s).round < round])
        action = random_action(one, rng)
        one.step(action)
        other.step(action)
    assert one.view("blue_0") != other.view("blue_0")


@given(games)
def test_a_move_until_its_phase_ends(game):
    rules, seed, play_out = game
    env, rng = start(rules, deal_for(rules), play_out), random.Random(seed)
    while not any(env.terminations.values()):
        mover, twin = env.agent_selection, copy.deepcopy(env)
        phase_goes_on = len(env._game.state.waiting) > 1 or (
            env.view(mover).role == "encoder" and len(env.draft(mover)) < rules.code_length - 1
        )
        twin.step(random_action(env, rng))
        env.step(random_action(env, rng))
        if phase_goes_on:
            assert_alike(env, twin, set(env.agents) - {mover})


def test_views_have_no_field_for_what_they_are_after():
    assert "keywords" not in dwenv.InterceptorView.__struct_fields__ + dwenv.KeywordView.__struct_fields__
    assert "code" not in dwenv.DecoderView.__struct_fields__ + dwenv.InterceptorView.__struct_fields__


@pytest.mark.parametrize("make", [dwenv.text_env, lambda **options: with_word_vectors(dwenv.env(**options))])
def test_text_and_vector_observations_hide_the_opponents_keywords(make):
    envs = [make(lang="en"), make(lang="en")]
    for env, keywords in zip(envs, (DEAL.keywords[0], OTHER_KEYWORDS[:4]), strict=True):
        env.reset(options={"deal": replace(DEAL, keywords=(keywords, DEAL.keywords[1]))})
    assert data_equivalence(*(env.observe("blue_0") for env in envs))
    assert not data_equivalence(*(env.observe("red_0") for env in envs))


@pytest.mark.parametrize("rules", RULES)
def test_the_vector_environments_roles(rules):
    deals = [
        DEAL,
        replace(DEAL, keywords=(OTHER_KEYWORDS[:4], DEAL.keywords[1])),
        replace(DEAL, codes=DEAL.codes[::-1]),
    ]
    env = dwenv.vector_env(3, rules=rules, deck=DECK, vocabulary=VOCABULARY)
    env.reset(options={"deals": deals})
    seen, *_ = env.step({"clues": np.tile([1, 2, 3], (3, env.teams, 1))})
    for role, same in (("interceptor", [1, 2]), ("keyword_guesser", [1, 2]), ("decoder", [2])):
        assert all((part[same] == part[0]).all() for part in seen[role].values())
    assert (seen["encoder"]["code"][2] != seen["encoder"]["code"][0]).any()
