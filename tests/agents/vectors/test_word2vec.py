import copy
import gzip
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from dwenv.agents.vectors import cache, load_vectors, loading, word2vec
from dwenv.errors import DwenvError

ROWS = "猫 1 0 0.5\n狗 -2.5e-1 1 0\n甲\u3000乙 0 0 2\n\u3000 3 3 3\n#\xa0\u2028 1 1 1\n"
WORDS = ("猫", "狗", "甲\u3000乙", "\u3000", "#\xa0\u2028")
VECTORS = [[1, 0, 0.5], [-0.25, 1, 0], [0, 0, 2], [3, 3, 3], [1, 1, 1]]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DWENV_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def write(content, name="words.vec"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("count_line", ["", "5 3\n"])
@pytest.mark.parametrize(
    "restyle",
    [
        lambda text: text,
        lambda text: text.rstrip("\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "  "),
    ],
    ids=["plain", "unended", "bom", "trailing-space", "crlf", "blank-lines", "tabs", "double-spaces"],
)
def test_published_forms_read_alike(write, count_line, restyle):
    text = restyle(count_line + ROWS)
    for path in (write(text), write(gzip.compress(text.encode()), "words.vec.gz")):
        table = load_vectors(path)
        assert table.words == WORDS
        assert [table.vector(word).tolist() for word in WORDS] == VECTORS
        assert (table.dim, table.lang, table.models) == (3, None, (path.name,))


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(write, encoding):
    path = write(f"5 3\n{ROWS}".encode(encoding))
    with pytest.raises(DwenvError, match=r"line [13]: not utf-8 text; add encoding=NAME"):
        load_vectors(path)
    assert load_vectors(path, encoding=encoding).words == WORDS
    with pytest.raises(DwenvError, match="unknown encoding 'nope'"):
        load_vectors(path, encoding="nope")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no word vectors"),
        ("2 3\n", "holds no word vectors"),
        ("a\nb\n", "line 1: expected a word and 1 to"),
        ("2 900000\na 5:0.3 77:1.2\nb 1:2\n", "line 2: sparse"),
        ("a 5:0.3 77:1.2\nb 1:2\n", "line 1: sparse"),
        ("a 1 2\n\nb 1\n", "line 3: 'b' has 1 numbers where 2 were expected"),
        ("a 1 2\nb\n", "line 2: 'b' has 0 numbers"),
        ("1 3\na 1 2\n", "line 2: 'a' has 2 numbers where 3"),
        ("a 1 2\nb 1 nan\n", "line 2: 'nan' in the row of 'b' is not a finite number"),
        ("a 1 2\nb 1 1e99\n", "line 2: '1e99'"),
        ("a 1 2\nb 1,5 2\n", "line 2: '1,5'"),
        ("3 2\na 1 2\n", "line 1: promises 3 words but the file ends after 1"),
        (b"1 2\na " + np.float32([1, 2]).tobytes(), "line 2: .*binary word2vec"),
    ],
)
def test_a_bad_file_gets_one_line_and_leaves_no_cache(write, cache_folder, content, message):
    with pytest.raises(DwenvError, match=rf"^.*words\.vec[:,] {message}.*\Z"):
        load_vectors(write(content))
    assert not list(cache_folder.glob("*/*/*"))


@pytest.mark.parametrize("row", ["hot_dog 0 0 1", "hot dog 0 0 1", "hot dog\t0 0 1"])
def test_a_phrase_has_its_own_row(write, row):
    table = load_vectors(write(f"{row}\nhot 1 0 0\ndog 0 1 0\n"))
    assert table.embed(["hot dog", "Hot Dog"]).tolist() == [[0, 0, 1]] * 2
    assert table.vector("dog hot").tolist() == [0.5, 0.5, 0]


def test_conceptnet_keys_are_found_by_their_words(write):
    table = load_vectors(write("4 2\n/c/de/night 9 9\n/c/en/owl 1 0\n/c/en/night_owl 0 1\n/c/zh/夜晚 1 1\n"))
    vectors = [table.vector(text).tolist() for text in ("Owl", "night owl", "夜晚", "night")]
    assert vectors == [[1, 0], [0, 1], [1, 1], [0, 0]]


def test_truncated_gzip(write):
    packed = gzip.compress("".join(f"w{n} {n} 1\n" for n in range(9_000)).encode())
    with pytest.raises(DwenvError, match=r"words\.gz, line \d+: the gzip data is cut short"):
        load_vectors(write(packed[:-500], "words.gz"))


@pytest.mark.parametrize(("limit", "value"), [("MAX_WORDS", 4), ("MAX_LINE_LENGTH", 8), ("MAX_DIM", 2)])
def test_limits(write, monkeypatch, limit, value):
    monkeypatch.setattr(word2vec, limit, value)
    with pytest.raises(DwenvError, match=f"(limit of|1 to) {value} "):
        load_vectors(write(ROWS))


def test_many_blocks_colliding_hashes_and_repeated_words(write):
    # The last two distinct words share a CRC-32.
    words = [*(f"w{n}" for n in range(40_000)), "plumless", "buckeroo", "w7"]
    table = load_vectors(write("".join(f"{word} {n} 1\n" for n, word in enumerate(words))))
    assert [table.vector(word)[0] for word in words[:-1]] == list(range(40_002))
    assert "w40000" not in table


def test_the_cache_serves_a_new_process_and_mends_itself(write, cache_folder, monkeypatch):
    path = write(ROWS)
    first = load_vectors(path)
    loading._read.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "read_blocks", None)
        assert load_vectors(path).checksum == first.checksum
    loading._read.cache_clear()
    next(cache_folder.glob("*/*/vectors")).unlink()
    assert load_vectors(path).vectors.tolist() == VECTORS


def test_a_changed_file_is_read_again(write):
    path = write("a 1 2\n")
    before = load_vectors(path)
    assert load_vectors(path) is before
    write("a 3 4\n")
    os.utime(path, ns=(1, 1))
    after = load_vectors(path)
    assert (before.vector("a").tolist(), after.vector("a").tolist()) == ([1, 2], [3, 4])
    assert before.checksum != after.checksum


def test_copies_hold_no_numbers(write):
    table = load_vectors(write(ROWS))
    assert copy.deepcopy(table) is table
    assert pickle.loads(pickle.dumps(table)) is table


def test_processes_that_start_together_agree(write):
    path = write("".join(f"w{n} {n} 1\n" for n in range(50_000)))
    code = f"from dwenv.agents.vectors import load_vectors; print(load_vectors({str(path)!r}).vector('w49999')[0])"
    processes = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["49999.0\n"] * 3
