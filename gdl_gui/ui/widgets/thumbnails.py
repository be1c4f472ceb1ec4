"""Thumbnails, made in the background for whatever was painted last."""

import threading
import time
from collections import ChainMap, OrderedDict
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from gdl_gui.base.errors import InputError
from gdl_gui.base.threads import map_slices
from gdl_gui.inspection.pictures import Pictures
from gdl_gui.regions.records import Region
from gdl_gui.ui.shell.jobs import Job, Jobs

_KEPT, _MOST_WAITING = 1500, 120
_PATIENCE_SECONDS = 0.03
_LANES = ("thumbnails 1", "thumbnails 2")

Key = tuple[object, ...]
Made = dict[Key, QImage]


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


def _key_of(region: Region) -> Key:
    image = region.image
    return image.id, image.modified, image.missing, None if region.box == image.whole else region.box


class Thumbnails(QObject):
    ready = Signal()

    def __init__(self, jobs: Jobs, pictures: Pictures) -> None:
        super().__init__(jobs)
        self._jobs, self._pictures = jobs, pictures
        self._made: OrderedDict[Key, QImage] = OrderedDict()
        self._waiting: OrderedDict[Key, Region] = OrderedDict()
        self._in_hand: set[Key] = set()
        self._lock = threading.Lock()

    def get(self, region: Region) -> QImage | None:
        """None for now, if it has to be made; `ready` then follows. A null image means it cannot be."""
        key = _key_of(region)
        if key in self._made:
            self._made.move_to_end(key)
            return self._made[key]
        with self._lock:
            if key not in self._in_hand:
                self._waiting[key] = region
                self._waiting.move_to_end(key)
            if len(self._waiting) > _MOST_WAITING:
                self._waiting.popitem(last=False)
        for lane in _LANES:
            if len(self._jobs.active(lane)) < 2:
                self._jobs.start(lane, self._make)
        return None

    def paint(self, painter: QPainter, area: QRectF, region: Region) -> None:
        paint_fitted(painter, area, self.get(region), not region.image.is_matrix)

    def prepare(self, regions: Sequence[Region], job: Job) -> None:
        """On a job's thread, makes what it can in a moment, so that cards appear with their pictures."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        wanted = [
            one for one in regions if _key_of(one) not in self._made and self._pictures.is_quick(one.image)
        ]

        def make(part: slice) -> Made:
            return {_key_of(one): self._image_of(one) for one in wanted[part] if time.monotonic() < deadline}

        job.deliver(self._keep, dict(ChainMap(*map_slices(make, len(wanted), 1))))

    def _make(self, job: Job) -> None:
        while not job.cancelled:
            with self._lock:
                if not self._waiting:
                    return
                key, region = self._waiting.popitem()
                self._in_hand.add(key)
            job.deliver(self._keep, {key: self._image_of(region)})

    def _image_of(self, region: Region) -> QImage:
        try:
            return to_image(self._pictures.preview(region))
        except InputError:
            return QImage()

    def _keep(self, made: Made) -> None:
        self._made.update(made)
        with self._lock:
            self._in_hand.difference_update(made)
        while len(self._made) > _KEPT:
            self._made.popitem(last=False)
        if made:
            self.ready.emit()
