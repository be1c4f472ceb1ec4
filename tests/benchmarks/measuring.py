"""Timers and the printed tables."""

import os
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits


def each_seconds(work, inputs, clock=time.perf_counter):
    """The time of each call, after one to warm up."""
    work(inputs[0])
    times = []
    for one in inputs:
        start = clock()
        work(one)
        times.append(clock() - start)
    return times


def seconds(work, repeats=3, clock=time.perf_counter):
    return float(np.median(each_seconds(lambda _: work(), range(repeats), clock)))


@contextmanager
def one_thread():
    with threadpool_limits(1), mock.patch.dict(os.environ, GDL_THREADS="1"):
        yield


class Table:
    """Prints Markdown, row by row."""

    def __init__(self, *headings):
        print()
        self.row(*headings)
        self.row(*["---"] * len(headings))

    def row(self, *cells):
        texts = [c if isinstance(c, str) else f"{c:,.0f}" if abs(c) >= 100 else f"{c:.3g}" for c in cells]
        print("|", " | ".join(texts), "|", flush=True)
