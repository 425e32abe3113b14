import json
import re
from itertools import islice

import pytest
from chat_server import ChatServer
from msgspec.structs import replace
from support import ROOT

from dwenv import DecoderView, DwenvError, EncoderView, MoveError
from dwenv.agents import Agent, make_agent
from dwenv.agents.llm import Reward, messages_for, move_from, positions
from dwenv.agents.llm.rows import read_position
from dwenv.replays import read_games
from dwenv.seeds import hashed_rng

KEYWORDS = ("cat", "river", "piano", "doctor")
VIEW = EncoderView(lang="en", keywords=KEYWORDS, code=(1, 0, 3), round=1)


class Says(Agent):
    def __init__(self, *code):
        self.code = code

    def decode(self, view, rng):
        return self.code

    intercept = decode


def games(lang="en", count=5):
    return list(islice(read_games(f"sample/{lang}"), count))


@pytest.mark.parametrize("prompts", ["short", "full"])
def test_a_views_messages_are_those_that_the_agent_sends(prompts, tmp_path):
    with ChatServer() as server:
        server.script = ["Answer: stream, purr, nurse"]
        agent = make_agent(f"{server.spec},prompts={prompts},cache={tmp_path}", "en")
        assert agent.encode(VIEW, hashed_rng(0)) == move_from(VIEW, "Answer: stream, purr, nurse")
    assert server.requests[0]["messages"] == messages_for(VIEW, prompts)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("role", ["encoder", "decoder", "interceptor"])
def test_short_prompts_hold_no_move_to_copy(lang, role):
    for view, _ in games(lang)[0].views(role):
        text = "\n".join(each["content"] for each in messages_for(view))
        assert len(text) < len("".join(each["content"] for each in messages_for(view, "full"))) / 2
        assert not re.search(r"\d\W+\d\W+\d", text)
        for line in text.splitlines():
            with pytest.raises(MoveError):
                move_from(view, line)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("role", ["encoder", "decoder", "interceptor"])
def test_rows_are_json_and_their_completions_read_back(lang, role):
    records = games(lang)
    rows = json.loads(json.dumps(list(positions(records, role))))
    turns = [each for record in records for each in record.views(role)]
    assert len(rows) == len(turns) >= 15
    for row, (view, turn) in zip(rows, turns, strict=True):
        assert row["prompt"] == messages_for(view)
        assert move_from(view, row["completion"]) == (turn.clues if role == "encoder" else turn.code)
    reward = Reward(lang, decoder="embedding", secrecy=0)
    earned = reward([row["completion"] for row in rows], [row["position"] for row in rows])
    assert sum(earned) / len(rows) > 0.6 if role == "encoder" else set(earned) == {1}


def test_a_clue_with_a_comma_is_quoted_in_its_completion():
    [game] = games(count=1)
    first = replace(game.turns[0], clues=("red, white", "blue", "green"))
    [row] = positions([replace(game, turns=(first,))])
    assert move_from(next(iter(game.views("encoder")))[0], row["completion"]) == first.clues


@pytest.mark.parametrize(
    ("decoded", "intercepted", "options", "earned"),
    [
        ((1, 0, 3), (0, 1, 2), {}, 1),
        ((1, 0, 2), (1, 2, 0), {"secrecy": 0.5}, 2 / 3 - 0.5 / 3),
        ((1, 0, 2), (1, 0, 3), {"whole_codes": True}, -1),
        ((9, 9, 9), (0, 1, 2), {}, 0),
    ],
)
def test_a_reply_earns_what_is_read_less_what_is_overheard(decoded, intercepted, options, earned):
    reward = Reward("en", decoder=Says(*decoded), interceptor=Says(*intercepted), **options)
    assert reward(["Answer: a, b, d"], [VIEW]) == [pytest.approx(earned)]


def test_listeners_are_averaged_and_nobody_intercepts_the_first_round():
    reward = Reward("en", decoder=[Says(1, 0, 3), Says(0, 1, 2)], interceptor=Says(1, 0, 3))
    assert reward(["Answer: a, b, d"] * 2, [VIEW, replace(VIEW, round=0)]) == [-0.5, 0.5]


@pytest.mark.parametrize("secrecy", [0, 1, 7])
def test_an_illegal_reply_scores_below_the_worst_legal_one(secrecy):
    reward = Reward("en", decoder=Says(0, 1, 2), interceptor=Says(1, 0, 3), secrecy=secrecy, max_tokens=5)
    texts = ["Answer: a, b, d", "Answer: river, b, d", "Answer: a, b", "I give up", "", "Answer: a, b, cut"]
    worst, *illegal = reward(texts, [VIEW] * 6, completion_ids=[[0] * 4] * 5 + [[0] * 5])
    assert worst == -secrecy and set(illegal) == {reward.illegal} and reward.illegal < worst


