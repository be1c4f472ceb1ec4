"""Writing exported files, under distinct names and never unasked over others."""

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import replacing


class WouldOverwrite(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} already exists.")
        self.path = path


def refuse_existing(targets: Iterable[Path]) -> None:
    for target in targets:
        if os.path.lexists(target):
            raise WouldOverwrite(target)


@contextmanager
def writing(target: Path) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all, in a folder that is made if need be."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from error


def write_file(target: Path, content: bytes) -> None:
    with writing(target) as file:
        file.write(content)


def json_bytes(tree: Mapping[str, object], indent: int | None = None) -> bytes:
    """ASCII, because other tools open JSON in whatever encoding their system prefers."""
    return json.dumps(tree, indent=indent).encode("ascii") + b"\n"


def folded(name: str) -> str:
    """Equal for names that Windows or macOS takes for the same file."""
    return unicodedata.normalize("NFC", name).casefold()


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a number added to any that would land on an earlier one."""
    uses: Counter[str] = Counter()
    distinct = []
    for wanted in names:
        name = wanted
        while uses[folded(name)]:
            uses[folded(wanted)] += 1
            name = f"{wanted}-{uses[folded(wanted)]}"
        uses[folded(name)] = 1
        distinct.append(name)
    return distinct
