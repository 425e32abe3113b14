"""Sentence-matching files: AFQMC's JSON lines and LCQMC's TSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.delimited import MAX_MEGABYTES, read_table, split_lines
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
            invalid.report(f"{path}, line {line}", "expected two sentences and a label, each in its column")
        elif cells[2] not in _LABELS:
            invalid.report(f"{path}, line {line}", f"the label is {cells[2][:20]!r}, not 0 or 1")
        else:
            pairs.append(SentencePair(cells[0], cells[1], _LABELS[cells[2]]))
    if not pairs:
        raise invalid.nothing_read(path, "sentence pairs")
    return pairs


def _json_rows(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[tuple[int, list[str]]]:
    lines = split_lines(path, read_text(path, max_megabytes=MAX_MEGABYTES, encoding=encoding))
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            fields = {fold(key): value for key, value in msgspec.json.decode(text, type=dict).items()}
        except (msgspec.DecodeError, RecursionError) as error:
            invalid.report(f"{path}, line {line}", f"expected one JSON object on each line: {error}")
            continue
        if missing := [key for key in _KEYS if not isinstance(fields.get(key), str | int | float)]:
            invalid.report(f"{path}, line {line}", f"has no {missing[0]!r}")
        else:
            yield line, [str(fields[key]).strip() for key in _KEYS]


def _table_rows(path: Path, encoding: str) -> Sequence[tuple[int, list[str]]]:
    """With the label last, wherever a header puts it, and without a column of row numbers."""
    rows = read_table(path, encoding)
    headings = [fold(cell) for cell in rows[0].cells] if rows else []
    if "label" not in headings:
        return rows
    dropped = {at for at, heading in enumerate(headings) if heading in ("label", "", "id", "index")}
    label_column = headings.index("label")
    return [
        (row.line, [*(cell for at, cell in enumerate(row.cells) if at not in dropped), row.cell(label_column)])
        for row in rows[1:]
    ]
