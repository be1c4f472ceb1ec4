"""Boxes and labels, read from and written to the formats of other tools. `table` lists the formats.

Names are imported on first use, so that the table can be read before NumPy has loaded.
"""

import importlib
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Annotation": "records",
    "ExportImage": "records",
    "ExportRegion": "records",
    "ImageInfo": "records",
    "Reading": "records",
    "SUFFIXES": "table",
    "Terms": "destination",
    "WouldOverwrite": "output",
    "read_annotations": "reading",
    "write_annotations": "writing",
    "write_crops": "crops",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    # ruff: noqa: F401
    from gdl_gui.formats.annotations.crops import write_crops
    from gdl_gui.formats.annotations.destination import Terms
    from gdl_gui.formats.annotations.output import WouldOverwrite
    from gdl_gui.formats.annotations.reading import read_annotations
    from gdl_gui.formats.annotations.records import Annotation, ExportImage, ExportRegion, ImageInfo, Reading
    from gdl_gui.formats.annotations.table import SUFFIXES
    from gdl_gui.formats.annotations.writing import write_annotations
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
