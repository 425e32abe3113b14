"""A served folder: copies of it, edits to it, the data that a study began with, and earlier formats."""

import csv
import json
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from serving import Server, take_part
from support import ROOT

from dwenv import evaluation
from dwenv.replays import read_games

FORMATS = ROOT / "tests" / "formats"
RESULTS = ("games.jsonl", "unfinished.jsonl", "participants.csv")
STUDY = (FORMATS / "server-1-study" / "study.toml").read_text("utf-8")


@pytest.fixture(autouse=True)
def study_files(dwenv_cli):
    shutil.copytree(FORMATS / "run-1", "run")
    shutil.copy(FORMATS / "server-1-study" / "deck.txt", ".")
    Path("study.toml").write_text(STUDY)


def refusal(dwenv_cli, folder="out"):
    """Why the study cannot be served in the folder. The folder's results must stay as they are."""
    before = [Path(folder, name).read_bytes() for name in RESULTS]
    status, _, error = dwenv_cli("serve", "study.toml", "--port=0", "--out", folder)
    assert (status, error.count("\n")) == (2, 1) and before == [Path(folder, name).read_bytes() for name in RESULTS]
    return error


def finished_games(path="out/participants.csv"):
    with Path(path).open(encoding="utf-8-sig") as file:
        return {row["participant"]: (row["games"], row["completed"]) for row in csv.DictReader(file)}


