"""Files that plainly annotate pictures in a layout that no format reads. They are named, never parsed."""

import re
import zipfile
import zlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import PurePosixPath
from typing import Any

from gdl_gui.formats.annotations.csv_header import (
    IMAGE_HEADINGS,
    PICTURE_NAME,
    SEPARATORS,
    heading,
    numbered_rows,
)
from gdl_gui.formats.annotations.document import Document, Sheet
from gdl_gui.formats.annotations.parsing import (
    YAML_SUFFIXES,
    Fault,
    SourceFile,
    as_dict,
    as_list,
    parse_json,
    parse_yaml,
)

REMEDY = "export them as COCO, or as a CSV table with the columns filename, xmin, ymin, xmax, ymax and label"

_UNREAD = f"it seems to mark places in this folder's pictures, in a layout that is not read; {REMEDY}"
# Binary files that are known by their names. They must be named after a picture too.
_BY_NAME = {
    r"_seg\.npy": "Cellpose's own file is not read, since it could run code; save the masks as PNG or TIFF",
    r"[-_.](masks?|labels?)\.npy": "masks in a NumPy file are not read; save them as PNG or TIFF",
    r"\.qpdata": "QuPath's own file is not read; in QuPath, export the objects as GeoJSON",
    r"\.(shp|ndpa|pts|box|annotations)": _UNREAD,
    r"(^gt_.*|[-_](ann|gt|labels?|masks?))\.mat": _UNREAD,
}
# Keys, tags and headings, as `heading` leaves them. Any one set shows that a record is a shape.
_SHAPE_KEYS = (
    "bbox bboxes bbox0 bbox1 boundingbox boundingboxes boundingpoly bndbox box2d boxes polygon polygons "
    "vertices vertex keypoints landmarks shapeattributes regionshapeattributes encodedpixels rle wkt "
    "exterior centroid0 axis0+axis1 markerx+markery bx+by xm+ym xmin+ymin minx+miny x1+y1 centroidx "
    "xcenter+ycenter centerx+centery minrow+mincol locationcenterx coordinate x+y+w x+y+width x+y+radius "
    "x+y+label x+y+class x+y+area left+top+width left+top+right label+box class+box label+points "
    "class+points label+geometry label+segmentation label+coordinates "
    "gtboxes points+transcription predictionstring annotation+width+height"
)
_SHAPES = [set(keys.split("+")) for keys in _SHAPE_KEYS.split()]
_NAMES = re.compile(r"""[^\n\r\t"',;<>|=]{1,255}""")
_FOUR_NUMBERS = re.compile(r"(?:[\s,;]+-?\d[\d.]*){4}")
# A picture's name, perhaps a label, and four numbers that could be a box. Or its name and a list of boxes.
_BOX_AFTER_NAME = re.compile(r"""["']?(?:[\s,;]+[^\W\d][\w -]{0,60})?((?:[\s,;]+\d[\d.]*){4})""")
_BOXES_OF_NAME = re.compile(r'"\s*:\s*\[\s*\[(?:\s*\d[\d.]*\s*,){3}\s*\d[\d.]*\s*(?:,[^,\]]*){0,2}\]')
# A record of only these, on its own, is a camera's crop or a window's place.
_FRAME_KEYS = {"x", "y", "w", "h", "width", "height", "left", "top", "right", "bottom"}
_NAMING_KEYS = {*IMAGE_HEADINGS, "id"}
_PACKED = re.compile(r"(annotations|instances\w*|_annotations\.coco)\.(xml|json)")
_UNPACK = "it holds annotations of this folder's pictures; unpack it to have them read"
_TRACKS = re.compile(r"(gt|det|groundtruth\w*)\.txt")
_DEEPLABCUT = re.compile(r"scorer,.*\n(?:individuals,.*\n)?bodyparts,.*\ncoords,")
_TF_BOXES = b"image/object/bbox"
# In an old Excel file: the length in two bytes, and a flag for one byte a character.
_OLD_CELL = re.compile(rb"([^\0])\0\0(?=[ -~])")
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, KeyError, ValueError)
_CHARACTERS, _RECORDS, _PICTURES = 2_000_000, 20_000, 200


