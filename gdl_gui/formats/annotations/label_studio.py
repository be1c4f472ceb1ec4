"""Label Studio's exports as JSON, JSON-MIN, CSV and TSV, in percent of the image's size. Read only."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from gdl_gui.formats.annotations.areas import corners, ellipse, polygon, ring_of_pairs, turned
from gdl_gui.formats.annotations.csv_header import PICTURE_NAME, SEPARATORS, numbered_rows
from gdl_gui.formats.annotations.document import (
    Document,
    Shape,
    Sheet,
    edges_from_centre,
    edges_from_corner,
    recorded_size,
)
from gdl_gui.formats.annotations.pacing import READING, paced
from gdl_gui.formats.annotations.parsing import (
    Fault,
    SourceFile,
    as_dict,
    as_list,
    as_text,
    number,
    parse_json,
)

TELLING_NAME = re.compile(r"^project-\d+-at-")
TELLING_CONTENT = re.compile(rb'"(original_width|rectanglelabels|polygonlabels)"')

_MARK = re.compile(r'"(original_width|(rectangle|polygon|ellipse|brush|keypoint)labels)"')
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
_GEOMETRY = {"x", "points", "rle"}


def read(file: SourceFile) -> Document | None:
    """The regions in `file`, or None if it is not Label Studio's."""
    if not _MARK.search(file.text) or "[" not in file.text:
        return None
    document = Document()
    if file.suffix == ".json":
        tasks = list(map(as_dict, file.json if isinstance(file.json, list) else [file.json]))
    else:
        tasks = list(_rows(file.text, document.faults))

    def read_task(task: dict[str, Any], place: str) -> None:
        # Cloud storage gets a file for each annotation, with the task inside.
        annotations = (
            [task] if "result" in task else as_list(task.get("annotations") or task.get("completions"))
        )
        annotations = [one for one in map(as_dict, annotations) if not one.get("was_cancelled")]
        data = as_dict(as_dict(task.get("task")).get("data") or task.get("data"))
        if data and not annotations:
            if any(as_dict(one).get("result") for one in as_list(task.get("predictions"))):
                raise Fault("has only predictions; accept them in Label Studio and export again")
            return
        regions = [one for some in annotations for one in _regions(some)] if data else _flat_regions(task)
        if not regions and not annotations:
            return
        pictures = _pictures(data or task)
        if len(pictures) != 1:
            raise Fault("does not name exactly one image")
        document.sheets.append(sheet := _sheet(pictures[0], regions))
        document.read_each(
            f"{place}, region", enumerate(regions, 1), lambda *found: sheet.shapes.append(_shape(*found))
        )

    document.read_each("task", paced(enumerate(tasks, 1), READING, file.progress), read_task)
    return document if document.sheets or document.faults else None


def _rows(text: str, faults: list[str]) -> Iterator[dict[str, Any]]:
    """Each row of a table as JSON-MIN would give it."""
    start = text[: text.find("[")]
    separator = max(SEPARATORS, key=start.count)
    for line, cells in numbered_rows(text, separator, faults):
        row: dict[str, Any] = {str(column): cell for column, cell in enumerate(cells)}
        for key, cell in row.items():
            try:
                row[key] = parse_json(cell) if _MARK.search(cell) else cell
            except Fault as fault:
                faults.append(f"line {line} has a cell that {fault}")
        yield row


def _regions(annotation: dict[str, Any]) -> list[dict[str, Any]]:
    """A shape and its labels may be two results with one id."""
    merged: dict[object, dict[str, Any]] = {}
    for position, result in enumerate(map(as_dict, as_list(annotation.get("result")))):
        merged.setdefault(as_text(result.get("id")) or position, {}).update(
            result | as_dict(result.get("value"))
        )
    return [region for region in merged.values() if _GEOMETRY & region.keys()]


def _flat_regions(task: dict[str, Any]) -> list[dict[str, Any]]:
    items = (as_dict(item) for value in task.values() for item in as_list(value))
    return [one for one in items if _GEOMETRY & one.keys() and ("original_width" in one or _labels(one))]


def _labels(region: dict[str, Any]) -> list[str]:
    return [as_text(one) for key, value in region.items() if key.endswith("labels") for one in as_list(value)]


def _pictures(data: dict[str, Any]) -> list[str]:
    texts = [value for value in data.values() if isinstance(value, str)]
    paths = [unquote(text.partition("?d=")[2] or text.partition("?")[0]) for text in texts]
    by_name = {posixpath.basename(path): path for path in paths if PICTURE_NAME.search(path)}
    image = data.get("image")
    return _pictures({"": image}) if len(by_name) > 1 and isinstance(image, str) else list(by_name.values())


def _sheet(path: str, regions: list[dict[str, Any]]) -> Sheet:
    """An upload gains a prefix, and its spaces become underscores."""
    name = posixpath.basename(path)
    original = _UPLOAD_PREFIX.sub("", name)
    aliases = [original, original.replace("_", " ")] if "/upload/" in path or original != name else []
    size = next(filter(None, map(_size, regions)), None)
    return Sheet(path, size=size, in_fractions=True, aliases=aliases)


def _size(region: dict[str, Any]) -> tuple[int, int] | None:
    return recorded_size(region.get("original_width"), region.get("original_height"))


def _shape(region: dict[str, Any], place: str) -> Shape:
    def fractions(*names: str) -> list[float]:
        return [number(region.get(name)) / 100 for name in names]

    label, rotation = ", ".join(_labels(region)), number(region.get("rotation") or 0)
    if "rle" in region:
        raise Fault("is a brush mask, which is not read; export the project as COCO or as PNG masks")
    if "points" in region:
        return Shape.of(polygon(ring_of_pairs(region["points"]) / 100), label, place)
    if "radiusX" in region:
        x, y, across, down = fractions("x", "y", "radiusX", "radiusY")
        ring = ellipse(edges_from_centre(x, y, 2 * across, 2 * down))
    elif "height" in region:
        x, y, width, height = fractions("x", "y", "width", "height")
        ring = corners(edges_from_corner(x, y, width, height))
        if not rotation:
            return Shape(polygon(ring).edges, label, place)
    else:
        raise Fault("is a point, which has no area")
    if rotation:
        if not (size := _size(region)):
            raise Fault("is rotated, but does not give the image's size")
        # A rectangle turns about its first corner, and an ellipse about its centre.
        ring = turned(ring * size, rotation, (x * size[0], y * size[1])) / size
    return Shape.of(polygon(ring), label, place)
