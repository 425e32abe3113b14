"""Studies, through the server's own interface."""

import json
import re
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace
from serving import Server, any_move, take_part
from support import ROOT

from dwenv import evaluation
from dwenv.replays import read_games
from dwenv.replays.records import to_line
from dwenv.web.studies.file import language_of, read_study

HEAD = 'consent = "Do you agree?"\ncompletion_code = "C0DE"\ngames = 2\n'
GAMES = f"""{HEAD}participants = 6
[[conditions]]
name = "hushed"
partner = "cipher"
opponent = "random"
[[conditions]]
name = "other"
partner = "random"
opponent = "random"
seat = "Blue_1"
rules = "tabletop,slots=5"
"""
TURNS = HEAD + "".join(
    f'[[conditions]]\nname = "{role}"\nrun = "run"\nrole = "{role}"\nencoder = "cipher"\nrounds = 3\n'
    for role in ("decoder", "interceptor")
)


def test_participants_are_balanced_kept_blind_and_can_come_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(GAMES)
    with Server(tmp_path, "study.toml") as server:
        assert server.ok("study", {"participant": "looker"}) == {"stage": "consent"}
        assert server.request("games", {})[0] == 404
        place = server.ok("study", {"participant": "p0", "consents": True})
        state = server.ok("move", any_move(server.wait(place["token"])), place["token"])
        server.stop(signal.SIGKILL)
        server.start()
        assert server.ok("study", {"participant": "p0"}) == place
        assert server.ok("seat", token=place["token"])["changes"] >= state["changes"]
        for number in range(5):
            *replies, last = take_part(server, f"p{number}")
            assert last == {"stage": "done", "code": "C0DE", "link": None}
            told = json.dumps([server.ok("site"), *replies])
            assert not any(f'"{secret}"' in told for secret in ("hushed", "other", "C0DE"))
            assert not any(reply.get("agents", {}).get(seat) for reply in replies for seat in ("red_1", "blue_0"))
            assert not any(team["entrant"] for reply in replies if "seat" in reply for team in reply["game"]["teams"])
        server.ok("study", {"participant": "leaver", "consents": True})
        assert server.request("study", {"participant": "late"}) == (409, {"error": "study_full"})
        server.stop(signal.SIGTERM)

    _, *rows = (line.split(",") for line in Path("out/participants.csv").read_text("utf-8-sig").splitlines())
    assert Counter(row[1] for row in rows) == {"hushed": 3, "other": 3}
    assert [(row[0], *row[2:]) for row in rows] == [*((f"p{n}", "2", "1") for n in range(5)), ("leaver", "0", "0")]
    assert {(r.people[0].participant, r.condition) for r in read_games("out")} == {tuple(row[:2]) for row in rows[:5]}
    results = evaluation.report("out")
    assert (results.games, results.participants, sum(each.unfinished for each in results.conditions)) == (10, 5, 1)
    counts = sorted((each.assigned, each.completed, each.dropped) for each in results.conditions)
    work = {each.participant: (each.completed, each.games, each.unfinished, each.answers > 0) for each in results.work}
    assert counts == [(3, 2, 1), (3, 3, 0)]
    assert work == {f"p{n}": (True, 2, 0, True) for n in range(5)} | {"leaver": (False, 0, 1, False)}


def test_the_host_is_given_the_link_to_paste_and_sample_ids_are_refused(tmp_path):
    consent = 'consent = "Do you agree to play? Write to 王小明."\nid_parameter = "who"'
    (tmp_path / "study.toml").write_text(GAMES.replace('consent = "Do you agree?"', consent), "utf-8")
    with Server(tmp_path, "study.toml", "--allow-host=play.example") as server:
        assert server.link == f"{server.url}?who={{{{%PROLIFIC_PID%}}}}" and server.ok("site")["study"]["lang"] == "en"
        for sample in ("{{%PROLIFIC_PID%}}", "ID", "PROLIFIC_PID", "your-id-here", "XXXX", "undefined", "WHO", ""):
            assert server.request("study", {"participant": sample, "consents": True}) == (400, {"error": "no_id"})
        for real in ("5a9d64f5f6dfdd0001eaa73d", "pilot-1", "ida"):
            assert server.ok("study", {"participant": real}) == {"stage": "consent"}
    assert "exactly as it is: https://play.example/?who={{%PROLIFIC_PID%}}\n" in server.log.read_text()
    assert "The study is in English" in server.log.read_text()


