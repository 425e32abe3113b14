"""All that one seat may know. A view has no field for a secret that its seat must guess."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from dwenv.errors import IllegalMoveError
from dwenv.rules.board import EMPTY_HISTORY, NO_TOKENS, Board, History, Turn
from dwenv.rules.clues import clue_fault
from dwenv.rules.outcomes import Tokens
from dwenv.rules.sets import OPPONENT, RULE_SETS, TEAM_INDEX, Code, Role, RuleSet, Team, Words
from dwenv.words import WordList
from dwenv.words.spelling import fold


class View(Struct, frozen=True, kw_only=True):
    """What every view holds.

    `history` gives, for each slot, the past clues of the team whose code is in question. `turns` are both teams'
    revealed turns. `tokens` are the seat's own team's, then the opponents'. `round` counts from 0.
    """

    role: ClassVar[Role | None] = None
    _faces_opponents: ClassVar[bool] = False

    rules: RuleSet = RULE_SETS["dogwhistle"]
    lang: str = "zh"
    team: Team = "red"
    round: int = 0
    tokens: tuple[Tokens, Tokens] = NO_TOKENS
    history: History = EMPTY_HISTORY
    turns: tuple[Turn, ...] = ()

    @property
    def known_keywords(self) -> Words:
        """The seat's own team's keywords, whatever its role. A lone interceptor has none."""
        known: Words = getattr(self, "keywords", None) or getattr(self, "own_keywords", ())
        return known

    @property
    def coding_team(self) -> Team:
        """The team whose code is in question."""
        return OPPONENT[self.team] if self._faces_opponents else self.team

    def _public(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in View.__struct_fields__}

    @classmethod
    def of(cls, board: Board, team: Team, **private: Any) -> Self:
        """The board as this team sees it, with what the seat alone knows."""
        own = TEAM_INDEX[team]
        return cls(
            rules=board.rules,
            lang=board.lang,
            team=team,
            round=board.round,
            tokens=(board.tokens[own], board.tokens[1 - own]),
            history=board.histories[own ^ cls._faces_opponents],
            turns=board.turns,
            **private,
        )


class EncoderView(View, frozen=True, kw_only=True):
    role: ClassVar[Role] = "encoder"

    keywords: Words
    code: Code

    @property
    def given(self) -> Iterator[str]:
        """The team's past clues."""
        return (clue for clues in self.history for clue in clues)

    def fault(self, clue: str, chosen: Sequence[str] = ()) -> IllegalMoveError | None:
        """The rule that the clue would break, after the clues already `chosen` for this turn."""
        given = () if self.rules.clues_repeat else [fold(clue) for clue in (*self.given, *chosen)]
        return clue_fault(clue, self.keywords, self.rules, given)

    def is_legal(self, clue: str, chosen: Sequence[str] = ()) -> bool:
        return self.fault(clue, chosen) is None

    def for_decoder(self, clues: Words) -> "DecoderView":
        """What the teammate would see if these clues were given."""
        return DecoderView(**self._public(), keywords=self.keywords, clues=clues)

    def for_interceptor(self, clues: Words) -> "InterceptorView":
        """What an opponent would see, without its own keywords, which an encoder does not know."""
        rival: dict[str, Any] = {"team": OPPONENT[self.team], "tokens": self.tokens[::-1]}
        return InterceptorView(**self._public() | rival, clues=clues)

    def legal_mask(self, vocabulary: WordList, chosen: Sequence[str] = ()) -> NDArray[np.bool_]:
        """`is_legal` for every word of a vocabulary."""
        legal = np.ones(len(vocabulary), dtype=bool)
        legal[vocabulary.banned_by(self.keywords, self.rules.bans_characters)] = False
        if not self.rules.clues_repeat:
            legal[[at for at in map(vocabulary.find, (*self.given, *chosen)) if at is not None]] = False
        return legal


class DecoderView(View, frozen=True, kw_only=True):
    role: ClassVar[Role] = "decoder"

    keywords: Words
    clues: Words

    @property
    def options(self) -> History:
        """What represents each slot: its keyword."""
        return tuple([(keyword,) for keyword in self.keywords])


class InterceptorView(View, frozen=True, kw_only=True):
    role: ClassVar[Role] = "interceptor"
    _faces_opponents: ClassVar[bool] = True

    clues: Words
    own_keywords: Words = ()

    @property
    def options(self) -> History:
        """What represents each slot: its past clues."""
        return self.history


class KeywordView(View, frozen=True, kw_only=True):
    """For naming the opponents' keywords in a tie-break."""

    role: ClassVar[Role] = "keyword_guesser"
    _faces_opponents: ClassVar[bool] = True

    own_keywords: Words = ()


class IdleView(View, frozen=True, kw_only=True):
    """For a seat that has no move to make."""

    own_keywords: Words = ()


GuessView = DecoderView | InterceptorView
