"""What one annotation file says, in any format, before it is matched to images."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from gdl_gui.formats.annotations.areas import Area, Edges, corners, polygon, turned
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_text, parse_json, whole_number
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.traits import Traits

STAMP_KEY = "gdl_gui"

Item = TypeVar("Item")


class Stamp(NamedTuple):
    """The note that an export carries for each image, by which it is known when read again."""

    library: str
    # The image's path in that library, and as seen from the folder of the exported file.
    path: str
    link: str
    page: int
    # The path from that folder to the picture that was exported for the image, if one was.
    copy: str = ""
    # Of all the boxes that the file was written with, which shows whether they have been changed since.
    digest: str = ""
    # Likewise of the outlines, if it was written with any.
    outlines: str = ""
    # "yes" if every shape is an outline. Otherwise a rectangle stands for a box that has none.
    outlined: str = ""


def digest_of(boxes: Iterable[tuple[str, int, Sequence[int], str]]) -> str:
    """Of each box's image path, page, x, y, w, h and label, in any order."""
    lines = sorted(ascii((path, page, *box, label)) for path, page, box, label in boxes)
    # With a letter in front, a spreadsheet does not take it for a number.
    return "h" + hashlib.sha256("".join(lines).encode()).hexdigest()[:10]


def digest_of_outlines(outlines: Iterable[tuple[str, int, Sequence[int], Outline | None]]) -> str:
    """Of each outline's image path, page, box and pixels. One that fills its box is the same as none."""
    masks = ((path, page, box, outline.mask) for path, page, box, outline in outlines if outline)
    return digest_of(
        (path, page, box, str(zlib.crc32(np.packbits(mask).tobytes())))
        for path, page, box, mask in masks
        if not mask.all()
    )


def first_stamp(values: Iterable[object]) -> Stamp | None:
    """For formats that repeat it with each shape, where it may have to be JSON within a text."""
    for value in filter(None, values):
        with suppress(Fault):
            if stamp := read_stamp(parse_json(value) if isinstance(value, str) else value):
                return stamp
    return None


def read_stamp(value: object) -> Stamp | None:
    fields = as_dict(value)
    if "library" not in fields:
        return None
    texts = {key: as_text(fields.get(key)) for key in Stamp._fields if key != "page"}
    return Stamp(page=whole_number(fields.get("page")) or 0, **texts)


class Shape(NamedTuple):
    edges: Edges
    label: str
    # Where a person finds it in the file, such as "line 3".
    place: str
    traits: Traits = Traits.NONE
    area: Area | None = None

    @staticmethod
    def of(area: Area, label: str, place: str) -> "Shape":
        return Shape(area.edges, label, place, area=area)

    def turned(self, degrees: float) -> "Shape":
        """A box, clockwise about its centre, as CVAT rotates one."""
        if not degrees % 180:
            return self
        area = polygon(turned(corners(self.edges), degrees))
        return self._replace(edges=area.edges, area=area)


class Plane(NamedTuple):
    """Where in a stack: a page, or else a slice and a time point. All count from 0."""

    page: int = 0
    z: int = 0
    t: int = 0
    # For a picture of one page the number means something else, such as a channel or a frame of a video.
    is_for_stacks_only: bool = False
    # Why the page cannot be told, if so.
    doubt: str = ""


@dataclass
class Sheet:
    """The shapes on one image, and all that the file says about which image that is."""

    name: str = ""
    # A path that, if it is still true, leads from the file's folder to the image.
    link: str = ""
    # The folder that the image is said to lie in.
    folder: str = ""
    size: tuple[int, int] | None = None
    stamp: Stamp | None = None
    in_fractions: bool = False
    shapes: list[Shape] = field(default_factory=list)
    # Names to try if no image has `name`.
    aliases: Sequence[str] = ()
    # The format has no place for the image's name, so people put it in the file's, among other words.
    is_nameless: bool = False
    # The image's path from the root, where that is known already.
    picture: str = ""
    # None for the first page, or for the one that the stamp names.
    plane: Plane | None = None


@dataclass
class Document:
    sheets: list[Sheet] = field(default_factory=list)
    classes: dict[str, int] = field(default_factory=dict)
    # Names by number from a list in another file: one object, shared by all the documents that it serves.
    class_list: dict[int, str] | None = None
    faults: list[str] = field(default_factory=list)
    # The format has a file for each image, usually named after it.
    is_sidecar: bool = False
    # It counts as an annotation file only if it turns out to have an image.
    is_doubtful: bool = False

    def read_each(
        self, noun: str, items: Iterable[tuple[int, Item]], read: Callable[[Item, str], None]
    ) -> None:
        """Calls `read` with each numbered item and its place. A bad item costs only itself."""
        for position, item in items:
            place = f"{noun} {position}"
            try:
                read(item, place)
            except Fault as fault:
                self.faults.append(f"{place} {fault}")

    def number_class(self, label: str, value: object) -> None:
        if label and label not in self.classes and (number := whole_number(value)) is not None:
            self.classes[label] = number


# A format's `read`: None for a file in another format.
Reader = Callable[[SourceFile], Document | None]


def recorded_size(width: object, height: object) -> tuple[int, int] | None:
    """None where a tool left the size out or wrote zero."""
    columns, rows = whole_number(width), whole_number(height)
    return (columns, rows) if columns and rows else None


def edges_around(xs: Sequence[float], ys: Sequence[float]) -> Edges:
    if not xs or not ys:
        raise Fault("has no points")
    return min(xs), min(ys), max(xs), max(ys)


def edges_from_corner(x: float, y: float, width: float, height: float) -> Edges:
    return x, y, x + width, y + height


def edges_from_centre(x: float, y: float, width: float, height: float) -> Edges:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
