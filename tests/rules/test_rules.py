from collections import Counter
from itertools import product

import pytest
from support import DEAL, RULES, cases, play_script, scripted_move

import dwenv
from dwenv import engine
from dwenv.rules.clues import clue_fault
from dwenv.rules.deals import check_deal, draw_deal
from dwenv.rules.outcomes import Outcome, Tokens
from dwenv.rules.sets import CODES, RULE_SETS

# Rows are red's (interceptions, miscommunications), from 00 to 22, and columns blue's.
# R and B win outright, r and b on points, and k goes to keyword guessing.
FINAL_STATES = """
    k r R b k R B B k
    b k R b b R B B b
    B B k B B b B B b
    r r R k r R B B r
    k r R b k R B B k
    B B r B B k B B b
    R R R R R R k r r
    R R R R R R b k r
    k r r b k r b b k
""".split()


def test_the_table_has_the_rulebooks_counts():
    kinds = Counter("outright" if mark in "RB" else "keywords" if mark == "k" else "points" for mark in FINAL_STATES)
    assert kinds == {"outright": 40, "points": 26, "keywords": 15}


@pytest.mark.parametrize(("tokens", "mark"), list(zip(product(range(3), repeat=4), FINAL_STATES, strict=True)))
def test_each_final_token_state(tokens, mark):
    red_cracks, red_misses, blue_cracks, blue_misses = tokens
    misses = {(0, 1 + n) for n in range(red_misses)} | {(1, 1 + n) for n in range(blue_misses)}
    cracks = {(1, 1 + n) for n in range(red_cracks)} | {(0, 1 + n) for n in range(blue_cracks)}
    state = play_script("tabletop", misses, cracks)
    assert state.board.tokens == (Tokens(*tokens[:2]), Tokens(*tokens[2:]))
    assert state.board.round == (3 if 2 in tokens else 8)
    assert state.outcome.winner == {"r": "red", "b": "blue", "k": None}[mark.lower()]
    assert (state.outcome.reason == "points") == (mark in "rb")
    assert bool(state.keyword_guesses) == (mark == "k")
    without_tie_break = play_script("dogwhistle", misses, cracks)
    assert (without_tie_break.outcome, without_tie_break.keyword_guesses) == (state.outcome, ())


@pytest.mark.parametrize(
    ("rules", "misses", "cracks", "outcome", "rounds"),
    [
        ("tabletop3", [], [], ("red", "survival"), 5),
        ("tabletop3", [0], [3], ("blue", "tokens"), 4),
        ("tabletop3", [4], [4], ("blue", "tokens"), 5),
        ("tabletop3", [], [0, 1], ("red", "survival"), 5),
        ("meta", [0], [3], ("red", "survival"), 8),
        ("meta", [], [0, 1], ("blue", "interceptions"), 2),
        ("meta", [2, 7], [], ("blue", "miscommunications"), 8),
    ],
)
def test_three_player_endings(rules, misses, cracks, outcome, rounds):
    state = play_script(rules, {(0, round) for round in misses}, {(0, round) for round in cracks})
    assert (state.outcome, state.board.round) == (Outcome(*outcome), rounds)


@pytest.mark.parametrize(
    ("rules", "encoders"),
    [("dogwhistle", "red_0 red_1 red_0"), ("tabletop3", "red_0 red_1 red_0"), ("meta", "red_0 red_0 red_0")],
)
def test_who_encodes(rules, encoders):
    states = [play_script(rules, until=lambda state, n=n: state.board.round == n) for n in range(3)]
    assert [state.waiting[0] for state in states] == [(seat, "encoder") for seat in encoders.split()]


def test_keyword_guesses_count_by_slot_and_ignore_case():
    state = play_script("tabletop", until=lambda state: state.waiting[0][1] == "keyword_guesser")
    assert [seat for seat, _ in state.waiting] == ["red_0", "blue_0"]
    state = engine.play(state, "red_0", ("doctor", "moon", "winter", "train"))
    state = engine.play(state, "blue_0", ("CAT", "", "", ""))
    assert state.outcome == Outcome("blue", "keywords")


def test_a_played_out_game_keeps_the_outcome_that_would_have_ended_it():
    misses = {(0, 0), (0, 1), *((1, round) for round in range(2, 8))}
    state = play_script("dogwhistle", misses, play_out=True)
    assert (state.board.round, state.outcome) == (8, Outcome("blue", "miscommunications"))


