"""Who has won, given the tokens."""

from typing import Literal

from msgspec import Struct

from dwenv.rules.sets import RuleSet, Team

Reason = Literal["interceptions", "miscommunications", "tokens", "survival", "points", "keywords", "draw"]


class Tokens(Struct, frozen=True):
    """A team's interceptions made and miscommunications suffered."""

    interceptions: int = 0
    miscommunications: int = 0

    @property
    def points(self) -> int:
        return self.interceptions - self.miscommunications


class Outcome(Struct, frozen=True):
    """Who won (`None` in a draw), and why."""

    winner: Team | None
    reason: Reason

    def payoff(self, team: Team) -> int:
        return 0 if self.winner is None else 1 if self.winner == team else -1


DRAW = Outcome(None, "draw")


def judge(rules: RuleSet, red: Tokens, blue: Tokens, rounds_played: int) -> Outcome | None:
    """The result on tokens, or `None` while the game goes on. A keyword tie-break may yet settle a draw."""
    out_of_rounds = rounds_played >= rules.rounds
    blue_claim = _claim(rules, blue, red)
    if len(rules.encoding_teams) == 1:
        return Outcome("blue", blue_claim) if blue_claim else Outcome("red", "survival") if out_of_rounds else None

    red_claim = _claim(rules, red, blue)
    if red_claim and not blue_claim:
        return Outcome("red", red_claim)
    if blue_claim and not red_claim:
        return Outcome("blue", blue_claim)
    return higher_wins(red.points, blue.points, "points") if red_claim or out_of_rounds else None


def higher_wins(red: int, blue: int, reason: Reason) -> Outcome:
    return DRAW if red == blue else Outcome("red" if red > blue else "blue", reason)


def _claim(rules: RuleSet, own: Tokens, opponents: Tokens) -> Reason | None:
    """The ground on which a team would win, were the other team to have none."""
    if own.interceptions >= rules.tokens:
        return "interceptions"
    if opponents.miscommunications >= rules.tokens:
        return "miscommunications"
    return "tokens" if rules.pools_tokens and own.interceptions + opponents.miscommunications >= rules.tokens else None
