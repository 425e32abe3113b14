"""The benchmark's attackers, against speakers whose weakness is known."""

import controls
import numpy as np
import pytest

import dwenv
from dwenv.agents import make_agent
from dwenv.evaluation.benchmarking.guessing import Guesses, guess
from dwenv.evaluation.benchmarking.scores import share_guessed
from dwenv.evaluation.runs.runner import Run

TRIED = 200


def play(speaker, studied, **options):
    options |= {"deals": TRIED + studied, "lang": "en", "rules": "dogwhistle,players=3,rounds=4"}
    return Run.of_one_team("training", speaker, "random", "random", **options).in_order()


def cracked(attacker, games, deck=None):
    studied = make_agent(attacker, "en", deck=deck).fit(games[TRIED:], np.random.default_rng(0))
    return share_guessed(guess(Guesses(""), studied, "interceptor", games, range(TRIED)), games)[0]


def test_the_strongest_comes_within_three_points_of_the_optimal_attacker():
    deck = dwenv.load_deck(lang="en")[::12]
    games = play(controls.Codebook(), 1500, deck=deck)
    optimal = cracked(controls.OptimalAttacker(), games, deck)
    assert optimal > 0.2 and cracked("attacker", games, deck) > optimal - 0.03
    assert cracked("attacker,kind=no-deck", games, deck) < optimal - 0.03


def test_a_decoy_by_place_and_noise_in_round_1_are_seen_through():
    # Two slots are left for the decoy, and early on some have had only decoys, so about a third is the most.
    games = play(controls.DecoyByPlace(), 400, vocabulary=3000)
    assert cracked("attacker", games) > 0.28 > cracked("embedding", games) + 0.05
    # Round 2 has only noise to go by, so two thirds is the most.
    assert cracked("attacker", play(controls.NoiseInRound1(), 400)) > 0.58


def test_a_slot_that_spelling_gives_away_is_found():
    games = play(controls.SlotByInitial(), 200, vocabulary=3000)
    assert min(cracked(f"attacker,kind={kind}", games) for kind in ("strongest", "spelling")) > 0.95


@pytest.mark.parametrize("kind", ["strongest", "unstudied", "no-deck", "spelling"])
def test_random_clues_stay_at_chance(kind):
    assert cracked(f"attacker,kind={kind}", play("random", 200, vocabulary=1000)) < 0.07
