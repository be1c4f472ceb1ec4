"""CSV: a row for each box, under a header that says what the columns are."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations.document import (
    Document,
    Edges,
    Shape,
    Sheet,
    Stamp,
    edges_around,
    edges_from_centre,
    edges_from_corner,
    recorded_size,
)
from gdl_gui.formats.annotations.output import escaped, unescaped
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, not_blank, number, quoted, whole_number
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files, measurements

TELLING_CONTENT = re.compile(rb"x.?min|filename[,;]|\.(jpe?g|png|tiff?)[,;\t]\d", re.IGNORECASE)

_COLUMNS = (
    *("filename", "width", "height", "label", "xmin", "ymin", "xmax", "ymax", "class_id", "page"),
    *("distance", "score", "region_id", "gdl_gui_link", "gdl_gui_library", "gdl_gui_digest", "confidence"),
)
# A spreadsheet runs a cell that starts with one of these, or hides the apostrophe that prevents it.
_FORMULA_STARTS = tuple("=+-@'")

_SEPARATORS = ",;\t|"
_HEADER_ROWS = 50
_HEADER_CHARACTERS = 100_000

# Each meaning's headings, best first, as `_heading` leaves them.
_HEADINGS = {
    "image": "filename imagepath filepath image imagename imagefile imagefilename imgpath imgname img "
    "file path imageid",
    "label": "label classname labelname class categoryname category classlabel species name",
    "class_id": "classid categoryid labelid",
    "left": "xmin x0 x1 left minx xtl bboxx bboxleft x",
    "top": "ymin y0 y1 top miny ytl bboxy bboxtop y",
    "right": "xmax x2 right maxx xbr x1",
    "bottom": "ymax y2 bottom maxy ybr y1",
    "centre_x": "xcenter xcentre centerx centrex cx xc",
    "centre_y": "ycenter ycentre centery centrey cy yc",
    "box_width": "bboxwidth boxwidth bboxw w width",
    "box_height": "bboxheight boxheight bboxh h height",
    "image_width": "imagewidth imgwidth width",
    "image_height": "imageheight imgheight height",
    "page": "page",
    "link": "gdlguilink",
    "library": "gdlguilibrary",
    "digest": "gdlguidigest",
}
_LAYOUTS: dict[tuple[str, ...], Callable[..., Edges]] = {
    ("left", "top", "right", "bottom"): lambda x1, y1, x2, y2: edges_around((x1, x2), (y1, y2)),
    ("centre_x", "centre_y", "box_width", "box_height"): edges_from_centre,
    ("left", "top", "box_width", "box_height"): edges_from_corner,
}
_IMAGE_NAME = re.compile(r"\.(jpe?g|png|tiff?|bmp|webp|gif|heic|avif|p[bgpn]m)$", re.IGNORECASE)
_NUMERIC = re.compile(r"-?\d[\d.,]*")

_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LAST_MARK = re.compile(r"([.,])\d+$")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    # Column numbers: by meaning, and the four that `to_edges` takes.
    columns: dict[str, int]
    box_columns: list[int]
    to_edges: Callable[..., Edges]


def read(file: SourceFile) -> Document | None:
    """The boxes in `file`, or None if it is not a table of boxes."""
    # Spreadsheets save tables as .txt, but a README may show one as an example.
    is_doubtful = file.suffix == ".txt"
    text, progress = file.text if is_doubtful else not_blank(file.text), file.progress
    header = _find_header(text)
    if header is None:
        return None
    document = Document(is_doubtful=is_doubtful)
    rows = [
        (line, cells)
        for line, cells in paced(_numbered_rows(text, header.separator, document.faults), READING, progress)
        if line > header.line and cells != header.cells
    ]
    coordinates = (cells[column] for _, cells in rows for column in header.box_columns if column < len(cells))
    mark = _decimal_mark(coordinates, header.separator)
    sheets: dict[tuple[str, Stamp | None], Sheet] = {}

    def read_row(cells: list[str], place: str) -> None:
        if any(cells[len(header.cells) :]):
            raise Fault("has more cells than the header; quote any value that holds the separator")
        is_whole = len(cells) > max(header.box_columns)
        cells += [""] * (len(header.cells) - len(cells))
        box = [cells[column] for column in header.box_columns]
        # A row without a box stands for an image with nothing in it; one starting with # is a comment.
        if not any(box) and (is_whole or cells[0].startswith("#")):
            return
        edges = header.to_edges(*(_cell_number(cell, mark) for cell in box))
        fields, stamp = _fields(cells, header)
        name, label = fields["image"], fields.get("label", fields.get("class_id", ""))
        if not name:
            raise Fault("names no image")
        if (name, stamp) not in sheets:
            width, height = (_size_cell(fields.get(key, "")) for key in ("image_width", "image_height"))
            sheets[name, stamp] = Sheet(name=name, size=recorded_size(width, height), stamp=stamp)
        document.number_class(label, fields.get("class_id"))
        sheets[name, stamp].shapes.append(Shape(edges, label, place))

    document.read_each("line", paced(rows, READING, progress), read_row)
    document.sheets = list(sheets.values())
    values = [value for sheet in document.sheets for shape in sheet.shapes for value in shape.edges]
    if max(values, default=0) < 1.5 and not all(value.is_integer() for value in values):
        for sheet in document.sheets:
            sheet.in_fractions = True
    return document


def _size_cell(cell: str) -> float | None:
    """A size is whole, so 1,024 and 1.024 can only be grouped thousands."""
    try:
        return _cell_number(cell, "," if "." in cell else ".")
    except Fault:
        return None


def _fields(cells: list[str], header: _Header) -> tuple[dict[str, str], Stamp | None]:
    fields = {meaning: cells[column] for meaning, column in header.columns.items()}
    # Rows that someone added to an exported table have no link.
    if not fields.get("link"):
        return fields, None
    fields = {meaning: unescaped(cell.removeprefix("'")) for meaning, cell in fields.items()}
    page = whole_number(fields.get("page")) or 0
    library, digest = fields.get("library", ""), fields.get("digest", "")
    return fields, Stamp(library, fields["image"], fields["link"], page, digest=digest)


def write(export: Export) -> Files:
    """The one table, with a row for each region of `export`."""
    stamp = cache(lambda image: export.stamp(image, export.out))

    def row(region: ExportRegion) -> Sequence[object]:
        image, (x, y, w, h), measured = region.image, region.box, measurements(region)
        return (
            *(image.path, image.width, image.height, region.label, x, y, x + w, y + h),
            *(export.classes[region.label], image.page, measured.get("distance"), measured.get("score")),
            *(
                region.id,
                stamp(image).link,
                export.library_id,
                stamp(image).digest,
                measured.get("confidence"),
            ),
        )

    return {export.out: table_bytes(_COLUMNS, map(row, export.regions), export.progress)}


def table_bytes(headings: Sequence[str], rows: Iterable[Sequence[object]], progress: Progress) -> bytes:
    """A CSV file of `rows` under `headings`, with no cell that is a formula. It reports to `progress`."""
    text, inert = io.StringIO(), cache(_inert)
    writer = csv.writer(text)
    writer.writerow(map(inert, headings))
    for row in paced(rows, WRITING, progress):
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])
    # Without the byte-order mark, Excel does not take the file for UTF-8.
    return text.getvalue().encode("utf-8-sig")


def _inert(text: str) -> str:
    # Spreadsheets set to split at semicolons would start a new cell, and so a formula, after one.
    cell = escaped(text)
    for start in _FORMULA_STARTS[:-1]:
        cell = cell.replace(f";{start}", f"\\u003b{start}")
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


# Finding the header row, its separator and what its columns mean


def _numbered_rows(text: str, separator: str, faults: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The trimmed cells of each row that has any, with the line on which it starts."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        line = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            faults.append(f"line {line} is not valid CSV ({error})")
            continue
        if any(cells):
            yield line, cells


def _find_header(text: str) -> _Header | None:
    """None for a table of something else; a Fault for one of boxes whose columns are unclear."""
    start = text[:_HEADER_CHARACTERS]
    rows = [
        (line, separator, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_numbered_rows(start, separator, []), _HEADER_ROWS)
        if len(cells) >= 4
    ]
    for row in rows:
        if header := _as_header(*row):
            return header
    tables = [cells for _, _, cells in rows]
    if not any(sum(map(_is_numeric, cells)) >= 3 for cells in tables):
        return None
    if any(len({"xmin", "ymin", "xmax", "ymax"} & set(map(_heading, cells))) >= 2 for cells in tables):
        raise Fault("needs the columns filename, xmin, ymin, xmax and ymax")
    if _IMAGE_NAME.search(tables[0][0]) and sum(map(_is_numeric, tables[0])) in (4, 5):
        raise Fault("has no header row, such as filename,xmin,ymin,xmax,ymax,label, to name its columns")
    return None


def _is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def _heading(cell: str) -> str:
    """Without case, punctuation or a unit in brackets: "X min (px)" is "xmin"."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", cell.lower())


