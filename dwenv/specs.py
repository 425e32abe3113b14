"""Specs: a name, then options after commas, as in `embedding,vectors=stranger` or `dogwhistle,rounds=12`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import msgspec

from dwenv.errors import DwenvError

MAX_SPEC_LENGTH = 10_000
# A comma inside a value, as in a path or a list, starts no option.
_OPTION_START = re.compile(r",\s*(?=\w+\s*=)")
# A spec's own `=` comes after a comma.
_NAMED = re.compile(r"([^,=]+)=(.+)", re.DOTALL)
_BUDGET = re.compile(r",\s*budget\s*=[^,]*")


def split_name(spec: str) -> tuple[str, str]:
    """Both parts of an agent's `NAME=SPEC`. The name is empty if there is none."""
    named = _NAMED.fullmatch(spec.strip())
    return (named[1].strip(), named[2].strip()) if named else ("", spec.strip())


def without_budget(spec: str) -> str:
    """A chat model's budget changes no move, so a run is the same run with a larger one."""
    return _BUDGET.sub("", spec) if split_name(spec)[1].partition(",")[0].strip().lower() == "llm" else spec


def split_spec(spec: str, kind: str) -> tuple[str, dict[str, str]]:
    """The name, and each option's text. Messages give the name alone, in case an option holds a secret."""
    if len(spec) > MAX_SPEC_LENGTH:
        raise DwenvError(f"{kind}: a spec has at most {MAX_SPEC_LENGTH:,} characters")
    name, *written = _OPTION_START.split(spec.strip())
    if "," in name:
        raise DwenvError(f"{kind} {name.partition(',')[0]!r}: write each option as name=value")
    options: dict[str, str] = {}
    for option in written:
        key, _, text = (part.strip() for part in option.partition("="))
        if key in options:
            raise DwenvError(f"{kind} {name!r}: option {key!r} is given twice")
        options[key] = text
    return name.strip(), options


def convert_option(text: str, annotation: Any, place: str) -> Any:
    """The text as the annotated type. For a type that no text can stand for, it is JSON if it reads as JSON."""
    kinds = [kind for kind in members(annotation) if kind is not NoneType and _is_convertible(kind)]
    if str in kinds:
        return text
    if not kinds:
        return next(_as_json(text), text)
    items = [item.strip() for item in text.removeprefix("[").removesuffix("]").split(",") if item.strip()]
    for reading in (text, *_as_json(text), items):
        for kind in kinds:
            with suppress(msgspec.ValidationError):
                return msgspec.convert(reading, kind, strict=False, dec_hook=_as_path)
    raise DwenvError(f"{place} takes {' or '.join(map(_describe, kinds))}, not {text!r:.80}")


def members(annotation: Any) -> tuple[Any, ...]:
    """The types of a union, or else the one type."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _is_convertible(kind: Any) -> bool:
    try:
        described = msgspec.inspect.type_info(kind)
    except TypeError:
        return False
    return kind is Path or not isinstance(described, msgspec.inspect.CustomType | msgspec.inspect.AnyType)


def _as_json(text: str) -> Iterator[Any]:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        yield msgspec.json.decode(text.lower() if text in ("True", "False") else text)


def _as_path(kind: type, value: Any) -> Any:
    if not issubclass(kind, PurePath):
        raise TypeError(f"no text can stand for a {kind.__name__}")
    return kind(value)


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(str, get_args(kind)))
    return "true or false" if kind is bool else f"{kind if get_origin(kind) else kind.__name__} values"
