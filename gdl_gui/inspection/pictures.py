"""A library's pictures, for looking at."""

from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.rendering import PREVIEW_SIDE
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.calibrations import calibration_of
from gdl_gui.storage.pictures import is_quick, outside_picture, preview
from gdl_gui.storage.store import Store


class Pictures:
    """`Library.pictures`. Any thread may call it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Image]:
        """Every image's record, missing and unreadable ones too."""
        return self._store.images.all()

    def at(self, path: Path, page: int = 0) -> Image | None:
        """The image that a path names: as a file, or else relative to one of the library's folders."""
        return self._store.images.at(path, page)

    def calibration(self, image: Image) -> Calibration:
        """The pixel size and channel names of `image`: as typed, or else as its file states them."""
        return calibration_of(self._store, image)

    def read(self, image: Image) -> Picture:
        return self._store.picture(image)

    def read_outside(self, source: Any) -> Picture:
        """A file or array that is not in the library, on the library's intensity scale."""
        return outside_picture(self._store, source)

    def preview(self, region: Region) -> np.ndarray:
        """A small RGB crop."""
        return preview(self._store, region, PREVIEW_SIDE)

    def is_quick(self, image: Image) -> bool:
        """Whether its previews take only a moment."""
        return is_quick(self._store, image)
