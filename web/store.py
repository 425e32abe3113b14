"""The server's SQLite database, which holds every move. It uses only SQL that old versions of SQLite know."""

import csv
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.formats import check_format, write_json
from dwenv.files.manifests import open_folder
from dwenv.files.outputs import is_replaceable
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.records import GAMES_FILE, UNFINISHED_FILE, read_records
from dwenv.rules.records import Record
from dwenv.web.manifest import DATABASE_FILE, PARTICIPANTS_FILE, ServerManifest

# The statements that lead to each format from the one before.
_MIGRATIONS = (
    (
        # A copy of the manifest, since the database must be enough to go on. Format 1 holds only its `settings`.
        "CREATE TABLE design (json BLOB NOT NULL)",
        "CREATE TABLE participants (id TEXT PRIMARY KEY, condition TEXT NOT NULL)",
        # `line` is a finished game's position in games.jsonl.
        """CREATE TABLE games (
            id INTEGER PRIMARY KEY, participant TEXT, seating BLOB, saved BLOB, record BLOB, line INTEGER UNIQUE
        )""",
        "CREATE INDEX games_of_participant ON games (participant)",
        "CREATE TABLE keys (key TEXT PRIMARY KEY, game INTEGER NOT NULL)",
    ),
    (
        "ALTER TABLE games ADD COLUMN saved_at REAL",
        "UPDATE games SET saved_at = strftime('%s', 'now')",
        # With these columns in the index, counting the places that are taken reads no game.
        "DROP INDEX games_of_participant",
        "CREATE INDEX games_of_participant ON games (participant, line, saved_at)",
    ),
)
_VERSION = len(_MIGRATIONS)
_PROGRESS = """SELECT id, condition, (SELECT count(line) FROM games WHERE participant = participants.id)
    FROM participants ORDER BY rowid"""


@contextmanager
def open_store(folder: Path, manifest: ServerManifest) -> Iterator["Store"]:
    """Hold the folder and open its database. A folder that is refused keeps its database and results as they are."""
    database, manifest_file = folder / DATABASE_FILE, folder / manifest.file
    if database.exists() or manifest_file.exists():
        stored = _inspect(folder)
        if stored and not manifest_file.exists():
            write_json(manifest_file, stored)
    with open_folder(folder, manifest), closing(Store(folder, manifest)) as store:
        yield store


