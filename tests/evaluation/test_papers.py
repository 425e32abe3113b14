"""From runs to a paper: exported tables, pooled runs, and people's rates."""

import csv
import io
import json
import statistics
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from support import CHINESE_ROWS, play_script, write_rows

from dwenv import DwenvError, Entrant, engine
from dwenv.evaluation import crossplay, export, export_rows, report, tournament
from dwenv.evaluation.statistics.intervals import rate_interval
from dwenv.replays import read_games, write_records
from dwenv.rules.records import Answer, Person

BOTS = """
import dwenv.agents
class Trained(dwenv.agents.EmbeddingAgent):
    def __init__(self, path: str): super().__init__()
"""


def play(out, entrants=("embedding", "random"), **options):
    return tournament(entrants, **{"deals": 6, "lang": "en", "out": out} | options)


def test_turns_add_up_to_the_standings_in_every_format(dwenv_cli):
    results = play("a")
    play("b", rules="meta,slots=5,code_length=2", seed=3)
    status, printed, _ = dwenv_cli("export", "a", "b")
    for name in ("turns.csv", "turns.jsonl") * 2:
        assert dwenv_cli("export", "a", "b", "--out", name)[0] == status == 0
    rows = list(export_rows(["a", "b"]))
    assert Path("turns.csv").read_text("utf-8-sig") == printed
    assert list(map(json.loads, Path("turns.jsonl").read_text("utf-8").splitlines())) == rows
    written = [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in rows]
    assert list(csv.DictReader(io.StringIO(printed))) == written

    assert sum(row["run"] == "a" for row in rows) == results.turns
    for standing in results.standings:
        own = [row for row in rows if row["run"] == "a" and row["entrant"] == standing.agent != row["opponent"]]
        assert np.mean([row["decoded"] for row in own]) == pytest.approx(standing.decode_rate)
        exposed = [row["intercepted"] for row in own if row["intercepted"] is not None]
        assert np.mean(exposed) == pytest.approx(standing.intercepted_rate)
        assert np.mean([row["result"] == "won" for row in own if row["round"] == 1]) == pytest.approx(standing.win_rate)
    last, record = rows[-1], list(read_games("b"))[rows[-1]["game"]]
    assert (last["seed"], last["clue_1"], last["clue_2"], last["clue_3"]) == (3, *record.turns[-1].clues, None)
    assert last["keyword_2"] == record.keywords[0][record.turns[-1].code[1]]


def test_standings_of_tournaments_and_cross_play(dwenv_cli):
    best = play("a").standings[0]
    cell = crossplay(["cipher"], interceptors="random", deals=3, lang="en", out="b").crossplay.decoding[0]
    dwenv_cli("export", "a", "b", "--standings", "--out", "standings.jsonl")
    first, _, decoded, intercepted = map(json.loads, Path("standings.jsonl").read_text("utf-8").splitlines())
    assert (first["agent"], first["rating_low"], first["score_high"]) == (
        best.agent,
        best.rating_interval[0],
        best.intervals["score"][1],
    )
    assert (decoded["role"], decoded["rate"], decoded["low"]) == ("decoder", cell.rate, cell.interval[0])
    assert first.keys() == intercepted.keys()


def test_an_export_keeps_text_as_text_and_replaces_nothing_else(dwenv_cli):
    write_rows(Path("dev.tsv"), [[cell.replace("波浪", "=1+1") for cell in row] for row in CHINESE_ROWS])
    export("dev.tsv", "turns.csv")
    assert "'=1+1" in Path("turns.csv").read_text("utf-8")
    assert [(row["clue_1"], row["decoded"]) for row in export_rows("dev.tsv")] == [("=1+1", None), ("音乐", None)]
    play("a")
    for out in ("a/games.jsonl", "dev.tsv", "a/run.json"):
        before = Path(out).read_bytes()
        status, _, err = dwenv_cli("export", "a", "--out", out)
        assert (status, err.count("\n"), Path(out).read_bytes()) == (2, 1, before)
    assert "absent: no such file" in dwenv_cli("export", "a", "absent", "--out", "new.csv")[2]
    assert not Path("new.csv").exists()


