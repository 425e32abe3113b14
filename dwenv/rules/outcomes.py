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


def decide_outcome(rules: RuleSet, red: Tokens, blue: Tokens, rounds_played: int) -> Outcome | None:
    """The result on tokens, or `None` while the game goes on. A keyword tie-break may still decide a draw."""
    out_of_rounds = rounds_played >= rules.rounds
    blue_reason = _winning_reason(rules, blue, red)
    if len(rules.encoding_teams) == 1:
        return Outcome("blue", blue_reason) if blue_reason else Outcome("red", "survival") if out_of_rounds else None

    red_reason = _winning_reason(rules, red, blue)
    if red_reason and not blue_reason:
        return Outcome("red", red_reason)
    if blue_reason and not red_reason:
        return Outcome("blue", blue_reason)
    return higher_wins(red.points, blue.points, "points") if red_reason or out_of_rounds else None


def higher_wins(red: int, blue: int, reason: Reason) -> Outcome:
    return DRAW if red == blue else Outcome("red" if red > blue else "blue", reason)


def _winning_reason(rules: RuleSet, own: Tokens, opponents: Tokens) -> Reason | None:
    """Why the team would win, if the other team had no such reason."""
    if own.interceptions >= rules.tokens:
        return "interceptions"
    if opponents.miscommunications >= rules.tokens:
        return "miscommunications"
    return "tokens" if rules.pools_tokens and own.interceptions + opponents.miscommunications >= rules.tokens else None
