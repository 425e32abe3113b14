"""Reading users' decks and vocabularies. What could be read in two ways is refused."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, NoReturn

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.delimited import Row, split_rows
from dwenv.files.text import PathLike, read_text
from dwenv.words.spelling import HAN, MAX_CLUE_LENGTH, fold

_MAX_FILE_MEGABYTES = 256
_KEYWORDS_IN_ROW = 4
_MAX_LINES = 5_000_000
_HEADINGS = {
    "word",
    "words",
    "keyword",
    "keywords",
    "clue",
    "clues",
    "deck",
    "vocabulary",
    "关键词",
    "词语",
    "词汇",
    "词",
}
_TITLE_WORDS = re.compile(r"\b(words|keywords|word ?list|vocabulary|decrypto)\b|关键词|词[表库汇语]", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-=_*~]{3,}|```\w*")
_SEPARATOR = re.compile(r"[,，、;；|]")
_JSON_START = re.compile(r"""\s*(\{|\[\s*["'\[{\]])""")
_NUMBER = re.compile(r"[0-9]+([.][0-9]*)?")
# What a list puts round each of its words: a number or a bullet before it, and a count or jieba's tag after it.
_LEADER = re.compile(r"^(?:[(（]?[0-9]+(?:[.)）:：．](?![0-9])\s*|\s+)|[-*+•·●–—]\s+|[•·●])(?=\S)")
_TRAILER = re.compile(r"(?<=\S)\s+[0-9]+(?:\s+[a-z]{1,4})?$")
# A gloss, or further words after spaces.
_MORE_THAN_A_WORD = re.compile(rf"\S\s*[\[(（【:：=/]|\s[-–—]\s|{HAN.pattern}\s|\s{HAN.pattern}|(\s\S+){{3}}")


class _Entry(NamedTuple):
    line: int
    text: str


def read_words(path: PathLike) -> Iterator[str]:
    """The words of a text or JSON list, or the keywords of a DogWhistle insider file."""
    text = read_text(path, max_megabytes=_MAX_FILE_MEGABYTES, flag=None)
    if text.count("\n") > _MAX_LINES:
        raise DwenvError(f"{path}: more than the limit of {_MAX_LINES:,} lines")
    if _JSON_START.match(text):
        return _json_words(path, text)
    rows = [Row(line, [cell for cell in cells if cell]) for line, cells in split_rows(text)]
    if rows and len(rows[-1].cells) >= _KEYWORDS_IN_ROW and len(_keywords_in(rows[-1])) == _KEYWORDS_IN_ROW:
        return _dogwhistle_keywords(path, rows)
    rows = _without_title(path, [row for row in map(_split_further, rows) if row.cells])
    entries = _entries(path, rows)
    if all(len(row.cells) == 1 for row in rows):
        entries = _without(path, _TRAILER, "count", _without(path, _LEADER, "number or bullet", entries))
    for line, word in entries:
        if len(word) > MAX_CLUE_LENGTH or "\n" in word:
            _refuse(path, line, f"expected one word, of at most {MAX_CLUE_LENGTH} characters")
    wordy = [entry for entry in entries if _MORE_THAN_A_WORD.search(entry.text)]
    if 2 * len(wordy) > len(entries):
        _refuse(path, wordy[0].line, f"{wordy[0].text!r} looks like a word with a gloss, or several; give one a line")
    return (entry.text for entry in entries)


def _refuse(path: PathLike, line: int, cause: str) -> NoReturn:
    raise DwenvError(f"{path}, line {line}: {cause}")


def _json_words(path: PathLike, text: str) -> Iterator[str]:
    try:
        found = msgspec.json.decode(text, type=list[str | list[str]] | dict[str, list[str]])
    except (msgspec.DecodeError, RecursionError) as error:
        _refuse(path, 1, f'starts as JSON, and is not a list of words such as ["anchor", "basket"]: {error}')
    if isinstance(found, dict) and len(found) > 1:
        _refuse(path, 1, f"holds several lists ({', '.join(found):.80}); keep the one that you want, or join them")
    items = found.values() if isinstance(found, dict) else found
    return (word for item in items for word in ([item] if isinstance(item, str) else item))


def _split_further(row: Row) -> Row:
    cells = (part.strip() for cell in row.cells for part in _SEPARATOR.split(cell))
    unquoted = (cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells)
    return Row(row.line, [] if row.cells[0].startswith("#") else [cell for cell in unquoted if cell])


def _without_title(path: PathLike, rows: list[Row]) -> list[Row]:
    """A title is known by its underline or its colon, or by standing over a list whose every entry is marked."""
    titles = {row.line for row, below in pairwise(rows) if below.line == row.line + 1 and _is_underline(below)}
    titles = titles if rows and rows[0].line in titles else set()
    rows = [row for row in rows if not (_is_underline(row) or row.line in titles or row.cells[-1][-1] in ":：")]
    if len(rows) < 2 or len(rows[0].cells) > 1:
        return rows
    first, rest = rows[0].cells[0], rows[1:]
    is_marked = all(_LEADER.match(row.cells[0]) for row in rest) and not _LEADER.match(first)
    if is_marked or fold(first) in _HEADINGS or any(fold(cell) in _HEADINGS for cell in rest[0].cells):
        return rest[1:] if len(rest[0].cells) == 1 and fold(rest[0].cells[0]) in _HEADINGS else rest
    set_apart = len(rest) > 1 and rest[0].line - rows[0].line > rest[1].line - rest[0].line and " " in first
    if set_apart or _TITLE_WORDS.search(first):
        _refuse(path, rows[0].line, f"{first!r:.80} may be a title; start it with # if so, and else move it down")
    return rows


def _is_underline(row: Row) -> bool:
    return all(map(_UNDERLINE.fullmatch, row.cells))


def _entries(path: PathLike, rows: list[Row]) -> list[_Entry]:
    """One column of a table, or every cell of rows that are cards."""
    if not rows:
        return []
    width, headed = len(rows[0].cells), [at for at, cell in enumerate(rows[0].cells) if fold(cell) in _HEADINGS]
    is_table = width > 1 and len(rows) > 1 and all(len(row.cells) == width for row in rows)
    columns = list(zip(*(row.cells for row in rows), strict=True)) if is_table else []
    textual = [at for at, column in enumerate(columns) if not all(map(_NUMBER.fullmatch, column))]
    if is_table and len(chosen := headed or textual) == 1:
        return [_Entry(line, cells[chosen[0]]) for line, cells in rows[bool(headed) :]]
    several = next((row for row in rows if len(row.cells) > 1), None)
    # Two columns, a column that repeats itself, or columns in two scripts are more likely words with notes.
    are_cards = (
        all(len(row.cells) > 2 for row in rows[:-1] or rows)
        and all(2 * len(set(column)) > len(column) for column in columns)
        and len({all(map(HAN.search, column)) for column in columns}) < 2
        and not headed
        and not any(_LEADER.match(row.cells[0]) or _NUMBER.fullmatch(row.cells[0]) for row in rows[:2])
    )
    if several and not are_cards:
        _refuse(path, several.line, "expected one word a line, three or more on every line, or a column headed `word`")
    return [_Entry(line, cell) for line, cells in rows for cell in cells]


def _without(path: PathLike, mark: re.Pattern[str], name: str, entries: list[_Entry]) -> list[_Entry]:
    """The entries without a mark that every one has, unless it is what tells them apart."""
    stripped = [_Entry(line, mark.sub("", text)) for line, text in entries]
    unmarked = [entry for entry, bare in zip(entries, stripped, strict=True) if entry == bare]
    if 2 * len(unmarked) >= len(entries) or 2 * len({text for _, text in stripped}) <= len({t for _, t in entries}):
        return entries
    if unmarked:
        _refuse(path, unmarked[0].line, f"most entries have a {name}, and {unmarked[0].text!r:.80} has none")
    return stripped


def _keywords_in(row: Row) -> list[str]:
    return [word.strip() for word in re.split("[,，]", row.cells[1])] if len(row.cells) > 1 else []


def _dogwhistle_keywords(path: PathLike, rows: list[Row]) -> Iterator[str]:
    begun = False
    for row in rows:
        keywords = _keywords_in(row)
        if len(keywords) == _KEYWORDS_IN_ROW and all(keywords):
            begun = True
            yield from keywords
        elif begun or len(keywords) > 1:
            _refuse(path, row.line, "expected four keywords in column 2, as in an insider file")
