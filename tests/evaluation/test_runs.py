"""The same seed gives the same records, wherever they are played and however the run is cut short."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import command, run_dwenv

import dwenv
from dwenv.agents import Agent
from dwenv.agents.pragmatic import PragmaticAgent
from dwenv.evaluation import tournament
from dwenv.evaluation.runs.folder import open_run, read_plan
from dwenv.evaluation.runs.runner import Run
from dwenv.files.manifests import new_folder

SPECS = ["pragmatic", "embedding"]
BOTS = """
import os, pathlib, time
from dwenv.agents import EmbeddingAgent

class Slow(EmbeddingAgent):
    def prepare(self, *arguments):
        super().prepare(*arguments)
        print("loading")
        with open("loads.txt", "a") as file:
            print(os.getpid(), file=file)

    def encode_batch(self, views, rngs):
        time.sleep(0.2 * pathlib.Path("dawdle").exists())
        return super().encode_batch(views, rngs)
"""


def lines(folder):
    return sorted((folder / "games.jsonl").read_bytes().splitlines())


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    tournament(SPECS, deals=40, seed=3, out=folder)
    return folder


def test_two_workers(tmp_path, reference):
    tournament(SPECS, deals=40, seed=3, out=tmp_path, workers=2)
    assert lines(tmp_path) == lines(reference)


@pytest.mark.ray
def test_ray(tmp_path, reference):
    tournament(SPECS, deals=40, seed=3, out=tmp_path, ray="local")
    assert lines(tmp_path) == lines(reference)


@pytest.mark.ray
def test_a_users_agent_on_ray_loads_once_in_each_worker(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    done = run_dwenv("tournament", "bots:Slow", "--deals", 200, "--ray", "local", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["games"] == 400
    loads = (tmp_path / "loads.txt").read_text().split()
    assert 1 < len(loads) == len(set(loads))


@pytest.mark.parametrize("share", [0, 0.0001, 0.3, 0.77, 0.99999, 1])
def test_resuming_from_a_file_cut_at_any_byte(tmp_path, reference, share):
    saved = (reference / "games.jsonl").read_bytes()
    kept = saved[: int(share * len(saved))]
    (tmp_path / "run.json").write_bytes((reference / "run.json").read_bytes())
    (tmp_path / "games.jsonl").write_bytes(kept)
    assert tournament(SPECS, deals=40, seed=3, out=tmp_path).resumed == kept.count(b"\n")
    assert lines(tmp_path) == lines(reference)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_run_leaves_no_worker_and_resumes(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    (tmp_path / "dawdle").touch()
    arguments = "tournament", "bots:Slow", "--deals", 300, "--json", "--out"
    process = subprocess.Popen(command(*arguments, "cut", "--workers", 2), cwd=tmp_path, stderr=subprocess.DEVNULL)
    games = tmp_path / "cut" / "games.jsonl"
    wait_until(lambda: games.exists() and games.stat().st_size)
    process.send_signal(signal.SIGKILL)
    process.wait()
    loads = (tmp_path / "loads.txt").read_text().split()
    assert 1 < len(loads) == len(set(loads)) <= 3
    wait_until(lambda: not any(map(is_running, loads)))

    (tmp_path / "dawdle").unlink()
    resumed, whole = (json.loads(run_dwenv(*arguments, name, cwd=tmp_path).stdout) for name in ("cut", "whole"))
    assert 0 < resumed["resumed"] < 600 and resumed["standings"] == whole["standings"]
    assert lines(tmp_path / "cut") == lines(tmp_path / "whole")

    (tmp_path / "bots.py").write_text(BOTS + "# edited")
    assert "an agent's code" in run_dwenv(*arguments, "cut", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "change", [{"seed": 4}, {"deals": 41}, {"rules": "meta"}, {"vocabulary": 500}, {"self_play": False}]
)
def test_another_runs_folder_is_refused_and_left_alone(reference, change):
    before = lines(reference)
    with pytest.raises(dwenv.DwenvError, match="holds another run"):
        tournament(SPECS, **{"deals": 40, "seed": 3, "out": reference} | change)
    assert lines(reference) == before


def test_a_folder_in_use_or_with_strange_games_is_refused(tmp_path, reference):
    with open_run(reference, read_plan(reference)), pytest.raises(dwenv.DwenvError, match="another process"):
        tournament(SPECS, deals=40, seed=3, out=reference)
    (tmp_path / "games.jsonl").write_text("mine")
    with pytest.raises(dwenv.DwenvError, match="already holds"):
        tournament("random", deals=1, out=tmp_path)


def test_a_worker_that_dies_is_reported():
    class Crashing(Agent):
        def encode(self, view, rng):
            os._exit(9)

    with pytest.raises(dwenv.DwenvError, match="worker process died"):
        tournament(Crashing(), deals=1, workers=2)


def test_an_instance_resumes_only_with_the_same_attributes(tmp_path):
    tournament(PragmaticAgent(noise=0.1), deals=np.int64(2), seed=np.int64(1), out=tmp_path)
    assert tournament(PragmaticAgent(noise=0.1), deals=2, seed=1, out=tmp_path).resumed == 4
    with pytest.raises(dwenv.DwenvError, match="attributes"):
        tournament(PragmaticAgent(noise=0.2), deals=2, seed=1, out=tmp_path)


def test_an_instance_with_a_set_of_strings_resumes_in_another_process(tmp_path):
    script = """
