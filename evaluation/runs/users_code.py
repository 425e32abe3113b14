"""The source files that a user's agent depends on, found by reading its imports and running none."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from inspect import isfunction
from pathlib import Path
from types import ModuleType

from dwenv.words.reserved import class_name, users_of_reserved_data

_INSTALLED = {"site-packages", "dist-packages"}
# How far inside an agent its parts are looked for.
_MAX_DEPTH, _MAX_MEMBERS = 4, 100


def users_code(modules: Iterable[str]) -> dict[str, Path]:
    """These modules and all that they import. Of installed packages, only the first module's own counts."""
    waiting = list(modules)
    own = waiting[0].partition(".")[0]
    seen: set[str] = set()
    found: dict[str, Path] = {}
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in seen or package in ("", "dwenv") or not (file := _source_of(name)):
            continue
        seen.add(name)
        is_installed = _INSTALLED & set(file.parts) or file.is_relative_to(sysconfig.get_path("stdlib"))
        if not is_installed or (package == own and package not in sys.stdlib_module_names):
            found[name] = file
            waiting += _imports(name, file)
    return found


def parts_of(agent: object, depth: int = _MAX_DEPTH) -> Iterator[object]:
    """The agent, and what it holds in its attributes, also within dicts, lists and other objects."""
    yield agent
    members = agent if isinstance(agent, dict | list | tuple) else getattr(agent, "__dict__", ())
    if depth and len(members) <= _MAX_MEMBERS and not isinstance(agent, type | ModuleType):
        for member in members.values() if isinstance(members, dict) else members:
            yield from parts_of(member, depth - 1)


def loaded_reserved_data(agent: object, module: str | None) -> bool:
    """Whether the code of the agent, of one of its parts, or of the `module` that its spec names, has loaded any."""
    parts = list(parts_of(agent))
    classes = {kind for part in parts for kind in type(part).__mro__}
    modules = [module or type(agent).__module__, *{each.__module__ for each in (*classes, *filter(isfunction, parts))}]
    # A library such as pathlib opens files for every caller, so only the user's modules, or notebook, count.
    users = {*users_code(modules), *{"__main__"}.intersection(modules)}
    # Of the classes in the agent's own modules, only its own count, since the others may be other entrants.
    others = {name for name in users_of_reserved_data if ":" in name and name.partition(":")[0] in modules}
    others -= set(map(class_name, classes))
    return any(name.partition(":")[0] in users for name in users_of_reserved_data - others)


def _source_of(name: str) -> Path | None:
    origin = getattr(sys.modules.get(name), "__file__", None)
    if origin is None:
        places = None
        for part in name.split("."):
            spec = PathFinder.find_spec(part, places)
            origin, places = (spec.origin, list(spec.submodule_search_locations or ())) if spec else (None, [])
    return Path(origin) if origin and origin.endswith(".py") and Path(origin).is_file() else None


def _imports(name: str, file: Path) -> Iterator[str]:
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    yield name.rpartition(".")[0]
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
