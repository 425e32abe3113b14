"""Counts over recorded games."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dwenv.rules.records import Record


@dataclass
class Totals:
    """`guessed` counts the turns whose guesses were recorded."""

    games: int = 0
    turns: int = 0
    guessed: int = 0
    decoded: int = 0
    intercepted: int = 0

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records, counted as they pass."""
        for record in records:
            self.games += 1
            self.turns += len(record.turns)
            if record.guesses_recorded:
                self.guessed += len(record.turns)
                self.decoded += sum(turn.decoded for turn in record.turns)
                self.intercepted += sum(turn.intercepted for turn in record.turns)
            yield record
