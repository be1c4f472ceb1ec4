"""Spreads kernels that release the GIL over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.base.progress import Progress, Step

T = TypeVar("T")
R = TypeVar("R")

# The limit on BLAS is the whole process's, so blocks that overlap share one.
_blas_lock, _blas_limit, _blas_users = threading.RLock(), ExitStack(), 0


def core_count() -> int:
    """The cores this process may use, or GDL_THREADS if that is set."""
    if chosen := os.environ.get("GDL_THREADS"):
        try:
            return max(1, int(chosen))
        except ValueError as error:
            raise InputError(f"GDL_THREADS must be a whole number, not {chosen!r}.") from error
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def keep_blas_serial() -> None:
    """For the two programs, before NumPy loads: BLAS threads would spin against our own."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keeps BLAS to one thread, so that its sums have one order. Enter it before sharing out the work."""
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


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
    work: Callable[[T, Progress], R], items: Sequence[T], stage: str, progress: Progress
) -> list[R]:
    """Runs `work` on each item across the cores. The callback it gets raises once the caller stops."""
    with watched_pool() as (pool, watch):
        futures = [pool.submit(work, item, watch) for item in items]
        return [result_of(one, Step(stage, done, len(items)), progress) for done, one in enumerate(futures)]


def results_in_order(
    submit: Callable[[T], Future[R]],
    items: Sequence[T],
    weigh: Callable[[T], float],
    stage: str,
    progress: Progress,
) -> Generator[R, None, None]:
    """Yields each item's result in turn, while later ones run. Closing it cancels those that wait.

    submit: starts the work on one item.
    weigh: an item's share of what may be under way at once. Items are submitted while these sum to at most 1.
    stage: what `progress` is told is going on.
    """
    running: deque[Future[R]] = deque()
    submitted, weight = 0, 0.0
    try:
        for done, item in enumerate(items):
            while submitted < len(items) and (not running or weight + weigh(items[submitted]) <= 1):
                running.append(submit(items[submitted]))
                submitted, weight = submitted + 1, weight + weigh(items[submitted])
            yield result_of(running[0], Step(stage, done, len(items)), progress)
            running.popleft()
            weight -= weigh(item)
    finally:
        for future in running:
            future.cancel()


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
