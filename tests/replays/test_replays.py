import json
import pickle

import pytest
from pettingzoo.test import api_test, seed_test
from support import CHINESE_ROWS, RULES, play_script, write_rows

import dwenv
from dwenv import engine
from dwenv.replays import read_games, replay_env, write_records
from dwenv.replays.dogwhistle import read_data_file
from dwenv.replays.invalid import InvalidRows

CLEAN = "".join("\t".join(row) + "\n" for row in CHINESE_ROWS)


def human_game(turns):
    return {
        "episode": 0,
        "summarized_history": [
            {
                "keywords": ["cat", "piano", "river", "bread"],
                "turn": number,
                "code": "421",
                "hints": ["toast", "keys", "cat"],
                "guess_bob": bob,
                "guess_eve": eve,
            }
            for number, (bob, eve) in enumerate(turns)
        ],
    }


RIGHT, WRONG = [4, 2, 1], [2, 2, 4]


def test_human_games_are_replayed_as_they_were_played(tmp_path, dwenv_cli):
    games = [human_game([(RIGHT, RIGHT), (WRONG, RIGHT), (RIGHT, WRONG)]), human_game([(RIGHT, WRONG)])]
    (tmp_path / "games.JSON").write_text(json.dumps(games), "utf-8-sig")
    lost, unfinished = read_games(tmp_path / "games.JSON")
    assert (lost.outcome, lost.play_out, lost.lang) == (dwenv.Outcome("blue", "interceptions"), True, "en")
    assert lost.turns[1] == dwenv.Turn(1, "red", (3, 1, 0), ("toast", "keys", "cat"), (1, 1, 3), (3, 1, 0), True)
    assert unfinished.outcome is None
    status, out, _ = dwenv_cli("replay", "games.JSON")
    assert status == 0 and "3 of 4 codes decoded and 2 intercepted" in out and "toast" in out


@pytest.mark.parametrize("change", [{"code": "441"}, {"code": "x"}, {"hints": ["a"]}, {"turn": 5}, {"guess_bob": None}])
def test_a_bad_human_game_is_named_or_skipped(tmp_path, change):
    games = [human_game([(RIGHT, RIGHT)]), human_game([(RIGHT, RIGHT)])]
    games[1]["summarized_history"][0] |= change
    (tmp_path / "games.json").write_text(json.dumps(games))
    with pytest.raises(dwenv.DwenvError, match=r"games\.json, game 1: "):
        list(read_games(tmp_path / "games.json"))
    assert len(list(read_games(tmp_path / "games.json", skip_invalid=True))) == 1


def test_records_survive_writing_and_windows(tmp_path):
    records = [engine.record(play_script(rules, {(0, 1)}, {(0, 2)})) for rules in RULES]
    write_records(tmp_path / "a.jsonl", records)
    (tmp_path / "b.jsonl").write_bytes(
        b"\xef\xbb\xbf" + (tmp_path / "a.jsonl").read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert list(read_games(tmp_path / "a.jsonl")) == list(read_games(tmp_path / "b.jsonl")) == records


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "format 2.*upgrade"),
        ('"version":1,"rules"', '"version":2,"rule_set"', "format 2.*upgrade"),
        ('"meta"', '"chess"', "unknown rules"),
        ('"code":[0,1,2]', '"code":[0,1,9]', "not three distinct slots"),
        ('"team":"red"', '"team":"blue"', "out of order"),
        ("}}", "}", "not a game record"),
    ],
)
def test_a_bad_record_names_its_line(tmp_path, old, new, message):
    path = tmp_path / "games.jsonl"
    write_records(path, [engine.record(play_script("meta"))])
    path.write_text(path.read_text() + path.read_text().replace(old, new))
    with pytest.raises(dwenv.DwenvError, match=rf"games\.jsonl, line 2: .*{message}"):
        list(read_games(path))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "，"),
        CLEAN.replace("\n", "\n\n\t\t\t\t\n"),
        "My data\n\nID\tHidden words\tContext\tCant\tLabel\n" + CLEAN,
        CLEAN.replace("\n", ".0\t\t\n").replace(",", ", ").rstrip(),
        "".join("\t".join(f'"{cell}"' for cell in row) + "\n" for row in CHINESE_ROWS),
    ],
)
def test_dogwhistle_as_users_save_it(tmp_path, text):
    (tmp_path / "saved.tsv").write_bytes(text.encode())
    assert list(read_games(tmp_path / "saved.tsv")) == list(
        read_games(write_rows(tmp_path / "clean.tsv", CHINESE_ROWS))
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9\ta,b,c,d", "5 tab-separated columns, found 2"),
        ("9\ta,b,c\tx,y,z\tx\t0", "found 3"),
        ("9\ta,b,c,d\tx,y,z\tx\t4", "the label is '4'"),
        ("9\ta,b,c,d\tx,y,z\tx\t", "the label is ''"),
        ("9\ta,,c,d\tx,y,z\tx\t0", "a keyword is empty"),
    ],
)
@pytest.mark.parametrize("at", [0, 2])
def test_a_bad_row_is_named_or_costs_only_itself(tmp_path, line, message, at):
    lines = CLEAN.splitlines()
    (tmp_path / "dev.tsv").write_text("\n".join([*lines[:at], line, *lines[at:]]), "utf-8")
    with pytest.raises(dwenv.DwenvError, match=rf"dev\.tsv, line {at + 1}: .*{message}"):
        read_data_file(tmp_path / "dev.tsv")
    invalid = InvalidRows(skip=True)
    assert (len(read_data_file(tmp_path / "dev.tsv", invalid=invalid).rows), invalid.count) == (6, 1)


