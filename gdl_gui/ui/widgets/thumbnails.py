"""Thumbnails, made in the background for whatever was painted last."""

import threading
import time
from collections import ChainMap, OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from gdl_gui.base.errors import InputError
from gdl_gui.base.threads import map_slices
from gdl_gui.inspection.pictures import Pictures
from gdl_gui.regions.records import Region
from gdl_gui.ui.shell.jobs import Job, Jobs

_KEPT_BYTES, _BOOKKEEPING_BYTES = 32 * 2**20, 1000
# One that was painted this lately may be on show. Dropping it would only have it made again.
_IN_USE_SECONDS = 1.0
_MOST_WAITING = 120
_PATIENCE_SECONDS = 0.03
_LANES = ("thumbnails 1", "thumbnails 2")


def to_image(pixels: np.ndarray) -> QImage:
    """From 8-bit RGB, in the format that Qt paints fastest."""
    rgb = np.ascontiguousarray(pixels)
    view = QImage(rgb.data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888)
    return view.convertToFormat(QImage.Format.Format_RGB32)


def paint_fitted(painter: QPainter, area: QRectF, image: QImage | None, smooth: bool = True) -> None:
    painter.fillRect(area, QColor(128, 128, 128, 30))
    if image is None or image.isNull():
        return
    scale = min(area.width() / image.width(), area.height() / image.height())
    target = QRectF(0, 0, image.width() * scale, image.height() * scale)
    target.moveCenter(area.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(target, image)


class _Thumbnail(NamedTuple):
    image: QImage
    # Which of the user's successive displays it was made with.
    version: int
    # A blurred one, from a stored preview, is shown until the picture itself has been read.
    is_sharp: bool = True


Key = tuple[object, ...]
Made = dict[Key, _Thumbnail]


def _key_of(region: Region) -> Key:
    image = region.image
    box = None if region.box == image.whole else region.box
    return image.id, (image.modified, image.rereadings), image.missing, box


def _bytes_of(thumbnail: _Thumbnail) -> int:
    return thumbnail.image.sizeInBytes() + _BOOKKEEPING_BYTES


class Thumbnails(QObject):
    ready = Signal()
    # The display has changed, so whatever else was made from previews is out of date too.
    renewed = Signal()

    def __init__(self, jobs: Jobs, pictures: Pictures) -> None:
        super().__init__(jobs)
        self._jobs, self._pictures = jobs, pictures
        self._made: OrderedDict[Key, _Thumbnail] = OrderedDict()
        self._used_at: dict[Key, float] = {}
        self._bytes = self._version = 0
        # Those that are quick to make go before those whose large picture has to be decoded.
        self._to_draft: OrderedDict[Key, Region] = OrderedDict()
        self._to_sharpen: OrderedDict[Key, Region] = OrderedDict()
        self._in_hand: set[Key] = set()
        self._lock = threading.Lock()
        self._is_sharpening_due = False
        jobs.changed.connect(self._resume_sharpening)

    def get(self, region: Region) -> QImage | None:
        """None for now, if it has to be made; `ready` then follows. A null image means it cannot be."""
        key = _key_of(region)
        if (made := self._made.get(key)) is not None:
            self._made.move_to_end(key)
            self._used_at[key] = time.monotonic()
        if not made or made.version != self._version:
            self._ask(self._to_draft, key, region)
        elif not made.is_sharp and self._jobs.active("search"):
            # Decoding would slow the search, which is about to move these boxes.
            self._is_sharpening_due = True
        elif not made.is_sharp:
            self._ask(self._to_sharpen, key, region)
        return made.image if made else None

    def paint(self, painter: QPainter, area: QRectF, region: Region) -> None:
        paint_fitted(painter, area, self.get(region), not region.image.is_matrix)

    def renew(self) -> None:
        """After a change of display. Each old thumbnail is shown until its new one is made."""
        self.renewed.emit()
        self._version += 1
        self.ready.emit()

    def prepare(self, regions: Sequence[Region], job: Job) -> None:
        """On a job's thread, makes what it can in a moment, so that cards appear with their pictures."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        wanted = [one for one in regions if _key_of(one) not in self._made]

        def make(part: slice) -> Made:
            drafts = {_key_of(one): self._draft(one) for one in wanted[part] if time.monotonic() < deadline}
            return {key: draft for key, draft in drafts.items() if draft}

        job.deliver(self._keep, dict(ChainMap(*map_slices(make, len(wanted), 1))))

    def _resume_sharpening(self) -> None:
        if self._is_sharpening_due and not self._jobs.active("search"):
            self._is_sharpening_due = False
            self.ready.emit()

    def _ask(self, waiting: OrderedDict[Key, Region], key: Key, region: Region) -> None:
        with self._lock:
            if key in self._in_hand:
                return
            waiting[key] = region
            waiting.move_to_end(key)
            if len(waiting) > _MOST_WAITING:
                waiting.popitem(last=False)
        for lane in _LANES:
            if len(self._jobs.active(lane)) < 2:
                self._jobs.start(lane, self._make)

    def _make(self, job: Job) -> None:
        while not job.cancelled:
            with self._lock:
                if not (waiting := self._to_draft or self._to_sharpen):
                    return
                key, region = waiting.popitem()
                self._in_hand.add(key)
            drafted = self._draft(region) if waiting is self._to_draft else None
            job.deliver(self._keep, {key: drafted or self._sharp(region)})

    def _draft(self, region: Region) -> _Thumbnail | None:
        version = self._version
        try:
            drafted = self._pictures.draft(region)
        except InputError:
            return _Thumbnail(QImage(), version)
        return drafted and _Thumbnail(to_image(drafted[0]), version, drafted[1])

    def _sharp(self, region: Region) -> _Thumbnail:
        version = self._version
        try:
            return _Thumbnail(to_image(self._pictures.preview(region)), version)
        except InputError:
            return _Thumbnail(QImage(), version)

    def _keep(self, made: Made) -> None:
        for key, thumbnail in made.items():
            replaced = self._made.pop(key, None)
            self._bytes += _bytes_of(thumbnail) - (_bytes_of(replaced) if replaced else 0)
            self._made[key], self._used_at[key] = thumbnail, time.monotonic()
        with self._lock:
            self._in_hand.difference_update(made)
        idle_since = time.monotonic() - _IN_USE_SECONDS
        while self._bytes > _KEPT_BYTES and self._used_at[oldest := next(iter(self._made))] <= idle_since:
            self._bytes -= _bytes_of(self._made.pop(oldest))
            del self._used_at[oldest]
        if made:
            self.ready.emit()
