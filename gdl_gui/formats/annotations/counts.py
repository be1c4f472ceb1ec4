"""Counts: a CSV row for each image, those with no regions included. Written only."""

from gdl_gui.formats.annotations.csv_table import table_bytes
from gdl_gui.formats.annotations.writing import Export, Files


def write(export: Export) -> Files:
    """The one table of how many regions each image of `export` has."""
    rows = ((image.path, image.page, len(regions)) for image, regions in export.by_image.items())
    return {export.out: table_bytes(("image", "page", "count"), rows, export.progress)}
