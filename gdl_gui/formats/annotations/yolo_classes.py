"""The lists that name YOLO's class numbers, and which list a label file goes by."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import yaml

from gdl_gui.formats.annotations.matching import folders_above
from gdl_gui.formats.annotations.stamp import STAMP_KEY
from gdl_gui.formats.annotations.values import Fault, as_dict, as_list, as_text, whole_number

_LIST_NAMES = {"classes.txt", "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"}
# Past this, class numbers are ids of some other kind, and filling their gaps would make a huge file.
_MAX_FILLED_CLASSES = 10_000


class ClassList(NamedTuple):
    names: dict[int, str]
    has_keypoints: bool = False
    is_exported: bool = False


def is_plain_list(file: str) -> bool:
    name = posixpath.basename(file).lower()
    return name in _LIST_NAMES or name.endswith((".names", ".labels"))


def read_plain_list(text: str) -> ClassList:
    return ClassList(dict(enumerate(filter(None, map(str.strip, text.splitlines())))))


def read_yaml_list(tree: dict[str, Any]) -> ClassList | None:
    names = tree.get("names")
    pairs = as_dict(names).items() or enumerate(as_list(names))
    numbered = {number: as_text(name) for key, name in pairs if (number := whole_number(key)) is not None}
    for filler in as_list(as_dict(tree.get(STAMP_KEY)).get("fillers")):
        numbered.pop(whole_number(filler) or 0, None)
    return ClassList(numbered, "kpt_shape" in tree, STAMP_KEY in tree) if numbered else None


def write_yaml_list(classes: Mapping[str, int]) -> bytes:
    names = {number: label for label, number in classes.items()}
    # Trainers refuse a list with gaps, which numbers that came from COCO have.
    highest = max(names, default=0)
    fillers = sorted(set(range(highest if highest <= _MAX_FILLED_CLASSES else 0)) - set(names))
    names = dict(sorted((names | {number: f"unused-{number}" for number in fillers}).items()))
    tree = {"train": ".", "val": ".", "names": names, STAMP_KEY: {"fillers": fillers}}
    return yaml.safe_dump(tree, sort_keys=False, encoding="ascii")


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
        for number, name in found.names.items():
            source = sources.setdefault(number, file)
            if names.setdefault(number, name) != name:
                return f"{source!r} and {file!r} disagree on class {number}, so classes go by number"
    return ClassList(names, any(found.has_keypoints for found in lists.values()))
