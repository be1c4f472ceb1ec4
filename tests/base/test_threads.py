from contextlib import ExitStack

import numpy  # noqa: F401  It loads the BLAS that is limited here.
import pytest
from threadpoolctl import threadpool_limits

import gdl_gui as gdl
from gdl_gui.base import threads


def blas_threads():
    return {library["num_threads"] for library in threads._blas().info()}


def test_blas_is_serial_until_the_last_of_two_overlapping_searches_ends():
    if not blas_threads():
        pytest.skip("This BLAS has no thread count to set.")
    with threadpool_limits(3, "blas"), ExitStack() as first, ExitStack() as second:
        first.enter_context(threads.serial_blas())
        second.enter_context(threads.serial_blas())
        first.close()
        during = blas_threads()
        second.close()
        assert (during, blas_threads()) == ({1}, {3})


def test_a_thread_count_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("GDL_THREADS", "all")
    with pytest.raises(gdl.InputError, match="GDL_THREADS must be a whole number, not 'all'"):
        threads.core_count()