def restore(fixture, *, in_wal):
    """Make `out` as the first release left it. With `in_wal`, it was killed before SQLite's first checkpoint."""
    Path("live").mkdir()
    for name in RESULTS:
        if (FORMATS / fixture / name).exists():
            shutil.copy(FORMATS / fixture / name, "live")
    with closing(sqlite3.connect("live/server.sqlite")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript((FORMATS / fixture / "server.sql").read_text("utf-8"))
        if not in_wal:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copytree("live", "out")
        [(seating,)] = database.execute("SELECT seating FROM games WHERE line IS NULL")
    assert bool(Path("out/server.sqlite-wal").stat().st_size) == in_wal
    return json.loads(seating)["places"]["red_0"]["token"]


def test_a_copy_of_a_running_study_goes_on_and_an_older_database_is_refused(tmp_path, dwenv_cli):
    with Server(tmp_path, "study.toml") as server:
        take_part(server, "p0")
        shutil.copy("out/server.sqlite", "older.sqlite")
        take_part(server, "p1")
        Path("copy").mkdir()
        for name in (*RESULTS, "server.sqlite"):
            shutil.copy(Path("out", name), "copy")
        server.stop(signal.SIGKILL)
        assert finished_games() == {"p0": ("2", "1"), "p1": ("2", "1")}
        games = Path("out/games.jsonl").read_bytes()
        server.out = tmp_path / "copy"
        server.start()
        assert server.ok("study", {"participant": "p1"})["code"] == "C0DE"
    assert Path("copy/games.jsonl").read_bytes() == games and games.count(b"\n") == 4
    assert finished_games("copy/participants.csv") == finished_games() and not list(Path("copy").glob("*.kept-*"))

    shutil.copy("older.sqlite", "out/server.sqlite")
    assert "server.sqlite lacks 2 of its lines" in refusal(dwenv_cli)
    Path("out/server.sqlite").unlink()
    assert "server.sqlite lacks 4 of its lines" in refusal(dwenv_cli)
    Path("out/games.jsonl").write_text("")
    Path("out/unfinished.jsonl").write_text("")
    assert "participants.csv: server.sqlite lacks 2 of its lines" in refusal(dwenv_cli)


def test_a_results_file_that_was_edited_is_kept_and_the_study_goes_on(tmp_path):
    sheet = '\ufeff"participant";"paid"\r\n"p0";"yes"\r\n'.encode()
    with Server(tmp_path, "study.toml") as server:
        take_part(server, "p0")
        Path("out/participants.csv").write_bytes(sheet)
        take_part(server, "p1")
        assert finished_games() == {"p0": ("2", "1"), "p1": ("2", "1")}
        server.stop(signal.SIGINT)
        games = Path("out/games.jsonl").read_bytes()
        edits = {
            "participants.csv": Path("out/participants.csv").read_bytes().replace(b"p1,", b"p1 (paid),"),
            "games.jsonl": games.replace(b'{"version"', b'{"note":"odd","version"', 1),
            "unfinished.jsonl": b"my notes\n",
        }
        for name, content in edits.items():
            Path("out", name).write_bytes(content)
        server.start()
    kept = list(Path("out").glob("*.kept-*"))
    assert {path.read_bytes() for path in kept} == {sheet, *edits.values()}
    assert all(path.name in server.log.read_text() for path in kept)
    assert Path("out/games.jsonl").read_bytes() == games and list(finished_games()) == ["p0", "p1"]


def test_a_study_is_held_to_the_contents_of_its_files_and_not_to_their_paths(tmp_path, dwenv_cli):
    Path("bots.py").write_text("from dwenv.agents import Agent\nclass Mine(Agent): pass\n")
    study = STUDY.replace('"cipher"', '"bots:Mine"')
    Path("study.toml").write_text(study)
    with Server(tmp_path, "study.toml") as server:
        take_part(server, "p0")
        server.stop()
        shutil.copy("deck.txt", "moved.txt")
        Path("study.toml").write_text(study.replace('"run"', '"./run/"').replace("deck.txt", "moved.txt"))
        server.start()

    for text, message in {
        study.replace("bots:Mine", "random"): "in condition 'plays', its partner is 'bots:Mine', not 'random'",
        study.replace('"plays"', '"games"'): "its condition 'plays' is no longer in the study file",
        study + '[[conditions]]\nname = "new"\npartner = "random"': "it began without the condition 'new'",
    }.items():
        Path("study.toml").write_text(text)
        assert message in refusal(dwenv_cli)
    Path("study.toml").write_text(study)
    shutil.rmtree("run")
    evaluation.tournament(["embedding"], deals=2, lang="en", seed=5, out="run")
    assert "the run of condition 'reads' has changed" in refusal(dwenv_cli)
    Path("deck.txt").write_text(Path("deck.txt").read_text() + "harp\n")
    assert "the deck has changed" in refusal(dwenv_cli)
    Path("bots.py").write_text(Path("bots.py").read_text() + "STRENGTH = 2\n")
    assert "the agent 'bots:Mine' has changed" in refusal(dwenv_cli)
    assert "holds another run (a study)" in dwenv_cli("serve", "--agent=random", "--port=0", "--out=out")[2]


@pytest.mark.parametrize("in_wal", [False, True])
def test_free_play_of_format_1_goes_on(tmp_path, in_wal):
    token = restore("server-1", in_wal=in_wal)
    with Server(tmp_path, "--agent=cipher") as server:
        states = server.play_out(token)
    assert len(states[0]["game"]["rounds"]) == 1 and len(list(read_games("out"))) == 2
    assert Path("out/games.jsonl").read_bytes().startswith((FORMATS / "server-1" / "games.jsonl").read_bytes())
    assert not list(Path("out").glob("server.sqlite-*"))


def test_a_study_of_format_1_goes_on_but_not_without_its_wal_file(tmp_path, dwenv_cli):
    restore("server-1-study", in_wal=True)
    Path("out/server.sqlite-wal").rename("wal")
    assert "server.sqlite lacks 3 of its lines" in refusal(dwenv_cli)
    Path("wal").rename("out/server.sqlite-wal")
    shutil.copytree("run", "another")
    Path("study.toml").write_text(STUDY.replace('"run"', '"another"'))
    assert "in condition 'reads', its run is" in refusal(dwenv_cli)

    Path("study.toml").write_text(STUDY.replace('"run"', '"./run"'))
    with Server(tmp_path, "study.toml") as server:
        assert finished_games() == {"first": ("2", "1"), "second": ("1", "0"), "third": ("0", "0")}
        assert [take_part(server, who)[-1]["code"] for who in ("first", "second", "third")] == ["C0DE"] * 3
    assert len(list(read_games("out"))) == 6
    Path("deck.txt").write_text(Path("deck.txt").read_text() + "harp\n")
    assert "the deck has changed" in refusal(dwenv_cli)