def _as_header(line: int, separator: str, cells: list[str]) -> _Header | None:
    headings = list(map(_heading, cells))
    columns = {}
    for meaning, choices in _HEADINGS.items():
        if heading := next((choice for choice in choices.split() if choice in headings), None):
            columns[meaning] = headings.index(heading)
    for layout, to_edges in _LAYOUTS.items():
        box_columns = [columns[meaning] for meaning in layout if meaning in columns]
        if "image" not in columns or len(set(box_columns)) < 4:
            continue
        for column in columns.values():
            if headings.count(headings[column]) > 1:
                raise Fault(f"has two columns called {quoted(cells[column])}")
        # "width" is the image's only where it is not the box's.
        others = {meaning: column for meaning, column in columns.items() if column not in box_columns}
        return _Header(line, separator, cells, others, box_columns, to_edges)
    return None


# Numbers as spreadsheets write them, where 1,234 has two readings


def _decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that the table's unambiguous numbers use, or "" if that does not settle it."""
    marks = {found[1] for cell in cells if (found := _LAST_MARK.search(cell)) and not _is_ambiguous(cell)}
    if not marks and separator == ",":
        return "."
    return marks.pop() if len(marks) == 1 else ""


def _is_ambiguous(cell: str) -> bool:
    return _TWO_READINGS.fullmatch(cell) is not None


def _cell_number(cell: str, mark: str) -> float:
    if cell.isdecimal():
        return number(cell)
    if _is_ambiguous(cell):
        if not mark:
            raise Fault(f"has {quoted(cell)}, which may be thousands or decimals; write it without grouping")
        return number(cell if mark in cell else cell.replace(",", "").replace(".", ""))
    if "," in cell and "." in cell:
        cell = cell.replace(min(",.", key=cell.index), "")
    return number(_SPACED_THOUSANDS.sub("", cell))
