"""Many games held in arrays. Axes run game, then encoding team; `games` is always an array of game numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dwenv.envs.array_rules import CODE_SLOTS, MATCHES, UNDECIDED, Array, Verdicts, bans_for, draw_distinct
from dwenv.envs.layout import NONE, Layout
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.rules.deals import Deal, check_deal
from dwenv.rules.sets import CODE_LENGTH, CODES, SLOTS

CLUES, GUESSES, KEYWORDS, OVER = range(4)


class Revealed(NamedTuple):
    """What became of each team's turn, in the games that have just guessed."""

    read: Array
    leaked: Array
    forfeited: Array


class ArrayGames:
    def __init__(self, n: int, setup: CheckedOptions, layout: Layout) -> None:
        self.setup, self.rules, self.empty = setup, setup.rules, layout.empty
        self.teams, rounds = len(setup.rules.encoding_teams), setup.rules.rounds
        self.bans = bans_for(setup.deck, setup.vocabulary, setup.rules)
        self.deck_ids = np.array([layout.id_of(word) for word in setup.deck], np.int32)
        self._verdicts = Verdicts(setup.rules)

        self.deck_rows = np.zeros((n, self.teams, SLOTS), np.int32)
        self.keywords = self.deck_rows.copy()
        self.code = np.zeros((n, self.teams), np.int8)
        self.codes = np.zeros((n, self.teams, rounds), np.int8)
        self.phase = np.full(n, OVER, np.int8)
        self.round = np.zeros(n, np.int8)
        self.tokens = np.zeros((n, 2, 2), np.int8)
        self.payoff = np.full(n, UNDECIDED, np.int8)
        self.clues = np.full((n, self.teams, CODE_LENGTH), self.empty, np.int32)
        self.history = np.full((n, self.teams, SLOTS, rounds), self.empty, np.int32)
        self.turns = np.full((n, self.teams, rounds, 3), NONE, np.int8)
        self.named = np.full((n, self.teams, SLOTS), self.empty, np.int32)
        self._slot_starts = CODE_SLOTS.astype(np.intp) * rounds
        # Each team's number in arrays whose first two axes are flattened.
        self._sides = np.arange(n * self.teams).reshape(n, self.teams)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Keywords, as rows of the deck, and codes for this many games."""
        rows = draw_distinct(rng, len(self.setup.deck), SLOTS * self.teams, count)
        shape = count, self.teams, self.rules.rounds
        if self.rules.codes_repeat:
            codes = rng.integers(len(CODES), size=shape, dtype=np.int32)
        else:
            codes = draw_distinct(rng, len(CODES), self.rules.rounds, count * self.teams).reshape(shape)
        return np.ascontiguousarray(rows).reshape(count, self.teams, SLOTS), codes.astype(np.int8, order="C")

    def from_deals(self, deals: Sequence[Deal]) -> tuple[Array, Array]:
        deals, deck = [check_deal(deal, self.rules) for deal in deals], self.setup.deck
        if absent := [word for deal in deals for words in deal.keywords for word in words if word not in deck]:
            raise DwenvError(f"a deal's keyword {absent[0]!r} is not in the deck; pass a deck that holds it")
        rows = [[[deck.find(word) for word in words] for words in deal.keywords] for deal in deals]
        codes = [[[self.rules.code_numbers[code] for code in row] for row in deal.codes] for deal in deals]
        return np.array(rows, np.int32), np.array(codes, np.int8)

    def start(self, games: Array, deck_rows: Array, codes: Array) -> None:
        _set_rows(self.deck_rows, games, deck_rows)
        _set_rows(self.keywords, games, self.deck_ids.take(deck_rows))
        _set_rows(self.codes, games, codes)
        _set_rows(self.code, games, codes[..., 0].copy())
        self.phase[games], self.round[games], self.payoff[games] = CLUES, 0, UNDECIDED
        _fill_rows(self.tokens, games, 0)
        _fill_rows(self.history, games, self.empty)
        _fill_rows(self.turns, games, NONE)
        if self.rules.keyword_tiebreak:
            _fill_rows(self.named, games, self.empty)

    def is_legal(self, games: Array, words: Array) -> Array:
        """For words of shape (games, teams, k): whether each could be the team's next clue."""
        by_team = words.reshape(len(games) * self.teams, -1)
        banned = self.bans(self.deck_rows.take(games, axis=0).reshape(-1, SLOTS), by_team)
        legal: Array = ~banned & (by_team.view(np.uintp) < len(self.setup.vocabulary))
        if not self.rules.clues_repeat:
            # With games on the last axis, NumPy's inner loops are long.
            given = np.ascontiguousarray(self.history.take(games, axis=0).reshape(len(by_team), -1).T)
            legal &= (given[:, None] != by_team.T.astype(np.int32, order="C")).all(axis=0).T
        return legal.reshape(words.shape)

    def are_legal_turns(self, games: Array, clues: Array) -> Array:
        legal = self.is_legal(games, clues)
        whole: Array = legal[..., 0] & legal[..., 1] & legal[..., 2]
        if not self.rules.clues_repeat:
            first, second, third = np.moveaxis(clues, -1, 0)
            whole &= (first != second) & (first != third) & (second != third)
        return whole

    def show_clues(self, games: Array, clues: Array, legal: Array) -> None:
        shown = clues.astype(np.int32)
        shown.reshape(-1, CODE_LENGTH)[np.flatnonzero(~legal)] = self.empty
        _set_rows(self.clues, games, shown)
        self.phase[games] = GUESSES

    def reveal(self, games: Array, decodes: Array, intercepts: Array) -> Revealed:
        """Score guesses, each a code's number or `NONE`, and move these games on."""
        rounds, sides = self.rules.rounds, self._sides.take(games, axis=0)
        played = self.round.take(games)
        now = played.repeat(self.teams).reshape(sides.shape)
        turn_at = sides * rounds + now
        codes, clues = self.code.take(games, axis=0), self.clues.take(games, axis=0)
        forfeited = clues[..., 0] == self.empty
        for column, values in enumerate((codes, decodes, intercepts)):
            self.turns.reshape(-1)[turn_at * 3 + column] = values
        first_slot = sides * (SLOTS * rounds) + now
        self.history.reshape(-1)[first_slot.repeat(CODE_LENGTH) + self._slot_starts.take(codes, axis=0).reshape(-1)] = (
            clues.reshape(-1)
        )
        _fill_rows(self.clues, games, self.empty)

        # `NONE` wraps round to the previous row's last column, which is 0 in every row.
        row = codes * np.intp(MATCHES.shape[1])
        read, leaked = MATCHES.take(row + decodes), MATCHES.take(row + intercepts)
        leaked[forfeited & self.allows_interception(now)] = CODE_LENGTH
        tokens = self.tokens.take(games, axis=0)
        for team in range(self.teams):
            tokens[:, team, 1] += read[:, team] != CODE_LENGTH
            tokens[:, 1 - team, 0] += leaked[:, team] == CODE_LENGTH
        _set_rows(self.tokens, games, tokens)
        self.round[games] = played + 1
        _set_rows(self.code, games, self.codes.take(turn_at + (now < rounds - 1)))

        payoff = self.payoff.take(games)
        was_open = payoff == UNDECIDED
        payoff = np.where(was_open, self._verdicts(tokens, played + 1 == rounds), payoff)
        self._settle(games, payoff)
        if self.rules.keyword_tiebreak:
            self.phase[games[was_open & (payoff == 0)]] = KEYWORDS
        return Revealed(read, leaked, forfeited)

    def break_ties(self, games: Array, named: Array) -> None:
        """`named[game, team]` is the opponents' guess at that team's keywords."""
        self.named[games] = named
        found = (named == self.keywords[games]).sum(axis=2)
        self._settle(games, np.sign(found[:, 1] - found[:, 0]))

    def allows_interception(self, rounds: Array) -> Array:
        return rounds >= (0 if self.rules.intercept_in_first_round else 1)

    def _settle(self, games: Array, payoff: Array) -> None:
        over = self.round.take(games) == self.rules.rounds if self.setup.play_out else payoff != UNDECIDED
        self.payoff[games] = payoff
        self.phase[games] = over * np.int8(OVER)


def _set_rows(array: Array, games: Array, rows: Array) -> None:
    """`array[games] = rows`, several times faster for short rows, by moving each row as one item."""
    item = f"V{array.strides[0]}"
    array.reshape(-1).view(item)[games] = rows.reshape(-1).view(item)


def _fill_rows(array: Array, games: Array, value: int) -> None:
    _set_rows(array, games, np.full(array.shape[1:], value, array.dtype))
