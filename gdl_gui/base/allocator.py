"""Keeps a long-running process from holding on to memory that it has freed."""

import ctypes
import platform
import sys
from functools import cache

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before threads start. It does nothing outside glibc.

    glibc deals threads out among up to eight heaps for each core, and each heap stays as large as it ever
    was. Jobs run on short-lived threads, so in time every heap would hold a whole search's working memory.
    """
    if glibc := _glibc():
        glibc.mallopt(_M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """By itself glibc gives back only the top of the heap, and the gaps below it slowly add up."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None
