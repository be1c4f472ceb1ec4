"""YOLO: a text file for each image, whose rows are a class number and fractions of the image's size."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Edges,
    Reader,
    Shape,
    Sheet,
    edges_around,
    edges_from_centre,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.matching import folders_above
from gdl_gui.formats.annotations.parsing import (
    YAML_SUFFIXES,
    Fault,
    SourceFile,
    SourceFolder,
    as_dict,
    as_list,
    as_text,
    not_blank,
    number,
    quoted,
    read_yaml,
    whole_number,
)
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.annotations.yolo_data_set import MANIFEST, data_set, read_manifest
from gdl_gui.regions.traits import Traits

TELLING_NAME = re.compile(r"classes|^data\.|\.names$", re.IGNORECASE)
TELLING_CONTENT = re.compile(rb"^names *:", re.IGNORECASE | re.MULTILINE)

_NUMBERS_IN_A_ROW = re.compile(r"^[ \t]*[^\s,;]+(?:[ \t,;]+[-+]?\.?\d[\d.eE+-]*){3}", re.MULTILINE)
# Boxes may hang over the edge; anything beyond this is in pixels.
_MAX_FRACTION = 2

_LIST_NAMES = {"classes.txt", "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"}


class _ClassList(NamedTuple):
    names: dict[int, str]
    has_keypoints: bool = False
    is_exported: bool = False


def make_reader(folder: SourceFolder) -> Reader:
    """Reads the manifests and class lists in `folder`, and returns a reader of the label files they serve."""
    entries: dict[str, Any] = {}
    manifests = [name for name in folder.files if posixpath.basename(name) == MANIFEST]
    for name in manifests:
        for labels, entry in (folder.attempt(name, lambda file: read_manifest(file.path)) or {}).items():
            entries[posixpath.join(posixpath.dirname(name), labels)] = entry
    # An export's labels for an image called classes.jpg are no class list.
    candidates = [
        name for name in folder.files if _is_yaml(name) or (_is_plain_list(name) and name not in entries)
    ]
    lists = {name: found for name in candidates if (found := folder.attempt(name, _read_list))}
    folder.companions.update(manifests, lists)
    class_lists = _ClassLists(lists)

    def read(file: SourceFile) -> Document | None:
        if file.suffix != ".txt" or (file.text.strip() and not _has_rows(file.text)):
            return None
        entry = as_dict(entries.get(file.name))
        try:
            classes, faults = class_lists.serving(file.name, is_exported=bool(entry)), []
        except Fault as fault:
            classes, faults = _ClassList({}), [str(fault)]
        document = _read_rows(file.text, classes, entry)
        if document.sheets[0].shapes:
            document.faults += faults
        return document

    return read


def _has_rows(text: str) -> bool:
    return _NUMBERS_IN_A_ROW.search(text) is not None


def _read_rows(text: str, classes: _ClassList, manifest_entry: dict[str, Any]) -> Document:
    size = recorded_size(manifest_entry.get("width"), manifest_entry.get("height"))
    sheet = Sheet(size=size, stamp=read_stamp(manifest_entry), in_fractions=True)
    document = Document([sheet], class_list=classes.names, is_sidecar=True)

    def read_row(cells: list[str], place: str) -> None:
        class_number = whole_number(cells[0])
        if class_number is None:
            raise Fault(f"starts with {quoted(cells[0])}, not a class number")
        edges = _edges([number(cell) for cell in cells[1:]], classes.has_keypoints)
        if class_number not in classes.names:
            document.number_class(str(class_number), class_number)
            if classes.names:
                document.faults.append(f"{place} has class {class_number}, which the class list lacks")
        # A box, with or without a confidence, has no more cells.
        traits = Traits.SHAPED if len(cells) > 6 else Traits.NONE
        sheet.shapes.append(Shape(edges, classes.names.get(class_number, str(class_number)), place, traits))

    rows = [(line, cells) for line, cells in enumerate(map(_cells, text.splitlines()), 1) if cells]
    document.read_each("line", rows, read_row)
    document.is_doubtful = 2 * len(sheet.shapes) < len(rows)
    return document


def _cells(line: str) -> list[str]:
    cells = line.partition("#")[0].replace(";", " ").replace(", ", " ").split()
    # Commas separate only where nothing else does; otherwise they are decimal commas.
    return cells[0].split(",") if len(cells) == 1 else cells


def _edges(values: Sequence[float], has_keypoints: bool) -> Edges:
    if len(values) < 4:
        raise Fault("has fewer than four coordinates")
    visibilities = set(values[6::3])
    is_pose = has_keypoints or (len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2})
    # A value left over after a box or after a polygon's pairs is the confidence.
    used = values[: 4 if is_pose else len(values) // 2 * 2]
    if max(map(abs, used)) > _MAX_FRACTION:
        raise Fault("has coordinates that are not fractions of the image's size")
    return edges_from_centre(*used) if len(used) == 4 else edges_around(used[0::2], used[1::2])


def write(export: Export) -> Files:
    """The data set of `export`, as `yolo_data_set` lays it out."""
    return data_set(export)


# The lists that name the class numbers, and which list a label file goes by


def _is_yaml(file: str) -> bool:
    return file.lower().endswith(YAML_SUFFIXES)


def _is_plain_list(file: str) -> bool:
    name = posixpath.basename(file).lower()
    return name in _LIST_NAMES or name.endswith((".names", ".labels"))


def _read_list(file: SourceFile) -> _ClassList | None:
    if _is_yaml(file.name):
        return _read_yaml_list(as_dict(read_yaml(file.path)))
    return None if _has_rows(file.text) else _read_plain_list(not_blank(file.text))


def _read_plain_list(text: str) -> _ClassList:
    return _ClassList(dict(enumerate(filter(None, map(str.strip, text.splitlines())))))


def _read_yaml_list(tree: dict[str, Any]) -> _ClassList | None:
    names = tree.get("names")
    pairs = as_dict(names).items() or enumerate(as_list(names))
    numbered = {number: as_text(name) for key, name in pairs if (number := whole_number(key)) is not None}
    for filler in as_list(as_dict(tree.get(STAMP_KEY)).get("fillers")):
        numbered.pop(whole_number(filler) or 0, None)
    return _ClassList(numbered, "kpt_shape" in tree, STAMP_KEY in tree) if numbered else None


class _ClassLists:
    def __init__(self, lists: Mapping[str, _ClassList]) -> None:
        self._exported: dict[str, _ClassList] = {}
        by_folder: dict[str, dict[str, _ClassList]] = defaultdict(dict)
        for file, found in lists.items():
            if found.is_exported:
                self._exported[posixpath.dirname(file)] = found
            else:
                by_folder[posixpath.dirname(file)][file] = found
        self._foreign = {folder: _agreed(group) for folder, group in by_folder.items()}
        self._anywhere = _agreed({file: found for file, found in lists.items() if not found.is_exported})

    def serving(self, file: str, is_exported: bool) -> _ClassList:
        """The list in the nearest folder above the file, or else what all lists agree on."""
        # An export's list must not rename the classes of other label files that it lies among.
        kinds: list[Mapping[str, _ClassList | str]] = [self._foreign, self._exported]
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


def _agreed(lists: Mapping[str, _ClassList]) -> _ClassList | str:
    """The lists as one, or the reason why they cannot be."""
    names: dict[int, str] = {}
    sources: dict[int, str] = {}
    for file, found in lists.items():
        for key, name in found.names.items():
            source = sources.setdefault(key, file)
            if names.setdefault(key, name) != name:
                return f"{source!r} and {file!r} disagree on class {key}, so classes go by number"
    return _ClassList(names, any(found.has_keypoints for found in lists.values()))
