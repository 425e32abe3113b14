from dataclasses import replace

import numpy as np
import pytest
from support import RULES, agent_views
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dwenv
from dwenv.agents import TurnBatch, VectorTable, load_vectors, make_agent
from dwenv.evaluation import tournament
from dwenv.rules.moves import check_move
from dwenv.training import LeagueSettings, PolicySettings, train_league, train_policy
from dwenv.training.speaker.rollout import leak_of

DECK = dwenv.load_deck(lang="en")[::4]
TINY = PolicySettings(deck=DECK, games=8, updates=0)


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    settings = LeagueSettings(deck=DECK, seasons=1, updates=32, games=128, study=600, learning_rate=1e-2)
    return train_league(folder := tmp_path_factory.mktemp("league"), settings), folder


def test_a_league_speaker_outlasts_broad_against_a_cracker_that_has_studied_it(league):
    result, folder = league
    # Over seeds the gain is 0.16 to 0.21 rounds, and within 0.03 of zero without learning.
    assert result.lang == "en" and result.survived[1] > result.survived[0] + 0.1
    specs = [result.agent, f"policy,path={folder / 'seasons' / '0'}", f"cracker,path={folder / 'seasons' / '1'}"]
    assert not tournament(specs, lang="en", deals=2).forfeits


def test_a_clue_leaks_as_much_as_it_is_likelier_for_its_speaker_than_in_general():
    turns = TurnBatch.of(
        [dwenv.EncoderView(lang="en", keywords=tuple(DECK[:4]), code=(0, 1, 2))] * 2, dwenv.load_deck(DECK)
    )
    turns = replace(turns, clues=np.array([[0, 1, 2], [0, 1, 3]]))
    # The shares of the words are 1/3, 1/3, 1/6 and 1/6.
    leaked = leak_of(turns, np.array([[1 / 3, 1 / 3, 1 / 6], [1, 1, 1]]), turns.clues)
    assert leaked == pytest.approx([0, np.log(54) / np.log(len(DECK) ** 4)], abs=1e-6)


def test_a_run_leaves_its_logs_and_curves(league):
    result, folder = league
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("survived/test")
    assert [event.value for event in logged] == pytest.approx(result.survived)
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("rules", [*RULES, "tabletop,slots=5,code_length=2"])
def test_its_moves_are_legal(league, rules):
    for words in (None, dwenv.load_vocabulary(400, "en")):
        agent = make_agent(league[0].agent, "en", vocabulary=words)
        assert all(check_move(view, move) for view, move in agent_views(agent, rules, "en", games=1))


def test_a_policy_improves_on_keywords_that_it_never_saw_unless_it_is_held_to_broad(tmp_path):
    settings = replace(TINY, games=128, updates=12, learning_rate=1e-2)
    free, held = (train_policy(tmp_path / str(n), replace(settings, naturalness=n)) for n in (0, 100))
    assert free.survived[1] > free.survived[0] + 0.2 and abs(held.survived[1] - held.survived[0]) < 0.15
    assert len(dwenv.load_deck(tmp_path / "0" / "held-out.txt")) == round(0.2 * len(DECK))


def test_an_interrupted_run_resumes_to_the_same_speaker_and_names_a_users_table(tmp_path):
    words = dwenv.load_vocabulary(1500, "en")
    VectorTable(words, load_vectors("corpus", "en").embed(words)[:, :32], models=("mine",)).save(tmp_path / "mine.npz")
    options = {
        "deck": DECK[:100],
        "vocabulary": 1500,
        "listeners": (str(tmp_path / "mine.npz"),),
        "rules": "meta,slots=3,rounds=3",
    }
    settings = LeagueSettings(seasons=2, updates=2, games=16, study=40, **options)

    def interrupt(season, total):
        if season == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_league(tmp_path / "cut", settings, progress=interrupt)
    cut, whole = (train_league(tmp_path / name, settings) for name in ("cut", "whole"))
    (tmp_path / "mine.npz").unlink()
    first, second = (np.load(tmp_path / name / "speaker.npz")["speaker.0"] for name in ("cut", "whole"))
    assert np.allclose(first, second, atol=1e-5) and cut.survived == pytest.approx(whole.survived, abs=0.05)
    assert "mine" in make_agent(cut.agent, "en").provenance("en").models


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_small_bundled_tables_can_be_listeners(tmp_path, lang):
    settings = PolicySettings(lang=lang, updates=0, games=2, listeners=("labse",), test_listeners=("distiluse",))
    assert (
        "sentence-transformers/LaBSE"
        in make_agent(train_policy(tmp_path, settings).agent, lang).provenance(lang).models
    )


def test_a_warm_start_learns_the_recorded_style(tmp_path):
    tournament("embedding", deals=60, deck=DECK, out=tmp_path / "games")
    attributes = dwenv.load_vocabulary("broad", "en")

    def share_of_near_words(settings, name):
        played = agent_views(make_agent(train_policy(tmp_path / name, settings).agent, "en"), lang="en")
        return np.mean([clue not in attributes for view, move in played if view.role == "encoder" for clue in move])

    warm = share_of_near_words(replace(TINY, warm_start=str(tmp_path / "games")), "warm")
    assert warm > 0.5 > 0.1 > share_of_near_words(TINY, "cold")


def test_mistakes_are_named(tmp_path, league, dwenv_cli):
    VectorTable(["a"], [[1.0]], models=load_vectors("stranger").models).save(tmp_path / "copy.npz")
    for arguments, message in (
        ("train policy --out a --listener stranger", "stranger's model"),
        ("train league --out a --test-listener judge", "stranger's model"),
        ("train policy --out a --listener copy.npz", "stranger's model"),
        ("train policy --out a --games 0", "games must be between"),
        ("tournament policy,path=.", "has no speaker.json"),
        (f"tournament {league[0].agent}", "trained for --lang en"),
    ):
        status, _, err = dwenv_cli(*arguments.split())
        assert status == 2 and message in err
