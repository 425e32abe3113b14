import json
import os
import subprocess
import sys

import gymnasium
import pytest

import dwenv
from dwenv.agents import Agent, make_agent
from dwenv.agents.vectors.recipes import uses_reserved_model
from dwenv.evaluation import crossplay, tournament
from dwenv.replays import read_games, write_records
from dwenv.training import train_cracker


def test_a_cracker_learns_its_speaker_and_plays_anywhere(dwenv_cli):
    status, out, _ = dwenv_cli("train", "cracker", "pragmatic", "--out", "c", "--lang", "en", "--games", 100, "--json")
    assert status == 0 and json.loads(out)["cracked"] > 0.85
    table = crossplay("pragmatic", interceptors=["cracker,path=c", "embedding"], lang="en", deals=20).crossplay
    cracker, baseline = table.interception
    assert cracker.rate > 0.85 and baseline.rate < 0.2
    assert not tournament("cracker,path=c", rules="tabletop,slots=5", lang="en", deals=2).forfeits
    assert not uses_reserved_model(make_agent("cracker,path=c", "en").provenance("en").models, "en")
    assert "trained for --lang en" in dwenv_cli("tournament", "cracker,path=c")[2]


def test_random_clues_stay_at_chance(tmp_path):
    result = train_cracker("random", tmp_path, lang="en", games=300, vocabulary=1000)
    # Another processor's rounding gives other guesses, so a 95% interval would fail on one machine in 20.
    chance = 1 / 24
    standard_error = (chance * (1 - chance) / result.tested_turns) ** 0.5
    assert result.cracked == pytest.approx(chance, abs=3 * standard_error)
    assert result.interval[0] < result.cracked < result.interval[1] < result.interval[0] + 0.06


class Codebook(Agent):
    """Has two words for each keyword, which have nothing to do with it."""

    def encode(self, view, rng):
        deck, words = self.keyword_deck("en"), self.clue_words("en")
        return [words[3000 + 2 * deck.find(view.keywords[slot]) + rng.integers(2)] for slot in view.code]


def test_it_remembers_which_words_went_with_which_keyword(tmp_path):
    assert train_cracker(Codebook(), tmp_path, deck=dwenv.load_deck(lang="en")[:60], games=150).cracked > 0.9


def test_it_studies_one_encoders_part_of_recorded_games(tmp_path):
    tournament(["embedding", "random"], lang="en", deals=150, self_play=False, out=tmp_path / "run")
    plain = train_cracker("embedding", tmp_path / "plain", records=tmp_path / "run")
    assert plain.cracked > 0.7
    assert train_cracker(str(tmp_path / "run"), tmp_path / "all").studied_turns > 1.9 * plain.studied_turns
    with pytest.raises(dwenv.DwenvError, match="no turn of 'expert'"):
        train_cracker("expert", tmp_path / "none", records=tmp_path / "run")


def test_it_is_measured_on_deals_that_it_did_not_study(tmp_path):
    """Each deal is recorded five times over, so a split by game would test the cracker on its own study."""
    tournament("random", lang="en", deals=100, vocabulary=1000, rules="dogwhistle,tokens=4", out=tmp_path / "run")
    write_records(tmp_path / "copies.jsonl", 5 * list(read_games(tmp_path / "run")))
    assert train_cracker(str(tmp_path / "copies.jsonl"), tmp_path / "copies").cracked < 0.15

    train_cracker("random", tmp_path / "own", lang="en", games=20, vocabulary=1000)
    studied, tried = ({game.keywords for game in read_games(tmp_path / each)} for each in ("own/games", "run"))
    assert len(studied) == 20 and studied.isdisjoint(tried)


def test_what_trains_against_a_cracker_with_reserved_data_is_marked(tmp_path):
    spec = train_cracker("random", tmp_path, lang="en", games=10, vocabulary=500, stranger=True).agent
    env = gymnasium.make("dwenv/Encoder-v0", lang="en", interceptor=spec)
    assert uses_reserved_model(dwenv.agents.ActionAgent(len, env).provenance("en").models, "en")


@pytest.mark.filterwarnings("ignore:.*has no vector")
def test_a_deck_that_its_tables_do_not_know_or_that_is_too_large_is_refused(tmp_path):
    with pytest.raises(dwenv.DwenvError, match="no vector for 100% of the keywords"):
        train_cracker("random", tmp_path / "a", lang="en", deck=dwenv.load_deck(lang="zh")[:50])
    with pytest.raises(dwenv.DwenvError, match="at most 20,000 keywords"):
        make_agent("expert", "en", deck=[f"word{number}" for number in range(20_001)])


def test_what_the_process_did_before_does_not_change_a_cracker(tmp_path):
    """Each process is new. In one of them, other games first fill the caches, in other batches and on all the cores."""
    training = "from dwenv.training import train_cracker; train_cracker('random', sys.argv[1], lang='en', games=30)"
    games = "from dwenv.evaluation import tournament; tournament(['expert', 'random'], lang='en', deals=20)"
    earlier_training = "train_cracker('pragmatic', sys.argv[1] + ' earlier', lang='en', games=20)"
    history = f"{games}; from dwenv.training import train_cracker; {earlier_training}"
    for name, before, threads in (("new", "pass", "1"), ("used", history, "2")):
        command = [sys.executable, "-c", f"import sys; {before}; {training}", tmp_path / name]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": threads})
    assert (tmp_path / "new/cracker.npz").read_bytes() == (tmp_path / "used/cracker.npz").read_bytes()
