"""Clues with the keywords that they were given for."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mode
from typing import NamedTuple

from dwenv.errors import DwenvError
from dwenv.files.delimited import Row, columns_by_kind, four_keywords, is_header, read_table
from dwenv.files.text import PathLike
from dwenv.replays.dogwhistle import find_data_files, read_data_file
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
    """A pair appears once for each time that it was given."""

    train: list[Pair]
    dev: list[Pair]
    lang: str


def read_pairs(path: PathLike, encoding: str = "utf-8", invalid: InvalidRows | None = None) -> Pairs:
    """The pairs of a DogWhistle folder or insider file, of recorded games, or of a file of keyword and clue columns.

    A DogWhistle folder has its own dev split. From anything else, a tenth of the keywords are held out.
    """
    path, invalid = Path(path), invalid or InvalidRows()
    if is_dogwhistle(path) and path.is_dir():
        files = (find_data_files(path, split, "insider")["insider"] for split in ("train", "dev"))
        train, dev = (_from_dogwhistle(file, encoding, invalid) for file in files)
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


def _from_dogwhistle(path: Path, encoding: str, invalid: InvalidRows) -> list[Pair]:
    data = read_data_file(path, None, encoding, invalid)
    if data.task != "insider" or not data.labelled:
        raise DwenvError(f"{path}: pairs are made of keywords and labels, so give a labelled insider file")
    return [Pair(row.options[row.label or 0][0], row.clue) for row in data.rows if row.clue]


def _from_games(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[Pair]:
    for record in stream_games(path, "train", encoding, invalid):
        for turn in record.turns:
            if turn.clues:
                keywords = record.keywords_of(turn.team)
                yield from (Pair(keywords[slot], clue) for slot, clue in zip(turn.code, turn.clues, strict=True))


def _from_file(path: Path, encoding: str, invalid: InvalidRows) -> Iterator[Pair]:
    rows = read_table(path, encoding)
    if not rows:
        return
    if len(rows[-1].cells) > 3 and four_keywords(rows[-1]):
        yield from _from_dogwhistle(path, encoding, invalid)
        return
    keyword_column, clue_column, has_header = _layout(path, rows)
    # A row with more cells than most has a delimiter inside a word, which would shift its columns.
    width = len(rows[0].cells) if has_header else mode(len(row.cells) for row in rows)
    for row in rows[has_header:]:
        pair = Pair(row.cell(keyword_column), row.cell(clue_column))
        if len(row.cells) <= width and all(0 < len(word) <= MAX_CLUE_LENGTH for word in pair):
            yield pair
        else:
            cause = f"expected a keyword and a clue, each in its column and of 1 to {MAX_CLUE_LENGTH} characters"
            invalid.report(f"{path}, line {row.line}", cause)


def _layout(path: Path, rows: list[Row]) -> tuple[int, int, bool]:
    """The keywords' column, the clues' column, and whether the first row is a header."""
    first = rows[0]
    keyword_columns, clue_columns = (
        [at for at, cell in enumerate(first.cells) if fold(cell) in names] for names in _HEADINGS.values()
    )
    if len(keyword_columns) == len(clue_columns) == 1:
        return keyword_columns[0], clue_columns[0], True
    usual_width = mode(len(row.cells) for row in rows)
    text, numbers = columns_by_kind([row for row in rows if len(row.cells) == usual_width])
    names = [first.cell(at) for at in text]
    place = f"{path}, line {first.line}"
    if len(text) != 2:
        cause = f"expected two columns of words, and found {len(text)} ({', '.join(names):.80})"
        raise DwenvError(f"{place}: {cause}; name the two keyword and clue")
    # What pandas writes above columns that have no names.
    if names == ["0", "1"]:
        return text[0], text[1], True
    # A heading is also a word, and one that is data comes again in its column.
    recurs = any(fold(row.cell(at)) == fold(first.cell(at)) for row in rows[1:] for at in text)
    is_chinese = lang_of(row.cell(text[0]) for row in rows) == "zh"
    other_script = all(bool(HAN.search(name)) != is_chinese for name in names)
    if is_header(first, numbers) or ((keyword_columns or clue_columns or other_script) and not recurs):
        cause = f"{', '.join(names)!r:.80} looks like a header, and its columns are not both known"
        raise DwenvError(f"{place}: {cause}; name them keyword and clue")
    return text[0], text[1], False
