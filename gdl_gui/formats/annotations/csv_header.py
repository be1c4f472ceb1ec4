"""The rows of a table, its separator, and what the headings of a table of boxes mean."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from gdl_gui.formats.annotations.areas import Edges
from gdl_gui.formats.annotations.document import edges_around, edges_from_centre, edges_from_corner
from gdl_gui.formats.annotations.parsing import Fault, quoted

SEPARATORS = ",;\t|"
_HEADER_ROWS = 50
_HEADER_CHARACTERS = 100_000

# Each meaning's headings, best first, as `heading` leaves them.
_HEADINGS = {
    "image": "filename imagepath filepath image imagename imagefile imagefilename imgpath imgname img "
    "file path imageid",
    "label": "label classname labelname class categoryname category classlabel species name",
    "class_id": "classid categoryid labelid",
    "left": "xmin x0 x1 left minx xtl bboxx bboxleft bx x",
    "top": "ymin y0 y1 top miny ytl bboxy bboxtop by y",
    "right": "xmax x2 right maxx xbr x1",
    "bottom": "ymax y2 bottom maxy ybr y1",
    "centre_x": "xcenter xcentre centerx centrex cx xc",
    "centre_y": "ycenter ycentre centery centrey cy yc",
    "box_width": "bboxwidth boxwidth bboxw w width",
    "box_height": "bboxheight boxheight bboxh h height",
    "image_width": "imagewidth imgwidth width",
    "image_height": "imageheight imgheight height",
    "page": "page pageindex",
    "slice": "pagenumber pageno slice sliceindex plane z frame frameindex t timepoint",
    "angle": "rotation angle theta",
    "link": "gdlguilink",
    "library": "gdlguilibrary",
    "digest": "gdlguidigest",
}
_CORNERS = tuple(f"{axis}{corner}" for corner in "1234" for axis in "xy")
_HEADINGS |= {name: name for name in _CORNERS}
IMAGE_HEADINGS = _HEADINGS["image"].split()


def _around(*values: float) -> Edges:
    return edges_around(values[0::2], values[1::2])


_LAYOUTS: dict[tuple[str, ...], Callable[..., Edges]] = {
    _CORNERS: _around,
    ("left", "top", "right", "bottom"): _around,
    ("centre_x", "centre_y", "box_width", "box_height"): edges_from_centre,
    ("left", "top", "box_width", "box_height"): edges_from_corner,
}
PICTURE_NAME = re.compile(r"\.(jpe?g|png|tiff?|bmp|webp|gif|heic|avif|jp2|svs|p[bgpn]m)$", re.IGNORECASE)
_NUMERIC = re.compile(r"-?\d[\d.,]*")


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    # Column numbers: by meaning, and those that `to_edges` takes.
    columns: dict[str, int]
    box_columns: list[int]
    to_edges: Callable[..., Edges]

    @property
    def is_rotatable(self) -> bool:
        """Whether an angle would turn the box. Beside its extremes, or ImageJ's, it is a measurement."""
        first = heading(self.cells[self.box_columns[0]])
        return self.to_edges in (edges_from_centre, edges_from_corner) and first != "bx"


def numbered_rows(text: str, separator: str, faults: list[str]) -> Iterator[tuple[int, list[str]]]:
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


def find_header(text: str) -> Header | None:
    """None for a table of something else; a Fault for one of boxes whose columns are unclear."""
    start = text[:_HEADER_CHARACTERS]
    rows = [
        (line, separator, cells)
        for separator in SEPARATORS
        for line, cells in islice(numbered_rows(start, separator, []), _HEADER_ROWS)
        if len(cells) >= 4
    ]
    for row in rows:
        if header := _as_header(*row):
            return header
    tables = [cells for _, _, cells in rows]
    if not any(sum(map(_is_numeric, cells)) >= 3 for cells in tables):
        return None
    if any(len({"xmin", "ymin", "xmax", "ymax"} & set(map(heading, cells))) >= 2 for cells in tables):
        raise Fault("needs the columns filename, xmin, ymin, xmax and ymax")
    numbers = list(filter(_is_numeric, tables[0]))
    # Only decimals, and no picture twice, are where each was taken.
    is_a_place = len(numbers) == len(tables[0]) - 1 and all("." in one for one in numbers[:2])
    is_a_place &= len({cells[0] for cells in tables}) == len(tables) > 1
    if PICTURE_NAME.search(tables[0][0]) and len(numbers) in (4, 5) and not is_a_place:
        raise Fault("has no header row, such as filename,xmin,ymin,xmax,ymax,label, to name its columns")
    return None


def _is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def heading(cell: str) -> str:
    """Without case, punctuation or a unit in brackets: "X min (px)" is "xmin"."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", cell.lower())


def _as_header(line: int, separator: str, cells: list[str]) -> Header | None:
    headings = list(map(heading, cells))
    columns = {}
    for meaning, choices in _HEADINGS.items():
        if found := next((choice for choice in choices.split() if choice in headings), None):
            columns[meaning] = headings.index(found)
    for layout, to_edges in _LAYOUTS.items():
        box_columns = [columns[meaning] for meaning in layout if meaning in columns]
        if "image" not in columns or len(set(box_columns)) < len(layout):
            continue
        for column in (column for meaning, column in columns.items() if meaning not in ("slice", "angle")):
            if headings.count(headings[column]) > 1:
                raise Fault(f"has two columns called {quoted(cells[column])}")
        # "width" is the image's only where it is not the box's.
        others = {meaning: column for meaning, column in columns.items() if column not in box_columns}
        return Header(line, separator, cells, others, box_columns, to_edges)
    return None
