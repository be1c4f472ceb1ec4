"""CVAT's own XML, for images or for the frames of a video. Read only."""

import re
from xml.etree.ElementTree import Element

from gdl_gui.formats.annotations.areas import bitmap_of, ellipse, lines_of_runs, polygon, ring_of, turned
from gdl_gui.formats.annotations.document import (
    Document,
    Shape,
    Sheet,
    edges_around,
    edges_from_centre,
    recorded_size,
)
from gdl_gui.formats.annotations.pacing import READING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, number, text_at, whole_number
from gdl_gui.regions.traits import Traits

TELLING_CONTENT = re.compile(rb"<annotations\b", re.IGNORECASE)

_SHAPES = {"box", "polygon", "polyline", "points", "ellipse", "mask", "cuboid", "skeleton"}


def read(file: SourceFile) -> Document | None:
    """The shapes in `file`, or None if it is not CVAT's."""
    root = file.xml
    images, tracks = root.findall("image[@name]"), root.findall("track[@label]")
    if root.tag != "annotations" or not (images or tracks):
        return None
    document, shapes = Document(), []
    for image in images:
        name, size = image.get("name", ""), recorded_size(image.get("width"), image.get("height"))
        # A project's export has a folder for each subset.
        subset = image.get("subset")
        document.sheets.append(
            sheet := Sheet(f"{subset}/{name}" if subset else name, size=size, aliases=[name])
        )
        shapes += [(sheet, one, one.get("label", "")) for one in image if one.tag in _SHAPES]
    frames: dict[int | None, Sheet] = {}
    size = recorded_size(*(text_at(root, f"meta//original_size/{side}") for side in ("width", "height")))
    for track in tracks:
        for one in track:
            if one.tag in _SHAPES and one.get("outside") != "1":
                frame = whole_number(one.get("frame"))
                sheet = frames.setdefault(frame, Sheet(f"frame_{frame or 0:06d}", size=size))
                shapes.append((sheet, one, track.get("label", "")))
    document.sheets += frames.values()

    def read_shape(item: tuple[Sheet, Element, str], place: str) -> None:
        item[0].shapes.append(_shape(item[1], item[2], place))

    document.read_each("shape", paced(enumerate(shapes, 1), READING, file.progress), read_shape)
    return document


def _shape(element: Element, label: str, place: str) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [number(element.get(name)) for name in names]

    rotation = number(element.get("rotation") or 0)
    if element.tag == "box":
        edges = edges_around(numbers("xtl", "xbr"), numbers("ytl", "ybr"))
        return Shape(edges, label, place).turned(rotation)
    if element.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        ring = ellipse(edges_from_centre(x, y, 2 * across, 2 * down))
        return Shape.of(polygon(turned(ring, rotation)), label, place)
    if element.tag == "mask":
        x, y, width, height = map(int, numbers("left", "top", "width", "height"))
        runs = [whole_number(run.strip()) for run in element.get("rle", "").split(",")]
        rows, first = lines_of_runs(runs, abs(width), abs(height))
        return Shape.of(bitmap_of(rows, x, y + first), label, place)
    if element.tag == "cuboid":
        names = [f"{corner}{face}" for corner in ("tl", "bl", "tr", "br") for face in (1, 2)]
        edges = edges_around(*(numbers(*(axis + name for name in names)) for axis in "xy"))
        return Shape(edges, label, place, Traits.POINTS)
    members = [one for one in element.iter() if one.get("points") and one.get("outside") != "1"]
    area = polygon(ring_of(value for one in members for value in re.split("[,;]", one.get("points", ""))))
    if element.tag == "polygon":
        return Shape.of(area, label, place)
    if element.tag == "points":
        raise Fault("is a set of points, which has no area")
    return Shape(area.edges, label, place, Traits.POINTS)
