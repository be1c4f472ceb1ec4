"""Why a library has no picture."""

import os
from collections import Counter
from itertools import islice
from pathlib import Path

from gdl_gui.base.text import counted
from gdl_gui.indexing.choices import MATRIX_SUFFIXES
from gdl_gui.regions.problems import grouped
from gdl_gui.storage.store import Store

_MOST_FILES = 5_000
_HINTS = (
    ((".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), "Unpack archives first."),
    ((".mp4", ".mov", ".avi", ".mkv", ".webm", ".mts"), "Save a video's frames as pictures first."),
    ((".pdf",), "Save a PDF's pages as pictures first."),
    (MATRIX_SUFFIXES, "Open or import a file of matrices by itself."),
)


def why_empty(store: Store) -> str:
    """After a scan. Empty if the library has a picture, or no folder."""
    roots = store.images.roots()
    if not roots or any(image.is_readable for image in store.images.all()):
        return ""
    if groups := grouped(store.images.problems()):
        largest = max(groups, key=lambda group: len(group.problems))
        return f"No picture could be read. {largest.files}: {largest.reason}"
    return " ".join(map(_about, roots))


def _about(root: Path) -> str:
    if not root.is_dir():
        return f"{root} is not there. Plug its drive in, or say where it has moved to."
    walk = ((Path(folder), name) for folder, _, names in os.walk(root) for name in names)
    files = [(folder / name).relative_to(root) for folder, name in islice(walk, _MOST_FILES)]
    if not files:
        return f"{root.name} holds no files."
    shown = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    if not shown:
        return f"{root.name} holds only hidden files, whose name or folder starts with a dot."
    kinds = Counter(file.suffix.lower() for file in shown)
    held = ", ".join(counted(n, f"{suffix or 'other'} file") for suffix, n in kinds.most_common(4))
    hints = [hint for suffixes, hint in _HINTS if kinds.keys() & suffixes]
    return " ".join(
        [f"{root.name} has no pictures among its {held}{', and more' * (len(kinds) > 4)}.", *hints]
    )
