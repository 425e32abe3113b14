"""What every player knows: the revealed turns, and the tokens and clue histories that follow from them."""

from collections.abc import Sequence
from operator import eq

from msgspec import Struct

from dwenv.rules.outcomes import Tokens
from dwenv.rules.sets import SLOTS, TEAM_INDEX, Code, RuleSet, Team, Words

History = tuple[Words, ...]
EMPTY_HISTORY: History = ((),) * SLOTS
NO_TOKENS = (Tokens(), Tokens())


class Turn(Struct, frozen=True):
    """A revealed turn. `clues` is `None` if it was forfeited, and so is an illegal or absent guess."""

    round: int
    team: Team
    code: Code
    clues: Words | None
    decode: Code | None
    intercept: Code | None
    interceptable: bool

    @property
    def forfeited(self) -> bool:
        return self.clues is None

    @property
    def decoded(self) -> bool:
        return self.decode == self.code

    @property
    def intercepted(self) -> bool:
        return self.interceptable and (self.clues is None or self.intercept == self.code)

    @property
    def clues_read(self) -> int:
        """How many clues the decoder put in the right slot."""
        return sum(map(eq, self.code, self.decode or ()))

    @property
    def clues_leaked(self) -> int:
        """How many clues the interceptor put in the right slot. After a forfeit, all of them."""
        return len(self.code) if self.intercepted else sum(map(eq, self.code, self.intercept or ()))


class Board(Struct, frozen=True):
    """The public part of a game after `round` whole rounds. Pairs are red first."""

    rules: RuleSet
    lang: str
    round: int
    turns: tuple[Turn, ...]
    tokens: tuple[Tokens, Tokens]
    histories: tuple[History, History]

    @classmethod
    def empty(cls, rules: RuleSet, lang: str) -> "Board":
        history = ((),) * rules.slots
        return cls(rules, lang, 0, (), NO_TOKENS, (history, history))

    def after(self, turns: Sequence[Turn], *, scored: bool = True) -> "Board":
        """The board once a round's turns are revealed. Turns whose guesses went unrecorded are not `scored`."""
        tokens, histories = list(self.tokens), list(self.histories)
        for turn in turns:
            own = TEAM_INDEX[turn.team]
            if scored and not turn.decoded:
                tokens[own] = Tokens(tokens[own].interceptions, tokens[own].miscommunications + 1)
            if scored and turn.intercepted:
                tokens[1 - own] = Tokens(tokens[1 - own].interceptions + 1, tokens[1 - own].miscommunications)
            if turn.clues:
                history = list(histories[own])
                for slot, clue in zip(turn.code, turn.clues, strict=True):
                    history[slot] += (clue,)
                histories[own] = tuple(history)
        revealed = (*self.turns, *turns)
        return Board(
            self.rules, self.lang, self.round + 1, revealed, (tokens[0], tokens[1]), (histories[0], histories[1])
        )
