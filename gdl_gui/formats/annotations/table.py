"""The table of formats. The window and the commands read it before NumPy has loaded.

A format is a row here and a module beside this one, which defines what its row promises:

- with `reads`: `read(file: SourceFile) -> Document | None`, which gives None for a file in another format.
  If files depend on one another, `make_reader(folder: SourceFolder)` returns that function instead.
  The patterns `TELLING_NAME` and `TELLING_CONTENT`, if there, tell a damaged file from an unrelated one.
- with `title`: `write(export: Export) -> Files`.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.regions.traits import Traits


@dataclass(frozen=True)
class Format:
    # As `--format` and `Library.export` take it.
    name: str
    # None for an export that needs pixels or matrices, which `write_annotations` is not given.
    module: str | None
    # In the Export menu. A format without one is only read.
    title: str = ""
    # Of the one file that is exported. A format without one is exported as a folder.
    suffix: str = ""
    # The suffixes that are read, the usual one first, each with the largest file in megabytes.
    reads: Mapping[str, int] = field(default_factory=dict)
    # False if a library of matrices can be exported too.
    needs_pictures: bool = True
    # Where class numbers start if no label came with one.
    first_class: int = 0
    # What it can say of an object besides its box and label. An export names what it had to drop.
    keeps: Traits = Traits.NONE
    # It holds every picture itself, so a picture that cannot be read is left out with its boxes.
    holds_pictures: bool = False
    # It writes `ExportRegion.outline`, so an export works one out for each region that has none.
    wants_outlines: bool = False
    # It is as often used for plain boxes, so saved boxes are outlined only on request.
    is_also_for_boxes: bool = False
    # False if an outline stands in place of its box, which is then read back as the smallest round it.
    holds_boxes: bool = True

    def load(self) -> ModuleType:
        """The format's module, imported on first use."""
        return importlib.import_module(f"{__package__}.{self.module}")


_OUTLINES_ONLY: dict[str, Any] = {"keeps": Traits.SHAPED, "wants_outlines": True, "holds_boxes": False}
# The suffixes of files that no format reads, but that `unread` looks at, with the limits of those it loads.
_UNREAD = dict.fromkeys(
    (
        ".jsonl",
        ".ndjson",
        ".manifest",
        ".odgt",
        ".xlsx",
        ".xls",
        ".record",
        ".tfrecord",
        ".tfrecords",
        ".npy",
        ".mat",
        ".qpdata",
        ".shp",
        ".ndpa",
        ".pts",
        ".box",
        ".annotations",
    ),
    64,
)

# In the order of the Export menu. Of the formats that share a usual suffix, the earlier is tried first.
FORMATS = (
    # Before CSV, which would take its table for one of boxes that lacks some columns.
    Format("label-studio", "label_studio", reads={".csv": 2000, ".tsv": 2000, ".json": 2000}),
    Format(
        "csv",
        "csv_table",
        "Table of boxes (CSV)",
        suffix=".csv",
        reads={".csv": 2000, ".tsv": 2000, ".txt": 64},
        needs_pictures=False,
    ),
    Format("counts", "counts", "Counts for each picture (CSV)", suffix=".csv", needs_pictures=False),
    # Detectors trained on COCO keep 0 for the background.
    Format(
        "coco",
        "coco",
        "COCO",
        suffix=".json",
        reads={".json": 2000},
        first_class=1,
        keeps=Traits.CROWD | Traits.SHAPED,
        wants_outlines=True,
        is_also_for_boxes=True,
    ),
    # Before YOLO, which takes any rows of numbers.
    Format("dota", "dota", reads={".txt": 64}),
    Format(
        "yolo",
        "yolo",
        "YOLO",
        reads={".txt": 64, ".yaml": 4, ".yml": 4, ".names": 4, ".labels": 4, ".json": 2000},
        holds_pictures=True,
    ),
    Format("yolo-seg", "yolo_segments", "YOLO segmentation", holds_pictures=True, **_OUTLINES_ONLY),
    Format("cvat", "cvat", reads={".xml": 64}),
    # Before VOC, which takes any file with their common root.
    Format("labelme-xml", "labelme_xml", reads={".xml": 64}),
    Format("voc", "voc", "Pascal VOC", reads={".xml": 64}, keeps=Traits.DIFFICULT),
    Format("labelme", "labelme_json", "labelme", reads={".json": 2000}),
    Format(
        "geojson",
        "geojson",
        "GeoJSON for QuPath",
        reads={".geojson": 2000, ".json": 2000},
        is_also_for_boxes=True,
        **_OUTLINES_ONLY,
    ),
    Format("imagej", "imagej", "ImageJ ROI sets", reads={".zip": 500, ".roi": 64}, **_OUTLINES_ONLY),
    # They have the suffixes of pictures, so `label_image_pairs` picks out those to read.
    Format("masks", "label_images", "Label images (TIFF)", **_OUTLINES_ONLY),
    Format("crops", None, "Folder of crops"),
    Format("html", None, "HTML report", suffix=".html", needs_pictures=False),
    Format("objects", None, "Table of objects, with measurements (CSV)", suffix=".csv"),
    Format("overlays", None, "Pictures with the outlines drawn on"),
    Format("npz", None, "Matrices, codes and dictionary (NumPy)", suffix=".npz", needs_pictures=False),
)

EXPORTS = {row.name: row.title for row in FORMATS if row.title}
FILE_SUFFIXES = {row.name: row.suffix for row in FORMATS if row.suffix}
PICTURE_EXPORTS = tuple(row.name for row in FORMATS if row.title and row.needs_pictures)
WRITABLE = {row.name: row for row in FORMATS if row.title and row.module}
READABLE = {row.name: row for row in FORMATS if row.reads}
FIRST_CLASSES = sorted({row.first_class for row in FORMATS})
SUFFIXES = frozenset(suffix for row in FORMATS for suffix in row.reads).union(_UNREAD)
# A file is opened before its format is known, so the most generous row decides.
MAX_MEGABYTES = {suffix: max(row.reads.get(suffix, 0) for row in FORMATS) for suffix in SUFFIXES} | _UNREAD


def checked_export(format: str) -> str:
    if format not in EXPORTS:
        raise InputError(f"There is no export format {format!r}; choose from {', '.join(EXPORTS)}.")
    return format
