"""The source files that a user's agent rests on, found by reading its imports and running none."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}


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
