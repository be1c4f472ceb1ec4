"""YOLO: a text file for each image, whose rows are a class number and fractions of the image's size."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from gdl_gui.formats.annotations.document import (
    Document,
    Reader,
    Sheet,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.parsing import (
    Fault,
    SourceFile,
    SourceFolder,
    as_dict,
    number,
    quoted,
    whole_number,
)
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.annotations.yolo_classes import ClassList, ClassLists, is_plain_list, is_yaml, read_list
from gdl_gui.formats.annotations.yolo_data_set import MANIFEST, data_set, read_manifest
from gdl_gui.formats.annotations.yolo_rows import Row, RowReader, has_rows

TELLING_NAME = re.compile(r"classes|^data\.|\.names$", re.IGNORECASE)
TELLING_CONTENT = re.compile(rb"^names *:", re.IGNORECASE | re.MULTILINE)

# Calibrations and poses are named after their picture too: rows with a key, or a matrix that ends in 0 0 1.
_ABOUT_A_CAMERA = re.compile(r"\A\w+: +-?\d|\n(?:-?0[.0e+]*[ \t]+){2,3}1[.0e+]*\s*\Z")
_SAMPLED_FILES = 40


def make_reader(folder: SourceFolder) -> Reader:
    """Reads the manifests and class lists in `folder`, and returns a reader of the label files they serve."""
    entries: dict[str, Any] = {}
    manifests = [name for name in folder.files if posixpath.basename(name) == MANIFEST]
    for name in manifests:
        for labels, entry in (folder.attempt(name, read_manifest) or {}).items():
            entries[posixpath.join(posixpath.dirname(name), labels)] = entry
    # An export's labels for an image called classes.jpg are no class list.
    candidates = [
        name for name in folder.files if is_yaml(name) or (is_plain_list(name) and name not in entries)
    ]
    lists = {name: found for name in candidates if (found := folder.attempt(name, read_list))}
    folder.companions.update(manifests, lists)
    class_lists, by_folder = ClassLists(lists), defaultdict(list)
    for name in folder.files:
        if name.lower().endswith(".txt") and name not in lists:
            by_folder[posixpath.dirname(name)].append(name)
    sample = cache(lambda parent: _sample_rows(folder, by_folder[parent]))

    def read(file: SourceFile) -> Document | None:
        if file.suffix != ".txt" or (file.text.strip() and not has_rows(file.text)):
            return None
        if _ABOUT_A_CAMERA.search(file.text[:2000]):
            return None
        entry = as_dict(entries.get(file.name))
        try:
            classes, faults = class_lists.serving(file.name, is_exported=bool(entry)), []
        except Fault as fault:
            classes, faults = ClassList({}), [str(fault)]
        document = _read_rows(file.text, classes, entry, lambda: sample(posixpath.dirname(file.name)))
        if document.sheets[0].shapes:
            document.faults += faults
            folder.faults.update(classes.faults)
        return document

    return read


def _read_rows(
    text: str, classes: ClassList, manifest_entry: dict[str, Any], neighbours: Callable[[], list[Row]]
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
