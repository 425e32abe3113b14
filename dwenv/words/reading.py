"""Reading users' decks and vocabularies. What could be read in two ways is refused.

A file is JSON, a DogWhistle insider file, or rows of cells. Of rows, the words are the one column that holds text, or
the column with a heading such as `word`, or every cell if the rows are cards.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, takewhile
from typing import Any, NoReturn

import msgspec

from dwenv.errors import DwenvError
from dwenv.files import delimited
from dwenv.files.delimited import SAMPLE_ROWS, Row, columns_by_kind, four_keywords, is_header, is_number, split_rows
from dwenv.files.text import PathLike, read_text
from dwenv.words.spelling import HAN, MAX_CLUE_LENGTH, fold

MAX_WORDS = 1_000_000
_MAX_LINES = 1_100_000
_MAX_MEGABYTES = 256
# pandas heads a column that has no name with 0.
_HEADINGS = set("word words keyword keywords clue clues term terms lemma token vocabulary 0".split())
_HEADINGS |= set("关键词 关键字 单词 词语 词汇 词条 词".split())
_TITLE_WORDS = re.compile(r"\b(words|keywords|word ?list|vocabulary|decrypto)\b|关键词|词[表库汇语]", re.IGNORECASE)
_JSON_START = re.compile(r"""\s*+(?:(?:```|//).*+\s++)*+(\{|\[\s*["'\[{\]])""")
# "C#", "Route #66" and a spreadsheet's "#N/A" hold no comment.
_COMMENT = re.compile(rf"(?:^\s*|\s(?!#[0-9])|(?<={HAN.pattern})(?!#[0-9]))#(?!N/A|[A-Z/0]+!).*")
_TOTAL = re.compile(r"\W*(total|合计|总计)\W+[0-9]", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-=_*~]{3,}")
# Also the rule under a Markdown table's header, and a code fence.
_RULE_LINE = re.compile(rf"{_UNDERLINE.pattern}|\|?[ :]*---[-|: ]*|```\w*")
_ANY_DELIMITER = re.compile(f"[{delimited.DELIMITERS}]")
# What a list puts around each word: a number or a bullet before it, and counts or jieba's tag after it.
_DECORATIONS = {
    "number or bullet": re.compile(r"^(?:[(（]?[0-9]+(?:[.)）:：．](?![0-9])\s*|\s+)|[-*+•·●–—]\s+|[•·●])(?=\S)"),
    "count": re.compile(rf"(?<=\S)\s+{delimited.NUMBER}(?:\s+[a-z]{{1,4}})?$"),
}
# A gloss, or further words after spaces.
_MORE_THAN_A_WORD = re.compile(rf"\S\s*[\[(（【:：=/]|\s[-–—]\s|{HAN.pattern}\s|\s{HAN.pattern}|(\s\S+){{3}}")

# A line's number, and a word on it.
_Entry = tuple[int, str]


def read_words(path: PathLike) -> Iterator[str]:
    """The words of a text or JSON list, or the keywords of a DogWhistle insider file."""
    text = read_text(path, max_megabytes=_MAX_MEGABYTES, flag=None)
    if _JSON_START.match(text):
        return _json_words(path, text)
    lines = delimited.split_lines(path, text, _MAX_LINES)
    last_row = next(split_rows(lines[::-1]), None)
    if last_row and len(last_row.cells) > 3 and four_keywords(last_row):
        return _dogwhistle_keywords(path, split_rows(lines))
    if last_row and _TOTAL.match(" ".join(last_row.cells)):
        del lines[-last_row.line]
    lines = _without_comments(lines)
    rows = split_rows(lines, delimited.find_delimiter(lines))
    # The first rows decide the layout, so that the rest are read only as far as the limit on words.
    sample = _without_title(path, list(islice(rows, SAMPLE_ROWS)))
    if all(len(row.cells) == 1 for row in sample):
        entries = _column(path, chain(sample, rows), column=0, width=1)
        # One count at a time, so that "Apollo 11" keeps its number in a list where every word has two more.
        for name in ("number or bullet", "count", "count", "count"):
            entries = _without_decoration(path, entries, name)
    else:
        entries = _table_entries(path, sample, rows)
    return _checked_words(path, entries)


def _refuse(path: PathLike, line: int, cause: str) -> NoReturn:
    raise DwenvError(f"{path}, line {line}: {cause}")


def _json_words(path: PathLike, text: str) -> Iterator[str]:
    if text.count(",") > MAX_WORDS:
        raise DwenvError(f"{path}: more than the limit of {MAX_WORDS:,} words")
    expected = 'starts as JSON, and is not a list of words such as ["anchor", "basket"]'
    try:
        found: Any = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        _refuse(path, 1, f"{expected}: {error}")
    while isinstance(found, dict):
        names = [name for name, value in found.items() if isinstance(value, list | dict)]
        if len(names) > 1:
            _refuse(path, 1, f"holds several lists ({', '.join(names):.80}); keep the one that you want, or join them")
        found = found[names[0]] if names else None
    words = [word for item in found or () for word in (item if isinstance(item, list) else [item])]
    if found is None or not all(isinstance(word, str) for word in words):
        _refuse(path, 1, f"{expected}; save the words alone, in that form or one on each line")
    return iter(words)


def _dogwhistle_keywords(path: PathLike, rows: Iterable[Row]) -> Iterator[str]:
    begun = False
    for row in rows:
        if keywords := four_keywords(row):
            begun = True
            yield from keywords
        elif begun or "," in row.cell(1):
            _refuse(path, row.line, "expected four keywords in column 2, as in an insider file")


def _without_comments(lines: list[str]) -> list[str]:
    """With comments, rules and marked titles made empty, so that the other lines keep their numbers."""
    lines = [(_COMMENT.sub("", line) if "#" in line else line).rstrip() for line in lines]
    # Underlines mark titles only if the first line has one. Otherwise they separate groups of words.
    first = next((at for at, line in enumerate(lines) if line), 0)
    if _UNDERLINE.fullmatch("".join(lines[first + 1 : first + 2])):
        lines = ["" if _UNDERLINE.fullmatch(below) else line for line, below in pairwise([*lines, ""])]
    return ["" if line.endswith((":", "：")) or _RULE_LINE.fullmatch(line.lstrip()) else line for line in lines]


def _without_title(path: PathLike, rows: list[Row]) -> list[Row]:
    """A table's header stays, and a list's heading goes."""
    single = list(takewhile(lambda row: len(row.cells) == 1, rows))
    if not single or len(rows) < 3:
        return rows
    if table := rows[len(single) :]:
        has_header = any(map(_is_heading, table[0].cells)) or is_header(table[0], columns_by_kind(table)[1])
        if has_header and len(single) < len(table):
            return table
    title, numbering = rows[0].cells[0], _DECORATIONS["number or bullet"]
    if len(single) > 1 and _is_heading(rows[1].cells[0]):
        return rows[2:]
    is_numbered = [bool(numbering.match(row.cells[0])) for row in rows]
    if _is_heading(title) or fold(title) == "deck" or (all(is_numbered[1:]) and not is_numbered[0]):
        return rows[1:]
    is_set_apart = rows[1].line - rows[0].line > rows[2].line - rows[1].line and " " in title
    is_chinese = [bool(HAN.search("".join(row.cells))) for row in rows]
    is_above_table = bool(table) and all(len(row.cells) > 1 for row in table) and len(single) < len(table)
    if is_set_apart or is_above_table or _TITLE_WORDS.search(title) or is_chinese[0] not in is_chinese[1:]:
        _refuse(path, rows[0].line, f"{title!r:.80} may be a title; start it with # if so, and else move it down")
    return rows


def _is_heading(cell: str) -> bool:
    return fold(cell) in _HEADINGS


def _table_entries(path: PathLike, sample: list[Row], rest: Iterator[Row]) -> Iterator[_Entry]:
    width = max(len(row.cells) for row in sample)
    text, numbers = columns_by_kind(sample) if len(sample) > 1 else (list(range(width)), [])
    # Of a header in two rows, the lower names the columns.
    if len(sample) > 2 and is_header(sample[1], numbers) and not any(is_number(cell) for cell in sample[0].cells):
        sample = sample[1:]
    first = sample[0]
    headed = [at for at in text if _is_heading(first.cell(at))] if len(sample) > 1 else []
    has_header = bool(headed) or is_header(first, numbers)
    if len(chosen := headed or text) == 1:
        return _column(path, chain(sample[has_header:], rest), chosen[0], width)
    if has_header or numbers or not _are_cards(sample):
        widest = max(sample, key=lambda row: len(row.cells)) if len(first.cells) == 1 else first
        columns = ", ".join(f"{at + 1} ({widest.cell(at)!r:.30})" for at in text[:8]) or "none"
        cause = f"expected one word a line, or one column of words; columns with text: {columns}"
        _refuse(path, widest.line, f"{cause}. Head the one that you want `word`, or delete the others")
    cells = ((row.line, cell) for row in chain(sample, rest) for cell in row.cells)
    return ((line, word.strip()) for line, cell in cells for word in _ANY_DELIMITER.split(cell) if word.strip())


def _are_cards(rows: list[Row]) -> bool:
    """Cards have three or more words each, and nothing tells their columns apart, as it would for words with notes."""
    if any(len(row.cells) < 3 for row in rows[:-1] or rows):
        return False
    columns = list(zip(*(row.cells for row in rows), strict=False)) if len(rows) > 1 else []
    return len({all(map(HAN.search, column)) for column in columns}) < 2 and not any(
        2 * len(set(column)) <= len(column)
        or _most_match(_MORE_THAN_A_WORD, column)
        or _most_match(_DECORATIONS["number or bullet"], column)
        for column in columns
    )


def _most_match(pattern: re.Pattern[str], words: Iterable[str]) -> bool:
    return sum(1 if pattern.search(word[:MAX_CLUE_LENGTH]) else -1 for word in words) > 0


def _column(path: PathLike, rows: Iterable[Row], column: int, width: int) -> Iterator[_Entry]:
    for row in rows:
        if len(row.cells) > width:
            _refuse(path, row.line, "expected one word a line, and this has more cells than the lines above")
        # Twice the limit leaves room for a decoration, and keeps the patterns quick.
        if len(word := row.cell(column)) > 2 * MAX_CLUE_LENGTH:
            _refuse(path, row.line, f"expected one word, of at most {MAX_CLUE_LENGTH} characters")
        if word:
            yield row.line, word


def _without_decoration(path: PathLike, entries: Iterator[_Entry], name: str) -> Iterator[_Entry]:
    """Take off a decoration that most entries have, unless it is what tells them apart."""
    pattern, sample = _DECORATIONS[name], list(islice(entries, SAMPLE_ROWS))
    words = {word for _, word in sample}
    is_decorated = _most_match(pattern, words) and 2 * len({pattern.sub("", word) for word in words}) > len(words)
    for line, word in chain(sample, entries):
        if is_decorated and not pattern.search(word):
            _refuse(path, line, f"most entries have a {name}, and {word!r:.80} has none")
        yield line, pattern.sub("", word) if is_decorated else word


def _checked_words(path: PathLike, entries: Iterator[_Entry]) -> Iterator[str]:
    sample = list(islice(entries, SAMPLE_ROWS))
    for pattern in (_MORE_THAN_A_WORD, _ANY_DELIMITER):
        if _most_match(pattern, (word for _, word in sample)):
            line, word = next(entry for entry in sample if pattern.search(entry[1][:MAX_CLUE_LENGTH]))
            _refuse(path, line, f"{word!r:.80} looks like a word with a gloss, or several; give one a line")
    for line, word in chain(sample, entries):
        if len(word) > MAX_CLUE_LENGTH or "\n" in word:
            _refuse(path, line, f"expected one word, of at most {MAX_CLUE_LENGTH} characters")
        yield word
