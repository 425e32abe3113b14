"""A wrong kind of argument to a public function is named, and the kinds that make sense pass."""

import gymnasium
import numpy as np
import pytest

import dwenv
from dwenv import agents, evaluation, replays, training
from dwenv.evaluation.html import write_viewer


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dwenv.env(rules=3), "rules must be a string or a dwenv RuleSet, not 3"),
        (lambda: dwenv.env(deck=7), "deck must be"),
        (lambda: dwenv.env(vocabulary=2.5), "vocabulary must be"),
        (lambda: dwenv.text_env(strict="no"), "strict must be True or False"),
        (lambda: dwenv.text_env().reset(options=[1]), "options must be a dict"),
        (lambda: dwenv.vector_env("8"), "n must be a whole number"),
        (lambda: dwenv.load_deck().split("half"), "held_out must be a number"),
        (lambda: dwenv.split_observation([0] * 133), "must be an array"),
        (lambda: gymnasium.make("dwenv/Decoder-v0", encoder=3), "encoder must be"),
        (lambda: agents.make_agent(agents.Agent), "spec must be a string or a dwenv Agent"),
        (lambda: agents.load_vectors(None), "source must be"),
        (lambda: agents.EmbeddingAgent(5), "vectors must be"),
        (lambda: replays.read_games(None), "path must be"),
        (lambda: replays.replay_env([1]), "each game must be a dwenv Record"),
        (lambda: replays.write_records("x.jsonl", ["game"]), "each game must be"),
        (lambda: write_viewer("x.html", 3, "title"), "records must be a list"),
        (lambda: evaluation.tournament([1, 2]), "each agent must be"),
        (lambda: evaluation.tournament(deals="10"), "deals must be a whole number"),
        (lambda: evaluation.tournament(deal=10), "unknown option 'deal'; choose from"),
        (lambda: evaluation.crossplay(None), "specs must be"),
        (lambda: evaluation.evaluate("x", task=1), "task must be a string or None"),
        (lambda: evaluation.host("me"), "person must be a function"),
        (lambda: evaluation.report(1), "folder must be"),
        (lambda: training.Schedule(steps="9"), "steps must be"),
        (lambda: training.PolicySettings(listeners="a.npz"), "listeners must be a list"),
    ],
)
def test_it_is_named(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dwenv.DwenvError, match=message) as raised:
        call()
    assert isinstance(raised.value, TypeError) and not list(tmp_path.iterdir())


def test_numpy_numbers_and_any_iterable_pass():
    results = evaluation.tournament(
        iter(["random"]), deals=np.int8(2), self_play=np.True_, deck=np.array([*"abcdefgh"])
    )
    assert results.games == 4
