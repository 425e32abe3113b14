"""Sentence-matching files: AFQMC's JSON lines and LCQMC's TSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.delimited import MAX_MEGABYTES, read_table
from dwenv.files.text import read_text
from dwenv.replays.invalid import InvalidRows
from dwenv.words.spelling import fold

_JSON_SUFFIXES = (".json", ".jsonl")
_SUFFIXES = (*_JSON_SUFFIXES, ".tsv", ".txt", ".csv")
_KEYS = ("sentence1", "sentence2", "label")
_LABELS = {form.format(label): label for label in (0, 1) for form in ("{}", "{}.0", "{}.00")}


class SentencePair(NamedTuple):
    first: str
    second: str
    label: int


def find_split(folder: Path, split: str) -> Path:
    found = sorted(file for file in folder.iterdir() if file.name.lower() in [split + each for each in _SUFFIXES])
    if len(found) != 1:
        raise DwenvError(f"{folder}: needs one {split}.json or {split}.tsv, and has {len(found)}; or name two files")
    return found[0]


def read_sentence_pairs(path: Path, encoding: str = "utf-8", invalid: InvalidRows | None = None) -> list[SentencePair]:
    invalid = invalid or InvalidRows()
    rows = _json_rows(path, encoding, invalid) if path.suffix.lower() in _JSON_SUFFIXES else _table_rows(path, encoding)
    pairs = []
    for line, cells in rows:
        if len(cells) != len(_KEYS) or not all(cells):
            invalid.report(f"{path}, line {line}", "expected two sentences and a label, between tabs")
        elif cells[2] not in _LABELS:
            invalid.report(f"{path}, line {line}", f"the label is {cells[2][:20]!r}, not 0 or 1")
        else:
            pairs.append(SentencePair(cells[0], cells[1], _LABELS[cells[2]]))
    if not pairs:
        raise invalid.nothing_read(path, "sentence pairs")
    return pairs


def _json_rows(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[tuple[int, list[str]]]:
    # Not splitlines, which also parts at characters that a JSON string may hold.
    for line, text in enumerate(read_text(path, max_megabytes=MAX_MEGABYTES, encoding=encoding).split("\n"), 1):
        if not text.strip():
            continue
        try:
            fields = {fold(key): value for key, value in msgspec.json.decode(text, type=dict).items()}
        except (msgspec.DecodeError, RecursionError) as error:
            invalid.report(f"{path}, line {line}", f"expected one JSON object on each line: {error}")
            continue
        if lacking := [key for key in _KEYS if not isinstance(fields.get(key), str | int | float)]:
            invalid.report(f"{path}, line {line}", f"has no {lacking[0]!r}")
        else:
            yield line, [str(fields[key]).strip() for key in _KEYS]


def _table_rows(path: Path, encoding: str) -> Sequence[tuple[int, list[str]]]:
    """With the label last, wherever a header puts it."""
    rows = read_table(path, encoding)
    heading = [fold(cell) for cell in rows[0][1]] if rows else []
    if "label" not in heading:
        return rows
    at = heading.index("label")
    return [(line, [*cells[:at], *cells[at + 1 :], *cells[at : at + 1]]) for line, cells in rows[1:]]
