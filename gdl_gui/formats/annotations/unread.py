"""Files that plainly annotate pictures in a layout that no format reads. They are named, never parsed."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from gdl_gui.formats.annotations.csv_header import (
    IMAGE_HEADINGS,
    PICTURE_NAME,
    SEPARATORS,
    heading,
    numbered_rows,
)
from gdl_gui.formats.annotations.document import Document, Sheet
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_list, parse_json

REMEDY = "export them as COCO, or as a CSV table with the columns filename, xmin, ymin, xmax, ymax and label"

_UNREAD = f"it seems to mark places in this folder's pictures, in a layout that is not read; {REMEDY}"
# Binary files that are known by their names. They must be named after a picture too.
_BY_NAME = {
    r"_seg\.npy": "Cellpose's own file is not read, since it could run code; save the masks as PNG or TIFF",
    r"[-_.](masks?|labels?)\.npy": "masks in a NumPy file are not read; save them as PNG or TIFF",
    r"\.qpdata": "QuPath's own file is not read; in QuPath, export the objects as GeoJSON",
    r"\.(shp|ndpa)": _UNREAD,
    r"(^gt_.*|[-_](ann|gt|labels?|masks?))\.mat": _UNREAD,
}
# Keys, tags and headings, as `heading` leaves them. Any one set shows that a record is a shape.
_SHAPE_KEYS = (
    "bbox bboxes bbox0 bbox1 boundingbox boundingboxes boundingpoly bndbox box2d boxes polygon polygons "
    "vertices vertex keypoints landmarks shapeattributes regionshapeattributes encodedpixels rle wkt "
    "exterior centroid0 axis0+axis1 markerx+markery bx+by xm+ym xmin+ymin minx+miny x1+y1 centroidx "
    "xcenter+ycenter centerx+centery minrow+mincol locationcenterx coordinate x+y+w x+y+width x+y+radius "
    "x+y+label x+y+class x+y+area left+top+width left+top+right label+box class+box label+points "
    "class+points label+geometry label+segmentation label+coordinates"
)
_SHAPES = [set(keys.split("+")) for keys in _SHAPE_KEYS.split()]
_NAMES = re.compile(r"""[^\n\r\t"',;<>|=]{1,255}""")
_FOUR_NUMBERS = re.compile(r"(?:[\s,;]+-?\d[\d.]*){4}")
_TRACKS = re.compile(r"(gt|det|groundtruth\w*)\.txt")
_CHARACTERS, _RECORDS, _PICTURES = 2_000_000, 20_000, 200


def read(file: SourceFile) -> Document | None:
    """A document with a fault and no shapes, which counts only if an image that it names is there."""
    name = file.path.name.lower()
    for pattern, reason in _BY_NAME.items():
        if re.search(f"{pattern}$", name):
            return Document([Sheet(is_nameless=True)], faults=[reason], is_sidecar=True, is_doubtful=True)
    if file.suffix == ".json":
        text, records = file.text, _json_records(file.json)
    elif file.suffix in (".jsonl", ".ndjson", ".manifest"):
        text, records = file.text, _json_records(_json_lines(file.text[:_CHARACTERS]))
    elif file.suffix == ".xml":
        elements = list(islice(file.xml.iter(), _RECORDS))
        text = "\n".join(value for one in elements for value in (one.text or "", *one.attrib.values()))
        records = ([*one.attrib, *(child.tag for child in one)] for one in elements)
    elif file.suffix == ".xlsx":
        text = "\n".join(cells := _spreadsheet_texts(file))
        records = iter([cells[:200]])
    elif file.suffix in (".csv", ".tsv", ".txt"):
        text, records = file.text, _headers(file.text[:_CHARACTERS])
    else:
        return None
    text = text[:_CHARACTERS]
    if _TRACKS.fullmatch(name) and _FOUR_NUMBERS.match(" " + text[:1000]):
        return Document(faults=[_UNREAD])
    names = [one for one in map(str.strip, _NAMES.findall(text)) if one]
    words = (one for some in names for one in {some, some.split()[0], some.partition(":")[0]})
    pictures = [one for one in words if PICTURE_NAME.search(one)]
    keys = [set(map(heading, record)) for record in {*map(tuple, islice(records, _RECORDS))}]
    # A bare x and y may be where each picture was taken, but not if one picture has several.
    is_table = file.suffix in (".csv", ".tsv")
    has_points = is_table and (not pictures or len(set(pictures)) < len(pictures))
    shapes = [*_SHAPES, {"x", "y"}] if has_points else _SHAPES
    if not (any(shape <= one for one in keys for shape in shapes) or _lists_boxes(text, pictures)):
        return None
    if is_table and not pictures:
        pictures = _image_column(text)
    sheets = [Sheet(name) for name in islice(dict.fromkeys(pictures), _PICTURES)]
    return Document([Sheet(is_nameless=True), *sheets], faults=[_UNREAD], is_sidecar=True, is_doubtful=True)


def _json_records(tree: Any) -> Iterator[Iterable[str]]:
    """Of a long list, only the first items, so that whatever follows it is reached too."""
    if isinstance(tree, dict):
        yield [key for key, value in islice(tree.items(), 200) if value not in (None, "", [], {})]
    for one in islice(as_dict(tree).values() or as_list(tree), 50):
        if isinstance(one, dict | list):
            yield from _json_records(one)


def _json_lines(text: str) -> list[Any]:
    trees = []
    for line in text.splitlines()[:50]:
        with suppress(Fault):
            trees.append(parse_json(line))
    return trees


def _headers(text: str) -> Iterator[Iterable[str]]:
    """Each early row that has numbers below it. A sentence that lists the columns has none."""
    for separator in SEPARATORS:
        rows = [cells for _, cells in islice(numbered_rows(text, separator, []), 50)]
        for cells, below in pairwise(rows):
            if len(cells) == len(below) > 1 and re.search(r"\d", "".join(below[1:])):
                yield cells


def _image_column(text: str) -> list[str]:
    """For a table that leaves the suffix out of its pictures' names."""
    for separator in SEPARATORS:
        rows = [cells for _, cells in islice(numbered_rows(text, separator, []), _RECORDS)]
        for at, cells in enumerate(rows[:50]):
            for column in (column for column, cell in enumerate(cells) if heading(cell) in IMAGE_HEADINGS):
                return [row[column] for row in rows[at + 1 :] if column < len(row) and row[column]]
    return []


def _lists_boxes(text: str, pictures: list[str]) -> bool:
    """Whether it has no header, but starts with a picture's name and at least four numbers."""
    start = text.lstrip()[:2000]
    return any(start.startswith(one) and _FOUR_NUMBERS.match(start, len(one)) for one in pictures[:3])


def _spreadsheet_texts(file: SourceFile) -> list[str]:
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError, EOFError), zipfile.ZipFile(file.path) as book:
        parts = sorted({"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & set(book.namelist()))
        content = b"".join(book.open(part).read(_CHARACTERS) for part in parts)
        return re.findall(r"<t(?: [^<>]*)?>([^<]+)", content.decode(errors="replace"))
    return []
