"""Clues with the keywords that they were given for."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from dwenv.errors import DwenvError
from dwenv.files.delimited import Row, read_table
from dwenv.files.text import PathLike
from dwenv.replays.dogwhistle import find_sheets, read_sheet
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.reading import is_dogwhistle, stream_games
from dwenv.rules.sets import SLOTS
from dwenv.words import lang_of
from dwenv.words.spelling import HAN, MAX_CLUE_LENGTH, fold

_HEADINGS = {
    "keyword": {"keyword", "keywords", "word", "cue", "target", "hidden word", "关键词", "关键字", "词语", "目标词"},
    "clue": {"clue", "clues", "cant", "hint", "response", "association", "线索", "提示", "隐语", "暗语"},
}
_HELD_OUT = 0.1


class Pair(NamedTuple):
    keyword: str
    clue: str


class Pairs(NamedTuple):
    """A pair stands as often as it was given."""

    train: list[Pair]
    dev: list[Pair]
    lang: str


def read_pairs(path: PathLike, encoding: str = "utf-8", invalid: InvalidRows | None = None) -> Pairs:
    """The pairs of a DogWhistle folder or insider file, of recorded games, or of a file of keyword and clue columns.

    A DogWhistle folder has its own dev split. From anything else, a tenth of the keywords are held out.
    """
    path, invalid = Path(path), invalid or InvalidRows()
    if is_dogwhistle(path) and path.is_dir():
        files = (find_sheets(path, split, "insider")["insider"] for split in ("train", "dev"))
        train, dev = (_from_sheet(file, encoding, invalid) for file in files)
    else:
        read = _from_file if is_dogwhistle(path) else _from_games
        train, dev = _hold_out(list(read(path, encoding, invalid)))
    if min(len({pair.keyword for pair in part}) for part in (train, dev)) < SLOTS:
        raise DwenvError(f"{path}: too few keywords: training and the dev set need {SLOTS} each")
    return Pairs(train, dev, lang_of(pair.keyword for pair in train))


def _hold_out(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    keywords = sorted({pair.keyword for pair in pairs})
    Random(0).shuffle(keywords)
    held = set(keywords[: max(SLOTS, round(_HELD_OUT * len(keywords)))])
    return [pair for pair in pairs if pair.keyword not in held], [pair for pair in pairs if pair.keyword in held]


def _from_sheet(path: Path, encoding: str, invalid: InvalidRows) -> list[Pair]:
    sheet = read_sheet(path, None, encoding, invalid)
    if sheet.task != "insider" or not sheet.labelled:
        raise DwenvError(f"{path}: pairs are made of keywords and labels, so give a labelled insider file")
    return [Pair(row.options[row.label or 0][0], row.clue) for row in sheet.rows if row.clue]


def _from_games(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[Pair]:
    for record in stream_games(path, "train", encoding, invalid):
        for turn in record.turns:
            if turn.clues:
                keywords = record.keywords_of(turn.team)
                yield from (Pair(keywords[slot], clue) for slot, clue in zip(turn.code, turn.clues, strict=True))


def _from_file(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[Pair]:
    rows = read_table(path, encoding)
    if rows and len(rows[-1][1]) > 3 and rows[-1][1][1].replace("，", ",").count(",") == SLOTS - 1:
        yield from _from_sheet(path, encoding, invalid)
        return
    order = _header_order(path, rows)
    rows = rows[1:] if order else rows
    for line, cells in rows:
        if len(cells) == 2 and all(0 < len(cell) <= MAX_CLUE_LENGTH for cell in cells):
            yield Pair(*cells[:: order or 1])
        else:
            cause = f"expected a keyword, a tab (in a .csv, a comma) and a clue, of 1 to {MAX_CLUE_LENGTH} characters"
            invalid.report(f"{path}, line {line}", cause)


def _header_order(path: Path, rows: list[Row]) -> int:
    """1 if a header puts the keyword first, -1 if it puts the clue first, and 0 if there is none."""
    if not rows or len(rows[0].cells) != 2:
        return 0
    first = [fold(cell) for cell in rows[0].cells]
    named = {order: sum(map(set.__contains__, _HEADINGS.values(), first[::order])) for order in (1, -1)}
    if 2 in named.values():
        return max(named, key=named.__getitem__)
    # A heading is also a word, and one that is data comes again in its column.
    recurs = any(fold(cell) == head for row in rows[1:] for cell, head in zip(row.cells, first, strict=False))
    other_script = all(bool(HAN.search(cell)) != (lang_of(row.cells[0] for row in rows) == "zh") for cell in first)
    if (any(named.values()) or other_script) and not recurs:
        cause = f"{', '.join(rows[0].cells)!r:.80} looks like a header, and its columns are not both known"
        raise DwenvError(f"{path}, line {rows[0].line}: {cause}; name them keyword and clue")
    return 0
