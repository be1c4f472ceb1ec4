"""Thousands of counted objects over the picture, as thin lines or dots in their classes' colours."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.ui.widgets import theme

STYLES = ("Outlines", "Boxes", "Dots")
# Objects are painted in batches, one for each class and each square of this side.
_BATCH_SIDE = 256
# On screen, objects smaller than this are dots; and with more in sight than this, lines are plain.
_SMALLEST_DRAWN, _MOST_SMOOTH = 9, 500
# A point is on an object if it is inside its outline, within this share of its half-width from its centre,
# or within so many pixels of that on screen.
_CORE, _REACH = 0.6, 3
_SHADOW = QColor(0, 0, 0, 130)


@dataclass(frozen=True, eq=False)
class Shape:
    outline: Outline
    path: QPainterPath

    @staticmethod
    def of(box: Box, outline: Outline) -> "Shape":
        """For a job to call."""
        path = QPainterPath()
        for ring in outline.polygons():
            path.addPolygon(QPolygonF([QPointF(x, y) for x, y in np.add(ring, box[:2]).tolist()]))
            path.closeSubpath()
        return Shape(outline, path)


class ObjectLayer:
    def __init__(self) -> None:
        self.style, self.is_hidden = STYLES[0], False
        # The place, among the objects, of the one that stands out.
        self.pointed: int | None = None
        self.shapes: Mapping[Box, Shape] = {}
        self._boxes: Sequence[Box] = ()
        self._labels: Sequence[str] = ()
        self._array = np.empty((0, 4))
        self._batches: dict[tuple[int, int, str], list[Box]] = {}
        self._paths: dict[tuple[int, int, str], tuple[object, QPainterPath]] = {}
        self._image, self._painted = QImage(), tuple[object, ...]()

    def set_objects(self, boxes: Sequence[Box], labels: Sequence[str]) -> None:
        self._boxes, self._labels, self.pointed, self._painted = boxes, labels, None, ()
        self._array = np.fromiter((side for box in boxes for side in box), float).reshape(-1, 4)
        self._batches = defaultdict(list)
        for box, label in zip(boxes, labels, strict=True):
            self._batches[box.x // _BATCH_SIDE, box.y // _BATCH_SIDE, label].append(box)
        self._paths = {key: made for key, made in self._paths.items() if key in self._batches}

    def set_shapes(self, shapes: Mapping[Box, Shape]) -> None:
        """An object that has none yet is shown by its box."""
        self.shapes, self._painted = shapes, ()

    def at(self, point: QPointF, scale: float) -> int | None:
        """The place of the object at a point of the picture. Of several, the one it is most central in."""
        halves = self._array[:, 2:] / 2
        offsets = np.abs(self._array[:, :2] + halves - (point.x(), point.y()))
        near = np.flatnonzero((offsets <= np.maximum(halves, _REACH / scale)).all(axis=1))
        radii = np.hypot(*(offsets[near] / halves[near]).T)
        for radius, row in sorted(zip(radii.tolist(), near.tolist(), strict=True)):
            if self.style == "Boxes" or radius <= _CORE or offsets[row].max() * scale <= _REACH:
                return int(row)
            if shape.path.contains(point) if (shape := self.shapes.get(self._boxes[row])) else radius <= 1:
                return int(row)
        return None

    def paint(self, painter: QPainter, to_screen: QTransform, size: QSize, pixel_ratio: float) -> None:
        if self.is_hidden or not self._boxes:
            return
        # Kept, so that following the pointer costs nothing.
        if (wanted := (to_screen, size, pixel_ratio, self.style)) != self._painted:
            self._image = QImage(size * pixel_ratio, QImage.Format.Format_ARGB32_Premultiplied)
            self._image.setDevicePixelRatio(pixel_ratio)
            self._image.fill(0)
            with QPainter(self._image) as own:
                own.setTransform(to_screen)
                self._paint_all(
                    own, to_screen.inverted()[0].mapRect(QRectF(QPointF(), size)), to_screen.m11()
                )
            self._painted = wanted
        painter.drawImage(0, 0, self._image)
        if self.pointed is not None:
            colour = theme.label_colour(self._labels[self.pointed])
            path = to_screen.map(self._path_of([self._boxes[self.pointed]]))
            painter.fillPath(path, QColor(colour.red(), colour.green(), colour.blue(), 70))
            painter.strokePath(path, QPen(QColor("white"), 2))

    def _paint_all(self, painter: QPainter, view: QRectF, scale: float) -> None:
        near, sides = self._array[:, :2], self._array[:, 2:]
        is_seen = (near < (view.right(), view.bottom())) & (near + sides > (view.left(), view.top()))
        if not len(seen := np.flatnonzero(is_seen.all(axis=1))):
            return
        is_smooth = len(seen) <= _MOST_SMOOTH
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_smooth)
        if self.style == "Dots" or scale * np.median(sides[seen].max(axis=1)) < _SMALLEST_DRAWN:
            labels, centres = np.array(self._labels, object)[seen], (near + sides / 2)[seen]
            for label in dict.fromkeys(labels):
                xs, ys = np.ascontiguousarray(centres[labels == label].T)
                for pen in _pens(label, 6 if is_smooth else 3, is_smooth):
                    painter.setPen(pen)
                    painter.drawPointsNp(xs, ys)  # type: ignore[arg-type]
            return
        reach = view.adjusted(-sides[:, 0].max(), -sides[:, 1].max(), 0, 0)
        for (column, row, label), boxes in self._batches.items():
            if reach.intersects(QRectF(column * _BATCH_SIDE, row * _BATCH_SIDE, _BATCH_SIDE, _BATCH_SIDE)):
                key, contents = (column, row, label), (self.style, boxes, list(map(self.shapes.get, boxes)))
                if key not in self._paths or self._paths[key][0] != contents:
                    self._paths[key] = contents, self._path_of(boxes)
                for pen in _pens(label, 1.5 if is_smooth else 1, is_smooth):
                    painter.strokePath(self._paths[key][1], pen)

    def _path_of(self, boxes: Sequence[Box]) -> QPainterPath:
        path, shapes = QPainterPath(), {} if self.style == "Boxes" else self.shapes
        for box in boxes:
            path.addPath(shape.path) if (shape := shapes.get(box)) else path.addRect(*box)
        return path


def _pens(label: str, width: float, is_smooth: bool) -> list[QPen]:
    """The dark line beneath keeps it visible on a picture of its own colour."""
    pens = [QPen(_SHADOW, width + 1.5)] * is_smooth + [QPen(theme.label_colour(label), width)]
    for pen in pens:
        pen.setCosmetic(True)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if is_smooth else Qt.PenCapStyle.SquareCap)
    return pens
