"""Tells Numba where a frozen program's compiled kernels live: in the bundle, or else in the user's cache.

Numba's own choice depends on the working directory, and is stamped with the executable, so that gdl-gui and
gdl-cli would each throw the other's kernels away.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching
from writable import kernel_folder

# Set by the build, while it compiles the kernels that the bundle will carry.
_FILLING = os.environ.get("GDL_KERNELS_TO_CARRY")
_CARRIED = Path(_FILLING or Path(sys._MEIPASS, "kernels"))
_BUILD = (_CARRIED / "build-id").read_text()


class Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._function, self._py_file = function, file

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str((_CARRIED if _FILLING else kernel_folder()) / self._function.__module__)

    def get_source_stamp(self) -> str:
        return _BUILD

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


class _CarriedFirst(caching.IndexDataCacheFile):
    """A key names the processor and its features, so a kernel made for another one is never found."""

    def __init__(self, cache_path: str, filename_base: str, source_stamp: str) -> None:
        super().__init__(cache_path, filename_base, source_stamp)
        folder = str(_CARRIED / Path(cache_path).name)
        self._carried = _CarriedFirst.__base__(folder, filename_base, source_stamp)

    def load(self, key: Any) -> Any:
        return self._carried.load(key) or super().load(key)


caching.IndexDataCacheFile = _CarriedFirst
