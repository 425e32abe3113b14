"""Rule sets with changes, from the spec to the report."""

import json

import gymnasium
import pytest
from hypothesis import given, settings
from msgspec.structs import replace
from pettingzoo.test import api_test, parallel_api_test
from support import any_rules, rules_of_any_size

import dwenv
from dwenv.agents.envs import with_word_vectors
from dwenv.evaluation import evaluate, report, tournament
from dwenv.replays import read_games, replay_env
from dwenv.rules.outcomes import Outcome, Tokens, decide_outcome
from dwenv.rules.sets import RULE_SETS, rule_set

CHANGED = "dogwhistle,rounds=12,slots=5,code_length=2"


def test_a_rule_set_has_one_name():
    assert rule_set(" Dogwhistle, code_length=2, slots=5,rounds=12,tokens=2").name == CHANGED
    assert rule_set("meta,rounds=8") is RULE_SETS["meta"]
    assert rule_set(replace(RULE_SETS["meta"], rounds=4, codes_repeat=True)).name == "meta,rounds=4,codes_repeat=true"


@given(any_rules(32))
def test_the_name_gives_the_rules_back(rules):
    assert rule_set(rules.name) == rule_set(rules) == rules


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("meta,rounds=0", "rounds must be from 1 to 32, not 0"),
        ("tabletop,rounds=33", "rounds must be from 1 to 32"),
        ("meta,slots=7", "slots must be from 2 to 6"),
        ("meta,slots=6,code_length=5", "code_length must be from 1 to 4"),
        ("meta,tokens=5", "tokens must be from 1 to 4"),
        ("meta,players=2", "players must be from 3 to 4"),
        ("tabletop,slots=2", "a code of 3 cannot be made of 2 slots"),
        ("meta,slots=3", "8 rounds need more than the 6 codes"),
        ("meta,round=3", "unknown option 'round'; they take rounds"),
        ("meta,rounds=many", "rounds takes int"),
        ("meta,codes_repeat=maybe", "true or false"),
        ("meta,12", "name=value"),
    ],
)
def test_rules_that_cannot_be_played_get_one_line(spec, message):
    with pytest.raises(dwenv.DwenvError, match=message):
        dwenv.text_env(rules=spec)


def test_a_deck_must_fill_the_slots():
    with pytest.raises(dwenv.DwenvError, match="deals 10 keywords, and the deck has 8"):
        dwenv.text_env(rules=CHANGED, deck=list("abcdefgh"))


def test_tokens_to_end_and_pooling_between_two_teams():
    rules = rule_set("dogwhistle,tokens=3,pools_tokens=true")
    assert decide_outcome(rules, Tokens(2, 0), Tokens(), 3) is None
    assert decide_outcome(rules, Tokens(3, 0), Tokens(), 4) == Outcome("red", "interceptions")
    assert decide_outcome(rules, Tokens(0, 1), Tokens(2, 0), 4) == Outcome("blue", "tokens")


@settings(max_examples=25)
@given(rules_of_any_size(32))
def test_the_bundled_agents_play_any_size(tmp_path_factory, rules):
    folder = tmp_path_factory.mktemp("run")
    specs = ["pragmatic,noise=0.005", "embedding", "random"]
    results = tournament(specs, rules=rules, lang="en", vocabulary=2000, deals=2, self_play=False, out=folder)
    assert not results.forfeits and report(folder).standings == results.standings
    for record in read_games(folder):
        assert record.rules == rules.name and record.turns[-1].round < rules.rounds
        assert {(len(turn.clues), len(record.keywords[0])) for turn in record.turns} == {
            (rules.code_length, rules.slots)
        }


def test_every_command_follows_the_sizes(dwenv_cli, tmp_path):
    assert dwenv_cli("crossplay", "embedding", "cipher", "--rules", CHANGED, "--deals", 9, "--out", "run")[0] == 0
    assert "Chance is 5.0%" in (tmp_path / "run" / "report.html").read_text("utf-8")
    results = json.loads(dwenv_cli("report", "run", "--json")[1])
    assert results["turns"] == 24 * results["games"] and results["crossplay"]["decoding"][0]["rate"] > 0.9
    assert " 4 " in dwenv_cli("replay", "run")[1].splitlines()[2]
    insider = evaluate(tmp_path / "run", "random").insider
    assert (insider.chance, insider.code_chance) == pytest.approx((1 / 5, 1 / 20)) and insider.n == 2 * insider.codes
    assert insider.interval[0] < 1 / 5 < insider.interval[1]

    recorded = replay_env(tmp_path / "run", strict=True)
    recorded.reset()
    assert "two slots, such as 2-0." in recorded.observe("decoder_0")["text"]
    recorded.step("4-0")
    assert gymnasium.make("dwenv/Decoder-v0", games=tmp_path / "run").action_space.n == 20


@pytest.mark.parametrize("rules", [CHANGED, "tabletop,rounds=1,slots=6,code_length=1", "tabletop3,code_length=4"])
def test_the_environments_conform(rules):
    for wrap in (lambda env: env, with_word_vectors):
        api_test(wrap(dwenv.env(rules=rules, vocabulary=300)))
        parallel_api_test(wrap(dwenv.parallel_env(rules=rules, vocabulary=300)))
    env = with_word_vectors(gymnasium.make("dwenv/Encoder-v0", rules=rules, vocabulary=300))
    assert env.reset(seed=0)[0] in env.observation_space and env.step(0)[0] in env.observation_space


def test_the_layout_names_the_parts():
    env = dwenv.env(rules=CHANGED, vocabulary=300)
    env.reset(seed=0)
    parts = env.layout.split(env.observe("red_0"))
    assert parts["history"].shape == (2, 5, 12) and tuple(parts["code"]) == env.view("red_0").code
    assert env.action_space("red_0").n == len(env.layout.codes) + 301 == 321
    with pytest.raises(dwenv.DwenvError, match=r"layout\.split"):
        dwenv.split_observation(env.observe("red_0"))
