"""Writing exported files: under distinct names, never unasked over others, and with any text made safe."""

import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import replacing

_UNWRITABLE = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
# Readers trim the ends of a value, and would take a literal \u0041 for an escape.
_NEEDS_ESCAPE = re.compile(_UNWRITABLE + r"|\A\s|\s\Z|\\(?=u[0-9a-f]{4})")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
# File systems allow 255 for a whole name.
_MAX_STEM_BYTES = 230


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


def shortened(name: str) -> str:
    """`name`, or its start and a hash if a page number and a suffix might not fit after it."""
    encoded = name.encode("utf-8", "surrogatepass")
    if len(encoded) <= _MAX_STEM_BYTES:
        return name
    start = encoded[: _MAX_STEM_BYTES - 9].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(encoded).hexdigest()[:8]}"


def escaped(text: str) -> str:
    """A reversible spelling of `text`, which XML, CSV or HTML may not be able to hold as it is."""
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
