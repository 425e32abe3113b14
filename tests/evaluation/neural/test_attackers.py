"""The benchmark's attackers, against speakers whose weakness is known."""

import controls
import numpy as np
import pytest
import torch
from msgspec.structs import replace

import dwenv
from dwenv.agents import TurnBatch, make_agent
from dwenv.agents.listeners.bayesian.usage import with_plain_clues
from dwenv.evaluation.benchmarking.guessing import Guesses, guess
from dwenv.evaluation.benchmarking.scores import share_guessed
from dwenv.evaluation.runs.runner import Run
from dwenv.training.cracker import attackers

TRIED = 200


def play(speaker, studied, **options):
    options = {"deals": TRIED + studied, "lang": "en", "rules": "dogwhistle,players=3,rounds=4"} | options
    return Run.of_one_team("training", speaker, "random", "random", **options).in_order()


def cracked(attacker, games, deck=None):
    studied = make_agent(attacker, "en", deck=deck).fit(games[TRIED:], np.random.default_rng(0))
    return share_guessed(guess(Guesses(""), studied, "interceptor", games, range(TRIED)), games)[0]


def test_the_learners_come_within_three_points_of_the_optimal_attacker():
    deck = dwenv.load_deck(lang="en")[::12]
    games = play(controls.Codebook(), 1500, deck=deck)
    optimal = cracked(controls.OptimalAttacker(), games, deck)
    assert optimal > 0.2
    assert min(cracked(f"attacker,kind={kind}", games, deck) for kind in ("studied", "bayesian")) > optimal - 0.03
    assert cracked("attacker,kind=no-deck", games, deck) < optimal - 0.03


def test_the_bayesian_attacker_beats_the_cracker_on_broad_even_if_every_clue_is_decorated():
    def decorated(game, number):
        turns = [
            replace(turn, clues=tuple(f"{clue} {number} xcommunicationx" for clue in turn.clues)) for turn in game.turns
        ]
        return replace(game, turns=tuple(turns))

    deck = dwenv.load_deck(lang="en")[::4]
    games = play("broad", 1000, deck=deck)
    disguised = [decorated(game, number) for number, game in enumerate(games)]
    assert cracked("attacker,kind=bayesian", disguised, deck) > cracked("attacker", games, deck) + 0.05


def test_the_bayesian_attacker_takes_other_rules_and_forfeits_and_each_turn_by_itself():
    class Forfeits(controls.Codebook):
        def encode(self, view, rng):
            return super().encode(view, rng) if rng.random() < 0.9 else []

    deck = dwenv.load_deck(lang="en")[::24]
    games = play(Forfeits(), 500, deck=deck, rules="dogwhistle,players=3,rounds=5,slots=5,code_length=2")
    attacker = make_agent("attacker,kind=bayesian", "en", deck=deck).fit(games[TRIED:], np.random.default_rng(0))
    views, turns = zip(*(pair for game in games[:TRIED] for pair in game.views("interceptor")), strict=True)
    guesses = attacker.intercept_batch(views, [None] * len(views))
    optimal = make_agent(controls.OptimalAttacker(), "en", deck=deck).intercept_batch(views, [None] * len(views))
    codes = [turn.code for turn in turns]
    assert np.equal(guesses, codes).all(axis=1).mean() > np.equal(optimal, codes).all(axis=1).mean() - 0.04 > 1 / 20
    assert [attacker.intercept(view, None) for view in views[:20]] == guesses[:20]


def test_the_bayesian_attacker_stays_a_cracker_if_the_games_are_few_or_the_words_are_many():
    attacker, rng = make_agent("attacker,kind=bayesian", "en"), np.random.default_rng(0)
    assert attacker.fit(play("broad", 0), rng) is attacker and attacker.fit(play("random", 400), rng) is attacker


def test_the_bayesian_attacker_stays_a_cracker_if_the_keywords_are_foreign_or_the_turns_are_forfeited():
    class NearlySilent(controls.Codebook):
        def encode(self, view, rng):
            return super().encode(view, rng) if rng.random() < 0.1 else []

    deck, rng = dwenv.load_deck(lang="en"), np.random.default_rng(0)
    attacker, games = make_agent("attacker,kind=bayesian", "en", deck=deck[1::24]), play("broad", 300, deck=deck[::24])
    assert attacker.fit(games, rng) is attacker
    attacker = make_agent("attacker,kind=bayesian", "en", deck=deck[::24])
    forfeited_first = sorted(play(NearlySilent(), 300, deck=deck[::24]), key=lambda game: -len(game.faults))
    assert attacker.fit(forfeited_first, rng) is attacker


@pytest.mark.parametrize(
    ("lang", "text", "plain"),
    [
        ("en", "Metal 42", "metal"),
        ("en", "metal xcommunicationx", "metal"),
        ("en", "7 loud-metal", "loud metal"),
        ("en", "a bored xyzzy", "a bored xyzzy"),
        ("zh", "金屬42的", "金属"),
    ],
)
def test_a_new_text_counts_as_the_attributes_among_its_words(lang, text, plain):
    view = dwenv.InterceptorView(lang=lang, clues=(text,) * 3)
    turns = with_plain_clues(TurnBatch.of([view]))
    assert sorted(turns.texts(turns.clues)[0][0].split()) == sorted(plain.split())


def test_a_clue_that_is_longer_when_folded_can_be_studied():
    games = play("broad", 300, deck=(deck := dwenv.load_deck(lang="en")[::24]))
    first = replace(games[0].turns[0], clues=("…" * 30, *games[0].turns[0].clues[1:]))
    games[0] = replace(games[0], turns=(first, *games[0].turns[1:]))
    attacker = make_agent("attacker,kind=bayesian", "en", deck=deck)
    assert attacker.fit(games, np.random.default_rng(0)) is not attacker


@pytest.mark.parametrize(("kind", "trainer"), [("studied", "study"), ("bayesian", "clone")])
def test_an_attacker_studies_on_one_thread_so_that_the_cores_do_not_change_its_guesses(kind, trainer, monkeypatch):
    during, before = [], torch.get_num_threads()
    monkeypatch.setattr(attackers, trainer, lambda *arguments: during.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    make_agent(f"attacker,kind={kind}", "en").fit(play("embedding", 0), np.random.default_rng(0))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (during, after) == ([1], 2)


def test_a_decoy_by_place_and_noise_in_round_1_are_seen_through():
    # Two slots are left for the decoy, and early on some have had only decoys, so about a third is the most.
    games = play(controls.DecoyByPlace(), 400, vocabulary=3000)
    assert cracked("attacker", games) > 0.28 > cracked("embedding", games) + 0.05
    # Round 2 has only noise to go by, so two thirds is the most.
    assert cracked("attacker", play(controls.NoiseInRound1(), 400)) > 0.58


def test_a_slot_that_spelling_gives_away_is_found():
    games = play(controls.SlotByInitial(), 200, vocabulary=3000)
    assert min(cracked(f"attacker,kind={kind}", games) for kind in ("studied", "spelling")) > 0.95


@pytest.mark.parametrize("kind", ["studied", "unstudied", "no-deck", "spelling"])
def test_random_clues_stay_at_chance(kind):
    assert cracked(f"attacker,kind={kind}", play("random", 200, vocabulary=1000)) < 0.07
