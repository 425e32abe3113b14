import json

import pytest

import dwenv
from dwenv.agents import Agent
from dwenv.evaluation import crossplay, tournament
from dwenv.training import train_cracker


def test_a_cracker_learns_its_speaker_and_plays_anywhere(dwenv_cli):
    status, out, _ = dwenv_cli("train", "cracker", "pragmatic", "--out", "c", "--lang", "en", "--games", 200, "--json")
    assert status == 0 and json.loads(out)["cracked"] > 0.85
    table = crossplay("pragmatic", interceptors=["cracker,path=c", "embedding"], lang="en", deals=20, seed=9).crossplay
    cracker, baseline = table.interception
    assert cracker.rate > 0.85 and baseline.rate < 0.2
    assert not tournament("cracker,path=c", rules="tabletop,slots=5", lang="en", deals=2).forfeits
    assert "trained for --lang en" in dwenv_cli("tournament", "cracker,path=c")[2]


def test_random_clues_stay_at_chance(tmp_path):
    result = train_cracker("random", tmp_path, lang="en", games=400, vocabulary=3000)
    assert result.interval[0] < 1 / 24 < result.interval[1] < 0.1


class Codebook(Agent):
    """Has two words for each keyword, which have nothing to do with it."""

    def encode(self, view, rng):
        deck, words = self.keyword_deck("en"), self.clue_words("en")
        return [words[3000 + 2 * deck.find(view.keywords[slot]) + rng.integers(2)] for slot in view.code]


def test_it_remembers_which_words_went_with_which_keyword(tmp_path):
    assert train_cracker(Codebook(), tmp_path, deck=dwenv.load_deck(lang="en")[:60], games=150).cracked > 0.9


def test_it_studies_one_encoders_part_of_recorded_games(tmp_path):
    tournament(["embedding", "random"], lang="en", deals=150, self_play=False, out=tmp_path / "run")
    plain = train_cracker("embedding", tmp_path / "plain", records=tmp_path / "run", stranger=False)
    assert plain.cracked > 0.7 and "stranger" not in (tmp_path / "plain" / "cracker.json").read_text()[:200]
    assert train_cracker(str(tmp_path / "run"), tmp_path / "all").studied_turns > 1.9 * plain.studied_turns
    with pytest.raises(dwenv.DwenvError, match="no turn of 'expert'"):
        train_cracker("expert", tmp_path / "none", records=tmp_path / "run")
