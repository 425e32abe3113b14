import pytest
from support import CHINESE_ROWS, write_rows

import dwenv

WORDS = ["cat", "ice cream", "河流", "bread", "moon", "doctor", "train", "winter"]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(WORDS),
        "\ufeff" + "\r\n".join(WORDS) + "\r\n\r\n",
        "Keyword\n" + "\n\n".join(f" {word} " for word in WORDS) + "\nCAT\n",
        "# my deck\n" + ",\n".join(WORDS) + ",\n,\n",
    ],
)
def test_a_deck_as_users_save_it(tmp_path, text):
    (tmp_path / "deck.txt").write_bytes(text.encode())
    assert list(dwenv.load_deck(tmp_path / "deck.txt")) == WORDS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\nb\nc\n", r"deck\.txt: a deck needs 8 distinct words, and has 3"),
        (b"a\nb,c\n", r"deck\.txt, line 2: expected one word"),
        (b"a\n" + b"x" * 65, r"deck\.txt, line 2"),
        ("a\n河流".encode("gb18030"), r"deck\.txt, line 2: not utf-8 text; save it as UTF-8"),
    ],
)
def test_a_bad_deck_names_the_place_and_the_cause(tmp_path, data, message):
    (tmp_path / "deck.txt").write_bytes(data)
    with pytest.raises(dwenv.DwenvError, match=message):
        dwenv.load_deck(tmp_path / "deck.txt")


def test_a_deck_from_a_dogwhistle_file(tmp_path):
    rows = [["id", "words", "context", "cant", "label"], *CHINESE_ROWS, ["6", "a,b,c,d", "x,y,z", "x", "0"]]
    deck = dwenv.load_deck(write_rows(tmp_path / "dev.tsv", rows))
    assert list(deck) == ["医生", "大海", "钢琴", "面包", "a", "b", "c", "d"]


def test_a_split_holds_keywords_out():
    deck = dwenv.load_deck()
    kept, held = deck.split(0.25)
    assert sorted([*kept, *held]) == sorted(deck) and len(held) == round(len(deck) / 4)
    assert list(deck.split(0.25)[1]) == list(held) != list(deck.split(0.25, seed=1)[1])


def test_a_decks_language_is_the_games():
    assert dwenv.text_env(deck=WORDS).setup.lang == "en"
    assert list(dwenv.load_vocabulary(100, "en")) == list(dwenv.load_vocabulary(lang="en"))[:100]
