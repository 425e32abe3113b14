import pytest

import dwenv
from dwenv.evaluation import evaluate
from dwenv.replays import read_games
from dwenv.rules.clues import clue_fault
from dwenv.rules.sets import RULE_SETS
from dwenv.words.spelling import fold
from dwenv.words.written_clues import deck_splits, split_clues, written_clues

pytestmark = pytest.mark.parametrize("lang", ["zh", "en"])


def test_every_keyword_has_a_dozen_legal_clues(lang):
    clues = written_clues(lang)
    assert list(clues) == list(dwenv.load_deck(lang=lang))
    assert min(len(set(map(fold, each))) for each in clues.values()) >= 12
    assert not [c for word, each in clues.items() for c in each if clue_fault(c, (word,), RULE_SETS["dogwhistle"])]


def test_the_sample_is_split_by_keyword_and_tests_on_the_held_out_fifth(lang, tmp_path, monkeypatch):
    monkeypatch.setenv("DWENV_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    games = {split: list(read_games(f"sample/{lang}", split=split)) for split in ("train", "dev", "test")}
    keywords = {split: {word for game in each for word in game.keywords[0]} for split, each in games.items()}
    held_out = dwenv.load_deck(lang=lang).split(0.2)[1]
    assert all(words <= set(deck_splits(lang)[split]) for split, words in keywords.items())
    assert list(deck_splits(lang)["test"]) == list(held_out) and not keywords["train"] & keywords["dev"]
    assert not any(
        clue in held_out for split in ("train", "dev") for each in split_clues(lang, split).values() for clue in each
    )

    result = evaluate("sample", lang=lang)
    assert result.lang == lang and result.insider.accuracy > 0.65 and result.outsider.accuracy > 0.4
    (tmp_path / "sample").mkdir()
    with pytest.raises(dwenv.DwenvError, match="sample: holds no insider"):
        evaluate("sample", lang=lang)
