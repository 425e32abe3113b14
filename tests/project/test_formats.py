"""Files that released versions stored still open whole. Add to tests/formats, and never rewrite what is there."""

import json
import shutil
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from support import ROOT

import dwenv
from dwenv.agents import load_vectors, make_agent
from dwenv.evaluation import report
from dwenv.evaluation.benchmarking.folder import EntrantFolder, read_manifest
from dwenv.evaluation.benchmarking.scores import Scorer
from dwenv.evaluation.probing.interviews import Exchange
from dwenv.evaluation.probing.running import Probe
from dwenv.replays import read_games, write_records
from dwenv.seeds import hashed_rng

FORMATS = ROOT / "tests" / "formats"


def test_a_run_of_format_1(tmp_path):
    write_records(tmp_path / "again.jsonl", read_games(FORMATS / "run-1"))
    stored, again = (
        list(map(json.loads, path.read_text("utf-8").splitlines()))
        for path in (FORMATS / "run-1" / "games.jsonl", tmp_path / "again.jsonl")
    )
    assert stored == again
    assert [(each.agent, each.games) for each in report(FORMATS / "run-1").standings] == [
        ("embedding", 4),
        ("random", 4),
    ]


def test_a_table_of_format_1():
    table = load_vectors(FORMATS / "policy-1" / "tables" / "0.npz")
    assert (len(table), table.dim, table.lang) == (12, 16, "en")
    assert table.vector("cat")[:3] == pytest.approx([0.105136, -0.087854, 0.014402], abs=1e-6)


def test_a_run_of_format_1_resumes_with_its_own_instances_and_gives_the_same_games(tmp_path):
    shutil.copytree(FORMATS / "run-1-instances", tmp_path, dirs_exist_ok=True)
    stored = (tmp_path / "games.jsonl").read_bytes()
    (tmp_path / "games.jsonl").write_bytes(stored[: len(stored) // 5])
    script = """
import bots, dwenv
from dwenv.agents import EmbeddingAgent
from dwenv.agents.pragmatic import PragmaticAgent
deck = "cat piano river bread moon doctor train winter".split()
entrants = [bots.Mine(), EmbeddingAgent("stranger"), PragmaticAgent(), "bots:Plain"]
dwenv.evaluation.tournament(entrants, deals=1, lang="en", deck=deck, self_play=False, out=".")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "games.jsonl").read_bytes() == stored


def test_a_probe_of_format_1():
    result, answers = ((FORMATS / "probe-1" / name).read_bytes() for name in ("probe.json", "answers.jsonl"))
    probe = msgspec.json.decode(result, type=Probe)
    assert json.loads(msgspec.json.encode(probe)) == json.loads(result) | {"usage": [], "warnings": []}
    exchanges = msgspec.json.Decoder(Exchange).decode_lines(answers)
    assert json.loads(msgspec.json.encode(exchanges)) == list(map(json.loads, answers.splitlines()))
    assert len(exchanges) == probe.questions == 30


HISTORY = (("stripes",), ("trunk", "ivory"), (), ("banana",))
TO_INTERCEPT = dwenv.InterceptorView(lang="en", round=2, history=HISTORY, clues=("ape", "jungle", "bamboo"))
KEYWORDS = ("tiger", "elephant", "panda", "monkey")
TO_ENCODE = dwenv.EncoderView(lang="en", round=2, history=HISTORY, keywords=KEYWORDS, code=(3, 0, 2))


def test_a_cracker_of_format_1():
    scores = make_agent(f"cracker,path={FORMATS / 'cracker-1'}", "en").score(TO_INTERCEPT)
    stored = [[-3.91, 3.357, -0.187, 1.129], [-1.095, 3.668, -0.711, 0.639], [2.032, 3.992, -1.18, -0.314]]
    assert scores == pytest.approx(np.array(stored), abs=2e-3)


def test_a_league_speaker_of_format_1():
    agent = make_agent(f"policy,path={FORMATS / 'league-1'}", "en", vocabulary=600)
    assert [agent.encode(TO_ENCODE, hashed_rng(seed)) for seed in range(3)] == [
        ("head", "heart", "thus"),
        ("woman", "reach", "foreign"),
        ("happen", "child", "married"),
    ]


def test_a_benchmark_of_version_1_opens_with_a_note_that_it_is_withdrawn(tmp_path, dwenv_cli):
    folder = shutil.copytree(FORMATS / "benchmark-1", tmp_path / "old")
    [score] = report(folder).entrants
    assert (score.decoded, score.reads, score.survived) == (0.9375, pytest.approx(0.83083, abs=1e-5), None)
    [row] = dwenv.evaluation.export_rows(folder, standings=True)
    assert "withdrawn" in row["flags"] and row["uses_reserved_data"] is False
    status, out, _ = dwenv_cli("report", folder)
    assert status == 0 and "withdrawn" in out and "93.8" in out
    assert "withdrawn" in (folder / "report.html").read_text("utf-8")
    status, out, err = dwenv_cli("replay", folder)
    assert status == 0 and "Game 0" in out and "withdrawn" in err


def test_a_cracker_and_a_speaker_of_format_2():
    scores = make_agent(f"cracker,path={FORMATS / 'cracker-2'}", "en").score(TO_INTERCEPT)
    stored = [[4.053, 12.877, 7.778, 11.331], [4.712, 11.331, 9.063, 12.877], [8.423, 4.909, 12.877, 9.063]]
    assert scores == pytest.approx(np.array(stored), abs=0.01)
    agent = make_agent(f"policy,path={FORMATS / 'speaker-2'}", "en")
    clues = [agent.encode(TO_ENCODE, hashed_rng(seed)) for seed in range(2)]
    assert clues == [("tropical", "colorful", "asia"), ("tropical", "colorful", "black")]


def test_a_benchmark_of_version_2():
    broad, random = report(FORMATS / "benchmark-2").entrants
    assert (broad.decoded, broad.cracked, random.survived) == (0.952, 0.16, 1.088)
    entrant = EntrantFolder.all_in(FORMATS / "benchmark-2")[0]
    scorer = Scorer(read_manifest(FORMATS / "benchmark-2").protocol(), entrant.games()[1], entrant.guesses("attacker"))
    assert scorer.figures()["decoded"][0] == broad.decoded and dict(scorer.attackers()).keys() == broad.attackers.keys()
