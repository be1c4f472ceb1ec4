"""The ways a function is compiled: `kernel` is called from Python, `routine` from kernels."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

_PACKAGE = Path(__file__).parent.parent
# Numba notices a change to a kernel's own file only. These hold the routines that other files call.
_SHARED_SOURCES = (
    "base/compiled.py",
    "base/lanes.py",
    "base/heap.py",
    "base/integer_dot.py",
    "spd/eigen.py",
    "spd/triangles.py",
    "spd/single.py",
    "search/bounding.py",
    "search/screening.py",
)
_STAMP = zlib.crc32(b"".join((_PACKAGE / name).read_bytes() for name in _SHARED_SOURCES))

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Numba compiles a routine again for each literal passed to it, so such a value is written `integer(0)`.
integer: Any = np.int64


def kernel(function: Callable[..., Any]) -> Any:
    """Serial, cached on disk, and without the GIL."""
    function.__qualname__ += f"_{_STAMP:08x}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    # Numba raises this if it can write neither beside the package nor in the user's home.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def allocating_routine(function: Callable[..., Any]) -> Any:
    """A routine that creates or returns arrays."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined_routine(function: Callable[..., Any]) -> Any:
    """A short routine that calls long ones. Compiled alone, it would have them all optimised once more."""
    return njit(inline="always", **_OPTIONS)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Works only on the arrays it is given, which spares their reference counting."""
    return njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)
