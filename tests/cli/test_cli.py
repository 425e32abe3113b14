import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import CHINESE_ROWS, ROOT, command, write_rows

import dwenv
from dwenv.agents import VectorTable
from dwenv.replays import read_games

STANDING = {"agent", "win_rate", "draw_rate", "decode_rate", "intercept_rate", "intercepted_rate", "forfeit_rate"}


def test_the_default_tournament(dwenv_cli, tmp_path):
    status, out, err = dwenv_cli("tournament", "--deals", 3, "--json")
    results = json.loads(out)
    assert status == 0 and results.keys() >= {"games", "turns", "seconds"}
    assert len(results["standings"]) == 5 and all(each.keys() >= STANDING for each in results["standings"])
    [folder] = (tmp_path / "runs").iterdir()
    assert folder.name in err and len(list(read_games(folder))) == results["games"]
    assert json.loads((folder / "run.json").read_text("utf-8"))["agents"]["embedding"]["checksums"]["vectors"]


def test_cross_play_prints_its_warning(dwenv_cli):
    status, out, _ = dwenv_cli("crossplay", "cipher", "embedding", "--deals", 10, "--lang", "en")
    assert status == 0 and "cipher uses a private code" in out and "*100.0" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tournament nobody", "unknown agent 'nobody'"),
        ("tournament --dealz 3", "--dealz"),
        ("tournament --deals x", "--deals"),
        ("tournament --deals 0", "at least one deal"),
        ("tournament --deals 99999999999", "at most"),
        ("tournament --workers 0", "workers"),
        ("tournament --rules chess", "unknown rules"),
        ("tournament --lang fr", "unknown language"),
        ("tournament --deck three.txt", "three.txt: a deck needs 8"),
        ("tournament random --out three.txt", "three.txt: is a file"),
        ("tournament random --out three.txt/run", "three.txt"),
        ("evaluate", "PATH|path"),
        ("evaluate absent.tsv", "absent.tsv: no such file"),
        ("evaluate .", "no insider/dev.tsv"),
        ("evaluate three.txt", "three.txt"),
        ("evaluate three.txt --encoding klingon", "unknown encoding"),
        ("evaluate three.txt --task both", "unknown task"),
        ("report .", "no run.json"),
        ("play --seat green_0", "no seat 'green_0'"),
        ("play --out three.txt", "ends in .jsonl"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(dwenv_cli, tmp_path, arguments, message):
    (tmp_path / "three.txt").write_text("a\nb\nc\n")
    status, out, err = dwenv_cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert any(each in err for each in message.split("|"))
    assert [path.name for path in tmp_path.iterdir()] == ["three.txt"]


def test_a_person_is_asked_again_and_keeps_the_record(dwenv_cli, tmp_path, monkeypatch):
    env = dwenv.text_env(lang="en")
    env.reset(seed=5)
    typed = [env.view("red_0").keywords[0].upper(), "", "[bold]", "=1+1", "\x1b[31m", "0 0 1", "hm"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed) + "\n"))
    status, out, err = dwenv_cli("play", "--lang", "en", "--seed", 5)
    assert status == 0 and "You left the game" in err and "\\n" not in err and "\x1b" not in out and "[bold]" in out
    assert out.count("Try again") == 4 and "the keyword" in out and "names a slot twice" in out
    assert not any(keyword in out.split() for keyword in env.view("blue_0").keywords)

    monkeypatch.setattr(sys, "stdin", io.StringIO("0 1 2\n" * 8))
    assert "The game is over" in dwenv_cli("play", "--rules", "meta", "--seat", "blue_0")[1]
    left, finished = read_games(tmp_path / "runs" / "played.jsonl")
    assert left.turns[0].clues == ("[bold]", "=1+1", "\x1b[31m") and not left.outcome and not left.faults
    assert finished.outcome and {turn.intercept for turn in finished.turns} == {(0, 1, 2)}


@pytest.mark.slow
@pytest.mark.parametrize("without_links", [False, True])
def test_the_wheel_plays_beside_a_users_own_agents_module(tmp_path, without_links):
    source, work = tmp_path / "source", tmp_path / "work"
    shutil.copytree(
        ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    for link in filter(Path.is_symlink, (source / "dwenv").iterdir()) if without_links else ():
        target = link.readlink()
        link.unlink()
        link.write_text(str(target))
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    assert next((source / "dist").glob("*.whl")).stat().st_size < 90e6
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"dwenv"}
    for layer in ("replays", "agents", "evaluation", "training", "web", "cli"):
        files = (path.relative_to(source).as_posix() for path in (source / layer).rglob("*") if path.is_file())
        assert {f"dwenv/{file}" for file in files} <= names

    work.mkdir()
    (work / "agents.py").write_text("import dwenv\nprint(dwenv.__file__)\nclass Mine(dwenv.agents.Agent): pass")
    arguments = command("tournament", "agents:Mine", "embedding", "--deals", 2, "--json")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(arguments, cwd=work, env=environment, capture_output=True, encoding="utf-8")
    assert str(tmp_path / "site") in done.stderr
    assert [each["agent"] for each in json.loads(done.stdout)["standings"]] == ["embedding", "agents:Mine"]


@pytest.mark.filterwarnings("default::UserWarning")
def test_vectors_that_cannot_read_the_game_do_not_pass_in_silence(dwenv_cli, tmp_path):
    VectorTable(["cat"], [[1.0]], lang="en").save(tmp_path / "tiny.npz")
    status, _, err = dwenv_cli("tournament", "embedding,vectors=tiny.npz", "--deals", 1)
    assert status == 2 and "trained for --lang en, not zh" in err
    status, _, err = dwenv_cli("tournament", "embedding,vectors=tiny.npz", "--deals", 1, "--lang", "en")
    assert status == 0 and "dwenv: warning: tiny.npz has no vector for 100% of the en deck" in err
    write_rows(tmp_path / "dev.tsv", CHINESE_ROWS)
    assert "mostly in zh" in dwenv_cli("evaluate", "dev.tsv", "--lang", "en")[2]