def read(file: SourceFile, others: Collection[str]) -> Document | None:
    """A document with a fault and no shapes, which counts only if an image that it names is there.

    others: the last parts of the paths of all the folder's annotation files.
    """
    name = file.path.name.lower()
    for pattern, reason in _BY_NAME.items():
        if re.search(f"{pattern}$", name):
            return Document([Sheet(is_nameless=True)], faults=[reason], is_sidecar=True, is_doubtful=True)
    if file.suffix == ".zip":
        return _packed(file, others)
    if file.suffix in (".record", ".tfrecord", ".tfrecords"):
        # It holds its own pictures, and TensorFlow's name for their boxes.
        return (
            Document(faults=[f"TFRecord files are not read; {REMEDY}"]) if _TF_BOXES in _start(file) else None
        )
    text, records = _view(file)
    text = text[:_CHARACTERS]
    if _DEEPLABCUT.match(text):
        return Document(faults=[f"DeepLabCut's key points are not read; to bring boxes in, {REMEDY}"])
    if _TRACKS.fullmatch(name) and _FOUR_NUMBERS.match(" " + text[:1000]):
        return Document(faults=[_UNREAD])
    names = [one for one in map(str.strip, _NAMES.findall(text)) if one]
    words = (one for some in names for one in {some, some.split()[0], some.partition(":")[0]})
    pictures = [one for one in words if PICTURE_NAME.search(one)]
    keys = [set(map(heading, record)) for record in {*map(tuple, records)}]
    # A bare x and y may be where each picture was taken, but not if one picture has several.
    is_table = file.suffix in (".csv", ".tsv")
    is_repeated = len(set(pictures)) < len(pictures)
    shapes = [*_SHAPES, {"x", "y"}] if is_table and (is_repeated or not pictures) else _SHAPES
    if not (any(shape <= one for one in keys for shape in shapes) or _lists_boxes(text, pictures)):
        return None
    pictures = pictures or (_image_column(text) if is_table else _image_values(records))
    sheets = [Sheet(name) for name in islice(dict.fromkeys(pictures), _PICTURES)]
    return Document([Sheet(is_nameless=True), *sheets], faults=[_UNREAD], is_sidecar=True, is_doubtful=True)


def _view(file: SourceFile) -> tuple[str, list[Iterable[str]]]:
    """Its text, and the keys of its first records."""
    if file.suffix == ".xml":
        elements = [] if "metadata" in file.xml.tag else list(islice(file.xml.iter(), _RECORDS))
        text = "\n".join(value for one in elements for value in (one.text or "", *one.attrib.values()))
        return text, [[*one.attrib, *(child.tag for child in one)] for one in elements]
    if file.suffix in (".xlsx", ".xls"):
        cells = _spreadsheet_texts(file)
        return "\n".join(cells), [cells[:200]]
    if file.suffix in (".csv", ".tsv", ".txt"):
        # Some tables have JSON in a cell.
        return file.text, [
            *_headers(file.text[:_CHARACTERS]),
            re.findall(r'"(\w+)": *[\["]', file.text[:2000]),
        ]
    if file.suffix == ".json":
        tree = file.json
    elif file.suffix in YAML_SUFFIXES:
        tree = parse_yaml(file.text)
    elif file.suffix in (".jsonl", ".ndjson", ".manifest", ".odgt"):
        tree = _json_lines(file.text[:_CHARACTERS])
    else:
        return "", []
    return file.text, list(_json_records(tree))


def _packed(file: SourceFile, others: Collection[str]) -> Document | None:
    """For an archive of annotations, unless the folder has files of the same names."""
    members: list[PurePosixPath] = []
    with suppress(*_ZIP_DAMAGE), zipfile.ZipFile(file.path) as archive:
        members = [PurePosixPath(one) for one in archive.namelist()[:_RECORDS]]
        # A backup holds the pictures too.
        if any(PICTURE_NAME.search(one.name) for one in members):
            return None
        members = [one for one in members if one.suffix in (".txt", ".xml", ".json", ".geojson")][:_PICTURES]
        if any(one.name in others for one in members):
            return None
        names = [one.stem for one in members]
        for one in [one for one in members if _PACKED.fullmatch(one.name)][:3]:
            start = archive.open(str(one)).read(_CHARACTERS).decode(errors="replace")
            names += list(filter(PICTURE_NAME.search, _NAMES.findall(start)))[:_PICTURES]
        return Document([Sheet(name) for name in names], faults=[_UNPACK], is_doubtful=True)
    return None


