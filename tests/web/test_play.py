"""Free play, through the server's own interface."""

import json
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import pytest
from serving import Server, any_move, choice
from support import ROOT

from dwenv import evaluation
from dwenv.agents.table import Table
from dwenv.evaluation.statistics.people import summarise_people
from dwenv.replays import read_games
from dwenv.web import guards

SIZED = "dogwhistle,rounds=12,slots=5,code_length=2"
BOTS = """
import pathlib, time
from dwenv.agents import Agent
from dwenv.errors import AgentUnavailableError

class Stuck(Agent):
    def __init__(self, key=""): pass
    def encode(self, view, rng): time.sleep(3600)

class Broken(Agent):
    def encode(self, view, rng): raise ValueError(f"for_the_log {view.keywords}")

class Away(Agent):
    def encode(self, view, rng):
        if not pathlib.Path("back").exists():
            raise AgentUnavailableError("its server is down")
        return super().encode(view, rng)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("play")
    (folder / "bots.py").write_text(BOTS)
    agents = [
        f"--agent={each}" for each in ("random", "cipher", "slow=bots:Stuck,key=hush", "bots:Broken", "bots:Away")
    ]
    rules = [f"--rules={each}" for each in ("dogwhistle", "tabletop", "meta", SIZED)]
    with Server(folder, *agents, *rules, "--allow-host", "https://Play.example/") as server:
        yield server


def secrets_of(server, token):
    with closing(sqlite3.connect(server.out / "server.sqlite")) as database:
        query = "SELECT saved FROM games JOIN keys ON game = id WHERE key = ?"
        return Table.restore(database.execute(query, [token]).fetchone()[0], {}).state


@pytest.mark.parametrize(("rules", "seat"), [("dogwhistle", "blue_1"), ("meta", "blue_0"), (SIZED, "red_0")])
def test_a_game_becomes_an_ordinary_record(server, rules, seat):
    token = server.new_game(rules=rules, seat=seat, partner="cipher", opponent="cipher")
    states = server.play_out(token)
    records = list(read_games(server.out))
    record, [person] = records[-1], records[-1].people
    assert (record.rules, record.match.game, person.seat, record.faults) == (rules, len(records) - 1, seat, ())
    assert record.outcome == secrets_of(server, token).outcome and rules in record.condition
    assert [(a.round, a.role) for a in person.answers] == [
        (s["task"]["round"], s["task"]["role"]) for s in states[:-1:2]
    ]
    assert all(answer.seconds > 0 for answer in person.answers)
    assert [team["keywords"] for team in states[-1]["game"]["teams"] if team["keywords"]] == list(
        map(list, record.keywords)
    )
    assert evaluation.report(server.out).games == len(records)
    assert evaluation.evaluate(server.out, "random").insider.recorded


def test_four_people_are_told_only_what_their_seats_may_know(server):
    host = server.new_game(rules="tabletop", lang="zh", friends=["red_1", "blue_0", "blue_1"])
    invitations = server.ok("seat", token=host)["invitations"]
    tokens = {"red_0": host, "red_1": server.join(invitations["red_1"])}
    assert server.ok("seat", token=tokens["red_1"])["invitations"] == {}
    tokens |= {seat: server.join(invitations[seat]) for seat in ("blue_0", "blue_1")}
    roles = set()
    while not (state := secrets_of(server, host)).over:
        replies = {seat: server.ok("seat", token=token) for seat, token in tokens.items()}
        for seat, reply in replies.items():
            text, own = json.dumps(reply, ensure_ascii=False), seat.startswith("blue")
            assert not any(f'"{word}"' in text for word in (*state.deal.keywords[1 - own], *tokens.values()))
            assert len(reply["game"]["rounds"]) == state.board.round and reply["game"]["deal"] is None
            assert ("code" in (reply["task"] or {})) == (state.role(seat) == "encoder")
        seat, role = state.waiting[0]
        move = any_move(replies[seat])
        if role in ("decoder", "interceptor"):
            move["move"] = state.deal.codes[seat.startswith("blue") ^ (role == "interceptor")][move["round"]]
        server.ok("move", move, tokens[seat])
        roles.add(role)
        # Until the phase ends, a move shows the others only that it was made.
        for other in tokens.keys() - {seat} if len(state.waiting) > 1 else ():
            now = server.ok("seat", token=tokens[other])
            assert {key for key in now if now[key] != replies[other][key]} == {"changes", "waiting"}
    assert (
        "keyword_guesser" in roles and len({each.participant for each in list(read_games(server.out))[-1].people}) == 4
    )


def test_an_invitation_seats_one_person_and_is_no_token(server):
    host = server.new_game(friends=["blue_0"])
    claim = {"invitation": server.ok("seat", token=host)["invitations"]["blue_0"], "player": "a" * 20}
    assert server.request("seat", token=claim["invitation"])[0] == 404
    assert server.ok("join", claim) == server.ok("join", claim)
    assert server.request("join", claim | {"player": "b" * 20}) == (409, {"error": "taken"})
    assert server.request("join", claim | {"invitation": host})[0] == 404
    assert server.ok("seat", token=host)["invitations"] == {}


def test_a_host_cannot_take_a_second_seat_and_can_give_a_friends_seat_away(server):
    started = choice(friends=["red_1", "blue_0"], partner="cipher", request="once")
    host = server.ok("games", started)["token"]
    assert server.ok("games", started)["token"] == host != server.ok("games", started | {"request": "again"})["token"]
    first = server.ok("seat", token=host)["invitations"]
    own = {"invitation": first["blue_0"], "player": started["player"]}
    assert server.request("join", own) == (409, {"error": "already_seated"})

    renewed = server.ok("seats", {"seat": "red_1", "to": "invitation"}, host)["invitations"]
    assert server.request("join", {"invitation": first["red_1"], "player": "a" * 20})[0] == 404
    partner, rival = server.join(renewed["red_1"]), server.join(first["blue_0"])
    assert server.request("seats", {"seat": "red_0", "to": "agent"}, rival) == (403, {"error": "not_host"})
    for token in (host, rival, partner):
        server.ok("move", any_move(server.wait(token)), token)
    server.wait(partner)
    while (state := server.ok("seat", token=rival))["waiting"] != ["red_1"]:
        time.sleep(0.1)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.request, f"seat?after={state['changes']}", token=rival)
        server.ok("seats", {"seat": "blue_0", "to": "agent"}, host)
        assert waiting.result() == (404, {"error": "no_seat"})
    server.ok("seats", {"seat": "red_1", "to": "agent"}, host)
    server.play_out(host)

    record = list(read_games(server.out))[-1]
    assert [record.player("blue", "encoder", 0), record.player("blue", "decoder", 1)] == ["person", "random"]
    assert [record.player("red", "decoder", 0), record.player("red", "encoder", 1)] == ["person", "cipher"]
    assert record.condition == "dogwhistle, en: person + cipher against person + random"
    rates = {each.figure: each.trials for each in summarise_people([record]).rates}
    rounds = len(record.turns) // 2
    assert (rates["wins"], rates["decodes"], rates["is decoded"]) == (1, 1 + rounds // 2, 1 + (rounds + 1) // 2)


def test_connections_stay_within_the_limit_on_open_files(tmp_path):
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (100, 256))
    with Server(tmp_path, "--agent=random", before=limit) as server, ExitStack() as stack:
        crowd = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30)) for _ in range(300)]
        assert crowd[-1].recv(1) == b""
        # This one was let in, and the database can still be written.
        body = json.dumps(choice())
        head = "POST /api/games HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        crowd[180].sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        assert crowd[180].recv(12) == b"HTTP/1.1 200"
    assert "allows only 192 connections" in server.log.read_text() and server.log.read_text().count("\n") == 2


def test_a_move_sent_twice_counts_once(server):
    token = server.new_game(friends=["red_1", "blue_0"])
    move = any_move(state := server.wait(token))
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: server.ok("move", move, token), range(4)))
    assert {reply["changes"] for reply in replies} == {state["changes"] + 1}
    assert server.request("move", move | {"move": ["a1", "b1", "c1"]}, token) == (409, {"error": "already_moved"})
    assert server.request("move", move | {"round": 1}, token) == (409, {"error": "not_your_move"})


def test_a_move_that_cannot_be_saved_is_not_made(server):
    token = server.new_game(friends=["blue_0"])
    move = any_move(state := server.wait(token))
    with closing(sqlite3.connect(server.out / "server.sqlite")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert server.request("move", move, token) == (507, {"error": "unsaved"})
    assert server.wait(token) == state and server.ok("move", move, token)["task"] is None


def test_an_illegal_move_is_explained_and_costs_nothing(server):
    token = server.new_game(lang="zh", friends=["blue_0"])
    state = server.wait(token)
    keywords = state["game"]["teams"][0]["keywords"]
    long = max(keywords, key=len)
    faults = server.ok("check", {"clues": [f"{keywords[0]}!", long[-1], "x" * 65]}, token)["faults"]
    assert (faults[0], faults[1]["rule"], faults[2]) == (
        {"rule": "keyword", "keyword": keywords[0]},
        "character" if long[-1] not in keywords else "keyword",
        {"rule": "too_long"},
    )
    for move in ([keywords[0], "b", "c"], ["a"], [0, 1, 2], ["", "b", "c"]):
        assert server.request("move", any_move(state) | {"move": move}, token)[0] == 422
    assert server.wait(token) == state


@pytest.mark.parametrize(
    "changes",
    [
        {"partner": "embedding"},
        {"opponent": "bots:Broken"},
        {"rules": "dogwhistle,rounds=2"},
        {"lang": "fr"},
        {"rules": "meta", "seat": "blue_1"},
        {"friends": ["red_0"]},
    ],
)
def test_only_what_the_host_lists_can_be_picked(server, changes):
    assert server.request("games", choice(**changes)) == (422, {"error": "not_offered"})
    assert server.ok("site")["offers"]["en"]["meta"] == ["random", "cipher", "slow", "Broken", "Away"]


def test_other_sites_cannot_move_and_too_much_is_refused(server):
    token = server.new_game(friends=["blue_0"])
    move = any_move(state := server.wait(token))
    for headers in (
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"sec_fetch_site": "same-site"},
        {"content_type": "text/plain"},
    ):
        assert (
            server.request("move", move, token, **headers)[0] == server.request("games", choice(), **headers)[0] == 403
        )
    assert server.request("move", move, token, host="rebound.example")[0] == 400
    assert server.request("move", move | {"move": ["x" * guards.MAX_BODY_BYTES] * 3}, token)[0] == 413
    for body in (b"{", b"[" * 9000, b'{"round":0,"role":"encoder","move":["\\ud800","b","c"]}', b'{"\xff":1}'):
        assert server.request("move", body, token)[0] == 400
    assert server.wait(token) == state
    server.ok("move", move, token, host="play.example", origin="https://play.example")

    statuses = [server.request("seat", token=token)[0] for _ in range(guards.SEAT_REQUESTS.amount)]
    assert statuses[0] == 200 and statuses[-1] == 429 and server.wait(server.new_game())["task"]


def test_a_slow_or_failing_agent_holds_up_only_its_own_game(server):
    stuck = [server.new_game(seat="red_1", partner="slow") for _ in range(50)]
    away = server.new_game(seat="red_1", partner="Away")
    states = server.play_out(server.new_game(opponent="Broken"))
    # The server's deals are unseeded, so the marker must be no word of the deck.
    assert states[-1]["outcome"] and "for_the_log" not in json.dumps(states) and "for_the_log" in server.log.read_text()
    assert all(server.ok("seat", token=token)["waiting"] == ["red_0"] for token in stuck)
    assert server.ok("seat", token=away)["stalled"]
    (server.folder / "back").touch()
    assert server.wait(away)["task"]["role"] == "decoder"
    server.stop(signal.SIGINT)
    assert server.process.returncode == 130
    server.start()


def test_every_acknowledged_move_outlasts_a_kill(tmp_path):
    acknowledged, tokens = [], []

    def play(server):
        try:
            while True:
                tokens.append(token := server.new_game(partner="cipher"))
                while not (state := server.wait(token))["over"]:
                    server.ok("move", move := any_move(state), token)
                    acknowledged.append((token, move))
        except Exception as error:
            return error

    with Server(tmp_path, "--agent=random", "--agent=cipher") as server:
        with ThreadPoolExecutor(6) as pool:
            players = [pool.submit(play, server) for _ in range(6)]
            while len(acknowledged) < 80 and not any(each.done() for each in players):
                time.sleep(0.01)
            server.stop(signal.SIGKILL)
        assert not any(isinstance(each.result(), AssertionError) for each in players)
        with (server.out / "games.jsonl").open("ab") as file:
            file.write(b'{"version":1,"rul')
        server.start()
        for token, move in acknowledged:
            other = move | {"move": move["move"][::-1]}
            assert server.request("move", other, token) == (409, {"error": "already_moved"})
        for token in tokens:
            server.play_out(token)
        server.new_game()
        server.stop(signal.SIGINT)
    games = list(read_games(server.out / "games.jsonl"))
    assert [game.match.game for game in games] == list(range(len(tokens))) and len(acknowledged) >= 80
    assert "Unfinished games are left out" in " ".join(evaluation.report(server.out).warnings)
    assert not any(b"127.0.0.1" in path.read_bytes() for path in (server.log, *server.out.iterdir()))


@pytest.mark.slow
def test_games_are_limited_by_address_and_in_all(tmp_path):
    with Server(tmp_path, "--agent=random") as server:

        def statuses(count, address):
            return [server.request("games", choice(), x_forwarded_for=address)[0] for _ in range(count)]

        first = server.new_game()
        assert statuses(guards.ARRIVALS.amount + 1, "192.0.2.1")[-2:] == [200, 429]
        assert statuses(guards.MAX_OPEN_GAMES - guards.ARRIVALS.amount, "192.0.2.2")[-2:] == [200, 503]
        server.play_out(first)
        assert statuses(1, "192.0.2.2") == [200]


def test_mistakes_at_the_start_are_one_line(server, dwenv_cli, tmp_path):
    shutil.copytree(ROOT / "tests" / "formats" / "run-1", tmp_path / "run")
    for name, script in (("newer", "CREATE TABLE t (x); PRAGMA user_version = 99"), ("damaged", "")):
        (tmp_path / name).mkdir()
        with closing(sqlite3.connect(tmp_path / name / "server.sqlite")) as database:
            database.executescript(script)
    (tmp_path / "damaged" / "server.sqlite").write_text("not a database")
    for arguments, message in {
        f"--port {server.port}": "cannot listen",
        f"--port 0 --out {server.out}": "another process is using",
        "--port 0 --out run": "already holds a games.jsonl",
        "--port 0 --out newer": "format 99 is newer",
        "--port 0 --out damaged": "damaged",
        "--agent nobody": "unknown agent",
        "--agent random=cipher": "two agents are called",
        "--rules chess": "unknown rules",
        "--allow-host a*b": "not a host's name",
        "study.toml": "go in its file",
    }.items():
        status, out, err = dwenv_cli("serve", "--agent=random", *arguments.split())
        assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert not (tmp_path / "runs").exists()


def test_the_missing_extra_is_named():
    script = "import sys; sys.modules['uvicorn'] = None; import dwenv.cli; dwenv.cli.main(['serve'])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.count("\n") == 1 and "needs the 'web' extra" in done.stderr
