"""Thousands of games in each call."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from dwenv.arguments import checked
from dwenv.envs import array_views
from dwenv.envs.array_games import CLUES, GUESSES, KEYWORDS, OVER, ArrayGames
from dwenv.envs.array_rules import Array, slots_of
from dwenv.envs.dealer import reset_option
from dwenv.envs.layout import NONE, Layout
from dwenv.envs.options import CheckedOptions, Options
from dwenv.envs.rewards import clue_pay, pays_outcome, token_pay
from dwenv.errors import DwenvError, IllegalMoveError, MalformedMoveError
from dwenv.rules.records import Record
from dwenv.rules.seeds import Chance
from dwenv.rules.sets import CODE_LENGTH, CODES, SLOTS

MAX_GAMES = 2**22
_MAX_BANNED_BITS = 2**33
_ACTIONS = {"clues": (CODE_LENGTH,), "decode": (), "intercept": (), "keywords": (SLOTS,)}


class VectorEnv:
    """`n` games of Decrypto in NumPy arrays. A step plays one phase of every game, whichever phase each is in.

    Axes run game, then team: the team whose code is in question, so `intercept[g, 0]` is blue's guess at red's code.

    Actions: a dict. `clues` holds word ids, (n, teams, 3); `decode` and `intercept` hold code numbers, (n, teams);
    `keywords` holds word ids, (n, teams, 4). A game reads only what its phase needs.

    Observations: a dict with `phase`, and a dict of arrays for each role that holds only what the role may know.

    Rewards: (n, 2), red's and blue's, as the `reward` option says.

    Ending: a game terminates once it has an outcome, and the next step deals it afresh and ignores its actions.
    """

    CLUES, GUESSES, KEYWORDS, OVER = CLUES, GUESSES, KEYWORDS, OVER

    @checked
    def __init__(self, n: int, **options: Unpack[Options]) -> None:
        if not 1 <= n <= MAX_GAMES:
            raise DwenvError(f"a vector environment holds from 1 to {MAX_GAMES:,} games, not {n}")
        self.setup = CheckedOptions.of(**options)
        if not self.setup.rules.has_usual_codes or self.setup.rules.tokens > 2:
            raise DwenvError(f"vector_env cannot play {self.setup.rules.name}; use dwenv.parallel_env")
        if callable(self.setup.reward):
            raise DwenvError("a reward function would be called game by game; compute yours from step()'s info arrays")
        if len(self.setup.deck) * len(self.setup.vocabulary) > _MAX_BANNED_BITS:
            raise DwenvError(f"the deck's size times the vocabulary's may be at most {_MAX_BANNED_BITS:,}")
        self.num_envs = n
        self.layout = Layout(self.setup)
        self._dealt: ArrayGames | None = None
        self.teams = len(self.setup.rules.encoding_teams)
        self._chance = Chance(None, "vector")

    @property
    def _games(self) -> ArrayGames:
        if self._dealt is None:
            raise DwenvError("call reset() first")
        return self._dealt

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """Start every game afresh. `options={"deals": [...]}` gives each its first deal."""
        games = self._dealt or ArrayGames(self.num_envs, self.setup, self.layout)
        deals = reset_option(options, "deals")
        if deals is not None and len(deals) != self.num_envs:
            raise DwenvError(f"expected {self.num_envs} deals, one for each game, not {len(deals)}")
        if seed is not None:
            self._chance = Chance(seed, "vector")
        dealt = games.draw(self._chance.rng, self.num_envs) if deals is None else games.from_deals(deals)
        games.clues[:] = games.empty
        games.start(np.arange(self.num_envs), *dealt)
        self._dealt = games
        return self._observe(), self._blank_info(np.zeros(self.num_envs, bool))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], Array, Array, Array, dict[str, Array]]:
        games = self._games
        if not isinstance(actions, Mapping) or actions.keys() - _ACTIONS.keys():
            raise DwenvError(f"actions are a dict of arrays, with keys from {', '.join(_ACTIONS)}")
        cluing, guessing, naming, over = (np.flatnonzero(games.phase == phase) for phase in range(4))
        info = self._blank_info(games.phase == GUESSES)

        # Every move is checked before any is made, so that an error leaves the state as it was.
        clues = self._take(actions, "clues", cluing)
        legal = games.are_legal_turns(cluing, clues) if len(cluing) else np.ones((0, self.teams), bool)
        _put(info["illegal_clues"], cluing, ~legal)
        decoding, intercepting = array_views.guessers(games)
        decodes = self._guesses(actions, "decode", guessing, decoding, info)
        intercepts = self._guesses(actions, "intercept", guessing, intercepting, info)
        named = self._keyword_guesses(actions, naming, info)
        if self.setup.strict:
            _refuse_illegal(info)

        rewards = np.zeros((self.num_envs, 2), np.float32)
        if len(cluing):
            games.show_clues(cluing, clues, legal)
        if len(guessing):
            for name, values in games.reveal(guessing, decodes, intercepts)._asdict().items():
                _put(info[name], guessing, values)
            self._pay_turns(rewards, info)
        if len(naming):
            games.break_ties(naming, named)
        if len(over):
            games.start(over, *games.draw(self._chance.rng, len(over)))
        terminated = games.phase == OVER
        info["payoff"] = games.payoff * terminated
        if pays_outcome(self.setup.reward):
            rewards[:, 0] += info["payoff"]
            rewards[:, 1] -= info["payoff"]
        return self._observe(), rewards, terminated, np.zeros(self.num_envs, bool), info

    def is_legal(self, words: Array, games: Array | None = None) -> Array:
        """For word ids of shape (games, teams, k): whether each could be that team's next clue. An encoder's secret."""
        chosen = np.arange(self.num_envs) if games is None else np.asarray(games)
        words = np.ascontiguousarray(words, np.intp)
        if words.ndim != 3 or words.shape[:2] != (len(chosen), self.teams):
            raise DwenvError(f"expected words of shape ({len(chosen)}, {self.teams}, k), not {words.shape}")
        return self._games.is_legal(chosen, words) if words.size else np.zeros(words.shape, bool)

    def clue_masks(self, games: Array | None = None) -> Array:
        """(games, teams, V): `is_legal` for the whole vocabulary. It is large, so it is made only on request."""
        return array_views.clue_masks(self._games, np.arange(self.num_envs) if games is None else np.asarray(games))

    def flat_observations(self) -> Array:
        """(n, seats, size): what `dwenv.env()` shows each seat at the start of this phase."""
        return array_views.flat_observations(self._games, self.layout)

    def record(self, game: int) -> Record:
        """One game so far, secrets included. A forfeit's cause is not kept."""
        return array_views.record(self._games, self.layout, game)

    def close(self) -> None:
        """There is nothing to release."""

    def _observe(self) -> dict[str, Any]:
        games = self._games
        public = {name: getattr(games, name).copy() for name in ("round", "tokens", "history", "turns")}
        keywords, clues = games.keywords.copy(), games.clues.copy()
        decoding, intercepting = array_views.guessers(games)
        phase = games.phase.repeat(self.teams).reshape(decoding.shape)
        return {
            "phase": games.phase.copy(),
            "encoder": {"active": phase == CLUES, "keywords": keywords, "code": slots_of(games.code), **public},
            "decoder": {"active": decoding, "keywords": keywords, "clues": clues, **public},
            "interceptor": {"active": intercepting, "clues": clues, **public},
            "keyword_guesser": {"active": phase == KEYWORDS, **public},
        }

    def _take(self, actions: Mapping[str, Any], name: str, games: Array) -> Array:
        """One kind of action, for these games."""
        shape = (self.num_envs, self.teams, *_ACTIONS[name])
        if not len(games):
            return np.zeros((0, *shape[1:]), np.intp)
        given = np.asarray(actions.get(name))
        if given.shape != shape or given.dtype.kind not in "iu":
            raise MalformedMoveError("malformed", f"some games need actions[{name!r}]: integers of shape {shape}")
        return given.take(games, axis=0).astype(np.intp, copy=False)

    def _guesses(self, actions: Mapping[str, Any], name: str, games: Array, active: Array, info: Any) -> Array:
        """Code numbers, with `NONE` where no guess is due or the guess is illegal."""
        due = active.take(games, axis=0)
        if not due.any():
            return np.full(due.shape, NONE, np.int8)
        guesses = self._take(actions, name, games)
        valid = guesses.view(np.uintp) < len(CODES)
        _put(info[f"illegal_{name}"], games, due & ~valid)
        return (guesses.astype(np.int8) + 1) * (due & valid) - 1

    def _keyword_guesses(self, actions: Mapping[str, Any], games: Array, info: Any) -> Array:
        named = self._take(actions, "keywords", games)
        if len(games):
            illegal = ((named < 0) | (named >= len(self.setup.vocabulary))).any(axis=2)
            info["illegal_keywords"][games], named[illegal] = illegal, self.layout.unknown
        return named

    def _pay_turns(self, rewards: Array, info: dict[str, Array]) -> None:
        if self.setup.reward == "outcome":
            return
        read, leaked, forfeited = info["read"], info["leaked"], info["forfeited"]
        if self.setup.reward == "clues":
            own, opponents = clue_pay(self.setup.rules, read, leaked, forfeited)
        else:
            missed = (read != CODE_LENGTH) & info["revealed"][:, None]
            own, opponents = token_pay(self.setup.rules, missed, leaked == CODE_LENGTH, forfeited)
        for team in range(self.teams):
            rewards[:, team] += own[:, team]
            rewards[:, 1 - team] += opponents[:, team]

    def _blank_info(self, revealed: Array) -> dict[str, Array]:
        shape = self.num_envs, self.teams
        return {
            "revealed": revealed,
            "payoff": np.zeros(self.num_envs, np.int8),
            **{name: np.zeros(shape, np.int8) for name in ("read", "leaked")},
            **{name: np.zeros(shape, bool) for name in ("forfeited", *(f"illegal_{each}" for each in _ACTIONS))},
        }


def _put(array: Array, games: Array, rows: Array) -> None:
    for team in range(array.shape[1]):
        array[:, team][games] = rows[:, team]


def _refuse_illegal(info: dict[str, Array]) -> None:
    for name in _ACTIONS:
        if len(found := np.argwhere(info[f"illegal_{name}"])):
            game, team = found[0]
            rule = "illegal_clue" if name == "clues" else "out_of_range"
            raise IllegalMoveError(rule, f"actions[{name!r}][{game}, {team}] is not a legal move")
