"""Spreads kernels that release the GIL over the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from gdl_gui.base.errors import Cancelled
from gdl_gui.base.progress import Progress, Step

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
    if core_count() == 1:
        return list(map(work, slices))
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, slices))


def map_watched(
    work: Callable[[T, Progress], None], items: Sequence[T], stage: str, progress: Progress
) -> None:
    """Runs `work` on each item across the cores. The callback it gets raises once the caller stops."""
    with watched_pool() as (pool, watch):
        futures = [pool.submit(work, item, watch) for item in items]
        for done, future in enumerate(futures):
            result_of(future, Step(stage, done, len(items)), progress)


@contextmanager
def watched_pool() -> Iterator[tuple[ThreadPoolExecutor, Progress]]:
    """Leaving the block drops waiting tasks, and makes the callback cancel the running ones."""
    pool, stopped = ThreadPoolExecutor(core_count()), threading.Event()

    def watch(_: Step) -> None:
        if stopped.is_set():
            raise Cancelled

    try:
        yield pool, watch
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def result_of(future: Future[T], step: Step, progress: Progress) -> T:
    """Waits, while still giving `progress` the chance to cancel."""
    progress(step)
    while not wait([future], 0.1).done:
        progress(step)
    return future.result()
