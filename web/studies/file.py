"""A study written in a TOML file."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from dwenv.errors import DwenvError
from dwenv.files.formats import read_toml
from dwenv.words import lang_of

MAX_CONDITIONS = 64
_Text = Annotated[str, Meta(pattern=r"\S")]


class Condition(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Whole games beside a `partner`, or else turns from a recorded `run`."""

    name: _Text
    partner: str | None = None
    opponent: str | None = None
    seat: str | None = None
    rules: str | None = None
    run: str | None = None
    role: str | None = None
    encoder: str | None = None
    rounds: Annotated[int, Meta(ge=1, le=32)] | None = None


class Study(Struct, forbid_unknown_fields=True):
    consent: _Text
    conditions: Annotated[list[Condition], Meta(min_length=1, max_length=MAX_CONDITIONS)]
    games: Annotated[int, Meta(ge=1, le=100)] = 1
    title: str = ""
    lang: str = ""
    deck: str | None = None
    completion_code: _Text | None = None
    completion_link: Annotated[str, Meta(pattern=r"(?i)^https?://\S+$")] | None = None
    id_parameter: Annotated[str, Meta(pattern=r"^[\w-]+$")] = "PROLIFIC_PID"
    participants: Annotated[int, Meta(ge=1)] = 100_000


def read_study(path: Path) -> Study:
    file = read_toml(path, Study)
    if not (file.completion_code or file.completion_link):
        raise DwenvError(f"{path}: give a `completion_code`, a `completion_link` or both")
    [(name, times)] = Counter(condition.name for condition in file.conditions).most_common(1)
    if times > 1:
        raise DwenvError(f"{path}: two conditions are named {name!r}")
    conditions = [_filled_in(path, condition) for condition in file.conditions]
    return replace(file, conditions=conditions, lang=file.lang.lower() or lang_of([file.consent]))


def _filled_in(path: Path, condition: Condition) -> Condition:
    place = f"{path}, condition {condition.name!r}"
    others = ("partner", "opponent", "seat", "rules") if condition.run else ("role", "encoder", "rounds")
    if odd := [key for key in others if getattr(condition, key) is not None]:
        raise DwenvError(f"{place}: `{odd[0]}` {'does not go with' if condition.run else 'needs'} a `run`")
    if condition.run:
        role = (condition.role or "decoder").lower()
        if role not in ("decoder", "interceptor"):
            raise DwenvError(f"{place}: the role is decoder or interceptor, not {condition.role!r}")
        return replace(condition, role=role, rounds=condition.rounds or 4)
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
