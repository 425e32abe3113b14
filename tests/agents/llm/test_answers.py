import pytest
from support import cases

from dwenv import DecoderView, EncoderView, MoveError
from dwenv.agents.llm import move_from

KEYWORDS = ("bread", "horse", "cloud", "piano")
ENCODING = EncoderView(lang="en", keywords=KEYWORDS, code=(2, 0, 1))
DECODING = DecoderView(lang="en", keywords=KEYWORDS, clues=("saddle", "oven", "keys"))
CLUES = ("rain", "oven", "saddle")


@pytest.mark.parametrize("case", cases("replies.jsonl"), ids=lambda case: case["reply"][:40])
def test_a_reply_gives_its_move_or_is_asked_for_again(case):
    try:
        assert move_from(ENCODING if case["role"] == "encoder" else DECODING, case["reply"]) == tuple(case["move"])
    except MoveError as error:
        assert case["may_ask_again"] and error.rule == "no_answer"


@pytest.mark.parametrize(
    "text",
    [
        "Answer: [1, 0, 3]",
        "1-0-3",
        "```json\n[1, 0, 3]\n```",
        "Here it is:\n```json\n[\n 1,\n 0,\n 3\n]\n```",
        "Maybe 2-1-0.\n```\nAnswer: 1 0 3\n```\nGood luck!",
        "**Final answer:** `[1, 0, 3]`.",
        "So the answer is: \\(\\boxed{1, 0, 3}\\)",
        '{"answer": [1, 0, 3]}',
        'Answer: ["1", "0", "3"]',
        "Answer: [2, 1, 0]\nNo, wait.\nAnswer:\n[1, 0, 3]",
        "<think>Answer: [2, 1, 0]</think>[1, 0, 3]",
        "◁think▷Answer: [2, 1, 0]◁/think▷[1, 0, 3]",
        "<seed:think>Answer: [2, 1, 0]</seed:think>[1, 0, 3]",
        "<|START_THINKING|>Answer: [2, 1, 0]<|END_THINKING|><|START_RESPONSE|>[1, 0, 3]<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>Answer: 210<|end|><|start|>assistant<|channel|>final<|message|>103<|return|>",
        "Answer: [2, 1, 0]</think>So my answer: 103",
        'The clue "Answer: 2-1-0" was odd.\n[1, 0, 3]',
        "先想到 2、1、0。\r\n最终答案：１、０、３。",
    ],
)
def test_the_final_code_is_taken(text):
    assert move_from(DECODING, text) == (1, 0, 3)


@pytest.mark.parametrize("text", ["Answer: [2, 0, 1]", "Answer: [2, 0, 1]\nChecked.\nAnswer: [2, 0, 1]"])
def test_the_examples_code_can_be_the_answer(text):
    assert move_from(DECODING, text) == (2, 0, 1)


@pytest.mark.parametrize(
    ("text", "clues"),
    [
        ('Answer: ["a, b", "answer: c", "d"]', ("a, b", "answer: c", "d")),
        ('```json\n[\n "a",\n "b",\n "c"\n]\n```', ("a", "b", "c")),
        ("Answer: bank, rock-and-roll, night nurse.", ("bank", "rock-and-roll", "night nurse")),
        ("答案：[“岸”，“喵”，“护士”]", ("岸", "喵", "护士")),
        ("**Answer: rain, oven, saddle**", CLUES),
        ("Answer: _rain_, _oven_, _saddle_", CLUES),
        ("Answer: rain, oven, and saddle", CLUES),
        ("Answer: ['rain', 'oven', 'saddle']", CLUES),
        ("Answer:\n1. rain\n2. *oven*\n3. saddle\nGood luck!", CLUES),
        ("Answer: $\\boxed{\\text{rain}, \\text{oven}, \\text{saddle}}$", CLUES),
        ("Answer: slot 2: rain, slot 0: oven, slot 1: saddle", CLUES),
        ('Answer: ["rain (2)", "oven (0)", "saddle (1)"]', CLUES),
        ("答案：rain（2号），oven（0号），saddle（1号）", CLUES),
    ],
)
def test_the_final_clues_are_taken_without_their_markup(text, clues):
    assert move_from(ENCODING, text) == clues


@pytest.mark.parametrize(
    ("view", "text", "rule"),
    [
        (DECODING, "It may be [1, 0, 3], but I am not sure.", "no_answer"),
        (DECODING, "Answer: [1, 0, 3]. No, that is wrong.", "no_answer"),
        (DECODING, "Answer: [1, 0, 3]?", "no_answer"),
        (DECODING, "Answer: ~~[1, 0, 3]~~", "no_answer"),
        (DECODING, "Answer: [1, 0, 3]\nI ruled out:\n[0, 1, 2]", "no_answer"),
        (DECODING, 'Answer: [1, 0, 3]\nOne clue was "Answer: 2-1-0"', "no_answer"),
        (DECODING, "Answer: [1, 0, 3]\nThat has the form of\nAnswer: [2, 0, 1]", "no_answer"),
        (DECODING, "<think>Answer: [1, 0, 3]", "empty_reply"),
        (DECODING, "Answer: [1, 0, 3] [THINK]Or is it", "empty_reply"),
        (DECODING, "analysisWe try. Answer: [1, 0, 3]", "empty_reply"),
        (DECODING, "Answer: [1, 1, 3]", "repeated_slot"),
        (DECODING, "Answer: [1, 0, 3, 2]", "malformed"),
        (ENCODING, "Well, let me see, hmm", "no_answer"),
        (ENCODING, "Answer: rain, oven, saddle. Wait", "no_answer"),
        (ENCODING, "Answer: rain, oven, saddle or reins", "no_answer"),
        (ENCODING, "Answer: rain, oven, saddle\nNo: reins is better.", "no_answer"),
        (ENCODING, 'Answer: ["rain", "oven", "saddle"] but change the last to "reins"', "no_answer"),
        (ENCODING, 'Answer: ["rain", "second clue", "saddle"]', "no_answer"),
        (ENCODING, '答案：["线索一", "线索二", "线索三"]', "no_answer"),
        (ENCODING, "Answer: slot 0: oven, slot 1: saddle, slot 2: rain", "no_answer"),
        (ENCODING, "Answer: rain (it falls), oven (it bakes), saddle (to ride)", "no_answer"),
        (ENCODING, 'Answer: ["rain for slot 2", "oven", "saddle"]', "no_answer"),
        (ENCODING, "Answer: [1, 0, 3]", "malformed"),
        (ENCODING, 'Answer: ["clouds", "oven", "saddle"]', "keyword"),
    ],
)
def test_a_reply_in_doubt_is_no_move(view, text, rule):
    with pytest.raises(MoveError) as refused:
        move_from(view, text)
    assert refused.value.rule == rule
