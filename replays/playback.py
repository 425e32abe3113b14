"""Stepping through recorded games in one role, one team's side of a game at a time."""

from collections.abc import Iterable
from os import PathLike as OsPath
from typing import Any

from msgspec.structs import replace

from dwenv.envs.dealer import reset_option
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays.reading import read_games
from dwenv.replays.records import MAX_TURNS, only_records
from dwenv.rules.board import Turn
from dwenv.rules.records import Record
from dwenv.rules.sets import Team, rule_set
from dwenv.rules.views import IdleView, View
from dwenv.seeds import Seed

Games = PathLike | Iterable[Record]


class Playback:
    """`moves` holds what is left of the current side: each view that the role had, with the turn that followed."""

    def __init__(self, games: Games, role: str, **reading: Any) -> None:
        records = read_games(games, **reading) if isinstance(games, str | OsPath) else only_records(games)
        self.role = role
        self._sides: list[tuple[Record, Team]] = [
            (record, team) for record in records for team in dict.fromkeys(t.team for _, t in record.views(role))
        ]
        if not self._sides:
            raise DwenvError(f"the recorded games hold no move for the {role}")
        self.lang = self._sides[0][0].lang
        self.rule_sets = [rule_set(name) for name in dict.fromkeys(record.rules for record, _ in self._sides)]
        self.moves: list[tuple[View, Turn]] = []
        self._seed = Seed(None, "replay")
        self._number = -1
        self._current: Record | None = None

    @property
    def _record(self) -> Record:
        if self._current is None:
            raise DwenvError("call reset() first")
        return self._current

    def __len__(self) -> int:
        return len(self._sides)

    def reset(
        self, seed: int | None, options: dict[str, Any] | None, *, shuffled: bool = False, rounds: int = MAX_TURNS
    ) -> None:
        """Go to the side in `options["game"]`; else to a random one if seeded or `shuffled`; else to the next."""
        if seed is not None:
            self._seed = Seed(seed, "replay")
        following = int(self._seed.rng.integers(len(self))) if shuffled or seed is not None else self._number + 1
        chosen = reset_option(options, "game")
        number = following % len(self) if chosen is None else chosen
        if number not in range(len(self)):
            raise DwenvError(f"there is no game {number!r}: choose from 0 to {len(self) - 1}")
        record, team = self._sides[number]
        self._number, self._current = number, replace(record, turns=record.turns[: rounds * len(record.keywords)])
        self.moves = [(view, turn) for view, turn in self._record.views(self.role) if turn.team == team]
        self._team = self.moves[0][0].team if self.moves else team

    def view(self) -> View:
        if self.moves:
            return self.moves[0][0]
        *_, (_, _, board) = self._record.rounds()
        return IdleView.of(board, self._team, own_keywords=self._record.keywords_of(self._team))

    def record(self) -> Record:
        """The recorded game up to the current round."""
        record = self._record
        if not self.moves:
            return record
        now = self.moves[0][1].round
        turns, faults = (tuple(each for each in past if each.round < now) for past in (record.turns, record.faults))
        return replace(record, turns=turns, faults=faults, outcome=None, keyword_guesses=(), transcripts=())
