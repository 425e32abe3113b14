from dataclasses import replace

import pytest

import dwenv
from dwenv.agents import VectorTable, load_vectors
from dwenv.evaluation import tournament
from dwenv.training import LeagueSettings, train_league

SMALL = LeagueSettings(
    lang="en", deck=dwenv.load_deck(lang="en")[:400], vocabulary=4000, decoded=0.7, seasons=3, updates=8, study=400
)


def test_the_speaker_learns_to_be_read_and_keeps_an_edge(tmp_path):
    result = train_league(tmp_path, SMALL)
    assert result.decoded[1] > result.decoded[0] + 0.15 and result.decoded[1] > result.cracked[1] + 0.05
    assert not tournament([result.agent, f"policy,path={tmp_path / 'seasons' / '1'}"], lang="en", deals=3).forfeits


def test_an_interrupted_run_resumes_to_the_same_speaker_and_keeps_a_users_table(tmp_path):
    words = dwenv.load_vocabulary(1500, "en")
    VectorTable(words, load_vectors("corpus", "en").embed(words)[:, :32], models=("mine",)).save(tmp_path / "mine.npz")
    listeners = ("default", str(tmp_path / "mine.npz"))
    settings = replace(SMALL, vocabulary=1500, listeners=listeners, seasons=2, updates=2, games=16, study=40)

    def interrupt(season, total):
        if season == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_league(tmp_path / "cut", settings, progress=interrupt)
    results = [train_league(tmp_path / name, settings) for name in ("cut", "whole")]
    assert (results[0].decoded, results[0].cracked) == (results[1].decoded, results[1].cracked)
    (tmp_path / "mine.npz").unlink()
    assert "mine" in dwenv.agents.make_agent(results[0].agent, "en").provenance("en").models


def test_it_may_not_meet_the_stranger(dwenv_cli):
    for flag in ("--listener", "--test-listener"):
        assert "stranger's model" in dwenv_cli("train", "league", "--out", "a", flag, "stranger")[2]
