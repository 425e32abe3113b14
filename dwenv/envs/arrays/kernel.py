"""The rules as compiled loops over games. A test plays the same games here and in `dwenv.engine`.

Indices are cast to `np.uintp`, since Numba would otherwise test each one for being negative.
"""

import numpy as np
from numba import literal_unroll

from dwenv.envs.arrays.compiling import inlined, kernel
from dwenv.envs.arrays.state import (
    CLUES,
    GUESSES,
    INTERCEPTIONS,
    KEYWORDS,
    MISCOMMUNICATIONS,
    OVER,
    REWARD_CLUES,
    REWARD_TOKENS,
    UNDECIDED,
    Actions,
    Array,
    Events,
    Hidden,
    Rules,
    Shown,
    Tables,
    Work,
)
from dwenv.envs.layout import NONE


@kernel
def step(
    rules: Rules,
    tables: Tables,
    hidden: Hidden,
    shown: Shown,
    events: Events,
    work: Work,
    actions: Actions,
    games: Array,
) -> None:
    """Play one phase of each of these games. A game that was over gets a new deal."""
    assert _have_shapes(rules, tables, hidden, shown, events, work, actions)
    _check(rules, tables, hidden, shown, events, work, actions, games)
    for at in range(work.queued[CLUES]):
        _show_clues(rules, shown, events, actions, work.queues[CLUES, at])
    for at in range(work.queued[GUESSES]):
        _reveal(rules, tables, hidden, shown, events, actions, work.queues[GUESSES, at])
    for at in range(work.queued[KEYWORDS]):
        _break_tie(rules, hidden, shown, events, actions, work.queues[KEYWORDS, at])
    for at in range(work.queued[OVER]):
        _deal(rules, tables, hidden, work.pile, work.queues[OVER, at])
        _start(rules, tables, hidden, shown, work.queues[OVER, at])


@kernel
def find_faults(
    rules: Rules,
    tables: Tables,
    hidden: Hidden,
    shown: Shown,
    events: Events,
    work: Work,
    actions: Actions,
    games: Array,
) -> None:
    """Mark the illegal moves in `events`, and make none."""
    _check(rules, tables, hidden, shown, events, work, actions, games)


@kernel
def start(rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, pile: Array, deal: bool) -> None:
    """Begin every game, with a new deal or else with the one that `hidden` holds."""
    for game in range(len(shown.phase)):
        if deal:
            _deal(rules, tables, hidden, pile, np.uintp(game))
        _start(rules, tables, hidden, shown, np.uintp(game))


@kernel
def find_legal(
    rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, games: Array, words: Array, legal: Array
) -> None:
    for at in range(len(games)):
        for team in range(len(rules.teams)):
            for place in range(words.shape[2]):
                legal[at, team, place] = is_legal(rules, tables, hidden, shown, games[at], team, words[at, team, place])


@inlined
def is_legal(rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, game: np.uintp, team: int, word: int) -> bool:
    """Whether the word could be the team's next clue."""
    if not 0 <= word < rules.words or _was_given(rules, shown, game, team, word):
        return False
    return not (
        _may_be_banned(tables, hidden, game, team, word) and _is_banned(rules, tables, hidden, game, team, word)
    )


@inlined
def _was_given(rules: Rules, shown: Shown, game: np.uintp, team: int, word: int) -> bool:
    given = False
    for round in range(0 if rules.clues_repeat else shown.round[game]):
        for slot in range(len(rules.slots)):
            given |= shown.history[game, team, slot, round] == word
    return given


@inlined
def _may_be_banned(tables: Tables, hidden: Hidden, game: np.uintp, team: int, word: int) -> bool:
    """A Bloom filter over the team's keywords. It saves most look-ups in the large table of bans."""
    return bool(tables.banning_classes[np.uintp(word)] & hidden.classes[game, team])


@inlined
def _is_banned(rules: Rules, tables: Tables, hidden: Hidden, game: np.uintp, team: int, word: int) -> bool:
    byte = 0
    for slot in range(len(rules.slots)):
        byte |= tables.ban_bits[np.uintp(hidden.deck_rows[game, team, slot]), np.uintp(word >> 3)]
    return bool(byte >> (word & 7) & 1)


