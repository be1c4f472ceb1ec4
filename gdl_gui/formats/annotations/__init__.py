"""Boxes and labels, read from and written to the formats of other tools."""

from gdl_gui.formats.annotations.crops import MARKER, is_own_crop_folder, write_crops
from gdl_gui.formats.annotations.output import WouldOverwrite
from gdl_gui.formats.annotations.reading import SUFFIXES, read_annotations
from gdl_gui.formats.annotations.records import Annotation, ExportImage, ExportRegion, ImageInfo, Reading
from gdl_gui.formats.annotations.writing import FORMATS, write_annotations

__all__ = [
    "FORMATS",
    "MARKER",
    "SUFFIXES",
    "Annotation",
    "ExportImage",
    "ExportRegion",
    "ImageInfo",
    "Reading",
    "WouldOverwrite",
    "is_own_crop_folder",
    "read_annotations",
    "write_annotations",
    "write_crops",
]
