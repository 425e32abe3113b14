"""The arrays that the kernel reads and writes. Axes run game, then the team whose code is in question."""

from collections.abc import Sized
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]

CLUES, GUESSES, KEYWORDS, OVER = range(4)
UNDECIDED = 2
INTERCEPTIONS, MISCOMMUNICATIONS = range(2)
REWARD_OUTCOME, REWARD_TOKENS, REWARD_CLUES = range(3)


class Rules(NamedTuple):
    """`teams`, `slots` and `positions` count by their length.

    At the usual sizes they are tuples, whose length is part of their type, so that loops over them unroll. At all
    others they are arrays, and one compilation serves.
    """

    teams: Sized
    slots: Sized
    positions: Sized
    rounds: int
    tokens: int
    first_exposed_round: int
    codes_repeat: bool
    clues_repeat: bool
    pools_tokens: bool
    keyword_tiebreak: bool
    play_out: bool
    reward: int
    # Word ids: those below `words` can be given as clues, and those below `nameable` named as keywords.
    words: int
    nameable: int
    empty: int


class Tables(NamedTuple):
    """Each code's slots; how many it has in place in no guess and in each code; the deck's word ids; and `Bans`."""

    codes: Array
    matches: Array
    deck: Array
    ban_bits: Array
    keyword_classes: Array
    banning_classes: Array


class Hidden(NamedTuple):
    """What no observation holds. `classes` has the ban classes of each team's keywords, and `rng_state` a generator."""

    deck_rows: Array
    codes: Array
    classes: Array
    result: Array
    named: Array
    rng_state: Array


class Shown(NamedTuple):
    phase: Array
    round: Array
    tokens: Array
    history: Array
    turns: Array
    keywords: Array
    code: Array
    clues: Array
    encoding: Array
    decoding: Array
    intercepting: Array
    naming: Array


class Events(NamedTuple):
    """What the last step came to. All but the first two are its `info`."""

    rewards: Array
    terminated: Array
    revealed: Array
    payoff: Array
    read: Array
    leaked: Array
    forfeited: Array
    illegal_clues: Array
    illegal_decode: Array
    illegal_intercept: Array
    illegal_keywords: Array


class Work(NamedTuple):
    """Room for one step: each phase's games and how many they are, clues that may be banned, and 0, 1, 2, … to deal."""

    queues: Array
    queued: Array
    doubts: Array
    pile: Array


class Actions(NamedTuple):
    clues: Array
    decode: Array
    intercept: Array
    keywords: Array
