"""CSV: a row for each box, under a header that says what the columns are."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cache

from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations.areas import polygon, ring_of
from gdl_gui.formats.annotations.csv_header import Header, find_header, heading, numbered_rows
from gdl_gui.formats.annotations.document import (
    Document,
    Plane,
    Shape,
    Sheet,
    Stamp,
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

_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LAST_MARK = re.compile(r"([.,])\d+$")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")


def read(file: SourceFile) -> Document | None:
    """The boxes in `file`, or None if it is not a table of boxes."""
    # Spreadsheets save tables as .txt, but a README may show one as an example.
    is_doubtful = file.suffix == ".txt"
    text, progress = file.text if is_doubtful else not_blank(file.text), file.progress
    header = find_header(text)
    if header is None:
        return None
    document = Document(is_doubtful=is_doubtful)
    rows = [
        (line, cells)
        for line, cells in paced(numbered_rows(text, header.separator, document.faults), READING, progress)
        if line > header.line and cells != header.cells
    ]
    coordinates = (cells[column] for _, cells in rows for column in header.box_columns if column < len(cells))
    mark = _decimal_mark(coordinates, header.separator)
    sheets: dict[tuple[str, Stamp | None, Plane | None], Sheet] = {}
    first_slice = _first_slice(header, rows)

    def read_row(cells: list[str], place: str) -> None:
        if any(cells[len(header.cells) :]):
            raise Fault("has more cells than the header; quote any value that holds the separator")
        is_whole = len(cells) > max(header.box_columns)
        cells += [""] * (len(header.cells) - len(cells))
        box = [cells[column] for column in header.box_columns]
        # A row without a box stands for an image with nothing in it; one starting with # is a comment.
        if not any(box) and (is_whole or cells[0].startswith("#")):
            return
        values = [_cell_number(cell, mark) for cell in box]
        fields, stamp = _fields(cells, header)
        name, label = fields["image"], fields.get("label", fields.get("class_id", ""))
        if not name:
            raise Fault("names no image")
        if len(values) == 4 and header.is_rotatable and _size_cell(fields.get("angle", "")):
            raise Fault("is rotated, which tools do in different ways; give its corners as x1, y1 to x4, y4")
        plane = None if stamp else _plane(fields, first_slice)
        if (name, stamp, plane) not in sheets:
            width, height = (_size_cell(fields.get(key, "")) for key in ("image_width", "image_height"))
            sheets[name, stamp, plane] = Sheet(
                name, size=recorded_size(width, height), stamp=stamp, plane=plane
            )
        document.number_class(label, fields.get("class_id"))
        area = polygon(ring_of(values)) if len(values) > 4 else None
        sheets[name, stamp, plane].shapes.append(Shape(header.to_edges(*values), label, place, area=area))

    document.read_each("line", paced(rows, READING, progress), read_row)
    document.sheets = list(sheets.values())
    values = [value for sheet in document.sheets for shape in sheet.shapes for value in shape.edges]
    if max(values, default=0) < 1.5 and not all(value.is_integer() for value in values):
        for sheet in document.sheets:
            sheet.in_fractions = True
    return document


def _first_slice(header: Header, rows: Sequence[tuple[int, list[str]]]) -> int | None:
    """What a column such as "slice" or "frame" counts from, if the table shows it."""
    if (column := header.columns.get("slice")) is None:
        return None
    # ImageJ's headings.
    if {"bx", "by"} <= set(map(heading, header.cells)):
        return 1
    return 0 if any(whole_number(cells[column]) == 0 for _, cells in rows if column < len(cells)) else None


def _plane(fields: dict[str, str], first_slice: int | None) -> Plane | None:
    if cell := fields.get("page"):
        if (page := whole_number(cell)) is None:
            raise Fault(f"has {quoted(cell)} where the number of a page belongs")
        # Beside the name of a JPEG, it is the page of the document that was scanned.
        return Plane(page, is_for_stacks_only=fields["image"].lower().endswith((".jpg", ".jpeg", ".png")))
    if not (cell := fields.get("slice")):
        return None
    if (page := whole_number(cell)) is None or first_slice is None or page < first_slice:
        doubt = "it is unclear which pages are meant; add a column called page that counts from 0"
        return Plane(is_for_stacks_only=True, doubt=doubt)
    return Plane(page - first_slice, is_for_stacks_only=True)


def _size_cell(cell: str) -> float | None:
    """A size is whole, so 1,024 and 1.024 can only be grouped thousands."""
    try:
        return _cell_number(cell, "," if "." in cell else ".")
    except Fault:
        return None


def _fields(cells: list[str], header: Header) -> tuple[dict[str, str], Stamp | None]:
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
