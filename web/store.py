"""The server's folder. Its SQLite file holds every move, and the other files are written from that."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.files.manifests import first_difference
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import replacing
from dwenv.replays.records import GAMES_FILE, UNFINISHED_FILE

DATABASE_FILE = "server.sqlite"
PARTICIPANTS_FILE = "participants.csv"
_VERSION = 1
# `line` is a finished game's place in games.jsonl.
_TABLES = (
    "CREATE TABLE design (json BLOB NOT NULL)",
    "CREATE TABLE participants (id TEXT PRIMARY KEY, condition TEXT NOT NULL)",
    """CREATE TABLE games (
        id INTEGER PRIMARY KEY, participant TEXT, seating BLOB, saved BLOB, record BLOB, line INTEGER UNIQUE
    )""",
    "CREATE INDEX games_of_participant ON games (participant)",
    "CREATE TABLE keys (key TEXT PRIMARY KEY, game INTEGER NOT NULL)",
)
Design = dict[str, Any]


def check_folder(folder: Path, design: Design) -> None:
    """The folder must be new, or hold this study or free play as the case may be."""
    path = folder / DATABASE_FILE
    if not path.exists():
        for name in (GAMES_FILE, UNFINISHED_FILE, PARTICIPANTS_FILE):
            if (folder / name).exists():
                raise DwenvError(f"{folder}: already holds a {name}; choose another folder")
        return
    try:
        with closing(sqlite3.connect(path)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return
            check_format(path, database.execute("PRAGMA user_version").fetchone()[0], _VERSION)
            saved = msgspec.json.decode(database.execute("SELECT json FROM design").fetchone()[0])
    except sqlite3.Error as error:
        raise DwenvError(f"{path}: damaged: {error}") from None
    if bool(saved) != bool(design):
        raise DwenvError(f"{folder}: holds {'a study' if saved else 'free play'}; choose another folder")
    if cause := first_difference(saved, design):
        raise DwenvError(f"{folder}: holds another study ({cause}); choose another folder")


class Store:
    def __init__(self, folder: Path, design: Design) -> None:
        self._folder, self._design = folder, design
        (folder / DATABASE_FILE).touch(mode=0o600)
        self._database = sqlite3.connect(folder / DATABASE_FILE, isolation_level=None, timeout=1)
        self._database.execute("PRAGMA journal_mode = WAL")
        # A commit then outlives the process without waiting for the disk.
        self._database.execute("PRAGMA synchronous = NORMAL")
        if not self._one("PRAGMA user_version"):
            with self.transaction():
                for statement in (*_TABLES, f"PRAGMA user_version = {_VERSION}"):
                    self._database.execute(statement)
                self._database.execute("INSERT INTO design VALUES (?)", [msgspec.json.encode(design)])
        # The finished games that games.jsonl is known to hold, and the count of changes when the files were written.
        self._lines: int | None = None
        self._changes = -1
        self.write_files()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def add_game(self, keys: Iterable[str], participant: str | None) -> int:
        number: int = self._one("INSERT INTO games (participant) VALUES (?) RETURNING id", participant)
        self._database.executemany("INSERT INTO keys VALUES (?, ?)", [(key, number) for key in keys])
        return number

    def save_game(self, number: int, seating: bytes, saved: bytes, record: bytes, line: int | None) -> None:
        statement = "UPDATE games SET seating = ?, saved = ?, record = ?, line = ? WHERE id = ?"
        self._database.execute(statement, (seating, saved, record, line, number))

    def load_game(self, number: int) -> tuple[bytes, bytes]:
        seating, saved = self._database.execute("SELECT seating, saved FROM games WHERE id = ?", [number]).fetchone()
        return seating, saved

    def game_of(self, key: str) -> int | None:
        number: int | None = self._one("SELECT game FROM keys WHERE key = ?", key)
        return number

    def next_line(self) -> int:
        return int(self._one("SELECT coalesce(max(line) + 1, 0) FROM games"))

    def add_participant(self, participant: str, condition: str) -> None:
        self._database.execute("INSERT INTO participants VALUES (?, ?)", (participant, condition))

    def condition_of(self, participant: str) -> str | None:
        condition: str | None = self._one("SELECT condition FROM participants WHERE id = ?", participant)
        return condition

    def assigned(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT condition, count(*) FROM participants GROUP BY condition"))

    def games_of(self, participant: str) -> list[int]:
        rows = self._database.execute("SELECT id FROM games WHERE participant = ? ORDER BY id", [participant])
        return [number for (number,) in rows]

    def write_finished(self) -> None:
        """Add to games.jsonl what it lacks. After a start or a failed write its end may be torn, so it is made anew."""
        known, self._lines = self._lines, None
        rows = self._database.execute("SELECT record FROM games WHERE line >= ? ORDER BY line", [known or 0])
        if known is None:
            self._replace(GAMES_FILE, rows)
        else:
            with (self._folder / GAMES_FILE).open("ab") as file:
                file.writelines(record for (record,) in rows)
        self._lines = self.next_line()

    def write_files(self) -> None:
        if self._changes == self._database.total_changes:
            return
        self.write_finished()
        self._replace(UNFINISHED_FILE, self._database.execute("SELECT record FROM games WHERE line IS NULL"))
        if self._design:
            rows = self._database.execute(
                """SELECT people.id, condition, count(line), count(line) >= ? FROM participants AS people
                LEFT JOIN games ON participant = people.id GROUP BY people.id ORDER BY people.rowid""",
                [self._design["games"]],
            )
            table = [("participant", "condition", "games", "completed"), *rows]
            write_table(self._folder / PARTICIPANTS_FILE, table, set_aside=True)
        self._changes = self._database.total_changes

    def _replace(self, name: str, rows: sqlite3.Cursor) -> None:
        with replacing(self._folder / name) as scratch, scratch.open("wb") as file:
            file.writelines(record for (record,) in rows)

    def _one(self, statement: str, *values: object) -> Any:
        rows = self._database.execute(statement, values).fetchall()
        return rows[0][0] if rows else None
