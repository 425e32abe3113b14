"""The benchmark's arithmetic, on games whose guesses are set by hand."""

import numpy as np
import pytest
from msgspec.structs import replace

from dwenv.evaluation.benchmarking.guessing import Guesses
from dwenv.evaluation.benchmarking.protocol import frozen_protocol
from dwenv.evaluation.benchmarking.scores import Scorer, rounds_survived
from dwenv.evaluation.html.charts import spread_labels
from dwenv.rules.board import Turn
from dwenv.rules.records import Record
from dwenv.rules.sets import CODES, rule_set

PROTOCOL = replace(frozen_protocol("en", "full"), study=200, validation=100, trial=100)
TRIAL = set(PROTOCOL.trial_games())


def games(is_decoded=lambda game, round: True):
    """Every code is number 0, and the live interceptor never finds it."""

    def turn(game, round):
        return Turn(round, "red", CODES[0], ("a", "b", "c"), CODES[not is_decoded(game, round)], CODES[1], round > 0)

    fields = {"version": 1, "rules": PROTOCOL.rules, "lang": "en", "keywords": ()}
    return [Record(turns=tuple(turn(game, round) for round in range(8)), **fields) for game in range(PROTOCOL.games)]


def attacker(is_right=lambda game, round: False):
    return Guesses("", {game: [int(not is_right(game, round)) for round in range(8)] for game in range(PROTOCOL.games)})


def scorer(played, **attackers):
    weak = dict.fromkeys(("studied", "unstudied", "no-deck", "spelling"), attacker())
    return Scorer(PROTOCOL, played, weak | {"bayesian": attacker(lambda game, round: round == 7)} | attackers)


@pytest.mark.parametrize(
    ("rules", "missed", "cracked", "expected"),
    [
        ("dogwhistle", "........", "........", 8),
        ("dogwhistle", "xx......", "........", 1),
        ("dogwhistle", "x......x", "...x....", 7),
        ("dogwhistle", "..x.....", ".x..x...", 4),
        ("dogwhistle,pools_tokens=true", "..x.....", ".x..x...", 2),
    ],
)
def test_rounds_survived(rules, missed, cracked, expected):
    missed, cracked = (np.array([[mark == "x" for mark in marks]]) for marks in (missed, cracked))
    assert rounds_survived(rule_set(rules), ~missed, cracked).tolist() == [expected]


def test_the_attacker_is_chosen_on_validation_and_never_turn_by_turn():
    odd = attacker(lambda game, round: round % 2)
    even = attacker(lambda game, round: round % 2 == 0)
    lucky = attacker(lambda game, round: game in TRIAL)
    scored = scorer(games(), studied=even, spelling=lucky, mine=odd)
    figures = {name: value for name, (value, _) in scored.figures().items()}
    assert scored.best.attacker == "mine" and dict(scored.attackers())["spelling"].cracked == 1
    assert figures == pytest.approx(
        {"survived": 3, "decoded": 1, "cracked": 4 / 7, "edge": 3 / 7, "cracked_unknown_deck": 0}
    )
    assert [each.surviving for each in scored.rounds()] == [1, 1, 1, 0, 0, 0, 0, 0]


def test_a_figure_that_may_be_too_good_is_flagged():
    half = attacker(lambda game, round: game % 2)
    assert not list(scorer(games(), studied=half).flags("studied", half, None))
    [flag] = scorer(games(), studied=half).flags("studied", attacker(lambda game, round: game % 4 == 1), None)
    assert "rises steeply" in flag
    flag, _ = scorer(games(lambda game, round: game in TRIAL or round % 2)).flags("studied", attacker(), None)
    assert "unlike the study" in flag and "+50" in flag
    misled_in_trial = attacker(lambda game, round: game not in TRIAL)
    [flag] = scorer(games(), studied=misled_in_trial).flags("studied", misled_in_trial, None)
    assert "6.0 rounds more than on validation" in flag
    [flag] = scorer(games()).flags("studied", attacker(), half)
    assert "not those of this judge" in flag
    [flag] = scorer(games(), bayesian=attacker()).flags("studied", attacker(), None)
    assert "could not model it" in flag
    [flag] = scorer(games(), unstudied=attacker(lambda game, round: round == 6)).flags("studied", attacker(), None)
    assert "could not model it" in flag


@pytest.mark.parametrize("size", ["full", "small"])
def test_every_game_has_one_use_and_the_uses_are_mixed(size):
    protocol = frozen_protocol("zh", size)
    splits = protocol.splits(games())
    tried = np.concatenate([split.trial for split in splits])
    assert len(set(tried)) == len(tried) == {"full": 1000, "small": 125}[size]
    assert all(set(split.study).isdisjoint([*split.trial, *split.validation]) for split in splits)
    assert len(splits[0].study) == {"full": 8000, "small": 100}[size]
    assert splits[0].trial.mean() == pytest.approx(protocol.games / 2, rel=0.2)


def test_an_entrant_cannot_know_its_validation_games_before_its_last_clue():
    played = games()
    last = replace(played[-1], turns=(*played[-1].turns[:-1], replace(played[-1].turns[-1], clues=("a", "b", "d"))))
    [first], [second] = PROTOCOL.splits(played), PROTOCOL.splits([*played[:-1], last])
    assert set(first.trial) == set(second.trial) == TRIAL and TRIAL.isdisjoint(first.validation)
    assert len(set(first.validation) & set(second.validation)) < 50


def test_labels_keep_their_order_and_do_not_overlap():
    assert spread_labels([0.5, 0.0, 0.0, 1.0, 0.98], 0.1) == pytest.approx([0.5, 0.1, 0.0, 1.0, 0.9])