def _json_records(tree: Any) -> Iterator[dict[str, Any]]:
    """Of a long list, only the first items, so that whatever follows it is reached too."""
    pending = deque([(tree, False)])
    # YAML's aliases can make a tree endless.
    for _ in range(_RECORDS):
        if not pending:
            return
        node, is_listed = pending.popleft()
        if isinstance(node, dict) and (is_listed or node is tree or not node.keys() <= _FRAME_KEYS):
            yield {key: value for key, value in islice(node.items(), 200) if value not in (None, "", [], {})}
        are_listed = is_listed or isinstance(node, list) or "label" in as_dict(node)
        members = islice(as_dict(node).values() or as_list(node), 50)
        pending.extend((one, are_listed) for one in members if isinstance(one, dict | list))


def _image_values(records: Iterable[Iterable[str]]) -> list[str]:
    """For records that leave the suffix out of their pictures' names."""
    entries = (entry for record in records for entry in as_dict(record).items())
    return [value for key, value in entries if isinstance(value, str) and heading(key) in _NAMING_KEYS]


def _json_lines(text: str) -> list[Any]:
    trees = []
    for line in text.splitlines()[:50]:
        with suppress(Fault):
            trees.append(parse_json(line))
    return trees


def _headers(text: str) -> Iterator[Iterable[str]]:
    """Each early row that has numbers below it. A sentence that lists the columns has none."""
    for separator in f"{SEPARATORS} ":
        rows = [cells for _, cells in islice(numbered_rows(text, separator, []), 50)]
        for cells, below in pairwise(rows):
            if len(cells) == len(below) > 1 and _has_numbers(below[1:], separator):
                yield cells


def _has_numbers(cells: list[str], separator: str) -> bool:
    """Lines of prose may have as many words as each other, so between spaces most must be numbers."""
    count = sum(re.search(r"\d", cell) is not None for cell in cells)
    return count >= max(2, len(cells) - 2) if separator == " " else count > 0


def _image_column(text: str) -> list[str]:
    """For a table that leaves the suffix out of its pictures' names."""
    for separator in SEPARATORS:
        rows = [cells for _, cells in islice(numbered_rows(text, separator, []), _RECORDS)]
        for at, cells in enumerate(rows[:50]):
            for column in (column for column, cell in enumerate(cells) if heading(cell) in _NAMING_KEYS):
                return [row[column] for row in rows[at + 1 :] if column < len(row) and row[column]]
    return []


def _lists_boxes(text: str, pictures: list[str]) -> bool:
    """Whether it has no header, but its first entry is a picture's name and a box."""
    start = text.lstrip()[:2000]
    for name in pictures[:3]:
        before, _, after = start.partition(name)
        if _BOXES_OF_NAME.match(after):
            return True
        if "\n" not in before and (box := _BOX_AFTER_NAME.match(after.replace(",,,", ",", 1))):
            # One line for each picture, all of decimals, gives a camera's place or pose.
            is_plain = "." not in box[1] or re.search(r"[^\W\de]", after.partition("\n")[0])
            if is_plain or pictures.count(name) > 1:
                return True
    return False


def _start(file: SourceFile) -> bytes:
    if not file.path.is_file():
        return b""
    with file.path.open("rb") as stream:
        return stream.read(_CHARACTERS)


def _spreadsheet_texts(file: SourceFile) -> list[str]:
    if file.suffix == ".xls":
        content = _start(file)
        cells = (content[one.end() : one.end() + one[1][0]] for one in _OLD_CELL.finditer(content))
        texts = (cell.decode("latin-1") for cell in islice(cells, _RECORDS))
        return list(filter(str.isprintable, texts))
    with suppress(*_ZIP_DAMAGE), zipfile.ZipFile(file.path) as book:
        parts = sorted({"xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} & set(book.namelist()))
        content = b"".join(book.open(part).read(_CHARACTERS) for part in parts)
        return re.findall(r"<t(?: [^<>]*)?>([^<]+)", content.decode(errors="replace"))
    return []
