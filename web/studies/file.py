"""A study written in a TOML file."""

import re
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from dwenv.errors import DwenvError
from dwenv.files.formats import read_toml
from dwenv.words.spelling import HAN

MAX_CONDITIONS = 64
_Text = Annotated[str, Meta(pattern=r"\S")]
_Link = Annotated[str, Meta(pattern=r"(?i)^https?://\S+$")]
# What each key takes, for the message about a slip. The other keys take text.
_EXPECTED = {
    "conditions": f"from 1 to {MAX_CONDITIONS} tables, each under a line [[conditions]] with double brackets",
    "games": "a whole number from 1 to 100, without quotes",
    "rounds": "a whole number from 1 to 32, without quotes",
    "participants": "a whole number from 1 up, without quotes",
    "abandoned_after": "a number of minutes above 0, without quotes",
    "id_parameter": 'only the name before the = in the link, such as "PROLIFIC_PID"',
} | {f"{ending}_link": "a whole address that starts with https://" for ending in ("completion", "declined", "full")}


class Condition(Struct, omit_defaults=True):
    """Whole games beside a `partner`, or else turns from a recorded `run`."""

    name: _Text
    partner: _Text | None = None
    opponent: _Text | None = None
    seat: str | None = None
    rules: str | None = None
    run: _Text | None = None
    role: str | None = None
    encoder: str | None = None
    rounds: Annotated[int, Meta(ge=1, le=32)] | None = None


class Study(Struct):
    consent: _Text
    conditions: Annotated[list[Any], Meta(min_length=1, max_length=MAX_CONDITIONS)]
    games: Annotated[int, Meta(ge=1, le=100)] = 1
    title: str = ""
    lang: str = ""
    deck: str | None = None
    id_parameter: Annotated[str, Meta(pattern=r"^[\w-]+$")] = "PROLIFIC_PID"
    participants: Annotated[int, Meta(ge=1)] = 100_000
    abandoned_after: Annotated[float, Meta(gt=0)] = 30
    completion_text: _Text | None = None
    completion_code: _Text | None = None
    completion_link: _Link | None = None
    declined_text: _Text | None = None
    declined_code: _Text | None = None
    declined_link: _Link | None = None
    full_text: _Text | None = None
    full_code: _Text | None = None
    full_link: _Link | None = None

    def ending(self, name: str) -> dict[str, str | None]:
        """What the host tells somebody after `completion`, after they have `declined`, or when the study is `full`."""
        ending = {part: getattr(self, f"{name}_{part}") for part in ("text", "code", "link")}
        return {part: value for part, value in ending.items() if value}


Shape = TypeVar("Shape", Study, Condition)


def read_study(path: Path) -> Study:
    """The study, with a `Condition` for each of its tables. `lang` is empty if the file gives none."""
    table = read_toml(path, dict)
    # Before the study's own keys, since one that seems to be missing may stand under a condition.
    tables = table["conditions"] if isinstance(table.get("conditions"), list) else []
    conditions = [_read_condition(path, number, each) for number, each in enumerate(tables, 1)]
    study = _converted(table, Study, str(path))
    if not (study.completion_code or study.completion_link):
        raise DwenvError(f"{path}: give a `completion_code`, a `completion_link` or both")
    [(name, times)] = Counter(condition.name for condition in conditions).most_common(1)
    if times > 1:
        raise DwenvError(f"{path}: two conditions are named {name!r}; give each a `name` of its own")
    return replace(study, conditions=conditions, lang=study.lang.lower())


def language_of(text: str) -> str:
    """The language of most of the text's words. A Chinese word has about two characters."""
    other_words = re.findall(r"[A-Za-z][!-~]*", text)
    return "zh" if len(HAN.findall(text)) / 2 > len(other_words) else "en"


def _converted(table: dict[str, Any], shape: type[Shape], place: str) -> Shape:
    known = {field.name: field for field in fields(shape)}
    for key, value in table.items():
        if key not in known:
            raise DwenvError(f"{place}: unknown key `{key:.60}`; {_advice_on(key, list(known))}")
        try:
            msgspec.convert(value, known[key].type)
        except msgspec.ValidationError:
            given = "" if isinstance(value, dict | list) else f", not {value!r:.60}"
            raise DwenvError(f"{place}: `{key}` must be {_expected(key)}{given}") from None
    if missing := [key for key, field in known.items() if field.required and key not in table]:
        raise DwenvError(f"{place}: `{missing[0]}` is missing; it takes {_expected(missing[0])}")
    return msgspec.convert(table, shape)


def _expected(key: str) -> str:
    return _EXPECTED.get(key, "some text in quotes")


def _advice_on(unknown: str, known: list[str]) -> str:
    if unknown in Study.__struct_fields__:
        return "it is a key of the whole study, so move it above the first [[conditions]]"
    if unknown in Condition.__struct_fields__:
        return "it is a key of a condition, so move it under a [[conditions]]"
    similar = get_close_matches(unknown.lower()[:60], known, n=1)
    return f"did you mean `{similar[0]}`?" if similar else f"choose from {', '.join(known)}"


def _read_condition(path: Path, number: int, table: object) -> Condition:
    if not isinstance(table, dict):
        raise DwenvError(f"{path}: `conditions` must be {_expected('conditions')}")
    place = f"{path}, condition {table.get('name') or number!r:.80}"
    condition = _converted(table, Condition, place)
    if condition.run:
        if odd := table.keys() & {"partner", "opponent", "seat", "rules"}:
            raise DwenvError(f"{place}: `{min(odd)}` does not go with a `run`; remove one of them")
        role = (condition.role or "decoder").lower()
        if role not in ("decoder", "interceptor"):
            raise DwenvError(f"{place}: `role` must be decoder or interceptor, not {condition.role!r}")
        return replace(condition, role=role, rounds=condition.rounds or 4)
    if odd := table.keys() & {"role", "encoder", "rounds"}:
        raise DwenvError(f"{place}: `{min(odd)}` needs a `run`; in whole games, use `seat`, `partner` and `rules`")
    if not (condition.partner or condition.opponent):
        raise DwenvError(
            f"{place}: give a `partner` or an `opponent` to play games with, or a `run` to show turns from"
        )
    return replace(
        condition,
        partner=condition.partner or "embedding",
        opponent=condition.opponent or "embedding",
        seat=(condition.seat or "red_0").lower(),
        rules=(condition.rules or "dogwhistle").lower(),
    )
