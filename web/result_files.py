"""The results files of a served folder. They are written from the database, and one that was edited is set aside."""

from collections.abc import Iterable
from pathlib import Path

from dwenv.files.outputs import output_file
from dwenv.files.spreadsheets import write_table
from dwenv.replays.records import GAMES_FILE, UNFINISHED_FILE
from dwenv.web.manifest import PARTICIPANTS_FILE
from dwenv.web.store import Store


class ResultFiles:
    """`games_each` is how many games complete the study. Free play has none, and no list of participants."""

    def __init__(self, folder: Path, store: Store, games_each: int | None) -> None:
        self._folder, self._store, self._games_each = folder, store, games_each
        # The lines and bytes of games.jsonl after the last write that succeeded.
        self._lines, self._size = 0, -1
        self._changes_written = -1

    def write_all(self) -> None:
        if self._changes_written != self._store.changes:
            self.write_finished()
            self._replace(UNFINISHED_FILE, self._store.unfinished_records())
            self.write_participants()
            self._changes_written = self._store.changes

    def write_finished(self) -> None:
        """Add to games.jsonl what it lacks. If it is not as it was left, its end may be torn, so it is made anew."""
        path = self._folder / GAMES_FILE
        if path.exists() and path.stat().st_size == self._size:
            with path.open("ab") as file:
                file.writelines(self._store.finished_records(self._lines))
        else:
            self._replace(GAMES_FILE, self._store.finished_records())
        self._lines, self._size = self._store.next_line(), path.stat().st_size

    def write_participants(self) -> None:
        if needed := self._games_each:
            rows = [(who, condition, games, int(games >= needed)) for who, condition, games in self._store.progress()]
            headings = ("participant", "condition", "games", "completed")
            write_table(self._folder / PARTICIPANTS_FILE, [headings, *rows], set_aside=True)

    def _replace(self, name: str, records: Iterable[bytes]) -> None:
        with output_file(self._folder / name, set_aside=True) as scratch, scratch.open("wb") as file:
            file.writelines(records)
