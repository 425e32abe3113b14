"""Games held in arrays, put into the forms that the other environments give."""

import numpy as np

from dwenv import engine
from dwenv.envs.array_games import CLUES, GUESSES, KEYWORDS, ArrayGames
from dwenv.envs.array_rules import CODE_SLOTS, Array
from dwenv.envs.layout import NONE, ROLES, Layout
from dwenv.rules.deals import Deal
from dwenv.rules.records import Record
from dwenv.rules.sets import CODES, TEAM_INDEX, TEAM_OF, Role


def guessers(games: ArrayGames) -> tuple[Array, Array]:
    """For each team's clues: whether a decode is due, and whether an interception is."""
    decoding = games.clues[..., 0] != games.empty
    return decoding, decoding & games.allows_interception(games.round.repeat(games.teams).reshape(decoding.shape))


def clue_masks(games: ArrayGames, chosen: Array) -> Array:
    size = len(games.setup.vocabulary)
    allowed = ~np.bitwise_or.reduce(games.bans.bits[games.deck_rows[chosen]], axis=2)
    masks = np.unpackbits(allowed, axis=2, count=size, bitorder="little").view(bool)
    if not games.rules.clues_repeat:
        history = games.history[chosen]
        game, team, *_ = given = np.nonzero(history != games.empty)
        masks[game, team, history[given]] = False
    return masks


def flat_observations(games: ArrayGames, layout: Layout) -> Array:
    rules, n = games.rules, len(games.phase)
    flat = np.tile(layout.blank, (n, rules.players, 1))
    keywords, codes = games.keywords, CODE_SLOTS[games.code]
    decoding, intercepting = guessers(games)
    for number, seat in enumerate(rules.seats):
        own, parts = TEAM_INDEX[TEAM_OF[seat]], layout.split(flat[:, number])
        parts["round"][:], parts["tokens"][:] = games.round, games.tokens[:, [own, 1 - own]]
        for team in range(games.teams):
            parts["history"][:, int(team != own), :, : rules.rounds] = games.history[:, team]
            parts["turns"][:, int(team != own), : rules.rounds] = games.turns[:, team]

        due: dict[Role, Array] = {"keyword_guesser": games.phase == KEYWORDS}
        if own < games.teams:
            parts["keywords"][:] = keywords[:, own]
            due |= {"encoder": games.phase == CLUES, "decoder": (games.phase == GUESSES) & decoding[:, own]}
        if 1 - own < games.teams:
            due["interceptor"] = (games.phase == GUESSES) & intercepting[:, 1 - own]
        for role, active in due.items():
            holds_role = np.array([rules.seat(TEAM_OF[seat], role, round) == seat for round in range(rules.rounds + 1)])
            acting = np.flatnonzero(active & holds_role[games.round])
            parts["role"][acting] = ROLES.index(role)
            if role == "encoder":
                parts["code"][acting] = codes[acting, own]
                parts["target"][acting] = keywords[acting, own, codes[acting, own, 0]]
            elif role != "keyword_guesser":
                parts["clues"][acting] = games.clues[acting, own if role == "decoder" else 1 - own]
    return flat


def record(games: ArrayGames, layout: Layout, game: int) -> Record:
    """The game's moves, played again through the engine."""
    setup = games.setup
    deal = Deal(
        tuple(tuple(setup.deck[row] for row in rows) for rows in games.deck_rows[game].tolist()),
        tuple(tuple(CODES[code] for code in codes) for codes in games.codes[game].tolist()),
    )
    state = engine.start(deal, setup.rules, setup.lang, play_out=setup.play_out)
    while not state.over:
        seat, role = state.waiting[0]
        own, round = TEAM_INDEX[TEAM_OF[seat]], state.board.round
        if games.phase[game] == KEYWORDS if role == "keyword_guesser" else round == games.round[game]:
            break
        move: tuple[object, ...] | None
        if role in ("decoder", "interceptor"):
            guess = games.turns[game, own, round, 1] if role == "decoder" else games.turns[game, 1 - own, round, 2]
            move = None if guess == NONE else CODES[guess]
        else:
            slots = list(deal.codes[own][round]) if role == "encoder" else None
            ids = games.history[game, own, slots, round] if slots else games.named[game, 1 - own]
            move = None if ids[0] >= layout.empty else tuple(layout.words[at] for at in ids)
        state = engine.play(state, seat, move) if move else engine.forfeit(state, seat, "illegal", "an illegal action")
    return engine.record(state)