@inlined
def _have_shapes(
    rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, events: Events, work: Work, actions: Actions
) -> bool:
    """Once this is asserted, the compiler takes the arrays' strides for constants, which saves a fifth of the time."""
    teams, slots, length = len(rules.teams), len(rules.slots), len(rules.positions)
    return bool(
        shown.code.shape[1:] == shown.clues.shape[1:] == actions.clues.shape[1:] == (teams, length)
        and shown.keywords.shape[1:] == hidden.deck_rows.shape[1:] == shown.history.shape[1:3] == (teams, slots)
        and shown.encoding.shape[1] == shown.decoding.shape[1] == shown.intercepting.shape[1] == teams
        and shown.naming.shape[1] == shown.turns.shape[1] == hidden.codes.shape[1] == hidden.classes.shape[1] == teams
        and events.read.shape[1] == events.leaked.shape[1] == events.forfeited.shape[1] == teams
        and events.illegal_clues.shape[1] == events.illegal_decode.shape[1] == teams
        and events.illegal_intercept.shape[1] == actions.decode.shape[1] == actions.intercept.shape[1] == teams
        and shown.tokens.shape[1] == shown.tokens.shape[2] == events.rewards.shape[1] == 2
        and shown.turns.shape[3] == work.doubts.shape[1] == 3
        and tables.codes.shape[1] == length
    )


@inlined
def _check(
    rules: Rules,
    tables: Tables,
    hidden: Hidden,
    shown: Shown,
    events: Events,
    work: Work,
    actions: Actions,
    games: Array,
) -> None:
    """Queue the games by phase, so that the CPU predicts the branches, and mark the illegal moves."""
    for array in literal_unroll(events):
        array.fill(0)
    work.queued.fill(0)
    for at in range(len(games)):
        phase = np.uintp(shown.phase[np.uintp(games[at])])
        work.queues[phase, work.queued[phase]] = games[at]
        work.queued[phase] += 1
    _check_clues(rules, tables, hidden, shown, events, work, actions)
    for at in range(work.queued[GUESSES]):
        _check_guesses(rules, tables, shown, events, actions, work.queues[GUESSES, at])
    for at in range(work.queued[KEYWORDS]):
        _check_keyword_guesses(rules, events, actions, work.queues[KEYWORDS, at])


@inlined
def _check_clues(
    rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, events: Events, work: Work, actions: Actions
) -> None:
    """As `is_legal`, but clues that may be banned are looked up together, so that their cache misses overlap."""
    doubts, count = work.doubts, np.uintp(0)
    for at in range(work.queued[CLUES]):
        game = work.queues[CLUES, at]
        for team in range(len(rules.teams)):
            illegal = False
            for position in range(len(rules.positions)):
                clue = actions.clues[game, team, position]
                if not 0 <= clue < rules.words:
                    illegal = True
                    break
                illegal |= _was_given(rules, shown, game, team, clue)
                for earlier in range(0 if rules.clues_repeat else position):
                    illegal |= clue == actions.clues[game, team, earlier]
                doubts[count, 0], doubts[count, 1], doubts[count, 2] = game, team, clue
                count += np.uintp(_may_be_banned(tables, hidden, game, team, clue))
            events.illegal_clues[game, team] = illegal
    for at in range(count):
        game, team, clue = doubts[at, 0], doubts[at, 1], doubts[at, 2]
        events.illegal_clues[game, team] |= _is_banned(rules, tables, hidden, game, team, clue)


@inlined
def _check_guesses(
    rules: Rules, tables: Tables, shown: Shown, events: Events, actions: Actions, game: np.uintp
) -> None:
    codes = len(tables.codes)
    for team in range(len(rules.teams)):
        decode, intercept = actions.decode[game, team], actions.intercept[game, team]
        events.illegal_decode[game, team] = shown.decoding[game, team] & (not 0 <= decode < codes)
        events.illegal_intercept[game, team] = shown.intercepting[game, team] & (not 0 <= intercept < codes)


@inlined
def _check_keyword_guesses(rules: Rules, events: Events, actions: Actions, game: np.uintp) -> None:
    for team in range(len(rules.teams)):
        for slot in range(len(rules.slots)):
            events.illegal_keywords[game, team] |= not 0 <= actions.keywords[game, team, slot] < rules.nameable


@inlined
def _show_clues(rules: Rules, shown: Shown, events: Events, actions: Actions, game: np.uintp) -> None:
    _enter_phase(rules, shown, game, GUESSES)
    for team in range(len(rules.teams)):
        if not events.illegal_clues[game, team]:
            for position in range(len(rules.positions)):
                shown.clues[game, team, position] = actions.clues[game, team, position]
            shown.decoding[game, team] = True
            shown.intercepting[game, team] = shown.round[game] >= rules.first_exposed_round


