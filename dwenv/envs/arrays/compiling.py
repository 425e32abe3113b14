"""How kernels are compiled. Importing this imports Numba."""

import ast
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

from dwenv.files.formats import files_checksum

Function = TypeVar("Function", bound=Callable[..., Any])
_numba: Any = numba
_caching: Any = caching
# Kernels allocate nothing, and counting references to their arrays would take most of their time.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def inlined(function: Function, **options: Any) -> Function:
    """A helper that only kernels can call."""
    options |= {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _numba.njit(**_OPTIONS, **options)(function)  # type: ignore[no-any-return]


def kernel(function: Function, **options: Any) -> Function:
    """Compiled on first use and cached: beside the source, else in the user's cache folder, else not at all."""
    compiled = _numba.njit(nogil=True, **_OPTIONS, **options)(function)
    # Numba raises a RuntimeError if no folder can be written.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return compiled  # type: ignore[no-any-return]


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def summing_helper(function: Function) -> Function:
    """The same, for a helper that only kernels can call."""
    return inlined(function, fastmath={"reassoc", "contract"})


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """The kernel's machine code for arguments of these types, which it will not check again."""
    if _numba.config.DISABLE_JIT:
        return function  # type: ignore[no-any-return]
    return function.compile(tuple(map(_numba.typeof, arguments)))  # type: ignore[no-any-return]


class _Cache(_caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache watches only a kernel's file, although it compiles in what that file imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        checksum = _source_checksum(function.__module__)
        # In the files' names, so that a save that fails halfway cannot leave a new index with old machine code.
        name = f"{self._impl.filename_base}-{checksum}"
        self._cache_file = _caching.IndexDataCacheFile(self.cache_path, name, checksum)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk only means that the next process compiles again.
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _source_checksum(module: str) -> str:
    """Of the module's file, and of every file of its package or of dwenv that it imports, directly or not."""
    packages = "dwenv", module.partition(".")[0]
    files: set[Path] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if not file or name.partition(".")[0] not in packages or Path(file) in files:
            continue
        files.add(Path(file))
        for statement in ast.parse(Path(file).read_bytes()).body:
            if isinstance(statement, ast.ImportFrom) and statement.module:
                waiting += [statement.module, *(f"{statement.module}.{each.name}" for each in statement.names)]
            elif isinstance(statement, ast.Import):
                waiting += [each.name for each in statement.names]
    return files_checksum(sorted(files))
