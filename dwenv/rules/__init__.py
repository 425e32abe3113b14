"""The parts of the game, all immutable: rule sets, deals, moves, views and records. `dwenv.engine` plays them."""

from dwenv.rules.sets import RULE_SETS, RuleSet

__all__ = ["RULE_SETS", "RuleSet"]