class Store:
    def __init__(self, folder: Path, manifest: ServerManifest) -> None:
        (folder / DATABASE_FILE).touch(mode=0o600)
        self._database = sqlite3.connect(folder / DATABASE_FILE, isolation_level=None, timeout=1)
        try:
            # Not WAL, which keeps commits in a second file and does not work on network file systems.
            self._database.execute("PRAGMA journal_mode = DELETE")
            self._database.execute("PRAGMA synchronous = NORMAL")
            if (version := self._one("PRAGMA user_version")) < _VERSION:
                self._migrate(version, folder, manifest)
        except sqlite3.Error as error:
            raise DwenvError(f"{folder / DATABASE_FILE}: cannot be written: {error}") from None

    def close(self) -> None:
        self._database.close()

    @property
    def changes(self) -> int:
        """A count that rises whenever a row is written."""
        return self._database.total_changes

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def add_game(self, participant: str | None) -> int:
        number = self._database.execute("INSERT INTO games (participant) VALUES (?)", [participant]).lastrowid
        assert number
        return number

    def add_keys(self, number: int, keys: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", [(key, number) for key in keys])

    def save_game(self, number: int, seating: bytes, table: bytes, record: bytes, line: int | None) -> None:
        statement = "UPDATE games SET seating = ?, saved = ?, record = ?, line = ?, saved_at = ? WHERE id = ?"
        self._database.execute(statement, (seating, table, record, line, time.time(), number))

    def load_game(self, number: int) -> tuple[bytes, bytes]:
        seating, table = self._database.execute("SELECT seating, saved FROM games WHERE id = ?", [number]).fetchone()
        return seating, table

    def game_of(self, key: str) -> int | None:
        number: int | None = self._one("SELECT game FROM keys WHERE key = ?", key)
        return number

    def next_line(self) -> int:
        return int(self._one("SELECT coalesce(max(line) + 1, 0) FROM games"))

    def finished_records(self, first_line: int = 0) -> Iterator[bytes]:
        return self._column("SELECT record FROM games WHERE line >= ? ORDER BY line", first_line)

    def unfinished_records(self) -> Iterator[bytes]:
        return self._column("SELECT record FROM games WHERE line IS NULL ORDER BY id")

    def add_participant(self, participant: str, condition: str) -> None:
        self._database.execute("INSERT OR IGNORE INTO participants VALUES (?, ?)", (participant, condition))

    def condition_of(self, participant: str) -> str | None:
        condition: str | None = self._one("SELECT condition FROM participants WHERE id = ?", participant)
        return condition

    def places_taken(self, games_each: int, since: float) -> Counter[str]:
        """For each condition, the participants who have completed the study or have been active since this time."""
        statement = """SELECT condition FROM participants JOIN games ON participant = participants.id
            GROUP BY participants.id HAVING count(line) >= ? OR max(saved_at) > ?"""
        return Counter(self._column(statement, games_each, since))

    def games_of(self, participant: str) -> list[int]:
        return list(self._column("SELECT id FROM games WHERE participant = ? ORDER BY id", participant))

    def progress(self) -> list[tuple[str, str, int]]:
        """Each participant's id, condition and number of finished games, in the order in which they consented."""
        return self._database.execute(_PROGRESS).fetchall()

    def _migrate(self, version: int, folder: Path, manifest: ServerManifest) -> None:
        """From now on, the folder is also held to the manifest's `contents`."""
        write_json(folder / manifest.file, manifest)
        with self.transaction():
            for statements in _MIGRATIONS[version:]:
                for statement in statements:
                    self._database.execute(statement)
            self._database.execute("DELETE FROM design")
            self._database.execute("INSERT INTO design VALUES (?)", [msgspec.json.encode(manifest)])
            self._database.execute(f"PRAGMA user_version = {_VERSION}")

    def _column(self, statement: str, *values: object) -> Iterator[Any]:
        return (value for (value,) in self._database.execute(statement, values))

    def _one(self, statement: str, *values: object) -> Any:
        rows = self._database.execute(statement, values).fetchall()
        return rows[0][0] if rows else None


def _inspect(folder: Path) -> ServerManifest | None:
    """The database's copy of the manifest, if it has one. A database that is behind a results file is an error."""
    # The files first: a server that is running here writes to the database before it writes to them.
    claims = {name: _progress(_records_in(folder / name)) for name in (GAMES_FILE, UNFINISHED_FILE)}
    claims[PARTICIPANTS_FILE] = _finished_games_in(folder / PARTICIPANTS_FILE)
    path, manifest, held = folder / DATABASE_FILE, None, _progress([])
    try:
        with closing(sqlite3.connect(path if path.exists() else ":memory:")) as database:
            if database.execute("SELECT 1 FROM sqlite_master").fetchall():
                [[version]] = database.execute("PRAGMA user_version")
                check_format(path, version, _VERSION)
                [[design]] = database.execute("SELECT json FROM design")
                stored = msgspec.json.decode(design)
                manifest = msgspec.convert({"settings": stored} if version == 1 else stored, ServerManifest)
                rows = database.execute("SELECT record FROM games")
                held = _progress(msgspec.json.decode(record, type=Record) for (record,) in rows)
                held |= {participant: games for participant, _, games in database.execute(_PROGRESS)}
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise DwenvError(f"{path}: damaged: {error}") from None
    for name, claimed in claims.items():
        if ahead := sum(progress > held.get(key, -1) for key, progress in claimed.items()):
            raise DwenvError(
                f"{folder / name}: {DATABASE_FILE} lacks {ahead:,} of its lines, so it is missing or older. Copy it "
                f"again, with any {DATABASE_FILE}-wal beside it; or serve another folder, and report on both together"
            )
    return manifest


def _records_in(path: Path) -> Iterable[Record]:
    return read_records(path, InvalidRows(skip=True)) if path.exists() else ()


def _progress(records: Iterable[Record]) -> dict[object, int]:
    """How far each game has got. A served game's `deal` is its number in the database."""
    return {(each.match and each.match.deal, each.keywords): len(each.turns) + bool(each.outcome) for each in records}


def _finished_games_in(path: Path) -> dict[object, int]:
    """By participant. A table that was edited is not read, since it will be set aside and not replaced."""
    if not (path.exists() and is_replaceable(path)):
        return {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["participant"]: int(row["games"]) for row in csv.DictReader(file) if "completed" in row}
