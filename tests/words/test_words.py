import json

import pytest
from support import CASES, CHINESE_ROWS, write_rows

import dwenv
from dwenv.words.reading import read_words

DECKS = CASES / "decks"
PHRASES = ["Apollo 11", "ice cream", "7 Up", "Catch-22", "3.14", "C++", "Mercury (planet)", "河流"]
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


@pytest.mark.parametrize(
    "name",
    ["en-numbered.txt", "en-titled.txt", "en-list.json", "en-cards.tsv", "zh-cards.txt", "zh-jieba-dictionary.txt"],
)
def test_other_layouts_give_the_clean_lists_words(name):
    assert list(dwenv.load_deck(DECKS / name)) == list(dwenv.load_deck(DECKS / f"{name[:2]}-clean.txt"))


@pytest.mark.parametrize("name", ["frequencies.csv", "shares.tsv", "notes.csv", "commented.txt"])
def test_counts_notes_and_comments_are_no_keywords(name):
    assert list(dwenv.load_deck(DECKS / name)) == "anchor bridge candle desert engine feather garden hammer".split()


@pytest.mark.parametrize("name", ["zh-numbered.csv", "zh-headed.txt"])
def test_chinese_headings_are_no_keywords(name):
    assert list(dwenv.load_deck(DECKS / name)) == "火车 老虎 医生 月亮 钢琴 雨伞 面包 长城".split()


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (lambda: "word\n" * 5_000_000, "1,100,000 lines"),
        (lambda: "a," * 1_000_000, "line 1: longer than the limit"),
        (lambda: ("," * 500_000 + "\n") * 24, "11,000,000 cells"),
        (lambda: json.dumps(["a"] * 2_000_000), "1,000,000 words"),
    ],
)
def test_a_deck_past_a_limit_is_refused_before_its_words_are_read(tmp_path, text, limit):
    (tmp_path / "deck.txt").write_text(text())
    with pytest.raises(dwenv.DwenvError, match=limit):
        read_words(tmp_path / "deck.txt")


def lines(form):
    return "\n".join(form.format(word=word, number=number) for number, word in enumerate(PHRASES, 1))


@pytest.mark.parametrize(
    "text",
    [
        lines("{word}"),
        lines("{number}) {word}"),
        lines("{number}、{word}"),
        lines("{number}\t{word}"),
        lines("{word},{number}0"),
        lines('"{word}",'),
        "Our deck\n\n" + lines("• {word}"),
        "For Friday:\n" + lines("{word}"),
        "id;Word;kind\n" + lines("{number};{word};noun"),
        "Stichwort;Anteil\n" + lines("{word};0,{number} %"),
        "Top words\nrank,item,count\n" + lines('{number},{word},"1,{number}00"'),
        "Words,Counts\nitem,n\n" + lines("{word},{number}") + "\nTotal,36\n",
        ",0\n" + lines("{number},{word}"),
        "note,word\n" + lines('"hard, but fair; {number}",{word}'),
        "| Word | Note |\n|---|---|\n" + lines("| {word} | easy |"),
        lines("{word} {number}00 0.{number}%  # common"),
        ", ".join(PHRASES),
        json.dumps({"name": "Friday", "words": PHRASES}),
        json.dumps({"words": PHRASES}),
    ],
)
def test_phrases_survive_whatever_is_round_them(tmp_path, text):
    (tmp_path / "deck.txt").write_text(text, "utf-8")
    assert list(dwenv.load_deck(tmp_path / "deck.txt")) == PHRASES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((DECKS / "en-two-lists.json").read_text("utf-8"), r"line 1: holds several lists \(easy, hard\)"),
        ((DECKS / "zh-glossed.txt").read_text("utf-8"), "line 1: .* with a gloss"),
        (lines("{word} - a thing"), "line 1: .* with a gloss"),
        ("火车 医院 电脑 飞机\n" * 9, "line 1: .* or several"),
        ((DECKS / "by-category.json").read_text("utf-8"), r"line 1: holds several lists \(first, second\)"),
        (lines("{word}\tnoun"), r"line 1: .* columns with text: 1 \('Apollo 11'\), 2 \('noun'\)"),
        ("name,kind,n\n" + lines("{word},kind{number},{number}"), r"line 1: .* 1 \('name'\), 2 \('kind'\)\."),
        ("英文\n" + "\n".join("abcdefgh"), "line 1: .* may be a title"),
        (lines("{word},noun,easy"), "line 1: expected one word a line"),
        (lines("- {word}") + "\nodd", "line 9: most entries have a number or bullet"),
        ("Friday night\n\n" + lines("{word}"), "line 1: .* may be a title"),
        ("My Decrypto words\n" + lines("{word}"), "line 1: .* may be a title"),
        (f"```json\n{json.dumps(PHRASES, indent=1)}\n```", "line 1: starts as JSON"),
        ('[{"word": "cat"}]', "line 1: starts as JSON"),
    ],
)
def test_a_list_in_doubt_is_refused(tmp_path, text, message):
    (tmp_path / "deck.txt").write_text(text, "utf-8")
    with pytest.raises(dwenv.DwenvError, match=rf"deck\.txt, {message}"):
        dwenv.load_deck(tmp_path / "deck.txt")


def test_traditional_chinese_is_shown_as_written_and_plays_as_simplified():
    traditional, simplified = (dwenv.load_deck(DECKS / f"zh-{name}.txt") for name in ("traditional", "clean"))
    assert traditional[0] == "火車" and traditional.find("火车") == 0
    table = dwenv.agents.load_vectors()
    assert (
        table.embed([*traditional, "馬", "開往醫院的火車"]) == table.embed([*simplified, "马", "开往医院的火车"])
    ).all()
    one, other = (dwenv.evaluation.tournament("pragmatic", deck=deck, deals=5) for deck in (traditional, simplified))
    assert one.standings == other.standings


def test_the_bundled_lists_keep_the_checksums_that_runs_stored():
    found = [load(None, lang).checksum for load in (dwenv.load_deck, dwenv.load_vocabulary) for lang in ("zh", "en")]
    assert found == ["e51e7b88099b96f1", "38b62cc9fb345a3f", "98ab2760678e8918", "b8eb5f532f6514d8"]
