"""Turns whose keywords and codes have been revealed, as a dataset to learn from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dwenv.agents.interface.lexicon import Array, Integers
from dwenv.agents.interface.turns import TurnBatch, numbers_of_codes
from dwenv.errors import DwenvError
from dwenv.rules.records import Record
from dwenv.words import Deck, Vocabulary


class RevealedTurns(NamedTuple):
    """`turns` has clues, keywords and codes. Turns with the same keywords have the same number in `deals`."""

    turns: TurnBatch
    deals: Integers

    @classmethod
    def of(
        cls,
        games: Iterable[Record],
        deck: Deck | None = None,
        vocabulary: Vocabulary | None = None,
        encoder: str | None = None,
    ) -> "RevealedTurns":
        """Every turn that has clues, or only those for which the spec `encoder` gave them."""
        views, codes, deals, deal_numbers = [], [], [], dict[object, int]()
        for record in games:
            for view, turn in record.views("decoder"):
                if encoder is None or (record.match and record.match.entrant(turn.team).encoder == encoder):
                    views.append(view)
                    codes.append(turn.code)
                    deals.append(deal_numbers.setdefault(frozenset(view.known_keywords), len(deal_numbers)))
        if len({(view.lang, view.rules.codes) for view in views}) > 1:
            raise DwenvError("the games differ in their language, slots or codes; study one kind at a time")
        if not any(view.rules.allows_interception(view.round) for view in views):
            whose = f" of {encoder!r}" if encoder else ""
            raise DwenvError(f"the games hold no turn{whose} that could be intercepted, so there is nothing to study")
        return cls(replace(TurnBatch.of(views, deck, vocabulary), code=np.array(codes)), np.array(deals))

    def take(self, chosen: Array) -> "RevealedTurns":
        return RevealedTurns(self.turns[chosen], self.deals[chosen])


def code_numbers(turns: TurnBatch) -> Integers:
    """(turns,): the number of each turn's code."""
    return numbers_of_codes(turns.rules, turns.known_code)
