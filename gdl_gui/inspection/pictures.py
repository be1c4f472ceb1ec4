"""A library's pictures, for looking at."""

from pathlib import Path
from typing import Any

import numpy as np

from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.display import Display
from gdl_gui.formats.metadata import metadata_of
from gdl_gui.formats.rendering import PREVIEW_SIDE
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage import displays
from gdl_gui.storage.calibrations import calibration_of, set_typed_calibration, typed_calibration
from gdl_gui.storage.displays import PictureKind
from gdl_gui.storage.pictures import draft, outside_picture, preview
from gdl_gui.storage.store import Store

__all__ = ["PictureKind", "Pictures"]


class Pictures:
    """`Library.pictures`. Any thread may call it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Chosen since the library was opened, and perhaps not saved yet. None is the plain one.
        self._chosen: dict[str, Display | None] = {}

    def all(self) -> list[Image]:
        """Every image's record, missing and unreadable ones too."""
        return self._store.images.all()

    def at(self, path: Path, page: int = 0) -> Image | None:
        """The image that a path names: as a file, or else relative to one of the library's folders."""
        return self._store.images.at(path, page)

    def read(self, image: Image) -> Picture:
        # Now, so that the window's thread need not wait for a long stack's metadata when it shows it.
        metadata_of(image)
        return self._store.picture(image)

    def read_outside(self, source: Any) -> Picture:
        """A file or array that is not in the library, on the library's intensity scale."""
        return outside_picture(self._store, source)

    def preview(self, region: Region) -> np.ndarray:
        """A small RGB crop of `region`, in its picture's colours and contrast."""
        return preview(self._store, region, PREVIEW_SIDE, self.display_of(region.image))

    def draft(self, region: Region) -> tuple[np.ndarray, bool] | None:
        """As `preview`, and whether it is as sharp; or None if it cannot be had in a moment."""
        return draft(self._store, region, PREVIEW_SIDE, self.display_of(region.image))

    def calibration(self, image: Image) -> Calibration:
        """The pixel size and channel names of `image`: as typed, or else as its file states them."""
        return calibration_of(self._store, image)

    def typed_calibration(self, image: Image | None) -> Calibration:
        """Only what was typed for this `image`, or with None for all pictures."""
        return typed_calibration(self._store, image)

    def type_calibration(self, image: Image | None, typed: Calibration) -> None:
        """Puts `typed` in place of what was typed for this `image`, or with None for all pictures."""
        set_typed_calibration(self._store, image, typed)

    def kind(self, image: Image | None, picture: Picture) -> PictureKind:
        """Which pictures `picture` shares its display with. `image` is None for one from outside."""
        known = image and displays.kind_of(self._store, image)
        return known or displays.unnamed_kind(picture.level(0).dtype.name, picture.channels, picture.range)

    def display(self, kind: PictureKind) -> Display:
        """The colours and contrast of that `kind` of picture."""
        if kind.key not in self._chosen:
            self._chosen.setdefault(kind.key, displays.saved_display(self._store, kind))
        return self._chosen[kind.key] or kind.plain

    def display_of(self, image: Image) -> Display | None:
        """The colours and contrast of `image`, for `render`."""
        return (kind := displays.kind_of(self._store, image)) and self.display(kind)

    def set_display(self, kind: PictureKind, display: Display) -> None:
        """Shows that `kind` of picture with `display`, at once. `save_display` keeps it."""
        self._chosen[kind.key] = None if display == kind.plain else display

    def save_display(self, kind: PictureKind) -> None:
        """Keeps the present display of that `kind` in the library. It may wait for other writers."""
        displays.save_display(self._store, kind, self.display(kind))
