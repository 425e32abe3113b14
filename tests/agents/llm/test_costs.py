import json
import shutil

import pytest
from chat_server import Response, completion, legal_reply
from support import ROOT

from dwenv import DwenvError
from dwenv.agents import Agent, make_agent
from dwenv.errors import AgentUnavailableError
from dwenv.evaluation import crossplay, report, tournament
from dwenv.replays import read_games
from dwenv.seeds import hashed_rng

SHORT_GAMES = ("--lang", "en", "--rules", "dogwhistle,rounds=2", "--deals", 3)
# Commands whose calls can be told exactly, with SPEC for the chat model.
COMMANDS = {
    "tournament": ("tournament", "SPEC", "random", "--no-self-play", *SHORT_GAMES),
    "crossplay": ("crossplay", "SPEC", "--interceptor", "gpt", *SHORT_GAMES),
    "probe": ("probe", "SPEC", *SHORT_GAMES),
    "probe of records": ("probe", "SPEC", "--games", "sample/en", "--deals", 2, "--opponent", "gpt"),
    "evaluate": ("evaluate", ROOT / "tests/formats/run-1", "--agent", "SPEC"),
}


def command(name, spec):
    return [spec if each == "SPEC" or (each == "gpt" and "probe" in name) else each for each in COMMANDS[name]]


def legal_answer(request):
    is_belief = "words in slot order" in request["messages"][1]["content"]
    return "Answer: w, x, y, z" if is_belief else legal_reply(request)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_dry_run_calls_nothing_and_tells_what_the_run_uses(name, server, dwenv_cli, tmp_path):
    server.respond, arguments = legal_answer, command(name, f"gpt={server.spec}")
    status, shown, _ = dwenv_cli(*arguments, "--dry-run", "--json")
    estimate = json.loads(shown)
    assert status == 0 and not server.requests and not any(tmp_path.iterdir())

    status, shown, told = dwenv_cli(*arguments, "--json", "--out", "run")
    [usage], calls = json.loads(shown)["usage"], len(server.requests)
    assert f"gpt: up to {estimate['calls']} calls" in told
    assert (usage["agent"], usage["calls"], usage["prompt_tokens"]) == ("gpt", calls, 10 * calls)
    assert calls <= usage["moves"] == estimate["calls"] and usage["served_by"] == ["mock-1 fp_1"]
    sent = sum(len(each["content"].encode()) for request in server.requests for each in request["messages"])
    assert estimate["prompt_tokens"] / estimate["calls"] == pytest.approx(sent / calls / 3.5, rel=0.25)

    _, shown, _ = dwenv_cli(*arguments, "--out", "run")
    assert len(server.requests) == calls and f"gpt used {10 * calls:,} prompt" in shown and server.url not in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_a_spent_budget_stops_the_run_and_a_larger_one_resumes_it(name, server, dwenv_cli):
    def run(budget):
        return dwenv_cli(*command(name, f"gpt={server.spec},budget={budget},concurrency=1"), "--out", "run")

    server.respond = legal_answer
    for _ in range(2):
        status, _, told = run(budget=60)
        assert status == 2 and "has used 65 tokens" in told and "--out run" in told and len(server.requests) == 5
    assert run(budget="1e6")[0] == 0
    assert len(server.requests) == len({json.dumps(request) for request in server.requests}) > 5


@pytest.mark.parametrize("out", ["run", None])
def test_workers_share_one_budget(server, tmp_path, out):
    with pytest.raises(AgentUnavailableError, match="budget"):
        spec = f"{server.spec},budget=260,concurrency=1"
        tournament([spec, "random"], deals=8, lang="en", workers=2, out=out and tmp_path / out)
    assert 20 <= len(server.requests) <= 21


def test_a_budget_holds_outside_a_run_and_where_the_server_reports_no_usage(server):
    server.respond = lambda _: Response(200, {"choices": [{"message": {"content": "1-0-3"}}]})
    agent, [(view, _), *_] = make_agent(f"{server.spec},budget=9", "en"), next(read_games("sample/en")).views("decoder")
    assert agent.decode(view, hashed_rng(0)) == (1, 0, 3)
    with pytest.raises(AgentUnavailableError, match="budget"):
        agent.decode(view, hashed_rng(1))