def test_dogwhistle_turns_need_not_be_adjacent_and_may_hold_commas(tmp_path):
    odd = [
        ["x", "a,b,c,d", '1,5,say "hi",1,5', clue, label] for clue, label in (("1,5", 2), ("1,5", 0), ('say "hi"', 3))
    ]
    rows = [CHINESE_ROWS[2], odd[0], *CHINESE_ROWS[3:], *odd[1:], *CHINESE_ROWS[:2]]
    first, second = read_games(write_rows(tmp_path / "dev.tsv", rows))
    assert [(turn.code, turn.clues[0]) for turn in first.turns] == [((1, 0, 3), "波浪"), ((2, 1, 0), "音乐")]
    assert (second.turns[0].code, second.turns[0].clues) == ((2, 3, 0), ("1,5", 'say "hi"', "1,5"))
    assert first.tokens[0].miscommunications == 0


@pytest.mark.parametrize("role", ["encoder", "decoder", "interceptor"])
@pytest.mark.filterwarnings("ignore:Action space for each agent probably should be")
def test_replay_env_shows_the_views_of_the_game_itself(role):
    record = engine.record(play_script("dogwhistle", {(0, 1)}, {(1, 2)}))
    env = replay_env([record], role)
    api_test(env)
    seed_test(lambda: replay_env([record], role))
    env.reset(options={"game": 0})
    for turn in [turn for turn in record.turns if turn.team == "red"][role == "interceptor" :]:
        live = play_script(
            "dogwhistle",
            {(0, 1)},
            {(1, 2)},
            lambda s, t=turn: s.board.round == t.round and role in dict(s.waiting).values(),
        )
        assert env.view() == engine.view(live, live.board.rules.seat(env.view().team, role, turn.round))
        assert env.record() == engine.record(live)
        env.step(("cat", "a", "b") if role == "encoder" else turn.code)
        assert env.last()[1] == (-1 if role == "encoder" else 1)
    assert env.last()[2] and len(env) == 2


def test_rows_that_the_public_loaders_take_are_read(tmp_path):
    odd = '6\ta,b,c,d\t"x,y,z\t"x\t0\n7\ta,b,c,d\tx,,z"\t\t1\n'
    (tmp_path / "dev.tsv").write_text(odd + CLEAN, "utf-8")
    rows = read_data_file(tmp_path / "dev.tsv").rows
    assert len(rows) == 8 and [(row.clues, row.clue) for row in rows[:2]] == [
        (('"x', "y", "z"), '"x'),
        (("x", "", 'z"'), ""),
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("games.pkl", pickle.dumps([1]), "a pickle saved as text"),
        ("games.jsonl", pickle.dumps([1]), "a pickle saved as text"),
        ("games.xlsx", b"PK\x03\x04\x14\0\0\0", "an .xlsx"),
        ("games.json", b'{"games": []}', "is JSON of another shape"),
        ("games.json", b'[{"clue": "x"}]', "is JSON of another shape"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_what_to_do(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(dwenv.DwenvError, match=f"{name}[:,] .*{cause}"):
        list(read_games(tmp_path / name))
