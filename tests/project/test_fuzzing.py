"""Whatever our parsers are given, they give a result or a `DwenvError`."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import ROOT, any_rules

import dwenv
from dwenv.agents import make_agent
from dwenv.agents.llm.answers import read_move
from dwenv.agents.llm.replies import Reply
from dwenv.render import show_record, to_text
from dwenv.replays import read_games
from dwenv.rules.board import Board
from dwenv.rules.sets import rule_set

RECORD = (ROOT / "tests/formats/run-1/games.jsonl").read_text("utf-8").splitlines()[0]
fuzz = settings(max_examples=300)


def texts(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=30).map("".join)


def outcome(parse, *arguments):
    try:
        return parse(*arguments)
    except dwenv.DwenvError as error:
        assert str(error)
        return None


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@fuzz
@given(st.sampled_from(["random", "pragmatic", "x:"]), texts(",", "=", "noise", "vectors", "1e999", "[", "0.1", "\0"))
def test_specs(name, options):
    assert isinstance(outcome(make_agent, name + options, "en"), dwenv.agents.Agent | None)


@fuzz
@given(texts(",", "=", "rounds", "slots", "tokens", "codes_repeat", "true", "3", "9" * 5000, "-1", "1.0", "null"))
def test_rule_strings(options):
    rules = outcome(rule_set, "meta" + options)
    assert rules is None or rule_set(rules.name) == rules


@fuzz
@given(texts("\n", "\n", "\t", ",", '"', "1. ", "- ", "word", "火车", " 9 n", "===", "[", "{", ":", "#", "a,b,c,d"))
def test_word_lists(folder, text):
    (folder / "words.txt").write_text(text, "utf-8")
    assert all(word == word.strip() != "" for word in outcome(dwenv.load_vocabulary, folder / "words.txt") or ())


@fuzz
@given(
    any_rules(), texts("Answer: ", "\n", ", ", '"', "[", "]", "{", "}", "**", "1", "0", "(slot 2)", "rain", "<think>")
)
@example(rule_set("meta"), "Answer: " + "[" * 100_000)
@example(rule_set("meta"), "Answer: " + "* " * 100_000)
def test_replies(rules, text):
    board, keywords = Board.empty(rules, "en"), tuple("abcdef"[: rules.slots])
    encoding = dwenv.EncoderView.of(board, "red", keywords=keywords, code=rules.codes[0])
    clues = outcome(read_move, encoding, Reply(text))
    assert clues is None or (len(clues) == rules.code_length and all(map(encoding.is_legal, clues)))
    guess = outcome(read_move, dwenv.InterceptorView.of(board, "blue", clues=keywords), Reply(text))
    assert guess is None or guess in rules.codes


@fuzz
@given(
    st.integers(0, len(RECORD)), st.integers(0, 9), st.sampled_from(["", "9", "-1", "null", "[", '"', ",slots=5", "[]"])
)
def test_records(folder, at, length, inserted):
    (folder / "games.jsonl").write_text(RECORD[:at] + inserted + RECORD[at + length :], "utf-8")
    for record in outcome(lambda: list(read_games(folder / "games.jsonl"))) or ():
        assert to_text(show_record(record)) and all(view.role for view, _ in record.views("interceptor"))