@pytest.mark.parametrize(
    ("clue", "keyword", "rules", "broken"),
    [
        ("", "cat", "meta", "empty"),
        (" \u3000", "cat", "meta", "empty"),
        ("x" * 64, "cat", "meta", None),
        ("x" * 65, "cat", "meta", "too_long"),
        ("🐈 3.14", "cat", "meta", None),
        ("ＣＡＴ", "cat", "dogwhistle", "keyword"),
        ("the cat's hat", "cat", "meta", "keyword"),
        ("我的cat", "Cat", "dogwhistle", "keyword"),
        ("cats", "cat", "meta", "keyword"),
        ("boxes", "box", "meta", "keyword"),
        ("cherries", "cherry", "meta", "keyword"),
        ("STRASSE", "straße", "meta", "keyword"),
        ("catalogue", "cat", "dogwhistle", None),
        ("planes", "plan", "meta", None),
        ("ice-creams", "ice cream", "meta", "keyword"),
        ("cream", "ice cream", "meta", None),
        ("汽车", "出租车", "dogwhistle", "keyword"),
        ("汽车", "出租车", "tabletop", None),
        ("出租车司机", "出租车", "tabletop", "keyword"),
        ("\u200b", "cat", "meta", "empty"),
        ("a big c.a.n.d.l.e", "candle", "meta", "keyword"),
        ("rain-bows", "rainbow", "meta", "keyword"),
        ("to be an actor", "bean", "meta", None),
        ("a bird's wing", "swing", "meta", None),
        ("火车", "火車", "tabletop", "keyword"),
        *(
            (each["clue"], each["keyword"], each["rules"], "keyword" if each["expected"] == "illegal" else None)
            for each in cases("clues.jsonl")
        ),
        ("招招手", "出租车", "dogwhistle", None),
    ],
)
def test_clue_legality(clue, keyword, rules, broken):
    fault = clue_fault(clue, ("moon", keyword), RULE_SETS[rules])
    assert (fault and fault.rule) == broken
    if broken in (None, "keyword"):
        assert len(dwenv.Vocabulary([clue]).banned_by((keyword,), RULE_SETS[rules].bans_characters)) == bool(broken)


@pytest.mark.parametrize("rules", RULES)
def test_repeating_a_clue(rules):
    state = play_script(rules, until=lambda state: state.board.round == 1)
    for clues in (("RED0A", "x", "y"), ("x", "y", "X")):
        faults = engine.play(state, state.waiting[0][0], clues).faults
        assert [fault.rule for fault in faults] == ([] if rules in ("dogwhistle", "meta") else ["repeated_clue"])
    assert not engine.play(state, state.waiting[0][0], ("blue0a", "x", "y")).faults


@pytest.mark.parametrize(("round", "conceded"), [(0, 0), (1, 1)])
def test_an_illegal_clue_forfeits_the_turn_and_shows_nothing(round, conceded):
    state = play_script("dogwhistle", until=lambda state: state.board.round == round)
    encoder = state.waiting[0][0]
    state = engine.play(state, encoder, ("secret", "piano", "words"))
    while state.board.round == round:
        assert all("secret" not in repr(engine.view(state, seat)) for seat in RULE_SETS["dogwhistle"].seats)
        state = engine.play(state, state.waiting[0][0], scripted_move(state, state.waiting[0][0]))
    assert state.board.tokens == (Tokens(0, 1), Tokens(conceded, 0))
    assert "secret" not in repr(state.board)
    assert [(fault.seat, fault.rule) for fault in engine.record(state).faults] == [(encoder, "keyword")]


@pytest.mark.parametrize("guess", [(0, 0, 1), (0, 1), (0, 1, 4), "012", None, 7, [[0], [1], [2]], {0, 1, 2}])
def test_an_illegal_guess_is_a_wrong_guess(guess):
    state = play_script("tabletop3", until=lambda state: state.waiting[0][1] == "decoder")
    after = engine.play(state, "red_1", guess)
    assert (after.board.tokens[0], after.faults[0].seat) == (Tokens(0, 1), "red_1")
    with pytest.raises(dwenv.IllegalMoveError if guess == (0, 0, 1) else dwenv.MalformedMoveError):
        engine.play(state, "red_1", guess, strict=True)


@pytest.mark.parametrize("clues", ["abc", ("a", "b"), ("a", "b", 3), ("a", "b", "\ud800"), None])
def test_malformed_clues(clues):
    with pytest.raises(dwenv.MalformedMoveError):
        engine.play(engine.start(DEAL, RULE_SETS["dogwhistle"]), "red_0", clues, strict=True)


def test_only_a_waiting_seat_may_move():
    with pytest.raises(dwenv.DwenvError, match="red_1 has no move"):
        engine.play(engine.start(DEAL, RULE_SETS["dogwhistle"]), "red_1", (0, 1, 2))


@pytest.mark.parametrize("rules", RULES)
def test_deals_are_valid_and_use_every_code(rules):
    deck = dwenv.load_deck("abcdefgh".replace("", " ").split())
    deals = [draw_deal(deck, RULE_SETS[rules], 0, number) for number in range(100)]
    assert [check_deal(deal, RULE_SETS[rules]) for deal in deals] == deals
    assert len(set(deals)) == 100
    assert {code for deal in deals for code in deal.codes[0]} == set(CODES)


@pytest.mark.parametrize(
    ("deal", "message"),
    [
        (dwenv.Deal((("a", "b", "c", "A"),), DEAL.codes), "distinct keywords"),
        (dwenv.Deal(DEAL.keywords, (CODES[:3],)), "8 codes"),
        (dwenv.Deal(DEAL.keywords, ((CODES[0],) * 8,)), "may not repeat"),
    ],
)
def test_a_bad_deal_is_refused(deal, message):
    with pytest.raises(dwenv.DwenvError, match=message):
        dwenv.text_env(rules="meta").reset(options={"deal": deal})