def test_a_guesser_earns_the_share_that_it_puts_right():
    position = DecoderView(lang="en", keywords=KEYWORDS, clues=("bank", "purr", "nurse")), (1, 0, 3)
    reward = Reward("en", decoder="random", interceptor="random")
    assert reward(["1-0-3", "1-0-2", "1-1-1"], [position] * 3) == pytest.approx([1, 2 / 3, reward.illegal])


def test_experts_cracker_makes_a_clue_like_the_last_worth_less():
    view = replace(VIEW, history=(("kitten",), ("stream",), ("violin",), ("nurse",)))
    texts = ["Answer: creek, puppy, surgeon"] * 2
    overheard, fresh = Reward("en")(texts, [view, replace(VIEW, round=0)])
    assert (overheard, fresh) == (0, 1)


def test_equal_replies_earn_equal_rewards_in_any_batch():
    reward, texts = Reward("en", decoder="random", interceptor="random"), [f"Answer: a{n}, b, d" for n in range(9)]
    earned = reward(texts, [VIEW] * 9)
    assert earned == reward(texts[::-1], [VIEW] * 9)[::-1] and len(set(earned)) > 1


def test_a_listeners_crash_is_not_trained_on():
    class Broken(Agent):
        def decode(self, view, rng):
            raise KeyError("oops")

    with pytest.raises(DwenvError, match=r"decoder.*failed.*oops"):
        Reward("en", decoder=Broken(), interceptor="random")(["Answer: a, b, d"], [VIEW])


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ([], "the position of each"),
        (["{"], "one from positions"),
        (['{"version": 2}'], "upgrade"),
        ([replace(VIEW, lang="zh")], "made for lang='en'"),
    ],
)
def test_a_bad_position_is_refused(position, cause):
    with pytest.raises(DwenvError, match=cause):
        Reward("en", decoder="random", interceptor="random")(["Answer: a, b, d"], position)


def test_a_rows_position_says_why_a_reply_is_illegal():
    row = next(positions("sample/en"))
    assert row == next(positions("sample/en", split="train"))
    keyword = json.loads(row["position"])["view"]["keywords"][0]
    with pytest.raises(MoveError, match=keyword):
        move_from(row["position"], f"Answer: {keyword}, b, d")


def test_a_message_may_come_in_parts_or_have_no_content():
    parts = [{"type": "text", "text": "Answer: a, "}, {"type": "text", "text": "b, d"}]
    assert move_from(VIEW, [{"role": "assistant", "content": parts}]) == ("a", "b", "d")
    with pytest.raises(MoveError, match="empty"):
        move_from(VIEW, [{"role": "assistant", "content": None}])


@pytest.mark.parametrize("reply", [{"content": "Answer: a, b, d"}, ["Answer: a, b, d"], [1, 2], []])
def test_what_is_no_reply_is_refused_and_not_scored_as_illegal(reply):
    with pytest.raises(DwenvError, match="a string or a list of chat messages"):
        Reward("en", decoder="random", interceptor="random")([reply], [VIEW])


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: Reward("en", max_tokens=0), "1 or more"),
        (lambda: Reward("en", decoder="random", interceptor="random", max_tokens=5)([""], [VIEW]), "completion_ids"),
        (lambda: next(positions(["runs/a", "runs/b"])), "must be a dwenv Record"),
        (lambda: positions("sample/fr"), "sample/fr: .* sample/en"),
        (lambda: next(positions("sample/en", split="validation")), "its splits are dev, test, train"),
        (lambda: make_agent("HuggingFaceTB/SmolLM2-135M-Instruct"), "llm,model=HuggingFaceTB/"),
    ],
)
def test_a_slip_is_named(slip, cause):
    with pytest.raises(DwenvError, match=cause):
        slip()


def test_a_reply_may_end_on_its_last_allowed_token():
    reward = Reward("en", decoder=Says(1, 0, 3), interceptor=Says(0, 1, 2), max_tokens=4)
    tokens = [[5, 6, 2], [5, 6, 7, 2], [5, 6, 7, 8]]
    assert reward(["Answer: a, b, d"] * 3, [VIEW] * 3, completion_ids=tokens) == [1, 1, reward.illegal]


def test_a_row_of_another_task_gets_no_reward():
    reward = Reward("en", decoder=Says(1, 0, 3), interceptor=Says(0, 1, 2))
    assert reward(["4", "Answer: a, b, d"], position=[None, VIEW]) == [None, 1]
    assert reward(prompts=["2 + 2"], completions=["4"]) == [None]


def test_rows_of_format_1_earn_what_they_did():
    lines = (ROOT / "tests/formats/position-1/rows.jsonl").read_text("utf-8").splitlines()
    earned = []
    for row, lang in zip(map(json.loads, lines), ["en"] * 3 + ["zh"] * 3, strict=True):
        reward = Reward(lang, decoder="embedding", interceptor="embedding", secrecy=0.5)
        earned += reward([row["completion"]], [row["position"]])
        assert messages_for(read_position(row["position"])[0]) == row["prompt"]
    assert earned == pytest.approx([0.5, 1, 1, 1 / 6, 1, 1])
