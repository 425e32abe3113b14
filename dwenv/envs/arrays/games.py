"""Making the arrays of many games, and calling the kernel on them."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from dwenv.envs.arrays import kernel
from dwenv.envs.arrays.bans import bans_for
from dwenv.envs.arrays.compiling import compiled_for
from dwenv.envs.arrays.state import OVER, Actions, Array, Events, Hidden, Rules, Shown, Tables, Work
from dwenv.envs.layout import NONE, Layout
from dwenv.envs.options import CheckedOptions
from dwenv.envs.rewards import SCHEDULES
from dwenv.errors import DwenvError, IllegalMoveError
from dwenv.rules.deals import Deal, check_deal
from dwenv.seeds import Seed

_PLAIN_RULES = ("rounds", "tokens", "codes_repeat", "clues_repeat", "pools_tokens", "keyword_tiebreak")


class ArrayGames:
    """`games` is always an array of game numbers. With `can_name_any_word`, a tie-break may name any word."""

    def __init__(self, n: int, setup: CheckedOptions, layout: Layout, *, can_name_any_word: bool = False) -> None:
        rules, self.setup, self.layout = setup.rules, setup, layout
        teams, slots, length, empty = len(rules.encoding_teams), rules.slots, rules.code_length, layout.empty
        # See `Rules` for why these are tuples at the usual sizes.
        counter: Any = tuple if rules.has_usual_codes else np.array
        self.rules = Rules(
            teams=counter(range(teams)),
            slots=counter(range(slots)),
            positions=counter(range(length)),
            first_exposed_round=int(not rules.intercept_in_first_round),
            play_out=setup.play_out,
            reward=SCHEDULES.index(setup.reward),
            words=len(setup.vocabulary),
            nameable=layout.unknown + 1 if can_name_any_word else len(setup.vocabulary),
            empty=empty,
            **{name: getattr(rules, name) for name in _PLAIN_RULES},
        )
        deck = np.array([layout.id_of(word) for word in setup.deck], np.int32)
        codes = np.array(rules.codes, np.int8)
        # matches[code, 1 + guess]: how many positions the guess has right. Column 0 is for no guess.
        matches = np.pad((codes[:, None] == codes).sum(axis=2, dtype=np.int8), ((0, 0), (1, 0)))
        self.tables = Tables(codes, matches, deck, *bans_for(setup.deck, setup.vocabulary, rules))

        def per_game(dtype: Any, *shape: int, fill: int = 0) -> Array:
            return np.full((n, *shape), fill, dtype)

        code_type = np.int8 if rules.has_usual_codes else np.int16
        self.hidden = Hidden(
            deck_rows=per_game(np.int32, teams, slots),
            codes=per_game(code_type, teams, rules.rounds),
            classes=per_game(np.uint64, teams),
            result=per_game(np.int8),
            named=per_game(np.int32, teams, slots),
            rng_state=per_game(np.uint64),
        )
        self.shown = Shown(
            phase=per_game(np.int8),
            round=per_game(np.int8),
            tokens=per_game(np.int8, 2, 2),
            history=per_game(np.int32, teams, slots, rules.rounds, fill=empty),
            turns=per_game(code_type, teams, rules.rounds, 3, fill=NONE),
            keywords=per_game(np.int32, teams, slots),
            code=per_game(np.int8, teams, length),
            clues=per_game(np.int32, teams, length),
            **{name: per_game(bool, teams) for name in ("encoding", "decoding", "intercepting", "naming")},
        )
        counts, flags = [per_game(np.int8, teams) for _ in range(2)], [per_game(bool, teams) for _ in range(5)]
        self.events = Events(
            per_game(np.float32, 2), per_game(bool), per_game(bool), per_game(np.int8), *counts, *flags
        )
        self.work = Work(
            queues=np.empty((OVER + 1, n), np.uintp),
            queued=np.empty(OVER + 1, np.uintp),
            doubts=np.empty((n * teams * length, 3), np.uint32),
            pile=np.arange(max(len(deck), len(codes)), dtype=np.int32),
        )
        self.no_actions = Actions(*(per_game(np.intp, teams, *shape) for shape in ((length,), (), (), (slots,))))
        self.everyone = np.arange(n)
        self.seed = Seed(None, "vector")
        self.begun = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not self.seed.is_given:
            self._reseed()

    def reset(self, seed: int | None, deals: Sequence[Deal] | None) -> None:
        if deals is not None and len(deals) != len(self.everyone):
            raise DwenvError(f"expected {len(self.everyone)} deals, one for each game, not {len(deals)}")
        given = None if deals is None else self._from_deals(deals)
        if seed is not None:
            self.seed = Seed(seed, "vector")
        self._reseed()
        if given:
            self.hidden.deck_rows[:], self.hidden.codes[:] = given
        self.shown.clues[:] = self.rules.empty
        for events in self.events:
            events[:] = 0
        kernel.start(self.rules, self.tables, self.hidden, self.shown, self.work.pile, given is None)
        self.begun = True

    def step(self, actions: Actions, games: Array) -> None:
        """`actions` must be like `no_actions` in shape, type and order, and `games` like `everyone`."""
        self._step(actions, games)

    @cached_property
    def _step(self) -> Callable[..., None]:
        """Numba's own dispatch, by the types of forty arrays, would take longer than a step of a few games."""
        state = self.rules, self.tables, self.hidden, self.shown, self.events, self.work
        return partial(compiled_for(kernel.step, *state, self.no_actions, self.everyone), *state)

    def refuse_illegal(self, actions: Actions) -> None:
        events = Events(*map(np.zeros_like, self.events))
        kernel.find_faults(self.rules, self.tables, self.hidden, self.shown, events, self.work, actions, self.everyone)
        for name in Actions._fields:
            if len(found := np.argwhere(getattr(events, f"illegal_{name}"))):
                game, team = found[0]
                rule = "illegal_clue" if name == "clues" else "out_of_range"
                raise IllegalMoveError(rule, f"actions[{name!r}][{game}, {team}] is not a legal move")

    def is_legal(self, games: Array, words: Array) -> Array:
        """For words of shape (games, teams, k): whether each could be the team's next clue."""
        legal = np.empty(words.shape, bool)
        kernel.find_legal(self.rules, self.tables, self.hidden, self.shown, games, words, legal)
        return legal

    def _reseed(self) -> None:
        self.hidden.rng_state[:] = self.seed.rng.integers(2**64, size=len(self.everyone), dtype=np.uint64)

    def _from_deals(self, deals: Sequence[Deal]) -> tuple[Array, Array]:
        """The keywords' rows in the deck (games x teams x slots), and the codes' numbers (games x teams x rounds)."""
        rules, deck = self.setup.rules, self.setup.deck
        deals = [check_deal(deal, rules) for deal in deals]
        if absent := [word for deal in deals for words in deal.keywords for word in words if word not in deck]:
            raise DwenvError(f"a deal's keyword {absent[0]!r} is not in the deck; pass a deck that holds it")
        rows = [[[deck.find(word) for word in words] for words in deal.keywords] for deal in deals]
        codes = [[[rules.code_numbers[code] for code in row] for row in deal.codes] for deal in deals]
        return np.array(rows), np.array(codes)
