"""Thousands of games in each call."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from dwenv import engine
from dwenv.arguments import checked
from dwenv.envs.arrays import views
from dwenv.envs.arrays.state import CLUES, GUESSES, KEYWORDS, OVER, Actions, Array
from dwenv.envs.dealer import reset_option
from dwenv.envs.layout import Layout
from dwenv.envs.options import CheckedOptions, Options
from dwenv.errors import DwenvError, MalformedMoveError
from dwenv.rules.records import Record

if TYPE_CHECKING:
    from dwenv.envs.arrays.games import ArrayGames

MAX_GAMES = 2**22
_ACTIONS = frozenset(Actions._fields)
_INTP = np.dtype(np.intp)


def make_games(n: int, setup: CheckedOptions, *, can_name_any_word: bool = False) -> "ArrayGames":
    if not 1 <= n <= MAX_GAMES:
        raise DwenvError(f"a vector environment holds from 1 to {MAX_GAMES:,} games, not {n}")
    if callable(setup.reward):
        raise DwenvError("a reward function would be called game by game; compute yours from step()'s info arrays")
    # Here, so that only those who make such an environment wait for Numba.
    from dwenv.envs.arrays.games import ArrayGames

    return ArrayGames(n, setup, Layout(setup), can_name_any_word=can_name_any_word)


class VectorEnv:
    """`n` games of Decrypto in NumPy arrays. A step plays one phase of every game, whichever phase each is in.

    Axes run game, then team: the team whose code is in question, so `intercept[g, 0]` is blue's guess at red's code.

    Actions: a dict. `clues` holds word ids, (n, teams, clues); `decode` and `intercept` hold code numbers, (n, teams);
    `keywords` holds word ids, (n, teams, slots). A game reads only what its phase needs.

    Observations: a dict with `phase`, and a dict of arrays for each role that holds only what the role may know.
    With `copy=False`, all that a step returns is read-only, and the next step overwrites it.

    Rewards: (n, 2), red's and blue's, as the `reward` option says.

    Ending: a game terminates once it has an outcome, and the next step deals it afresh and ignores its actions.
    """

    CLUES, GUESSES, KEYWORDS, OVER = CLUES, GUESSES, KEYWORDS, OVER

    @checked
    def __init__(self, n: int, *, copy: bool = True, **options: Unpack[Options]) -> None:
        self.setup = CheckedOptions.of(**options)
        self.arrays = make_games(n, self.setup)
        self.num_envs, self.teams, self.layout = n, len(self.setup.rules.encoding_teams), self.arrays.layout
        self.copy = copy
        self._arrays = [*self.arrays.shown, np.zeros(n, bool), *self.arrays.events]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_views"}

    @cached_property
    def _views(self) -> list[Array]:
        return [*map(_read_only, self._arrays)]

    @property
    def games(self) -> "ArrayGames":
        if not self.arrays.begun:
            raise DwenvError("call reset() first")
        return self.arrays

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """Start every game afresh. `options={"deals": [...]}` gives each its first deal."""
        self.arrays.reset(seed, reset_option(options, "deals"))
        observation, *_, info = self._results()
        return observation, info

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], Array, Array, Array, dict[str, Array]]:
        games = self.games
        if not isinstance(actions, dict | Mapping) or not _ACTIONS.issuperset(actions):
            raise DwenvError(f"actions are a dict of arrays, with keys from {', '.join(Actions._fields)}")
        shown, blank, given = games.shown, games.no_actions, actions.get
        moves = Actions(
            _as_moves("clues", given("clues"), blank.clues, shown.encoding),
            _as_moves("decode", given("decode"), blank.decode, shown.decoding),
            _as_moves("intercept", given("intercept"), blank.intercept, shown.intercepting),
            _as_moves("keywords", given("keywords"), blank.keywords, shown.naming),
        )
        if self.setup.strict:
            games.refuse_illegal(moves)
        games.step(moves, games.everyone)
        return self._results()

    def is_legal(self, words: Array, games: Array | None = None) -> Array:
        """For word ids of shape (games, teams, k): whether each could be that team's next clue. An encoder's secret."""
        chosen, words = self._chosen(games), np.ascontiguousarray(words, np.intp)
        if words.ndim != 3 or words.shape[:2] != (len(chosen), self.teams):
            raise DwenvError(f"expected words of shape ({len(chosen)}, {self.teams}, k), not {words.shape}")
        return self.games.is_legal(chosen, words)

    def clue_masks(self, games: Array | None = None) -> Array:
        """(games, teams, V): `is_legal` for the whole vocabulary. It is large, so it is made only on request."""
        return views.clue_masks(self.games, self._chosen(games))

    def flat_observations(self) -> Array:
        """(n, seats, size): what `dwenv.env()` shows each seat at the start of this phase."""
        return views.flat_observations(self.games)

    def record(self, game: int) -> Record:
        """One game so far, secrets included. A forfeit's cause is not kept."""
        return engine.record(views.state_of(self.games, game))

    def close(self) -> None:
        """There is nothing to release."""

    def _chosen(self, games: Array | None) -> Array:
        """Game numbers, checked here because the kernel checks no index."""
        everyone = self.games.everyone
        try:
            return everyone if games is None else everyone[np.asarray(games, None if len(games) else np.intp)]
        except (IndexError, TypeError):
            raise DwenvError(f"games must be a list of numbers below {self.num_envs}") from None

    def _results(self) -> tuple[dict[str, Any], Array, Array, Array, dict[str, Array]]:
        # Spelled out, since with a few games this takes longer than the rules do.
        (
            phase, round, tokens, history, turns, keywords, code, clues, encoding, decoding, intercepting, naming,
            truncated, rewards, terminated, revealed, payoff, read, leaked, forfeited,
            illegal_clues, illegal_decode, illegal_intercept, illegal_keywords,
        ) = [array.copy() for array in self._arrays] if self.copy else self._views  # fmt: skip
        public = {"round": round, "tokens": tokens, "history": history, "turns": turns}
        observation = {
            "phase": phase,
            "encoder": dict(public, active=encoding, keywords=keywords, code=code),
            "decoder": dict(public, active=decoding, keywords=keywords, clues=clues),
            "interceptor": dict(public, active=intercepting, clues=clues),
            "keyword_guesser": dict(public, active=naming),
        }
        info = {
            "revealed": revealed, "payoff": payoff, "read": read, "leaked": leaked, "forfeited": forfeited,
            "illegal_clues": illegal_clues, "illegal_decode": illegal_decode, "illegal_intercept": illegal_intercept,
            "illegal_keywords": illegal_keywords,
        }  # fmt: skip
        return observation, rewards, terminated, truncated, info


def _as_moves(name: str, given: Any, blank: Array, due: Array) -> Array:
    """One kind of action, as the kernel takes it. It may be missing if no game needs it."""
    if given is not None:
        given = np.asarray(given)
        if given.shape == blank.shape and (given.dtype is _INTP or given.dtype.kind in "iu"):
            return np.ascontiguousarray(given, _INTP)
    if np.count_nonzero(due):
        raise MalformedMoveError("malformed", f"some games need actions[{name!r}]: integers of shape {blank.shape}")
    return blank


def _read_only(array: Array) -> Array:
    """The kernel trusts its arrays, so a caller's write could send it out of bounds."""
    view = array.view()
    view.setflags(write=False)
    return view
