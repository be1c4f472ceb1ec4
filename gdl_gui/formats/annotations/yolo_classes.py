"""The lists that name YOLO's class numbers, and which list a label file goes by."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from gdl_gui.formats.annotations.document import STAMP_KEY
from gdl_gui.formats.annotations.matching import folders_above
from gdl_gui.formats.annotations.parsing import (
    YAML_SUFFIXES,
    Fault,
    SourceFile,
    as_dict,
    as_list,
    as_text,
    not_blank,
    parse_yaml,
    whole_number,
)
from gdl_gui.formats.annotations.yolo_rows import has_rows

_LIST_NAMES = {"classes.txt", "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"}


class ClassList(NamedTuple):
    names: dict[int, str]
    # "pose" or "segment", if the list says what the rows are.
    task: str = ""
    is_exported: bool = False
    # By list, what must be said of it once it is used.
    faults: Mapping[str, list[str]] = {}


def is_yaml(file: str) -> bool:
    return file.lower().endswith(YAML_SUFFIXES)


def is_plain_list(file: str) -> bool:
    name = posixpath.basename(file).lower()
    return name in _LIST_NAMES or name.endswith((".names", ".labels"))


def read_list(file: SourceFile) -> ClassList | None:
    if is_yaml(file.name):
        found = _read_yaml_list(as_dict(parse_yaml(file.text)))
    else:
        found = None if has_rows(file.text) else _read_plain_list(not_blank(file.text))
    if found and (faults := file.encoding_faults(found.names.values())):
        return found._replace(faults={file.name: faults})
    return found


def _read_plain_list(text: str) -> ClassList:
    return ClassList(dict(enumerate(filter(None, map(str.strip, text.splitlines())))))


def _read_yaml_list(tree: dict[str, Any]) -> ClassList | None:
    names = tree.get("names")
    pairs = as_dict(names).items() or enumerate(as_list(names))
    numbered = {number: as_text(name) for key, name in pairs if (number := whole_number(key)) is not None}
    for filler in as_list(as_dict(tree.get(STAMP_KEY)).get("fillers")):
        numbered.pop(whole_number(filler) or 0, None)
    task = "pose" if "kpt_shape" in tree else "segment" if tree.get("task") in ("segment", "obb") else ""
    return ClassList(numbered, task, STAMP_KEY in tree) if numbered else None


class ClassLists:
    def __init__(self, lists: Mapping[str, ClassList]) -> None:
        self._exported: dict[str, ClassList] = {}
        by_folder: dict[str, dict[str, ClassList]] = defaultdict(dict)
        for file, found in lists.items():
            if found.is_exported:
                self._exported[posixpath.dirname(file)] = found
            else:
                by_folder[posixpath.dirname(file)][file] = found
        self._foreign = {folder: _agreed(group) for folder, group in by_folder.items()}
        self._anywhere = _agreed({file: found for file, found in lists.items() if not found.is_exported})

    def serving(self, file: str, is_exported: bool) -> ClassList:
        """The list in the nearest folder above the file, or else what all lists agree on."""
        # An export's list must not rename the classes of other label files that it lies among.
        kinds: list[Mapping[str, ClassList | str]] = [self._foreign, self._exported]
        nearest = (
            lists[folder]
            for lists in (reversed(kinds) if is_exported else kinds)
            for folder in folders_above(file)
            if folder in lists
        )
        found = next(nearest, self._anywhere)
        if isinstance(found, str):
            raise Fault(found)
        return found


def _agreed(lists: Mapping[str, ClassList]) -> ClassList | str:
    """The lists as one, or the reason why they cannot be."""
    names: dict[int, str] = {}
    sources: dict[int, str] = {}
    for file, found in lists.items():
        for key, name in found.names.items():
            source = sources.setdefault(key, file)
            if names.setdefault(key, name) != name:
                return f"{source!r} and {file!r} disagree on class {key}, so classes go by number"
    faults = {file: some for found in lists.values() for file, some in found.faults.items()}
    return ClassList(names, next((found.task for found in lists.values() if found.task), ""), faults=faults)
