import pytest
from support import CHINESE_ROWS, write_rows

from dwenv import DwenvError
from dwenv.evaluation import tournament
from dwenv.replays import read_games
from dwenv.replays.invalid import InvalidRows
from dwenv.training import Schedule
from dwenv.training.finetuning.pairs import read_pairs
from dwenv.training.finetuning.sentence_pairs import read_sentence_pairs
from dwenv.training.folder import open_training

PAIRS = [(f"key{number}", f"clue {number}{letter}") for number in range(10) for letter in "ab"]
LINES = "".join(f"{keyword}\t{clue}\n" for keyword, clue in PAIRS)


def claim(folder, rate=1, **options):
    return open_training(folder, "test", {"schedule": {"rate": rate}}, ("model", "log"), **options)


def names(folder):
    return {path.name for path in folder.iterdir()} - {".lock", "training.json"}


def test_a_folder_resumes_its_own_run_and_overwrites_only_what_that_wrote(tmp_path):
    with claim(tmp_path):
        (tmp_path / "model").mkdir()
        for name in ("model/weights", ".123.log", "notes.txt"):
            (tmp_path / name).touch()
        with pytest.raises(DwenvError, match="another process"), claim(tmp_path, overwrite=True):
            pass
    with claim(tmp_path):
        assert names(tmp_path) == {"model", "notes.txt"}
    with pytest.raises(DwenvError, match="its rate is 1, not 2"), claim(tmp_path, rate=2):
        pass
    with claim(tmp_path, rate=2, overwrite=True):
        assert names(tmp_path) == {"notes.txt"}


@pytest.mark.parametrize(
    ("name", "text", "overwrite", "cause"),
    [
        ("notes.txt", "", False, "is not empty"),
        ("log", "", True, "that this run did not write"),
        ("training.json", '{"version": 2}', True, "format 2"),
        ("training.json", "[", False, "damaged"),
    ],
)
def test_a_strange_folder_is_refused_untouched(tmp_path, name, text, overwrite, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DwenvError, match=cause), claim(tmp_path, overwrite=overwrite):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_run_that_failed_before_writing_leaves_the_folder_free(tmp_path):
    with pytest.raises(KeyError), claim(tmp_path):
        raise KeyError
    with claim(tmp_path, rate=2):
        assert '"rate": 2' in (tmp_path / "training.json").read_text()


@pytest.mark.parametrize("options", [{"minutes": 0}, {"learning_rate": float("nan")}, {"steps": -1}, {"seed": -1}])
def test_a_schedule_that_makes_no_sense_is_refused(options):
    with pytest.raises(DwenvError, match="must be"):
        Schedule(**options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.tsv", LINES),
        ("saved.txt", "\ufeffMy pairs\t\n\nKeyword\tClue\n" + LINES.replace("\n", "\t\r\n\t\r\n")),
        ("quoted.CSV", "".join(f'"{keyword}", "{clue}"\n' for keyword, clue in PAIRS)),
        ("chinese.tsv", "隐语\t关键词\n" + "".join(f"{clue}\t{keyword}\n" for keyword, clue in PAIRS)),
        ("semicolons.csv", "keyword;clue\n" + LINES.replace("\t", ";")),
        ("counted.tsv", LINES.replace("\n", "\t12\n")),
        ("noted.csv", "cue,note,response,n\n" + "".join(f"{keyword},,{clue},3\n" for keyword, clue in PAIRS)),
        ("pandas.csv", ",keyword,clue\n" + "".join(f"{at},{','.join(pair)}\n" for at, pair in enumerate(PAIRS))),
        ("unnamed.csv", ",0,1\n" + "".join(f"{at},{','.join(pair)}\n" for at, pair in enumerate(PAIRS))),
        ("turned.tsv", "clue\tkeyword\n" + "".join(f"{clue}\t{keyword}\n" for keyword, clue in PAIRS)),
    ],
)
def test_two_columns_are_read_however_they_were_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    train, dev, lang = read_pairs(tmp_path / name)
    assert (sorted(train + dev), lang) == (PAIRS, "en")
    assert not {pair.keyword for pair in train} & {pair.keyword for pair in dev}


def test_a_bad_pair_is_named_or_skipped(tmp_path):
    (tmp_path / "pairs.tsv").write_text(LINES + "alone\n")
    with pytest.raises(DwenvError, match="line 21: expected a keyword"):
        read_pairs(tmp_path / "pairs.tsv")
    train, dev, _ = read_pairs(tmp_path / "pairs.tsv", invalid=InvalidRows(skip=True))
    assert sorted(train + dev) == PAIRS


def test_pairs_come_from_dogwhistle_and_from_records(tmp_path):
    for split in ("train", "dev"):
        file = write_rows(tmp_path / "data" / "insider" / f"{split}.tsv", CHINESE_ROWS)
    assert read_pairs(tmp_path / "data").train[:2] == [("大海", "波浪"), ("医生", "护士")]
    with pytest.raises(DwenvError, match="too few keywords"):
        read_pairs(file)
    tournament(["embedding"], deals=4, out=tmp_path / "run")
    train, dev, _ = read_pairs(tmp_path / "run")
    games = list(read_games(tmp_path / "run"))
    turn = games[0].turns[1]
    assert len(train + dev) == 3 * sum(len(game.turns) for game in games)
    assert (games[0].keywords[1][turn.code[2]], turn.clues[2]) in train + dev


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.json",
            '{"sentence1": "\\"好", "sentence2": "行", "label": "1"}\n'
            '{"label": 0, "sentence1": "早", "sentence2": "晚"}',
        ),
        ("b.tsv", '"好\t行\t1\n早\t晚\t0\n'),
        ("pandas.csv", ';text_a;text_b;label\n0;"""好";行;1\n1;早;晚;0\n'),
        ("c.txt", '\ufeffLabel\ttext_a\ttext_b\r\n1\t"""好"\t行\r\n\r\n0\t早\t晚\r\n'),
    ],
)
def test_sentence_pairs_are_read_in_each_format(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_sentence_pairs(tmp_path / name) == [('"好', "行", 1), ("早", "晚", 0)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"sentence1": "a", "sentence2": "b"}', "line 1: has no 'label'"),
        ("b.json", "\n[1]", "line 2: expected one JSON object"),
        ("c.tsv", "a\tb\t1\na\tb\tyes", "line 2: the label is 'yes'"),
        ("d.tsv", "", "holds no valid sentence pairs"),
    ],
)
def test_bad_sentence_pairs_are_named(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DwenvError, match=cause):
        read_sentence_pairs(tmp_path / name)


@pytest.mark.parametrize("header", ["signal\tkeyword", "甲\t乙"])
def test_a_header_that_does_not_settle_the_order_is_refused(tmp_path, header):
    (tmp_path / "pairs.tsv").write_text(f"{header}\n{LINES}", "utf-8")
    with pytest.raises(DwenvError, match=r"line 1: .* looks like a header"):
        read_pairs(tmp_path / "pairs.tsv")