def test_somebody_who_left_frees_a_place_and_can_still_finish(tmp_path):
    def wait(minutes):
        with closing(sqlite3.connect(server.out / "server.sqlite")) as database, database:
            database.execute("UPDATE games SET saved_at = saved_at - ?", [60 * minutes])

    def arrive(participant, **answer):
        return server.request("study", {"participant": participant} | (answer or {"consents": True}))

    texts = 'participants = 4\nfull_code = "FULL"\ndeclined_text = "Bye."\ndeclined_link = "https://panel.example/no"'
    (tmp_path / "study.toml").write_text(GAMES.replace("participants = 6", texts))
    with Server(tmp_path, "study.toml") as server:
        for number in range(4):
            server.wait(arrive(f"p{number}")[1]["token"])
        declined = {"stage": "declined", "text": "Bye.", "link": "https://panel.example/no"}
        assert [arrive(who, declines=True)[1] for who in ("p0", "new")] == [
            declined | {"stored": s} for s in (True, False)
        ]
        with closing(sqlite3.connect(server.out / "server.sqlite")) as database:
            stayers = [who for (who,) in database.execute("SELECT id FROM participants WHERE condition = 'hushed'")]
        for who in stayers:
            take_part(server, who)
        wait(29)
        assert arrive("late") == (409, {"error": "study_full", "code": "FULL"})
        wait(2)
        assert [arrive(who)[0] for who in ("r0", "r1", "r2")] == [200, 200, 409]
        leaver = min({"p0", "p1", "p2", "p3"} - {*stayers})
        assert [take_part(server, who)[-1]["code"] for who in (leaver, "r0", "r1")] == ["C0DE"] * 3
    conditions = {record.people[0].participant: record.condition for record in read_games(server.out)}
    assert conditions["r0"] == conditions["r1"] == "other"


def test_recorded_turns_are_shown_as_they_were_played(tmp_path, dwenv_cli):
    evaluation.crossplay(["cipher", "random"], interceptors="random", deals=3, lang="en", rules="tabletop", out="run")
    sides = {
        record.keywords_of(team): [(turn.code, turn.clues) for turn in record.turns if turn.team == team][:3]
        for record in list(read_games("run"))[::-1]
        for team in ("red", "blue")
        if record.match.red.encoder == "cipher"
    }
    Path("study.toml").write_text(TURNS)
    with Server(tmp_path, "study.toml") as server:
        replies = {f"p{number}": take_part(server, f"p{number}") for number in range(4)}
    records = list(read_games("out"))
    assert len({(record.people[0].participant, record.keywords) for record in records}) == 8
    for record in records:
        [person], role = record.people, record.condition
        assert [(turn.code, turn.clues) for turn in record.turns] == sides[record.keywords[0]] and not record.faults
        guesses = [turn.decode if role == "decoder" else turn.intercept for turn in record.turns]
        assert guesses == [(0, 1, 2) if role == "decoder" else None, (0, 1, 2), (0, 1, 2)]
        shown = [reply["game"]["teams"][0]["keywords"] for reply in replies[person.participant] if "seat" in reply]
        assert (list(record.keywords[0]) in shown) == (role == "decoder")
    rates = [(each.condition, each.figure, each.trials, each.participants) for each in evaluation.report("out").rates]
    assert rates == [("decoder", "decodes", 12, 2), ("interceptor", "intercepts", 8, 2)]
    assert dwenv_cli("replay", "out", "--game", 7)[0] == dwenv_cli("evaluate", "out", "--agent", "cipher")[0] == 0


@pytest.mark.parametrize("rules", ["dogwhistle", "dogwhistle,players=3"])
def test_people_are_compared_with_the_recorded_decoder_on_the_same_turns(tmp_path, dwenv_cli, rules):
    evaluation.crossplay(["cipher"], interceptors="random", deals=2, lang="en", rules=rules, out="run")
    # Of the first game only red's side, which is intercepted in rounds 3 and 7. The second forfeits round 2.
    games = [replace(game, keywords=game.keywords[:1]) for game in read_games("run")]
    for at, game in enumerate(games):
        turns = [replace(turn, intercept=None) for turn in game.turns if turn.team == "red"]
        for round in () if at else (2, 6):
            turns[round] = replace(turns[round], intercept=turns[round].code)
        if at:
            turns[1] = replace(turns[1], clues=None, decode=None)
        games[at] = replace(game, turns=tuple(turns))
    Path("run/games.jsonl").write_bytes(b"".join(map(to_line, games)))
    codes = {game.keywords[0]: [turn.code for turn in game.turns] for game in games}
    Path("study.toml").write_text(f'{HEAD}[[conditions]]\nname = "reads"\nrun = "run"\nrounds = 8')

    with Server(tmp_path, "study.toml") as server:
        # The one never errs. The other errs in rounds 4 and 5, and the third leaves with a game that is already lost.
        for who, misread, last in (("p0", (), 8), ("p1", (3, 4), 8), ("leaver", range(8), 4)):
            while (place := server.ok("study", {"participant": who, "consents": True}))["stage"] == "play":
                while (task := (state := server.wait(place["token"]))["task"]) and task["round"] < last:
                    code = codes[tuple(state["game"]["teams"][0]["keywords"])][task["round"]]
                    guess = code[::-1] if task["round"] in misread else code
                    server.ok("move", any_move(state) | {"move": guess}, place["token"])
                if task:
                    break
        server.stop(signal.SIGTERM)

    results = evaluation.report("out")
    [found] = results.comparisons
    assert (found.encoder, found.agent, found.games, found.turns, found.rounds) == ("cipher", "cipher", 4, 30, 8)
    assert (found.people_rate.value, found.agent_rate.value) == (results.rates[0].rate, 1) == (26 / 30, 1)
    assert (found.people_survived.value, found.agent_survived.value) == ((6 + 8 + 4 + 3) / 4, (6 + 8) / 2)
    assert re.search(r"people +86.7 .* 5.25 .*cipher +100.0 .* 7.00 ", dwenv_cli("report", "out")[1], re.DOTALL)