def test_a_run_of_format_1_is_played_again_from_its_replies(tmp_path):
    """With no budget, any request that differs from the stored ones stops the run before it is sent."""
    stored = ROOT / "tests/formats/run-1-llm"
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    (tmp_path / "games.jsonl").write_text("")
    spec = json.loads((stored / "run.json").read_text())["entrants"][0]["name"] + ",budget=0"
    tournament([spec, "random"], self_play=False, deals=1, lang="en", rules="tabletop3,rounds=2", out=tmp_path)
    old, new = (
        [(game.turns, [each.messages for each in game.transcripts]) for game in read_games(folder)]
        for folder in (stored, tmp_path)
    )
    assert old == new and report(stored).usage[0].calls == 8


def test_a_run_says_when_the_model_behind_a_name_changes(server, tmp_path):
    server.respond = lambda request: completion(legal_reply(request), fingerprint=f"fp_{len(server.requests) > 4:d}")
    results = tournament(f"gpt={server.spec}", deals=1, lang="en", out=tmp_path)
    assert any("gpt changed" in each and "mock-1 fp_0; mock-1 fp_1" in each for each in results.warnings)
    assert report(tmp_path, html=tmp_path / "report.html").warnings == results.warnings
    assert "mock-1 fp_0; mock-1 fp_1" in (tmp_path / "report.html").read_text("utf-8").replace("<wbr>", "")


class Stop(Exception):
    pass


def test_an_estimate_finds_a_chat_model_in_another_agent_and_runs_no_other_agent(server):
    class Speaks(Agent):
        def __init__(self):
            self.parts = {"encoder": make_agent(server.spec, "en")}

        def encode_batch(self, views, rngs):
            return self.parts["encoder"].encode_batch(views, rngs)

    class Costly(Agent):
        def decode(self, view, rng):
            asked.append(view)

    def stop(estimates):
        raise Stop([(each.agent, each.calls) for each in estimates])

    asked = []
    with pytest.raises(Stop) as stopped:
        crossplay(Speaks(), decoders=Costly(), interceptors="random", deals=10, lang="en", on_estimate=stop)
    assert stopped.value.args[0] == [("Speaks", 2 * 10 * 2 * 8)] and not asked and not server.requests


def test_a_dry_run_of_a_game_leaves_out_the_persons_moves(server, dwenv_cli):
    _, shown, _ = dwenv_cli("play", "--partner", f"gpt={server.spec}", "--rules", "meta", "--dry-run")
    assert shown.startswith("gpt: up to 8 calls") and not server.requests
    assert dwenv_cli("play", "--dry-run")[1] == "No chat model is called.\n"


def test_a_dry_run_of_a_server_gives_the_calls_of_one_game(server, dwenv_cli, tmp_path):
    _, shown, _ = dwenv_cli("serve", "--agent", f"gpt={server.spec}", "--rules", "meta", "--dry-run")
    assert shown.startswith("gpt: up to 24 calls per game")
    condition = f'name = "a"\nrules = "meta"\nseat = "red_0"\npartner = "gpt={server.spec}"\nopponent = "random"'
    (tmp_path / "study.toml").write_text(f'consent = "I agree."\ncompletion_code = "C"\n[[conditions]]\n{condition}')
    assert dwenv_cli("serve", "study.toml", "--dry-run")[1].startswith("gpt: up to 8 calls per game")
    assert not server.requests and [each.name for each in tmp_path.iterdir()] == ["study.toml"]


def test_a_name_stands_for_its_spec_and_a_run_resumes_only_with_that_spec(tmp_path):
    def run(*entrants):
        return tournament(entrants, deals=1, lang="en", out=tmp_path)

    results = run("near = embedding", "random")
    assert {each.agent for each in results.standings} == {"near", "random"}
    assert results.run.agents["near"].checksums["spec"] == "embedding"
    for changed in (("near=embedding,vectors=default", "random"), ("near=embedding", "random=cipher")):
        with pytest.raises(DwenvError, match="the spec of"):
            run(*changed)
    for clash in (("a=random", "a=cipher"), ("random=cipher", "random")):
        with pytest.raises(DwenvError, match="two different agents"):
            run(*clash)
