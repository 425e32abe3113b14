import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch

import dwenv
from dwenv.evaluation import tournament

DECK = dwenv.load_deck(lang="en")[::12]


def make(interceptor="adaptive", games=128, **options):
    options = {"rules": "dogwhistle,rounds=4", "play_out": True, "vocabulary": "broad", "deck": DECK} | options
    return gymnasium.make_vec("dwenv/BatchedEncoder-v0", games, interceptor=interceptor, **options)


def play_a_codebook(envs, games, seed=0):
    """Each keyword has three meaningless words. Gives the attacker's mean belief in each game's last code."""
    (seen, _), rng, beliefs = envs.reset(seed=seed), np.random.default_rng(seed), []
    book = np.random.default_rng(1).integers(len(envs.setup.vocabulary), size=(len(envs.layout.texts), 3))
    for _ in range(13 * games):
        targets = envs.layout.split(seen)["target"].astype(int)
        seen, _, ended, _, info = envs.step(book[targets, rng.integers(3, size=len(targets))])
        if ended.all():
            beliefs.append(info["crack_probability"].mean())
    return beliefs, info


def test_it_learns_a_speaker_as_the_games_go_on_and_can_be_saved(tmp_path):
    envs = make()
    with torch.inference_mode():
        beliefs, _ = play_a_codebook(envs, 24)
    assert beliefs[-1] > 0.8 and beliefs[-1] > beliefs[0] + 0.3

    (tmp_path / "attacker").mkdir()
    (tmp_path / "attacker" / "my-policy.pt").touch()
    envs.attacker.save(tmp_path / "attacker")
    assert play_a_codebook(make(f"adaptive,path={tmp_path / 'attacker'}"), 1, seed=5)[0][0] > 0.8
    assert not tournament(f"cracker,path={tmp_path / 'attacker'}", lang="en", deals=2).forfeits


def test_info_and_beliefs_show_what_a_turn_gave_away():
    envs = make(games=64, ratings=True)
    seen, _ = envs.reset(seed=0)
    for step in range(6):
        seen, _, _, _, info = envs.step((envs.features.split(seen)["target"] * seen["action_mask"]).argmax(axis=1))
        assert info["keyword_bits"].any() == (step % 3 == 2)
        if step == 2:
            assert info["keyword_bits"].mean() > 5 and abs(info["code_bits"].mean()) < 0.5
    assert (
        np.allclose(2 ** info["code_bits"] / 24, info["crack_probability"], atol=1e-5) and info["code_bits"].mean() > 2
    )
    keywords = [[*map(envs.setup.deck.find, envs.record(game).keywords[0])] for game in range(64)]
    assert np.take_along_axis(envs.attacker_beliefs(), np.array(keywords)[..., None], axis=2).mean() > 5 / len(DECK)

    actions = np.arange(64)
    for twin in (copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))):
        assert np.allclose(twin.attacker_beliefs(), envs.attacker_beliefs(), atol=1e-4)
        assert twin.step(actions)[1].shape == (64,)


def test_it_is_refused_where_it_could_not_learn():
    with pytest.raises(dwenv.DwenvError, match="only as the interceptor of a batched environment"):
        tournament("adaptive")
    with pytest.raises(dwenv.DwenvError, match="partners that play on arrays"):
        make(decoder="cipher")
    with pytest.raises(dwenv.DwenvError, match="has beliefs to give"):
        make("embedding").attacker_beliefs()
