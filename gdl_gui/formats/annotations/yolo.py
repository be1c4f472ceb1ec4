"""YOLO: a text file for each image, whose rows are a class number and fractions of the image's size."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gdl_gui.formats.annotations.document import (
    Document,
    Edges,
    Shape,
    Sheet,
    edges_around,
    edges_from_centre,
    recorded_size,
)
from gdl_gui.formats.annotations.export import Export, Files
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.stamp import read_stamp
from gdl_gui.formats.annotations.syntax import read_json
from gdl_gui.formats.annotations.values import Fault, as_dict, number, quoted, whole_number
from gdl_gui.formats.annotations.yolo_classes import ClassList, write_yaml_list

# Label files have no room for a stamp, so an export lists them in this file.
MANIFEST = "gdl-gui-labels.json"

_NUMBERS_IN_A_ROW = re.compile(r"^[ \t]*[^\s,;]+(?:[ \t,;]+[-+]?\.?\d[\d.eE+-]*){3}", re.MULTILINE)
# Boxes may hang over the edge; anything beyond this is in pixels.
_MAX_FRACTION = 2


def has_rows(text: str) -> bool:
    return _NUMBERS_IN_A_ROW.search(text) is not None


def read(text: str, classes: ClassList, manifest_entry: dict[str, Any]) -> Document:
    size = recorded_size(manifest_entry.get("width"), manifest_entry.get("height"))
    sheet = Sheet(size=size, stamp=read_stamp(manifest_entry), in_fractions=True)
    document = Document([sheet], is_sidecar=True)

    def read_row(cells: list[str], place: str) -> None:
        class_number = whole_number(cells[0])
        if class_number is None:
            raise Fault(f"starts with {quoted(cells[0])}, not a class number")
        edges = _edges([number(cell) for cell in cells[1:]], classes.has_keypoints)
        if class_number not in classes.names:
            document.number_class(str(class_number), class_number)
            if classes.names:
                document.faults.append(f"{place} has class {class_number}, which the class list lacks")
        sheet.shapes.append(Shape(edges, classes.names.get(class_number, str(class_number)), place))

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


def read_manifest(path: Path) -> dict[str, Any]:
    """An entry for each label file, by its path from the manifest's folder."""
    return as_dict(as_dict(read_json(path)).get("labels"))


def write(export: Export) -> Files:
    manifest = export.out / MANIFEST
    try:
        # Files that an earlier export leaves behind must still be known as ours.
        entries = read_manifest(manifest)
    except (OSError, Fault):
        entries = {}
    labels = {}
    for target, image, regions in export.sidecars(".txt", _label_folders):
        rows = []
        for region in regions:
            x, y, w, h = region.box
            box = (x + w / 2) / image.width, (y + h / 2) / image.height, w / image.width, h / image.height
            rows.append(f"{export.classes[region.label]} {' '.join(f'{value:.8f}' for value in box)}\n")
        labels[target] = "".join(rows).encode()
        entry = export.stamp(image, target)._asdict() | {"width": image.width, "height": image.height}
        entries[target.relative_to(export.out).as_posix()] = entry
    # The manifest goes first, so that an interrupted export is known as ours too.
    return {
        manifest: json_bytes({"version": 1, "labels": entries}),
        export.out / "data.yaml": write_yaml_list(export.classes),
        **labels,
    }


def _label_folders(folders: list[str]) -> list[str]:
    """Trainers look for labels where the last "images" of an image's path reads "labels"."""
    if "images" not in folders:
        return ["labels", *folders]
    last = len(folders) - 1 - folders[::-1].index("images")
    return [*folders[:last], "labels", *folders[last + 1 :]]
