import bz2
import pickle
import shutil

import pytest

from dwenv import DwenvError
from dwenv.agents import VectorTable, load_vectors, make_agent

TEXT = b"cat 0.1 0.2\ndog 0.3 0.4\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("v.bz2", "bzip2"),
        ("v.zip", "zip"),
        ("v.tar.gz", "tar"),
        ("v.pkl", "a pickle"),
        ("v.json", "is JSON"),
    ],
)
def test_vectors_in_another_kind_of_file_are_refused_with_what_to_do(tmp_path, monkeypatch, name, cause):
    monkeypatch.setenv("DWENV_CACHE", str(tmp_path / "cache"))
    (tmp_path / "v.txt").write_bytes(TEXT)
    (tmp_path / "v.bz2").write_bytes(bz2.compress(TEXT))
    (tmp_path / "v.pkl").write_bytes(pickle.dumps({"cat": [0.1]}))
    (tmp_path / "v.json").write_text('{"cat": [0.1, 0.2]}')
    for kind in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "v", kind, tmp_path, "v.txt")
    with pytest.raises(DwenvError, match=f"{name}[:,] .*{cause}"):
        load_vectors(tmp_path / name)


def test_a_table_that_knows_few_clue_words_is_warned_of(tmp_path):
    deck = list("abcdefgh")
    VectorTable(deck, [[1.0]] * 8).save(tmp_path / "t.npz")
    with pytest.warns(match="no vector for 100% of the zh clue words"):
        make_agent(f"embedding,vectors={tmp_path / 't.npz'}", deck=deck)
