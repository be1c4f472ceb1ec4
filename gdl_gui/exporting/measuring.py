"""Outlines and measurements of a library's objects."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.counting.rules import Rules
from gdl_gui.descriptors.picture import Picture
from gdl_gui.finding.outlines.measurements import Measurement, measurement_of
from gdl_gui.finding.outlines.outlining import Memo, outlines_of
from gdl_gui.formats.images import read_without_profile
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.calibrations import calibration_of
from gdl_gui.storage.store import Store

_REMEMBERED_PICTURES = 8


class Measuring:
    """`Library.measuring`. Any thread may call it; the window's should not, since it reads pictures."""

    def __init__(self, store: Store, rules: Callable[[], Rules]) -> None:
        self._store, self._rules = store, rules
        self._memos: OrderedDict[tuple[object, ...], Memo] = OrderedDict()
        self._lock = threading.Lock()

    def outlines(
        self,
        image: Image,
        regions: Sequence[Region],
        progress: Progress = silent,
        channels: Sequence[int] | None = None,
    ) -> list[Outline]:
        """One for each region, the size of its box. Only what has changed is outlined again.

        regions: all the objects of `image`, since each outline gives way to its neighbours.
        channels: those that show the objects, from 0. With None, those that the library's detector sees.
        """
        seen = tuple(self._rules().channels if channels is None else channels)
        key = image.id, image.status, image.rereadings, seen
        with self._lock:
            memo = self._memos[key] = self._memos.pop(key, {})
            if len(self._memos) > _REMEMBERED_PICTURES:
                self._memos.popitem(last=False)
        return outlines_of(self._store, image, regions, seen, progress, memo)

    def measure(
        self,
        image: Image,
        regions: Sequence[Region],
        outlines: Sequence[Outline] | None = None,
        progress: Progress = silent,
        calibration: Calibration | None = None,
    ) -> list[Measurement]:
        """One for each region of `image`.

        outlines: theirs, from `outlines`. Give them to measure only some of a picture's objects.
        calibration: in place of the picture's own, which sets the unit.
        """
        outlines = self.outlines(image, regions, progress) if outlines is None else outlines
        pixel_size = (calibration or calibration_of(self._store, image)).pixel_size or (1.0, 1.0)
        picture, measured = self._store.picture(image), []
        if (raw := read_without_profile(image.file, image.page)) is not None:
            picture = Picture(raw, picture.range)
        for done, (region, outline) in enumerate(zip(regions, outlines, strict=True)):
            if not done % 64:
                progress(Step("Measuring", done, len(regions)))
            measured.append(measurement_of(picture, region.box, outline.mask, pixel_size))
        return measured
