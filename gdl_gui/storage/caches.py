"""Files that only save time. One that is absent, damaged or unwritable is simply computed again."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import read_archive, replacing, write_archive

# Raised whenever any cached array changes its meaning.
_KIND = "cache 1"


def read_cache(file: Path, made_from: str = "") -> dict[str, Any] | None:
    with suppress(InputError, OSError):
        stored = read_archive(file, _KIND, 1)
        # A damaged table of contents can hide arrays without any error.
        if stored["made_from"] == made_from and stored.keys() >= set(stored.get("arrays", ())):
            return stored
    return None


def write_cache(file: Path, made_from: str = "", **arrays: Any) -> None:
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as opened:
            write_archive(opened, _KIND, 1, {"made_from": made_from, "arrays": list(arrays)}, **arrays)
