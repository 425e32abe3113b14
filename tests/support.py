"""What several test files share."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from hypothesis import strategies as st
from msgspec.structs import asdict

import dwenv
from dwenv import engine
from dwenv.agents.interface.asking import ask
from dwenv.rules.sets import CODES, RULE_SETS, rule_set
from dwenv.seeds import hashed_rng

RULES = list(RULE_SETS)
SWITCHES = [name for name, value in asdict(RULE_SETS["meta"]).items() if isinstance(value, bool)]
ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
DEAL = dwenv.Deal(
    (("cat", "piano", "river", "bread"), ("moon", "doctor", "train", "winter")),
    (CODES[0:24:3], CODES[22::-3]),
)
CHINESE_ROWS = [
    ["0", "医生,大海,钢琴,面包", "波浪,护士,蛋糕", "波浪", "1"],
    ["1", "医生,大海,钢琴,面包", "波浪,护士,蛋糕", "护士", "0"],
    ["2", "医生,大海,钢琴,面包", "波浪,护士,蛋糕", "蛋糕", "3"],
    ["3", "医生,大海,钢琴,面包", "音乐,沙滩,病人", "音乐", "2"],
    ["4", "医生,大海,钢琴,面包", "音乐,沙滩,病人", "沙滩", "1"],
    ["5", "医生,大海,钢琴,面包", "音乐,沙滩,病人", "病人", "0"],
]


@st.composite
def rules_of_any_size(draw, most_rounds=10):
    """A spec with any sizes, and any switches changed."""
    slots = draw(st.integers(2, 6))
    options = {"slots": slots, "code_length": draw(st.integers(1, min(slots, 4))), "tokens": draw(st.integers(1, 4))}
    options |= draw(st.dictionaries(st.sampled_from(SWITCHES), st.booleans(), max_size=3))
    spec = ",".join([draw(st.sampled_from(RULES)), *(f"{name}={value}" for name, value in options.items())])
    rules = rule_set(f"{spec},rounds=1")
    most = most_rounds if rules.codes_repeat else min(most_rounds, len(rules.codes))
    return rule_set(f"{spec},rounds={draw(st.integers(1, most))}")


def any_rules(most_rounds=10):
    return st.sampled_from(list(RULE_SETS.values())) | rules_of_any_size(most_rounds)


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]


def wrong(code):
    return code[1:] + code[:1]


def scripted_move(state, seat, misses=(), cracks=()):
    """A legal move. `misses` and `cracks` hold the (team, round) pairs whose turns are misread and intercepted."""
    view = engine.view(state, seat)
    own = "red blue".split().index(view.team)
    if view.role == "encoder":
        return tuple(f"{view.team}{view.round}{letter}" for letter in "abc")
    if view.role == "keyword_guesser":
        return ("w", "x", "y", "z")
    team = own if view.role == "decoder" else 1 - own
    code = state.deal.codes[team][view.round]
    right = (team, view.round) not in misses if view.role == "decoder" else (team, view.round) in cracks
    return code if right else wrong(code)


def play_script(rules, misses=(), cracks=(), until=lambda state: False, **options):
    rules = RULE_SETS[rules]
    teams = len(rules.encoding_teams)
    state = engine.start(dwenv.Deal(DEAL.keywords[:teams], DEAL.codes[:teams]), rules, "en", **options)
    while not state.over and not until(state):
        seat = state.waiting[0][0]
        state = engine.play(state, seat, scripted_move(state, seat, misses, cracks), strict=True)
    return state


def agent_views(agent, rules="dogwhistle", lang="zh", games=3):
    """Every view of a few games that the agent plays with itself, each with its move."""
    env = dwenv.text_env(rules=rules, lang=lang, play_out=True)
    for game in range(games):
        env.reset(seed=game)
        state = env._game.state
        while not state.over:
            seat, role = state.waiting[0]
            view = engine.view(state, seat)
            [move] = ask(agent, role, [view], [hashed_rng(game, seat, view.round)])
            yield view, move
            state = engine.play(state, seat, move)


def write_rows(path, rows, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
    return path


def command(*arguments):
    return [sys.executable, "-P", "-m", "dwenv", *map(str, arguments)]


def run_dwenv(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options)
