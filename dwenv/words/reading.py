"""Reading users' decks and vocabularies."""

from collections.abc import Iterator

from dwenv.errors import DwenvError
from dwenv.files.delimited import split_rows
from dwenv.files.text import PathLike, read_text
from dwenv.rules.sets import SLOTS
from dwenv.words.spelling import MAX_CLUE_LENGTH, fold

_MAX_FILE_MEGABYTES = 256
_DOGWHISTLE_COLUMNS = (4, 5)
_HEADINGS = {"word", "words", "keyword", "keywords", "clue", "clues", "deck", "vocabulary", "关键词", "词语", "词汇"}


def read_words(path: PathLike) -> Iterator[str]:
    """The words of a file with one on each line, or the keywords of a DogWhistle insider file."""
    text = read_text(path, max_megabytes=_MAX_FILE_MEGABYTES, flag=None)
    rows = [(line, [cell for cell in cells if cell]) for line, cells in split_rows(text)]
    if rows and len(rows[-1][1]) in _DOGWHISTLE_COLUMNS:
        yield from _dogwhistle_keywords(path, rows)
        return
    for position, (line, cells) in enumerate(rows):
        word = cells[0].strip(",;")
        if not word or word.startswith("#") or (position == 0 and fold(word) in _HEADINGS):
            continue
        if len(cells) > 1 or len(word) > MAX_CLUE_LENGTH or set(word) & set(",，;\n"):
            raise DwenvError(f"{path}, line {line}: expected one word, of at most {MAX_CLUE_LENGTH} characters")
        yield word


def _dogwhistle_keywords(path: PathLike, rows: list[tuple[int, list[str]]]) -> Iterator[str]:
    begun = False
    for line, cells in rows:
        keywords = [word.strip() for word in cells[1].split(",")] if len(cells) > 1 else []
        if len(keywords) == SLOTS and all(keywords):
            begun = True
            yield from keywords
        elif begun or len(keywords) > 1:
            raise DwenvError(f"{path}, line {line}: expected four keywords in column 2, as in an insider file")
