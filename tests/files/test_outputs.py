"""No command replaces a file that may hold something of the user's."""

import codecs
from pathlib import Path

import pytest

from dwenv import DwenvError
from dwenv.files.spreadsheets import write_table
from dwenv.replays import read_games, write_records
from dwenv.replays.records import append_records

COMMANDS = {
    "turns.csv": ("export", "--out"),
    "turns.jsonl": ("export", "--out"),
    "predictions.tsv": ("evaluate", "--predictions"),
    "matrix.csv": ("report", "--csv"),
    "page.html": ("report", "--html"),
    "viewer.html": ("replay", "--html"),
}
EDITS = (
    lambda text: text.replace(b"\n", b",note\n"),
    lambda text: text + text.splitlines(keepends=True)[-1],
    lambda text: text[:-9] + text[-9:].swapcase().replace(b"\n", b"7\n"),
    lambda text: b"run,lr,loss\na,0.1,2\n",
)


@pytest.fixture
def play(dwenv_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DWENV_CACHE", str(tmp_path / "cache"))
    return lambda out, *more: dwenv_cli("tournament", "random", "cipher", "--deals=2", "--out", out, *more)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_is_replaced_until_the_user_changes_it(name, play, dwenv_cli):
    (command, option), path, written = COMMANDS[name], Path(name), []
    for run, more in (("a", []), ("b", ["embedding"])):
        play(run, *more)
        assert dwenv_cli(command, run, option, name)[0] == 0
        written.append(path.read_bytes())
    assert written[0] != written[1]
    for edit in EDITS:
        path.write_bytes(edit(written[1]))
        status, _, error = dwenv_cli(command, "b", option, name)
        assert status == 2 and f"{name}: exists" in error
        assert path.read_bytes() == edit(written[1])


@pytest.mark.parametrize("name", ["payoff.csv", "report.html"])
def test_a_runs_own_file_is_kept_under_another_name_if_it_was_edited(name, play, dwenv_cli):
    play("run")
    path = Path("run", name)
    for number, rewrite in enumerate((lambda: play("run"), lambda: dwenv_cli("report", "run")), 1):
        path.write_bytes(edited := path.read_bytes() + b"my note")
        status, _, warning = rewrite()
        kept = path.with_stem(f"{path.stem}.kept-{number}")
        assert status == 0 and kept.name in warning
        assert kept.read_bytes() == edited and b"my note" not in path.read_bytes()
    dwenv_cli("report", "run")
    assert len(list(Path("run").glob("*.kept-*"))) == 2


def test_records_go_into_no_other_kind_of_json_lines(play):
    play("run")
    Path("mine.jsonl").write_text('{"run":"a","loss":2}\n')
    for write in (write_records, append_records):
        with pytest.raises(DwenvError, match=r"mine\.jsonl"):
            write(Path("mine.jsonl"), read_games("run"))
    assert Path("mine.jsonl").read_text() == '{"run":"a","loss":2}\n'


def test_a_csv_has_the_mark_that_excel_needs_and_may_grow_from_a_file_without_it(tmp_path, monkeypatch):
    (tmp_path / "no-cache").touch()
    monkeypatch.setenv("DWENV_CACHE", str(tmp_path / "no-cache"))
    (tmp_path / "a.csv").write_bytes("词\n".encode())
    write_table(tmp_path / "a.csv", [["词"], ["火车"]])
    assert (tmp_path / "a.csv").read_bytes() == codecs.BOM_UTF8 + "词\n火车\n".encode()
