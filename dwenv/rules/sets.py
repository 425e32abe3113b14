"""The four rule sets, and who has won given the tokens."""

from itertools import permutations
from typing import Literal

from msgspec import Struct

from dwenv.errors import DwenvError

Team = Literal["red", "blue"]
Role = Literal["encoder", "decoder", "interceptor", "keyword_guesser"]
Code = tuple[int, ...]
Words = tuple[str, ...]

SLOTS = 4
CODE_LENGTH = 3
TOKENS_TO_END = 2
CODES: tuple[Code, ...] = tuple(permutations(range(SLOTS), CODE_LENGTH))
CODE_INDEX = {code: index for index, code in enumerate(CODES)}

TEAMS: tuple[Team, Team] = ("red", "blue")
TEAM_INDEX: dict[Team, int] = {"red": 0, "blue": 1}
OPPONENT: dict[Team, Team] = {"red": "blue", "blue": "red"}
TEAM_OF: dict[str, Team] = {"red_0": "red", "red_1": "red", "blue_0": "blue", "blue_1": "blue"}
SEATS = tuple(TEAM_OF)


class RuleSet(Struct, frozen=True, kw_only=True):
    name: str
    players: int = 4
    rounds: int = 8
    encoder_alternates: bool = True
    intercept_in_first_round: bool = False
    codes_repeat: bool = True
    clues_repeat: bool = True
    bans_characters: bool = False
    pools_tokens: bool = False
    keyword_tiebreak: bool = False

    @property
    def seats(self) -> tuple[str, ...]:
        return SEATS[: self.players]

    @property
    def encoding_teams(self) -> tuple[Team, ...]:
        return TEAMS if self.players == len(SEATS) else TEAMS[:1]

    def allows_interception(self, round: int) -> bool:
        return round > 0 or self.intercept_in_first_round

    def seat(self, team: Team, role: Role, round: int) -> str:
        """Which of the team's seats has the role in this round."""
        if role == "keyword_guesser" or team not in self.encoding_teams:
            return f"{team}_0"
        encoder = round % 2 if self.encoder_alternates else 0
        return f"{team}_{1 - encoder if role == 'decoder' else encoder}"


RULE_SETS = {
    rules.name: rules
    for rules in (
        RuleSet(name="dogwhistle", bans_characters=True),
        RuleSet(name="tabletop", clues_repeat=False, keyword_tiebreak=True),
        RuleSet(name="tabletop3", players=3, rounds=5, clues_repeat=False, pools_tokens=True),
        RuleSet(name="meta", players=3, encoder_alternates=False, intercept_in_first_round=True, codes_repeat=False),
    )
}


def rule_set(name: str | RuleSet) -> RuleSet:
    if isinstance(name, RuleSet):
        return name
    if name not in RULE_SETS:
        raise DwenvError(f"unknown rules {name!r}; choose from {', '.join(RULE_SETS)}")
    return RULE_SETS[name]
