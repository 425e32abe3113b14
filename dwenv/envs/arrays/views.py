"""Games held in arrays, put into the forms that the other environments give. See `dwenv.envs.observations`."""

from typing import TYPE_CHECKING

import numpy as np

from dwenv import engine
from dwenv.envs.arrays.state import KEYWORDS, OVER, Array
from dwenv.envs.layout import NONE, ROLES
from dwenv.rules.deals import Deal
from dwenv.rules.sets import TEAM_INDEX, TEAM_OF, Role

if TYPE_CHECKING:
    from dwenv.envs.arrays.games import ArrayGames


def clue_masks(games: "ArrayGames", chosen: Array, teams: slice = slice(None)) -> Array:
    allowed = ~np.bitwise_or.reduce(games.tables.ban_bits[games.hidden.deck_rows[chosen, teams]], axis=2)
    masks = np.unpackbits(allowed, axis=2, count=games.rules.words, bitorder="little").view(bool)
    if not games.rules.clues_repeat:
        history = games.shown.history[chosen, teams]
        game, team, *_ = given = np.nonzero(history != games.rules.empty)
        masks[game, team, history[given]] = False
    return masks


def encoder_masks(games: "ArrayGames", chosen: Array, drafts: Array, drafted: Array) -> Array:
    """`Observer.action_mask` for red's encoder in the chosen games, which has picked `drafts[game, :drafted[game]]`."""
    legal = clue_masks(games, chosen, slice(1))[:, 0]
    if not games.rules.clues_repeat:
        words = drafts[chosen]
        is_picked = np.arange(words.shape[1]) < drafted[chosen, None]
        row, place = np.nonzero(is_picked & (words >= 0) & (words < games.rules.words))
        legal[row, words[row, place]] = False
    legal[~legal.any(axis=1)] = True
    return legal


def show_drafts(games: "ArrayGames", observations: Array, drafts: Array, drafted: Array) -> None:
    """Add to the observations of red's encoder the words that it has picked, `drafts[game, :drafted[game]]`."""
    layout, shown, parts = games.layout, games.shown, games.layout.split(observations)
    words = np.where((drafts >= 0) & (drafts < games.rules.words), drafts, layout.unknown)
    parts["draft"][:, : words.shape[1]] = np.where(np.arange(words.shape[1]) < drafted[:, None], words, layout.empty)
    target = shown.keywords[games.everyone, 0, shown.code[games.everyone, 0, drafted]]
    parts["step"][:], parts["target"][:] = drafted, np.where(shown.phase == OVER, layout.empty, target)


def due(games: "ArrayGames", own: int) -> dict[Role, Array]:
    """For each role that the team can have, the games in which it owes a move."""
    shown, teams = games.shown, len(games.rules.teams)
    roles: dict[Role, Array] = {"keyword_guesser": shown.naming[:, 0]}
    if own < teams:
        roles |= {"encoder": shown.encoding[:, own], "decoder": shown.decoding[:, own]}
    if 1 - own < teams:
        roles["interceptor"] = shown.intercepting[:, 1 - own]
    return roles


def seat_observations(games: "ArrayGames", own: int, roles: dict[Role, Array]) -> Array:
    """What a seat of this team sees before its first step, if it has each of the roles in the games marked for it."""
    shown, rounds, teams = games.shown, games.rules.rounds, len(games.rules.teams)
    flat = np.tile(games.layout.blank, (len(shown.phase), 1))
    parts = games.layout.split(flat)
    parts["round"][:], parts["tokens"][:] = shown.round, shown.tokens[:, :: -1 if own else 1]
    for team in range(teams):
        parts["history"][:, int(team != own), :, :rounds] = shown.history[:, team]
        parts["turns"][:, int(team != own), :rounds] = shown.turns[:, team]
    if own < teams:
        parts["keywords"][:] = shown.keywords[:, own]
    for role, active in roles.items():
        acting = np.flatnonzero(active)
        parts["role"][acting] = ROLES.index(role)
        if role == "encoder":
            parts["code"][acting] = shown.code[acting, own]
            parts["target"][acting] = shown.keywords[acting, own, shown.code[acting, own, 0]]
        elif role != "keyword_guesser":
            parts["clues"][acting] = shown.clues[acting, own if role == "decoder" else 1 - own]
    return flat


def flat_observations(games: "ArrayGames") -> Array:
    rules, seen = games.setup.rules, []
    for seat in rules.seats:
        team, roles = TEAM_OF[seat], due(games, TEAM_INDEX[TEAM_OF[seat]])
        for role, active in roles.items():
            holds_role = np.array([rules.seat(team, role, round) == seat for round in range(rules.rounds + 1)])
            roles[role] = active & holds_role[games.shown.round]
        seen.append(seat_observations(games, TEAM_INDEX[team], roles))
    return np.stack(seen, axis=1)


def state_of(games: "ArrayGames", game: int) -> engine.State:
    """The game's finished rounds and any tie-break, played again through the engine."""
    setup, shown, hidden, words = games.setup, games.shown, games.hidden, games.layout.texts
    deal = Deal(
        tuple(tuple(setup.deck[row] for row in rows) for rows in hidden.deck_rows[game].tolist()),
        tuple(tuple(setup.rules.codes[code] for code in codes) for codes in hidden.codes[game].tolist()),
    )
    state = engine.start(deal, setup.rules, setup.lang, play_out=setup.play_out)
    while not state.over:
        seat, role = state.waiting[0]
        own, round = TEAM_INDEX[TEAM_OF[seat]], state.board.round
        if round == shown.round[game] and (role != "keyword_guesser" or shown.phase[game] == KEYWORDS):
            break
        move: tuple[object, ...] | None
        if role == "encoder":
            ids = shown.history[game, own, list(deal.codes[own][round]), round]
            move = None if ids[0] == games.layout.empty else tuple(words[at] for at in ids)
        elif role == "keyword_guesser":
            ids = hidden.named[game, 1 - own]
            move = None if ids[0] == NONE else tuple(words[at] for at in ids)
        else:
            guess = shown.turns[game, own, round, 1] if role == "decoder" else shown.turns[game, 1 - own, round, 2]
            move = None if guess == NONE else setup.rules.codes[guess]
        state = engine.play(state, seat, move) if move else engine.forfeit(state, seat, "illegal", "an illegal action")
    return state
