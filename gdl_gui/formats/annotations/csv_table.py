"""CSV: a row for each box, under a header that says what the columns are."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache

from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations.csv_columns import Header, find_header, numbered_rows
from gdl_gui.formats.annotations.csv_numbers import cell_number, decimal_mark
from gdl_gui.formats.annotations.document import Document, Shape, Sheet, recorded_size
from gdl_gui.formats.annotations.escapes import escaped, unescaped
from gdl_gui.formats.annotations.export import Export, Files, measurements
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.stamp import Stamp
from gdl_gui.formats.annotations.values import Fault, whole_number

_COLUMNS = (
    *("filename", "width", "height", "label", "xmin", "ymin", "xmax", "ymax", "class_id", "page"),
    *("distance", "score", "region_id", "gdl_gui_link", "gdl_gui_library"),
)
# A spreadsheet runs a cell that starts with one of these, or hides the apostrophe that prevents it.
_FORMULA_STARTS = tuple("=+-@'")


def read(text: str, progress: Progress) -> Document | None:
    header = find_header(text)
    if header is None:
        return None
    document = Document()
    rows = [
        (line, cells)
        for line, cells in paced(numbered_rows(text, header.separator, document.faults), READING, progress)
        if line > header.line and cells != header.cells
    ]
    coordinates = (cells[column] for _, cells in rows for column in header.box_columns if column < len(cells))
    mark = decimal_mark(coordinates, header.separator)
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
        edges = header.to_edges(*(cell_number(cell, mark) for cell in box))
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
        return cell_number(cell, "," if "." in cell else ".")
    except Fault:
        return None


def _fields(cells: list[str], header: Header) -> tuple[dict[str, str], Stamp | None]:
    fields = {meaning: cells[column] for meaning, column in header.columns.items()}
    # Rows that someone added to an exported table have no link.
    if not fields.get("link"):
        return fields, None
    fields = {meaning: unescaped(cell.removeprefix("'")) for meaning, cell in fields.items()}
    page = whole_number(fields.get("page")) or 0
    return fields, Stamp(fields.get("library", ""), fields["image"], fields["link"], page)


def write(export: Export) -> Files:
    link_to = cache(lambda image: export.stamp(image, export.out).link)

    def row(region: ExportRegion) -> Sequence[object]:
        image, (x, y, w, h), measured = region.image, region.box, measurements(region)
        return (
            *(image.path, image.width, image.height, region.label, x, y, x + w, y + h),
            *(export.classes[region.label], image.page, measured.get("distance"), measured.get("score")),
            *(region.id, link_to(image), export.library_id),
        )

    return {export.out: _table(_COLUMNS, map(row, export.regions), export.progress)}


def write_counts(export: Export) -> Files:
    """How many regions each image has, those with none included."""
    rows = ((image.path, image.page, len(regions)) for image, regions in export.by_image.items())
    return {export.out: _table(("image", "page", "count"), rows, export.progress)}


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]], progress: Progress) -> bytes:
    text, inert = io.StringIO(), cache(_inert)
    writer = csv.writer(text)
    writer.writerow(headings)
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
