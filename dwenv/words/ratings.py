"""Model-labelled common sense: how well each broad attribute, such as "metal" or "loud", fits each keyword."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dwenv.words import DATA, Vocabulary, attribute_groups, bundled_deck
from dwenv.words.reserved import note_reserved_use
from dwenv.words.spelling import Words

PUBLIC = DATA / "ratings"
RESERVED = PUBLIC / "reserved"
BEST_GRADE = 3


@cache
def attributes(lang: str) -> Vocabulary:
    """All that were rated. `vocabulary="broad"` leaves out the vague ones."""
    return Vocabulary(word for words in attribute_groups(lang).values() for word in words)


def public_passes(lang: str) -> NDArray[np.float32]:
    """(passes, deck, attributes): 0 if the pass did not list the attribute for the keyword, else 1/3, 2/3 or 1."""
    return _read_passes(PUBLIC, lang)


def reserved_passes(lang: str) -> NDArray[np.float32]:
    """The same, from the passes that only `judge` and the benchmark's attackers may use."""
    note_reserved_use()
    return _read_passes(RESERVED, lang)


def reserved_word_lists(lang: str) -> list[dict[str, Words]]:
    """For each pass, about 30 freely chosen words for each keyword, the closest first."""
    note_reserved_use()
    files = sorted(RESERVED.glob(f"words-{lang}-*.tsv"))
    return [{keyword: words for keyword, [words] in _read_rows(file).items()} for file in files]


@cache
def _read_passes(folder: Path, lang: str) -> NDArray[np.float32]:
    """A line has a keyword, and then a column of attributes for each grade, the best first."""
    files, deck = sorted(folder.glob(f"ratings-{lang}-*.tsv")), bundled_deck(lang)
    column_of = {attribute: column for column, attribute in enumerate(attributes(lang))}
    ratings = np.zeros((len(files), len(deck), len(column_of)), np.float32)
    for one_pass, file in zip(ratings, files, strict=True):
        for keyword, grades in _read_rows(file).items():
            for rank, words in enumerate(grades):
                one_pass[deck.find(keyword), [column_of[word] for word in words]] = 1 - rank / BEST_GRADE
    ratings.flags.writeable = False
    return ratings


def _read_rows(file: Path) -> dict[str, list[Words]]:
    rows = (line.split("\t") for line in file.read_text("utf-8").splitlines())
    return {keyword: [tuple(filter(None, cell.split(","))) for cell in cells] for keyword, *cells in rows}