import dwenv
agent = dwenv.agents.Agent()
agent.liked = {"words": set("one two three four five".split())}
print(dwenv.evaluation.tournament(agent, deals=1, out="run").resumed)
"""
    for hash_seed, resumed in (("1", "0"), ("2", "2")):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
        assert printed.strip() == resumed


FILES = {
    "mine.py": "import parent\nclass Mine(parent.Parent):\n def __init__(self, path, log): open(log, 'a').write('.')",
    "parent.py": "import dwenv\nclass Parent(dwenv.agents.Agent):\n    def later(self): from tools import helper",
    "tools/helper.py": "K = 1",
    "models/a/model.pt": "weights",
}


@pytest.mark.parametrize(
    ("edited", "named"),
    [("parent.py", "module parent"), ("tools/helper.py", "module tools.helper"), ("models/a/model.pt", "file models")],
)
def test_a_run_refuses_an_agent_whose_files_have_changed(tmp_path, dwenv_cli, edited, named):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    arguments = "tournament", "mine:Mine,path=models,log=log.txt", "--deals", 1, "--out", "run"
    assert [dwenv_cli(*arguments)[0] for _ in range(2)] == [0, 0]
    (tmp_path / edited).write_text(FILES[edited] + "\n# changed")
    status, _, error = dwenv_cli(*arguments)
    del sys.modules["mine"], sys.modules["parent"]
    assert status == 2 and f"the {named} of 'mine:Mine" in error


def test_an_agent_that_exits_has_failed():
    class Quitter(Agent):
        def encode(self, view, rng):
            sys.exit()

        decode = intercept = encode

    with pytest.raises(dwenv.DwenvError, match=r"failed all of its .* SystemExit"):
        tournament(Quitter(), deals=1)


def test_a_run_says_which_agent_it_is_waiting_for(monkeypatch, caplog):
    class Stuck(Agent):
        def decode(self, view, rng):
            wait_until(lambda: "for agent 'Stuck', as decoder" in caplog.text)
            return 0, 1, 2

    monkeypatch.setattr("dwenv.evaluation.runs.watchdog.FIRST_NOTICE_SECONDS", 0.05)
    assert not tournament(Stuck(), deals=1).forfeits


def test_a_closed_pipe_loses_no_report(tmp_path):
    with subprocess.Popen(command("tournament", "random", "--out", tmp_path), stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (tmp_path / "report.html").exists()


def test_a_disk_that_fills_is_one_line_and_the_run_resumes(tmp_path, reference):
    resource = pytest.importorskip("resource")
    arguments = "tournament", *SPECS, "--deals", 40, "--seed", 3, "--out", tmp_path
    full = run_dwenv(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    assert full.returncode == 2 and full.stderr.count("\n") == 1 and "to resume" in full.stderr
    assert tournament(SPECS, deals=40, seed=3, out=tmp_path).resumed > 0 and lines(tmp_path) == lines(reference)


WEIGHTS = {"guess": (0, 1, 2)}


class Global(Agent):
    def decode(self, view, rng):
        return WEIGHTS["guess"]


def test_an_agent_that_changed_where_no_checksum_can_see_is_refused(tmp_path, monkeypatch):
    tournament([Global(), "random"], deals=3, out=tmp_path)
    assert tournament([Global(), "random"], deals=3, out=tmp_path).resumed == 18
    monkeypatch.setitem(WEIGHTS, "guess", (3, 2, 1))
    with pytest.raises(dwenv.DwenvError, match="'Global' does not repeat the moves"):
        tournament([Global(), "random"], deals=3, out=tmp_path)


def test_runs_that_start_together_get_folders_of_their_own():
    assert len({new_folder("tournament") for _ in range(100)}) == 100


def test_training_and_the_benchmark_never_meet_a_tournaments_deals():
    def keywords(kind):
        return {record.keywords for record in Run.of_one_team(kind, *["random"] * 3, deals=50, stop_after=1).records()}

    assert keywords("crossplay") == keywords("probe")
    assert len(keywords("crossplay") | keywords("training") | keywords("benchmark")) == 150


def test_ray_is_started_with_its_usage_statistics_off(monkeypatch):
    ray = pytest.importorskip("ray")

    def init(*arguments, **options):
        raise ConnectionError(f"statistics={os.environ.get('RAY_USAGE_STATS_ENABLED')}")

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if "RAY" not in name})
    with pytest.raises(dwenv.DwenvError, match="statistics=0"):
        tournament("random", deals=1, ray="local")
