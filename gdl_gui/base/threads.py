"""Spreads kernels that release the GIL over the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def core_count() -> int:
    """The cores this process may use, or GDL_THREADS if that is set."""
    if chosen := os.environ.get("GDL_THREADS"):
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_blas_serial() -> None:
    """For the two programs, before NumPy loads: BLAS threads would spin against our own."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def map_slices(work: Callable[[slice], T], count: int, grain: int) -> list[T]:
    """Calls `work` on consecutive slices of range(count), each `grain` long, and keeps their order."""
    if count <= grain:
        return [work(slice(0, count))]
    slices = [slice(start, min(start + grain, count)) for start in range(0, count, grain)]
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, slices))