def test_seeds_are_pooled_whatever_the_order_of_the_entrants(dwenv_cli):
    entrants = ["embedding", "cipher"]
    runs = [play(f"s{seed}", entrants[:: (-1) ** seed], seed=seed, deals=5 + seed) for seed in range(3)]
    status, out, _ = dwenv_cli("report", "s0", "s1", "s2")
    pooled = report(["s0", "s1", "s2"])
    assert status == 0 and "Between runs" in out and len(list(Path("runs").glob("pooled-*/*"))) == 2
    assert (pooled.games, pooled.run.deals, pooled.pool.seeds) == (sum(run.games for run in runs), 18, [0, 1, 2])

    scores = [next(each.score for each in run.standings if each.agent == "cipher") for run in runs]
    spread = next(each for each in pooled.pool.spread if (each.agent, each.figure) == ("cipher", "score"))
    assert (spread.values, spread.deviation) == (scores, pytest.approx(statistics.stdev(scores)))
    assert spread.mean - spread.interval[0] == pytest.approx(4.303 * spread.deviation / 3**0.5, rel=1e-3)
    standing = next(each for each in pooled.standings if each.agent == "cipher")
    assert standing.score == pytest.approx(np.average(scores, weights=[5, 6, 7]))


def test_trainings_are_pooled_and_the_deals_they_share_count_once(dwenv_cli):
    Path("trained_bots.py").write_text(BOTS)
    runs = [play(name, [f"trained_bots:Trained,path={name}.pt", "cipher"]) for name in "ab"]
    pooled = report(["a", "b"])
    assert {each.agent for each in pooled.standings} == {"trained_bots:Trained,path=*", "cipher"}
    assert (pooled.games, pooled.run.deals) == (2 * runs[0].games, 6) and "another training" in pooled.warnings[-1]
    assert pooled.head_to_head[0].interval[0] == pytest.approx(runs[0].head_to_head[0].interval[0], abs=0.08)


def test_cross_play_is_pooled(dwenv_cli):
    runs = [crossplay(["cipher", "random"], interceptors="random", deals=4, seed=s, out=f"s{s}") for s in range(2)]
    pooled = report(["s0", "s1"])
    rates = [run.crossplay.decoding[1].rate for run in runs]
    assert pooled.crossplay.decoding[1].rate == pytest.approx(np.mean(rates))
    assert [e.values for e in pooled.pool.spread if (e.agent, e.figure) == ("cipher", "decoded by random")] == [rates]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 0}, "same seed and agents"),
        ({"rules": "meta"}, "its rules is 'meta'"),
        ({"self_play": False}, "who meets whom"),
        ({"entrants": ["embedding,vectors=stranger", "random"]}, "only one of them has the entrant 'embedding'"),
        ({"entrants": [Entrant("embedding", "cipher", "cipher", "cipher"), "random"]}, "the entrant 'embedding'"),
    ],
)
def test_other_experiments_are_not_pooled(dwenv_cli, options, message):
    play("a", deals=1)
    play("b", **{"seed": 1, "deals": 1} | options)
    status, _, err = dwenv_cli("report", "a", "b")
    assert status == 2 and message in err and not Path("runs").exists()
    with pytest.raises(DwenvError, match="given twice"):
        report(["a", "./a/"])


def test_peoples_rates_are_clustered_by_participant(dwenv_cli):
    """Half of the people read every code and half read none, so thirty games of each tell no more than one."""
    records = []
    for number in range(12):
        misses = [(0, round) for round in range(8)] * (number % 2)
        record = engine.record(play_script("meta", misses, play_out=True))
        person = Person("red_1", f"p{number}", tuple(Answer(round, "decoder", number) for round in range(8)))
        for game in range(30):
            keywords = (tuple(f"{word}{number}x{game}" for word in record.keywords[0]),)
            records.append(replace(record, keywords=keywords, people=(person,), condition="only"))
    write_records("study/games.jsonl", records)
    [rate] = report("study").rates
    assert (rate.figure, rate.rate, rate.trials, rate.participants, rate.seconds) == ("decodes", 0.5, 2880, 12, 5.5)
    assert rate.interval == pytest.approx(rate_interval(np.array([240, 0] * 6), np.array([240] * 12)))
    assert rate.interval[0] < 0.3

    halves = [replace(each, condition="even" if each.turns[0].decoded else "odd") for each in records]
    write_records("study/games.jsonl", halves)
    # The first of these has ended since it was listed.
    write_records("study/unfinished.jsonl", [halves[0], replace(halves[0], keywords=record.keywords)])
    status, out, _ = dwenv_cli("report", "study")
    assert status == 0 and "even minus odd" in out and "100.0 (" in out and "left out (1)" in out
    assert Path("study/rates.csv").read_text("utf-8").splitlines()[1].startswith("even,decodes,6,1440,1.0,")
    last = list(export_rows("study"))[-1]
    assert (last["decoder"], last["decoder_participant"], last["decoder_seconds"]) == ("person", "p11", 11)