@inlined
def _reveal(
    rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, events: Events, actions: Actions, game: np.uintp
) -> None:
    round, length = np.uintp(shown.round[game]), len(rules.positions)
    for team in range(len(rules.teams)):
        forfeited = not shown.decoding[game, team]
        decode = NONE if forfeited or events.illegal_decode[game, team] else actions.decode[game, team]
        no_guess = not shown.intercepting[game, team] or events.illegal_intercept[game, team]
        intercept = NONE if no_guess else actions.intercept[game, team]
        code = np.uintp(hidden.codes[game, team, round])
        # How many positions the decoder and the interceptor have right.
        read, leaked = tables.matches[code, np.uintp(decode - NONE)], tables.matches[code, np.uintp(intercept - NONE)]
        for position in range(length):
            slot = np.uintp(shown.code[game, team, position])
            shown.history[game, team, slot, round] = shown.clues[game, team, position]
            shown.clues[game, team, position] = rules.empty
        if forfeited and round >= rules.first_exposed_round:
            leaked = length
        shown.turns[game, team, round, 0] = code
        shown.turns[game, team, round, 1], shown.turns[game, team, round, 2] = decode, intercept
        shown.tokens[game, team, MISCOMMUNICATIONS] += read < length
        shown.tokens[game, 1 - team, INTERCEPTIONS] += leaked == length
        events.read[game, team], events.leaked[game, team], events.forfeited[game, team] = read, leaked, forfeited
        _reward_turn(rules, events, game, team, read, leaked, forfeited)
    events.revealed[game] = True
    shown.round[game] += 1
    if shown.round[game] < rules.rounds:
        _show_codes(rules, tables, hidden, shown, game)
    if hidden.result[game] == UNDECIDED:
        hidden.result[game] = _token_result(rules, shown, game)
        if hidden.result[game] == 0 and rules.keyword_tiebreak:
            _enter_phase(rules, shown, game, KEYWORDS)
            return
    _next_round_or_end(rules, hidden, shown, events, game)


@inlined
def _reward_turn(
    rules: Rules, events: Events, game: np.uintp, team: int, read: int, leaked: int, forfeited: bool
) -> None:
    """As `dwenv.envs.rewards` does."""
    length = len(rules.positions)
    if rules.reward == REWARD_TOKENS:
        cost = (int(read < length) + int(leaked == length or forfeited)) / (4 * rules.rounds + 1)
        events.rewards[game, team] -= cost
        events.rewards[game, 1 - team] += cost
    elif rules.reward == REWARD_CLUES:
        events.rewards[game, team] += -1 if forfeited else (read - leaked) / length
        events.rewards[game, 1 - team] += leaked / length


@inlined
def _token_result(rules: Rules, shown: Shown, game: np.uintp) -> int:
    """Red's payoff as the tokens decide it, or `UNDECIDED`."""
    red_interceptions, red_misses = shown.tokens[game, 0, INTERCEPTIONS], shown.tokens[game, 0, MISCOMMUNICATIONS]
    blue_interceptions, blue_misses = shown.tokens[game, 1, INTERCEPTIONS], shown.tokens[game, 1, MISCOMMUNICATIONS]
    red_wins, blue_wins = (
        _has_winning_tokens(rules, red_interceptions, blue_misses),
        _has_winning_tokens(rules, blue_interceptions, red_misses),
    )
    out_of_rounds = shown.round[game] >= rules.rounds
    if len(rules.teams) == 1:
        return -1 if blue_wins else 1 if out_of_rounds else UNDECIDED
    if red_wins != blue_wins:
        return 1 if red_wins else -1
    if not (red_wins or out_of_rounds):
        return UNDECIDED
    return int(np.sign((red_interceptions - red_misses) - (blue_interceptions - blue_misses)))


@inlined
def _has_winning_tokens(rules: Rules, interceptions: int, their_misses: int) -> bool:
    return (interceptions + their_misses if rules.pools_tokens else max(interceptions, their_misses)) >= rules.tokens


@inlined
def _break_tie(rules: Rules, hidden: Hidden, shown: Shown, events: Events, actions: Actions, game: np.uintp) -> None:
    """`actions.keywords[game, team]` is the opponents' guess at that team's keywords."""
    reds_lead = 0
    for team in range(len(rules.teams)):
        for slot in range(len(rules.slots)):
            named = NONE if events.illegal_keywords[game, team] else actions.keywords[game, team, slot]
            hidden.named[game, team, slot] = named
            reds_lead += (1 if team else -1) * (named == shown.keywords[game, team, slot])
    hidden.result[game] = np.sign(reds_lead)
    _next_round_or_end(rules, hidden, shown, events, game)


