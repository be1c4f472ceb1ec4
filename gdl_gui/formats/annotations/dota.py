"""DOTA: a text file for each image, whose rows are four corners in pixels, a class and a flag. Read only."""

import re

from gdl_gui.formats.annotations.areas import polygon, ring_of
from gdl_gui.formats.annotations.document import Document, Shape, Sheet
from gdl_gui.formats.annotations.parsing import Fault, SourceFile
from gdl_gui.regions.traits import Traits

_ROW = re.compile(r"[ \t]*((?:-?\d[\d.]*[ \t]+){8})([^\W\d].*?)(?:[ \t]+([012]))?")
_REMARK = re.compile(r"\s*(imagesource:|gsd:|#|$)")


def read(file: SourceFile) -> Document | None:
    """The oriented boxes in `file`, or None if most of its rows are something else."""
    lines = [(at, line) for at, line in enumerate(file.text.splitlines(), 1) if not _REMARK.match(line)]
    rows = [(at, _ROW.fullmatch(" ".join(line.split()))) for at, line in lines]
    if not any(row for _, row in rows) or 2 * sum(row is not None for _, row in rows) < len(rows):
        return None
    sheet = Sheet()
    document = Document([sheet], is_sidecar=True)

    def read_row(row: re.Match[str] | None, place: str) -> None:
        if row is None:
            raise Fault("is not eight coordinates and a class")
        shape = Shape.of(polygon(ring_of(row[1].split())), row[2], place)
        sheet.shapes.append(shape._replace(traits=Traits.DIFFICULT) if row[3] in ("1", "2") else shape)

    document.read_each("line", rows, read_row)
    sheet.in_fractions = all(shape.edges[2] <= 1 >= shape.edges[3] for shape in sheet.shapes)
    return document
