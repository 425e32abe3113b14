"""The text, index, parallel and vector environments play the same random games, illegal moves and all."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import RULES, rules_of_any_size

import dwenv
from dwenv.rules.deals import draw_deal
from dwenv.rules.sets import RULE_SETS, TEAM_INDEX

GAMES = 2500
DECK = dwenv.load_deck("火车 大海 医生 钢琴 面包 月亮 老虎 雨伞 cat box moon train".split())
VOCABULARY = dwenv.load_vocabulary([*DECK, "汽车", "cats", "boxes", "火车站", *(f"word{n}" for n in range(400))])
V = len(VOCABULARY)


def script(rules, games):
    """Deals, and every move that their games could need. Some are out of range, and many guesses are right."""
    rng, teams = np.random.default_rng(0), len(rules.encoding_teams)
    deals = [draw_deal(DECK, rules, 0, number) for number in range(games)]
    codes = np.array([[[rules.code_numbers[code] for code in row] for row in deal.codes] for deal in deals])
    moves = {
        "clues": rng.integers(V + 2, size=(*codes.shape, rules.code_length)),
        "keywords": rng.integers(-1, 12, size=(games, teams, rules.slots)),
    }
    for name, share_right in (("decode", 0.8), ("intercept", 0.25)):
        moves[name] = np.where(
            rng.random(codes.shape) < share_right, codes, rng.integers(-1, len(rules.codes) + 2, size=codes.shape)
        )
    return deals, moves


def move_for(view, moves, game):
    """Word ids, or a code's number."""
    own = TEAM_INDEX[view.team]
    if view.role == "keyword_guesser":
        return moves["keywords"][game, 1 - own].tolist()
    name, team = {"encoder": ("clues", own), "decoder": ("decode", own), "interceptor": ("intercept", 1 - own)}[
        view.role
    ]
    return moves[name][game, team, view.round].tolist()


def action_for(env, seat, moves, game):
    view = env.view(seat)
    first_word = len(env.layout.codes)
    move = move_for(view, moves, game) if view.role else first_word + V
    return first_word + move[len(env.draft(seat))] if isinstance(move, list) else move


def play_text(env, deal, moves, game):
    env.reset(options={"deal": deal})
    paid, codes = np.zeros(2), env.setup.rules.codes
    while not env.terminations["red_0"]:
        move = move_for(env.view(env.agent_selection), moves, game)
        if isinstance(move, list):
            env.step([VOCABULARY[at] if 0 <= at < V else None for at in move])
        else:
            env.step(codes[move] if 0 <= move < len(codes) else "no idea")
        paid += env.rewards["red_0"], env.rewards["blue_0"]
    return env.record(), paid


def play_index(env, deal, moves, game):
    env.reset(options={"deal": deal})
    while not env.terminations["red_0"]:
        env.step(action_for(env, env.agent_selection, moves, game))
    return env.record()


def play_parallel(env, deal, moves, game):
    env.reset(options={"deal": deal})
    while env.agents:
        env.step({seat: action_for(env, seat, moves, game) for seat in env.agents})
    return env.record()


def vector_actions(env, seen, moves):
    rounds = np.minimum(seen["encoder"]["round"], env.setup.rules.rounds - 1)
    return {
        name: each if name == "keywords" else each[np.arange(env.num_envs), :, rounds] for name, each in moves.items()
    }


def play_vector(env, deals, moves):
    seen, _ = env.reset(options={"deals": deals})
    results, paid = {}, np.zeros((env.num_envs, 2))
    while len(results) < env.num_envs:
        seen, rewards, over, _, info = env.step(vector_actions(env, seen, moves))
        paid += rewards
        for game in set(np.flatnonzero(over).tolist()) - results.keys():
            tokens = seen["encoder"]["tokens"][game].tolist()
            results[game] = tokens, info["payoff"][game], paid[game].copy(), env.record(game) if game < 200 else None
    return results


def without_causes(record):
    return replace(record, faults=tuple((fault.round, fault.seat, fault.role) for fault in record.faults))


def agreed_records(rules, games, **options):
    options |= {"rules": rules, "deck": DECK, "vocabulary": VOCABULARY}
    deals, moves = script(rules, games)
    text, index, parallel = (make(**options) for make in (dwenv.text_env, dwenv.env, dwenv.parallel_env))
    vectored = play_vector(dwenv.vector_env(games, **options), deals, moves)
    for game, deal in enumerate(deals):
        record, paid = play_text(text, deal, moves, game)
        others = [play_index(index, deal, moves, game), play_parallel(parallel, deal, moves, game)]
        tokens, payoff, vector_paid, vector_record = vectored[game]
        assert tokens == [[side.interceptions, side.miscommunications] for side in record.tokens]
        assert payoff == record.outcome.payoff("red")
        assert abs(vector_paid - paid).max() < 1e-5
        others.append(vector_record)
        assert all(without_causes(other) == without_causes(record) for other in others if other)
        yield record


@pytest.mark.slow
@pytest.mark.parametrize("rules", RULES)
def test_all_four_agree_on_every_kind_of_ending(rules):
    records = list(agreed_records(RULE_SETS[rules], GAMES, reward="tokens"))
    reasons = {record.outcome.reason for record in records}
    assert len(reasons) == {"dogwhistle": 4, "tabletop": 5, "tabletop3": 4, "meta": 3}[rules]
    broken = {fault.rule for record in records for fault in record.faults}
    assert broken == {"keyword", "malformed", *(["repeated_clue"] if "tabletop" in rules else [])}


@pytest.mark.parametrize("rules", RULES)
def test_all_four_agree_on_games_played_out(rules):
    records = agreed_records(RULE_SETS[rules], 100, reward="clues", play_out=True)
    assert {record.turns[-1].round + 1 for record in records} == {RULE_SETS[rules].rounds}


@settings(max_examples=100)
@given(rules_of_any_size(32), st.sampled_from(["tokens", "clues"]), st.booleans())
def test_they_agree_at_any_size(rules, reward, play_out):
    assert {record.rules for record in agreed_records(rules, 5, reward=reward, play_out=play_out)} == {rules.name}


@pytest.mark.parametrize("rules", RULES)
def test_the_vector_environment_shows_what_the_parallel_one_does(rules):
    options = {"rules": rules, "deck": DECK, "vocabulary": VOCABULARY}
    deals, moves = script(RULE_SETS[rules], 60)
    env, parallel = dwenv.vector_env(1, **options), dwenv.parallel_env(**options)
    for game, deal in enumerate(deals):
        seen, _ = env.reset(options={"deals": [deal]})
        expected, _ = parallel.reset(options={"deal": deal})
        while True:
            # When every turn is forfeited, the vector environment alone spends a step on the empty guessing phase.
            if seen["phase"][0] != env.GUESSES or seen["decoder"]["active"].any():
                assert env.flat_observations()[0].tolist() == [
                    each["observation"].tolist() for each in expected.values()
                ]
                if seen["phase"][0] == env.OVER:
                    break
                if seen["phase"][0] == env.CLUES:
                    mask = expected[env.setup.rules.seat("red", "encoder", seen["encoder"]["round"][0])]["action_mask"]
                    assert env.clue_masks()[0, 0].tolist() == mask[24:-1].tolist()
                    assert (env.is_legal(np.tile(np.arange(V), (1, env.teams, 1))) == env.clue_masks()).all()
                for _ in range((3, 1, 4)[seen["phase"][0]]):
                    expected, *_ = parallel.step({s: action_for(parallel, s, moves, game) for s in parallel.agents})
            seen, *_ = env.step(vector_actions(env, seen, {name: each[[game]] for name, each in moves.items()}))
