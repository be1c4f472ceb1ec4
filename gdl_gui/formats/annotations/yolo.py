"""YOLO: a text file for each image, whose rows are a class number and fractions of the image's size."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Reader,
    Sheet,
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
    parse_yaml,
    quoted,
    whole_number,
)
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.annotations.yolo_data_set import MANIFEST, data_set, read_manifest
from gdl_gui.formats.annotations.yolo_rows import Row, RowReader

TELLING_NAME = re.compile(r"classes|^data\.|\.names$", re.IGNORECASE)
TELLING_CONTENT = re.compile(rb"^names *:", re.IGNORECASE | re.MULTILINE)

_NUMBERS_IN_A_ROW = re.compile(r"^[ \t]*[^\s,;]+(?:[ \t,;]+[-+]?\.?\d[\d.eE+-]*){3}", re.MULTILINE)
_SAMPLED_FILES = 40

_LIST_NAMES = {"classes.txt", "labels.txt", "names.txt", "class_names.txt", "predefined_classes.txt"}


class _ClassList(NamedTuple):
    names: dict[int, str]
    # "pose" or "segment", if the list says what the rows are.
    task: str = ""
    is_exported: bool = False
    # By list, what must be said of it once it is used.
    faults: Mapping[str, list[str]] = {}


def make_reader(folder: SourceFolder) -> Reader:
    """Reads the manifests and class lists in `folder`, and returns a reader of the label files they serve."""
    entries: dict[str, Any] = {}
    manifests = [name for name in folder.files if posixpath.basename(name) == MANIFEST]
    for name in manifests:
        for labels, entry in (folder.attempt(name, read_manifest) or {}).items():
            entries[posixpath.join(posixpath.dirname(name), labels)] = entry
    # An export's labels for an image called classes.jpg are no class list.
    candidates = [
        name for name in folder.files if _is_yaml(name) or (_is_plain_list(name) and name not in entries)
    ]
    lists = {name: found for name in candidates if (found := folder.attempt(name, _read_list))}
    folder.companions.update(manifests, lists)
    class_lists, by_folder = _ClassLists(lists), defaultdict(list)
    for name in folder.files:
        if name.lower().endswith(".txt") and name not in lists:
            by_folder[posixpath.dirname(name)].append(name)
    sample = cache(lambda parent: _sample_rows(folder, by_folder[parent]))

    def read(file: SourceFile) -> Document | None:
        if file.suffix != ".txt" or (file.text.strip() and not _has_rows(file.text)):
            return None
        entry = as_dict(entries.get(file.name))
        try:
            classes, faults = class_lists.serving(file.name, is_exported=bool(entry)), []
        except Fault as fault:
            classes, faults = _ClassList({}), [str(fault)]
        document = _read_rows(file.text, classes, entry, lambda: sample(posixpath.dirname(file.name)))
        if document.sheets[0].shapes:
            document.faults += faults
            folder.faults.update(classes.faults)
        return document

    return read


def _has_rows(text: str) -> bool:
    return _NUMBERS_IN_A_ROW.search(text) is not None


def _read_rows(
    text: str, classes: _ClassList, manifest_entry: dict[str, Any], neighbours: Callable[[], list[Row]]
) -> Document:
    size = recorded_size(manifest_entry.get("width"), manifest_entry.get("height"))
    sheet = Sheet(size=size, stamp=read_stamp(manifest_entry), in_fractions=True)
    document = Document([sheet], class_list=classes.names, is_sidecar=True)
    lines, rows = _lines(text), dict[str, tuple[int, Row]]()
    document.read_each("line", lines, lambda cells, place: rows.update({place: _numbers(cells)}))
    task = "exported" if manifest_entry else classes.task
    reader = RowReader([row for _, row in rows.values()], neighbours, task)
    for place, (class_number, row) in rows.items():
        try:
            sheet.shapes.append(reader.shape(row, classes.names.get(class_number, str(class_number)), place))
        except Fault as fault:
            document.faults.append(f"{place} {fault}")
            continue
        if class_number not in classes.names:
            document.number_class(str(class_number), class_number)
            if classes.names:
                document.faults.append(f"{place} has class {class_number}, which the class list lacks")
        if len(row) == 5 and not (0 <= row[4] <= 1 or row[4].is_integer()):
            document.faults.append(f"{place} ends in {row[4]:g}; if that is an angle, its box is misplaced")
    document.is_doubtful = 2 * len(sheet.shapes) < len(lines)
    return document


def _lines(text: str) -> list[tuple[int, list[str]]]:
    return [(line, cells) for line, cells in enumerate(map(_cells, text.splitlines()), 1) if cells]


def _numbers(cells: list[str]) -> tuple[int, Row]:
    class_number = whole_number(cells[0])
    if class_number is None:
        raise Fault(f"starts with {quoted(cells[0])}, not a class number")
    return class_number, [number(cell) for cell in cells[1:]]


def _sample_rows(folder: SourceFolder, names: Sequence[str]) -> list[Row]:
    rows = []
    for name in names[:: len(names) // _SAMPLED_FILES + 1]:
        with suppress(Fault, OSError):
            lines = _lines(SourceFile(folder.root, name, folder.progress).text)
            rows += [_numbers(cells)[1] for _, cells in lines[:_SAMPLED_FILES]]
    return rows


def _cells(line: str) -> list[str]:
    cells = line.partition("#")[0].replace(";", " ").replace(", ", " ").split()
    # Commas separate only where nothing else does; otherwise they are decimal commas.
    return cells[0].split(",") if len(cells) == 1 else cells


def write(export: Export) -> Files:
    """The data set of `export`, as `yolo_data_set` lays it out."""
    return data_set(export, _fractions)


def _fractions(region: ExportRegion) -> Sequence[float]:
    (x, y, w, h), width, height = region.box, region.image.width, region.image.height
    return (x + w / 2) / width, (y + h / 2) / height, w / width, h / height


# The lists that name the class numbers, and which list a label file goes by


def _is_yaml(file: str) -> bool:
    return file.lower().endswith(YAML_SUFFIXES)


def _is_plain_list(file: str) -> bool:
    name = posixpath.basename(file).lower()
    return name in _LIST_NAMES or name.endswith((".names", ".labels"))


def _read_list(file: SourceFile) -> _ClassList | None:
    if _is_yaml(file.name):
        found = _read_yaml_list(as_dict(parse_yaml(file.text)))
    else:
        found = None if _has_rows(file.text) else _read_plain_list(not_blank(file.text))
    if found and (faults := file.encoding_faults(found.names.values())):
        return found._replace(faults={file.name: faults})
    return found


def _read_plain_list(text: str) -> _ClassList:
    return _ClassList(dict(enumerate(filter(None, map(str.strip, text.splitlines())))))


def _read_yaml_list(tree: dict[str, Any]) -> _ClassList | None:
    names = tree.get("names")
    pairs = as_dict(names).items() or enumerate(as_list(names))
    numbered = {number: as_text(name) for key, name in pairs if (number := whole_number(key)) is not None}
    for filler in as_list(as_dict(tree.get(STAMP_KEY)).get("fillers")):
        numbered.pop(whole_number(filler) or 0, None)
    task = "pose" if "kpt_shape" in tree else "segment" if tree.get("task") in ("segment", "obb") else ""
    return _ClassList(numbered, task, STAMP_KEY in tree) if numbered else None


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
    faults = {file: some for found in lists.values() for file, some in found.faults.items()}
    return _ClassList(names, next((found.task for found in lists.values() if found.task), ""), faults=faults)