@inlined
def _next_round_or_end(rules: Rules, hidden: Hidden, shown: Shown, events: Events, game: np.uintp) -> None:
    over = shown.round[game] == rules.rounds if rules.play_out else hidden.result[game] != UNDECIDED
    _enter_phase(rules, shown, game, OVER if over else CLUES)
    if over:
        events.terminated[game], events.payoff[game] = True, hidden.result[game]
        if rules.reward != REWARD_CLUES:
            events.rewards[game, 0] += hidden.result[game]
            events.rewards[game, 1] -= hidden.result[game]


@inlined
def _enter_phase(rules: Rules, shown: Shown, game: np.uintp, phase: int) -> None:
    shown.phase[game] = phase
    for team in range(len(rules.teams)):
        shown.encoding[game, team], shown.naming[game, team] = phase == CLUES, phase == KEYWORDS
        shown.decoding[game, team] = shown.intercepting[game, team] = False


@inlined
def _show_codes(rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, game: np.uintp) -> None:
    for team in range(len(rules.teams)):
        code = np.uintp(hidden.codes[game, team, np.uintp(shown.round[game])])
        for position in range(len(rules.positions)):
            shown.code[game, team, position] = tables.codes[code, position]


@inlined
def _start(rules: Rules, tables: Tables, hidden: Hidden, shown: Shown, game: np.uintp) -> None:
    for team in range(len(rules.teams)):
        # Only the rounds that were played have anything to clear.
        for round in range(shown.round[game]):
            for slot in range(len(rules.slots)):
                shown.history[game, team, slot, round] = rules.empty
            for column in range(3):
                shown.turns[game, team, round, column] = NONE
        classes = np.uint64(0)
        for slot in range(len(rules.slots)):
            row = np.uintp(hidden.deck_rows[game, team, slot])
            shown.keywords[game, team, slot] = tables.deck[row]
            classes |= tables.keyword_classes[row]
        hidden.classes[game, team] = classes
    for team in range(2):
        shown.tokens[game, team, INTERCEPTIONS] = shown.tokens[game, team, MISCOMMUNICATIONS] = 0
    shown.round[game], hidden.result[game] = 0, UNDECIDED
    _show_codes(rules, tables, hidden, shown, game)
    _enter_phase(rules, shown, game, CLUES)


@inlined
def _deal(rules: Rules, tables: Tables, hidden: Hidden, pile: Array, game: np.uintp) -> None:
    """`pile` holds 0, 1, 2 and so on. Draws without replacement shuffle it, and then put it back in order."""
    rng_state, slots = hidden.rng_state[game], len(rules.slots)
    for place in range(len(rules.teams) * slots):
        rng_state, hidden.deck_rows[game, place // slots, place % slots] = _take(
            rng_state, pile, place, len(tables.deck)
        )
    for place in range(len(rules.teams) * slots):
        _put_back(pile, place, hidden.deck_rows[game, place // slots, place % slots])
    for team in range(len(rules.teams)):
        for round in range(rules.rounds):
            if rules.codes_repeat:
                rng_state, hidden.codes[game, team, round] = _draw(rng_state, len(tables.codes))
            else:
                rng_state, hidden.codes[game, team, round] = _take(rng_state, pile, round, len(tables.codes))
        for round in range(0 if rules.codes_repeat else rules.rounds):
            _put_back(pile, round, hidden.codes[game, team, round])
    hidden.rng_state[game] = rng_state


@inlined
def _take(rng_state: np.uint64, pile: Array, taken: int, size: int) -> tuple[np.uint64, int]:
    """One step of the Fisher-Yates shuffle."""
    rng_state, rank = _draw(rng_state, size - taken)
    place = np.uintp(taken + rank)
    drawn, pile[place] = pile[place], pile[np.uintp(taken)]
    return rng_state, drawn


@inlined
def _put_back(pile: Array, taken: int, drawn: int) -> None:
    pile[np.uintp(taken)], pile[np.uintp(drawn)] = taken, drawn


@inlined
def _draw(state: np.uint64, size: int) -> tuple[np.uint64, np.int64]:
    """SplitMix64's next state, and a number below `size`. With a million words, the bias is under a millionth."""
    state += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state, np.int64((mixed >> np.uint64(24)) * np.uint64(size) >> np.uint64(40))
