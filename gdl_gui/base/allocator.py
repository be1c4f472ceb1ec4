"""Keeps a long-running process from holding on to memory that it has freed."""

import ctypes
import platform
import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before threads start. It does nothing outside glibc.

    glibc deals threads out among up to eight heaps for each core, and each heap stays as large as it ever
    was. Jobs run on short-lived threads, so in time every heap would hold a whole search's working memory.
    """
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
