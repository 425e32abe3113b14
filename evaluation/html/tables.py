"""How wide a table is. Where a page has less room than that, the table's rows become cards, and nothing is cut off."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# In pixels: each kind of column with its widest figure and its padding, and the widths that have a style rule.
_COLUMNS = {"name": 190, "text": 130, "figure": 84, "lead": 108, "count": 76, "round": 52, "plot": 110, "square": 82}
STEPS = range(400, 1300, 50)
_NAMES_FIT = 650
_LETTER = 8
_BREAK = re.compile(r"(?<=[,=/:_\\])|(?<=[a-z])(?=[A-Z])")


class Column(NamedTuple):
    heading: str
    kind: str = "figure"
    short: str = ""


def pieces(name: str) -> list[str]:
    """The parts between which a spec may break."""
    return _BREAK.split(name)


def width(columns: Iterable[Column]) -> int:
    """The least of `STEPS` that the table fits in, or the last, which is wider than any page."""
    return next((step for step in STEPS if step >= _width(columns)), STEPS[-1])


def matrix_columns(names: list[str]) -> list[Column]:
    """Headed by their names if those are few and short, and else by numbers."""
    named = [Column(name, "square") for name in names]
    if _COLUMNS["name"] + _width(named) <= _NAMES_FIT:
        return named
    return [Column(name, "square", str(number)) for number, name in enumerate(names, 1)]


def _width(columns: Iterable[Column]) -> int:
    return sum(max(_COLUMNS[each.kind], _LETTER * (_longest_word(each.short or each.heading) + 1)) for each in columns)


def _longest_word(heading: str) -> int:
    return max(map(len, " ".join(pieces(heading)).split()), default=0)
