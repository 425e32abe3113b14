"""How kernels are compiled. Importing this imports Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
_numba: Any = numba
# Kernels allocate nothing, and counting references to their arrays would take most of their time.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def inlined(function: Function) -> Function:
    return _numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)  # type: ignore[no-any-return]


def kernel(function: Function, **options: Any) -> Function:
    """Compiled on first use and cached: beside the source, else in the user's cache folder, else not at all."""
    try:
        return _numba.njit(cache=True, nogil=True, **_OPTIONS, **options)(function)  # type: ignore[no-any-return]
    except RuntimeError:
        return _numba.njit(nogil=True, **_OPTIONS, **options)(function)  # type: ignore[no-any-return]


def summing_kernel(function: Function) -> Function:
    """One whose sums may be taken in any order, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """The kernel's machine code for arguments of these types, which it will not check again."""
    if _numba.config.DISABLE_JIT:
        return function  # type: ignore[no-any-return]
    return function.compile(tuple(map(_numba.typeof, arguments)))  # type: ignore[no-any-return]
