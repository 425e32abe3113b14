"""The project's own format: one game on each line of a UTF-8 JSON Lines file."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from dwenv.arguments import check_argument, checked
from dwenv.errors import DwenvError
from dwenv.files.formats import format_fault
from dwenv.files.outputs import output_file
from dwenv.files.text import MEGABYTE, OTHER_FILES, PathLike
from dwenv.replays.invalid import InvalidRows
from dwenv.rules.records import RECORD_VERSION, Record
from dwenv.rules.sets import TEAM_INDEX, TEAM_OF, rule_set
from dwenv.rules.wording import count_of
from dwenv.words import check_lang

GAMES_FILE = "games.jsonl"
UNFINISHED_FILE = "unfinished.jsonl"
RECORD_SUFFIXES = (".jsonl", ".ndjson")
MAX_TURNS = 1000
_MAX_LINE_MEGABYTES = 64
_decoder = msgspec.json.Decoder(Record)


class _Versioned(msgspec.Struct):
    version: int


def to_line(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def only_records(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        check_argument("each game", record, Record)
        yield record


@checked
def write_records(path: PathLike, records: Iterable[Record]) -> None:
    """Write games as JSON Lines. An existing file is replaced only if that loses nothing of the user's."""
    with output_file(path) as scratch, scratch.open("wb") as file:
        file.writelines(map(to_line, only_records(records)))


def append_records(path: Path, records: Iterable[Record]) -> None:
    """Add games to a file of records, which need not exist yet."""
    if path.suffix.lower() not in RECORD_SUFFIXES:
        raise DwenvError(f"{path}: the name of a file of records ends in .jsonl")
    if path.exists():
        # Raises unless the file begins with a record, so that no other kind of JSON Lines gains one.
        next(read_records(path), None)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")
        file.writelines(map(to_line, records))


def read_records(path: PathLike, invalid: InvalidRows | None = None, *, torn_end: bool = False) -> Iterator[Record]:
    """The file's games, one at a time. With `torn_end`, a last line left incomplete by a kill is skipped."""
    invalid = invalid or InvalidRows()
    limit = _MAX_LINE_MEGABYTES * MEGABYTE
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise DwenvError(f"{path}: {error.strerror}") from None
    with file:
        for number, line in enumerate(iter(partial(file.readline, limit), b""), 1):
            if len(line) == limit:
                raise DwenvError(f"{path}, line {number}: longer than the limit of {_MAX_LINE_MEGABYTES} MB")
            text = line.removeprefix(codecs.BOM_UTF8)
            if not text.strip():
                continue
            parsed = _parse(text)
            if isinstance(parsed, Record):
                yield parsed
            elif line.endswith(b"\n") or not torn_end:
                invalid.report(f"{path}, line {number}", parsed)


def _parse(line: bytes) -> Record | str:
    try:
        record = _decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        try:
            version = msgspec.json.decode(line, type=_Versioned).version
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            version = RECORD_VERSION
        hint = f". {OTHER_FILES}" if b"\0" in line else ""
        return format_fault(version, RECORD_VERSION) or f"not a game record in UTF-8 JSON: {error}{hint}"
    return format_fault(record.version, RECORD_VERSION) or record_fault(record) or record


def record_fault(record: Record) -> str | None:
    """Why the record cannot be replayed, if it cannot. Clues and guesses that broke the rules are accepted."""
    try:
        rules = rule_set(record.rules)
        check_lang(record.lang)
    except DwenvError as error:
        return str(error)
    if len(record.keywords) not in (1, 2) or any(len(words) != rules.slots for words in record.keywords):
        return f"each encoding team needs {count_of(rules.slots, 'keyword')}"
    if len(record.turns) > MAX_TURNS:
        return f"more than {MAX_TURNS} turns"
    if any(fault.seat not in TEAM_OF for fault in record.faults):
        return "a fault names an unknown seat"
    if any(person.seat not in rules.seats for person in record.people):
        return "a person sits in an unknown seat"
    for position, turn in enumerate(record.turns):
        if (turn.round, TEAM_INDEX[turn.team]) != divmod(position, len(record.keywords)):
            return f"turn {position} is out of order: round {turn.round}, team {turn.team}"
        if turn.code not in rules.code_numbers:
            return f"round {turn.round}: the code {turn.code} is not {count_of(rules.code_length, 'distinct slot')}"
        if any(
            part is not None and len(part) != rules.code_length for part in (turn.clues, turn.decode, turn.intercept)
        ):
            return f"round {turn.round}: the clues and the guesses must be as long as the code"
    return None
