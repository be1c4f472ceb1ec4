"""Tells Numba where a frozen program's compiled kernels live.

Its own choice depends on the working directory, and is stamped with the executable, so that gdl-gui and
gdl-cli would each throw the other's kernels away.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import _CacheLocator
from writable import kernel_folder

_BUILD = Path(sys._MEIPASS, "build-id").read_text()


class Locator(_CacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._function, self._py_file = function, file

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(kernel_folder() / self._function.__module__)

    def get_source_stamp(self) -> str:
        return _BUILD

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)
