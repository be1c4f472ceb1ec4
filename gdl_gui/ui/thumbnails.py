"""Thumbnails, made in the background for whatever was painted last."""

import threading
from collections import OrderedDict

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from gdl_gui.base.errors import InputError
from gdl_gui.library.records import Region
from gdl_gui.library.store import Store
from gdl_gui.ui.jobs import Job, Jobs
from gdl_gui.workflows.previews import preview
from gdl_gui.workflows.query import PREVIEW_SIDE

_KEPT, _MOST_WAITING = 1500, 120
_LANES = ("thumbnails 1", "thumbnails 2")

Key = tuple[object, ...]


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


class Thumbnails(QObject):
    ready = Signal()

    def __init__(self, jobs: Jobs, store: Store) -> None:
        super().__init__(jobs)
        self._jobs, self._store = jobs, store
        self._made: OrderedDict[Key, QImage] = OrderedDict()
        self._waiting: OrderedDict[Key, Region] = OrderedDict()
        self._in_hand: set[Key] = set()
        self._lock = threading.Lock()

    def get(self, region: Region) -> QImage | None:
        """None for now, if it has to be made; `ready` then follows. A null image means it cannot be."""
        image = region.image
        key = (image.id, image.modified, image.missing, None if region.box == image.whole else region.box)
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

    def _make(self, job: Job) -> None:
        while not job.cancelled:
            with self._lock:
                if not self._waiting:
                    return
                key, region = self._waiting.popitem()
                self._in_hand.add(key)
            try:
                image = to_image(preview(self._store, region, PREVIEW_SIDE))
            except InputError:
                image = QImage()
            job.deliver(self._keep, (key, image))

    def _keep(self, made: tuple[Key, QImage]) -> None:
        self._made[made[0]] = made[1]
        with self._lock:
            self._in_hand.discard(made[0])
        if len(self._made) > _KEPT:
            self._made.popitem(last=False)
        self.ready.emit()
