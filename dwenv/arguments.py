"""Checking the public functions' arguments against their annotations.

Only the outer type is checked, and leniently: NumPy's numbers count as Python's, a string as a path, and any iterable
as a list. typeguard and beartype refuse those unless given the same table, and add to the time of `import dwenv`.
"""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from numbers import Real
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, Literal, ParamSpec, TypeVar, Unpack, get_args, get_origin, get_type_hints

import numpy as np

from dwenv.errors import ArgumentError, DwenvError
from dwenv.specs import members

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Annotation: the types that are accepted, and their name in a message.
_KINDS: dict[Any, tuple[Any, str]] = {
    NoneType: (NoneType, "None"),
    bool: ((int, np.bool_, NoneType), "True or False"),
    int: ((int, np.integer), "a whole number"),
    float: (Real, "a number"),
    str: (str, "a string"),
    Literal: (str, "a string"),
    Path: ((str, PathLike), "a path"),
    PathLike: (PathLike, "a path"),
    Callable: (Callable, "a function"),
    dict: (Mapping, "a dict"),
    Mapping: (Mapping, "a dict"),
}


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make an argument of the wrong kind, or an unknown option, an `ArgumentError` that names it."""
    positional = list(inspect.signature(function).parameters)
    # Late, since an annotation may name a class that is still being defined.
    annotations = cache(lambda: _annotations(function))

    @wraps(function)
    def checking(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        if unknown := options.keys() - annotations().keys():
            raise ArgumentError(f"unknown option {min(unknown)!r}; choose from {', '.join(annotations())}")
        for name, value in (*zip(positional, arguments, strict=False), *options.items()):
            check_argument(name, value, annotations().get(name, Any))
        return function(*arguments, **options)

    return checking


def check_fields(settings: object) -> None:
    """The same for the fields of a dataclass or a Struct."""
    for name, annotation in get_type_hints(type(settings)).items():
        check_argument(name, getattr(settings, name), annotation)


def check_ranges(settings: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        if not low <= getattr(settings, name) <= high:
            raise DwenvError(f"{name} must be between {low:,} and {high:,}, not {getattr(settings, name)}")


def check_argument(name: str, value: object, annotation: Any) -> None:
    kinds = [get_origin(member) or member for member in members(annotation)]
    if not any(_fits(value, kind) for kind in kinds):
        *others, last = dict.fromkeys(map(_describe, kinds))
        expected = f"{', '.join(others)} or {last}" if others else last
        raise ArgumentError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, hint in get_type_hints(function).items():
        found |= get_type_hints(get_args(hint)[0]) if get_origin(hint) is Unpack else {name: hint}
    found.pop("return", None)
    return found


def _fits(value: object, kind: Any) -> bool:
    if _is_list(kind):
        return isinstance(value, Iterable) and (kind is Iterable or not isinstance(value, str))
    return kind is Any or isinstance(value, _KINDS[kind][0] if kind in _KINDS else kind)


def _describe(kind: Any) -> str:
    return _KINDS[kind][1] if kind in _KINDS else "a list" if _is_list(kind) else f"a dwenv {kind.__name__}"


def _is_list(kind: Any) -> bool:
    return kind in (list, tuple) or (kind not in _KINDS and kind.__module__ == Iterable.__module__)