def test_a_study_that_nobody_has_finished_has_a_report(tmp_path, dwenv_cli):
    Path("study.toml").write_text(GAMES)
    with Server(tmp_path, "study.toml") as server:
        server.ok("study", {"participant": "leaver", "consents": True})
        server.stop(signal.SIGTERM)
    assert dwenv_cli("report", "out")[0] == 0 and "leaver" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAMES.replace("games = 2", "games = two"), "(at line 3, column 9), in 'games = two'. Write"),
        (GAMES.replace("games = 2", "games = 0"), "`games` must be a whole number from 1 to 100"),
        (GAMES.replace("games = 2", "game = 2"), "unknown key `game`; did you mean `games`?"),
        (GAMES.replace('"C0DE"', "1234"), "`completion_code` must be some text in quotes, not 1234"),
        (GAMES.replace('"Do you agree?"', '" "'), "`consent` must be some text"),
        (GAMES.replace("seat", "Sat"), "condition 'other': unknown key `Sat`; did you mean `seat`?"),
        (GAMES.replace('name = "other"', ""), "condition 2: `name` is missing"),
        (GAMES + "abandoned_after = 5", "condition 'other': unknown key `abandoned_after`; it is a key of the whole"),
        (HEAD + '[conditions]\nname = "a"', "[[conditions]] with double brackets"),
        ('deck = "absent.txt"\n' + GAMES, "`deck`: absent.txt"),
        (TURNS.replace('"run"', '"."'), "`run`: . holds no games.jsonl; give a run's own folder, such as run"),
        (TURNS.replace("rounds = 3", "rounds = 1"), "an interceptor needs `rounds` of 2 or more"),
        (GAMES.replace('completion_code = "C0DE"', ""), "give a `completion_code`"),
        (GAMES.replace('completion_code = "C0DE"', 'completion_link = "javascript:1"'), "starts with https://"),
        (GAMES.replace('"other"', '"hushed"'), "two conditions are named 'hushed'"),
        (GAMES.replace('"cipher"', '"nobody"'), "condition 'hushed', `partner`: unknown agent"),
        (GAMES.replace("tabletop", "meta"), "has no seat 'blue_1'"),
        (GAMES + 'role = "decoder"', "`role` needs a `run`"),
        ('lang = "fr"\n' + GAMES, "unknown language"),
        (HEAD + '[[conditions]]\nname = "a"', "give a `partner`"),
        (TURNS.replace('role = "decoder"', 'role = "encoder"'), "decoder or interceptor"),
        (TURNS.replace('encoder = "cipher"', ""), "run has cipher; random"),
        (TURNS.replace("games = 2", "games = 3"), "has 2 sets of keywords"),
        (TURNS.replace('"run"', '"absent"'), "absent: no such file"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_mistake_in_the_file_is_named(dwenv_cli, text, message):
    evaluation.tournament(["cipher", "random"], deals=1, lang="en", out="run")
    Path("study.toml").write_text(text)
    status, _, err = dwenv_cli("serve", "study.toml")
    assert (status, err.count("\n")) == (2, 1) and err.startswith("dwenv: study.toml") and message in err
    assert not Path("runs").exists()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = GAMES.replace('"Do you agree?"', '"""\n你同意吗？\n\n谢谢。"""')
    (tmp_path / "clean.toml").write_text(text, "utf-8")
    (tmp_path / "windows.toml").write_text(text, "utf-8-sig", newline="\r\n")
    clean, windows = (read_study(tmp_path / name) for name in ("clean.toml", "windows.toml"))
    assert clean == windows and "谢谢" in clean.consent


@pytest.mark.parametrize(
    ("consent", "lang"),
    [
        ("Do you agree? 王小明", "en"),
        ("This study is run by 欧阳明 at 北京大学. You may stop at any time.", "en"),
        ("你同意参加吗？请联系 Jane Doe，jane.doe@example.ac.uk，也可以随时退出。", "zh"),
        ("同意？", "zh"),
    ],
)
def test_a_name_does_not_change_the_language(consent, lang):
    assert language_of(consent) == lang


def test_people_read_a_benchmarks_entrant_beside_the_judge(tmp_path):
    folder = (ROOT / "tests" / "formats" / "benchmark-2").as_posix()
    Path(tmp_path, "study.toml").write_text(
        f'{HEAD}[[conditions]]\nname = "a"\nrun = "{folder}"\nencoder = "broad"\nrounds = 8'
    )
    with Server(tmp_path, "study.toml") as server:
        for number in range(3):
            take_part(server, f"p{number}")
    [found] = evaluation.report(tmp_path / "out").comparisons
    assert (found.encoder, found.agent, found.games, found.rounds) == ("broad", "judge", 6, 2)
    # These participants always guess the same code.
    assert found.agent_rate.value > 0.7 > 0.3 > found.people_rate.value
    assert found.agent_survived.value == 2 > found.people_survived.value
