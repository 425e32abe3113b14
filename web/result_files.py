"""The results files of a served folder. They are written from the database, and never lose what they hold."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from dwenv.files.formats import files_checksum
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import replacing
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
            with self._replacing(UNFINISHED_FILE) as scratch, scratch.open("wb") as file:
                file.writelines(self._store.unfinished_records())
            self.write_participants()
            self._changes_written = self._store.changes

    def write_finished(self) -> None:
        """Add to games.jsonl what it lacks. If it is not as it was left, its end may be torn, so it is made anew."""
        path = self._folder / GAMES_FILE
        if path.exists() and path.stat().st_size == self._size:
            with path.open("ab") as file:
                file.writelines(self._store.finished_records(self._lines))
        else:
            with self._replacing(GAMES_FILE) as scratch, scratch.open("wb") as file:
                file.writelines(self._store.finished_records())
        self._lines, self._size = self._store.next_line(), path.stat().st_size

    def write_participants(self) -> None:
        if needed := self._games_each:
            rows = [(who, condition, games, int(games >= needed)) for who, condition, games in self._store.progress()]
            with self._replacing(PARTICIPANTS_FILE) as scratch:
                write_table(scratch, [("participant", "condition", "games", "completed"), *rows])

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        """A scratch path for the file's new content. A version that this database did not write is renamed first."""
        path = self._folder / name
        with replacing(path) as scratch:
            yield scratch
            if path.exists() and not _begins_with(scratch, path):
                checksum = files_checksum([path])
                if not self._store.has_written(checksum):
                    kept = path.replace(path.with_stem(f"{path.stem}.kept-{checksum}"))
                    warnings.warn(f"{path} was not as the server left it; that version is now {kept}", stacklevel=1)
            self._store.note_written(files_checksum([scratch]))


def _begins_with(whole: Path, start: Path) -> bool:
    with whole.open("rb") as lines, start.open("rb") as first_lines:
        return all(line.startswith(first) for line, first in zip_longest(lines, first_lines, fillvalue=b""))
