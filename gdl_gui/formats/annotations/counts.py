"""Counts: a CSV row for each image, with its total and a column for each class. Written only."""

from collections import Counter

from gdl_gui.formats.annotations.csv_table import table_bytes
from gdl_gui.formats.annotations.writing import Export, Files

_FIRST = ("image", "page", "count")


def write(export: Export) -> Files:
    """The one table of how many regions of each class each image of `export` has, zeros included."""
    headings: list[str] = []
    classes = list(export.classes) if any(export.classes) else []
    for label in classes:
        heading = label or "no label"
        while heading in _FIRST or (heading != label and heading in (*classes, *headings)):
            heading += " (class)"
        headings.append(heading)
    counts = ((image, Counter(one.label for one in regions)) for image, regions in export.by_image.items())
    rows = ((one.path, one.page, own.total(), *map(own.__getitem__, classes)) for one, own in counts)
    return {export.out: table_bytes((*_FIRST, *headings), rows, export.progress)}
