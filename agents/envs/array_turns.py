"""From the arrays of many games to `TurnBatch`es."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dwenv.agents.interface.lexicon import Lexicon
from dwenv.agents.interface.turns import NO_PLACE, TurnBatch, places_of
from dwenv.envs.arrays.state import INTERCEPTIONS, MISCOMMUNICATIONS, Array
from dwenv.rules.sets import Role
from dwenv.words import Deck

if TYPE_CHECKING:
    from dwenv.envs.arrays.games import ArrayGames


class ArrayTurns:
    """`games` is always an array of game numbers, and `teams` has for each the team whose code is in question."""

    def __init__(self, games: "ArrayGames", deck: Deck | None = None) -> None:
        """`deck` is the one that the players know of, if the games deal only a part of it."""
        self._games, self._deck, vocabulary = games, deck or games.setup.deck, games.setup.vocabulary
        self.lexicon = Lexicon(vocabulary, games.layout.texts[len(vocabulary) :])

    def now(self, role: Role, games: Array, teams: Array) -> TurnBatch:
        """What the role knows in each game."""
        shown, setup = self._games.shown, self._games.setup
        rows = games * shown.encoding.shape[1] + teams

        def of_team(array: Array) -> Array:
            return np.asarray(array.reshape(-1, *array.shape[2:]).take(rows, axis=0))

        # The small integers of these arrays would overflow in a user's arithmetic.
        round = shown.round.take(games).astype(np.intp)
        rounds = max(1, round.max())
        history = of_team(shown.history)[..., :rounds]
        places = places_of(setup.rules, of_team(shown.turns)[:, :rounds, 0])
        # A game's tokens are two rows, red's and blue's. The seat's own row goes first.
        own_row = 2 * games + (1 - teams if role == "interceptor" else teams)
        tokens = shown.tokens.reshape(-1, 2).take(np.column_stack([own_row, own_row ^ 1]), axis=0)
        return TurnBatch(
            rules=setup.rules,
            lang=setup.lang,
            deck=self._deck,
            lexicon=self.lexicon,
            round=round,
            tokens=tokens.astype(np.intp),
            history=history,
            # A forfeited turn has a code and no clues.
            places=np.where(history == self.lexicon.empty, np.int8(NO_PLACE), places),
            clues=of_team(shown.clues)[:, : 0 if role == "encoder" else None],
            keywords=None if role == "interceptor" else of_team(shown.keywords),
            code=of_team(shown.code).astype(np.intp) if role == "encoder" else None,
        )

    def revealed(self, games: Array, teams: Array, rounds: Array) -> TurnBatch:
        """One finished turn of each game, with its history, clues, keywords and code. None may be a forfeit.

        Its `tokens` are only those that this team's own codes have earned.
        """
        turns = self.now("decoder", games, teams)
        turn, is_earlier = np.arange(len(games)), np.arange(turns.history.shape[2]) < rounds[:, None, None]
        code = self._games.tables.codes[self._games.shown.turns[games, teams, rounds, 0]]
        # (turns, rounds) each: the numbers of the code and of the two guesses.
        past_code, decode, intercept = np.moveaxis(self._games.shown.turns[games, teams, : is_earlier.shape[2]], 2, 0)
        tokens = np.zeros_like(turns.tokens)
        tokens[:, 0, MISCOMMUNICATIONS] = ((decode != past_code) & is_earlier[:, 0]).sum(axis=1)
        tokens[:, 1, INTERCEPTIONS] = ((intercept == past_code) & is_earlier[:, 0]).sum(axis=1)
        return replace(
            turns,
            round=rounds,
            tokens=tokens,
            history=np.where(is_earlier, turns.history, self.lexicon.empty),
            places=np.where(is_earlier, turns.places, np.int8(NO_PLACE)),
            clues=turns.history[turn[:, None], code, rounds[:, None]],
            code=code,
        )

    def has_clues(self, games: Array, teams: Array) -> Array:
        """(games, rounds): whether that round's turn is finished, and was no forfeit."""
        return np.asarray((self._games.shown.history[games, teams] != self.lexicon.empty).any(axis=1))
