"""Thousands of counted objects over the picture, as thin lines or dots in their classes' colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.ui.widgets import theme

STYLES = ("Outlines", "Boxes", "Dots")
# Objects are painted in batches, one for each class and each square of this side.
_BATCH_SIDE = 256
# On screen, objects smaller than the first are dots, and those smaller than the second have hairlines.
_SMALLEST_DRAWN, _SMALLEST_BOLD = 9, 32
# With more in sight than this, lines and dots are as plain as can be.
_MOST_BOLD = 500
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
    """Objects are known by their rows."""

    def __init__(self) -> None:
        self.style, self.is_hidden = STYLES[0], False
        # The one that stands out.
        self.pointed: int | None = None
        self.shapes: Mapping[Box, Shape] = {}
        self.boxes, self._classes = np.empty((0, 4), np.int64), np.empty(0, np.int64)
        self._labels: Sequence[str] = ()
        # Those that were last in sight, by the bytes of their boxes.
        self._paths: dict[bytes, QPainterPath] = {}
        self._image, self._painted = QImage(), tuple[object, ...]()

    def set_objects(self, boxes: np.ndarray, classes: np.ndarray, labels: Sequence[str]) -> None:
        """boxes: (n, 4). classes: (n,), each one's place among `labels`."""
        self.boxes, self._classes, self._labels = boxes, classes, labels
        self.pointed, self._painted = None, ()

    def set_shapes(self, shapes: Mapping[Box, Shape]) -> None:
        """An object that has none yet is shown by its box."""
        self.shapes, self._paths, self._painted = shapes, {}, ()

    def set_style(self, style: str) -> None:
        self.style, self._paths, self._painted = style, {}, ()

    def at(self, point: QPointF, scale: float) -> int | None:
        """The object at a point of the picture. Of several, the one that it is most central in."""
        halves = self.boxes[:, 2:] / 2
        offsets = np.abs(self.boxes[:, :2] + halves - (point.x(), point.y()))
        near = np.flatnonzero((offsets <= np.maximum(halves, _REACH / scale)).all(axis=1))
        radii = np.hypot(*(offsets[near] / halves[near]).T)
        for radius, row in sorted(zip(radii.tolist(), near.tolist(), strict=True)):
            shape = self.shapes.get(Box(*self.boxes[row].tolist()))
            is_inside = self.style == "Boxes" or (shape.path.contains(point) if shape else radius <= 1)
            if is_inside or radius <= _CORE or offsets[row].max() * scale <= _REACH:
                return int(row)
        return None

    def paint(self, painter: QPainter, to_screen: QTransform, size: QSize, pixel_ratio: float) -> None:
        if self.is_hidden or not len(self.boxes):
            return
        # Kept, so that following the pointer costs nothing.
        if (wanted := (to_screen, size, pixel_ratio)) != self._painted:
            self._image = QImage(size * pixel_ratio, QImage.Format.Format_ARGB32_Premultiplied)
            self._image.fill(0)
            with QPainter(self._image) as own:
                own.setTransform(to_screen * QTransform.fromScale(pixel_ratio, pixel_ratio))
                self._paint_all(own, pixel_ratio)
            self._image.setDevicePixelRatio(pixel_ratio)
            self._painted = wanted
        painter.drawImage(0, 0, self._image)
        if (row := self.pointed) is not None:
            colour = theme.label_colour(self._labels[self._classes[row]])
            path = to_screen.map(self._path_of(self.boxes[row : row + 1]))
            painter.fillPath(path, QColor(colour.red(), colour.green(), colour.blue(), 70))
            painter.strokePath(path, QPen(QColor("white"), 2))

    def _paint_all(self, painter: QPainter, pixel_ratio: float) -> None:
        view = painter.transform().inverted()[0].mapRect(QRectF(self._image.rect()))
        near, sides = self.boxes[:, :2], self.boxes[:, 2:]
        is_seen = np.all((near < (view.right(), view.bottom())) & (near + sides > (view.x(), view.y())), 1)
        if not is_seen.any():
            return
        is_bold = int(is_seen.sum()) <= _MOST_BOLD
        usual_side = np.median(sides[is_seen].max(axis=1)) * painter.transform().m11() / pixel_ratio
        if self.style == "Dots" or usual_side < _SMALLEST_DRAWN:
            self._paint_dots(painter, is_seen, is_bold, pixel_ratio)
        else:
            width = 1.5 if is_bold and usual_side >= _SMALLEST_BOLD else 1
            self._paint_lines(painter, is_seen, is_bold, round(pixel_ratio * width))

    def _paint_dots(self, painter: QPainter, is_seen: np.ndarray, is_bold: bool, pixel_ratio: float) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_bold)
        for number in np.unique(self._classes[is_seen]).tolist():
            boxes = self.boxes[is_seen & (self._classes == number)]
            xs, ys = np.ascontiguousarray((boxes[:, :2] + boxes[:, 2:] / 2).T)
            own = theme.label_colour(self._labels[number])
            for colour, width in ((_SHADOW, 8), (own, 6)) if is_bold else ((own, 3),):
                (pen := QPen(colour, width * pixel_ratio)).setCosmetic(True)
                pen.setCapStyle(Qt.PenCapStyle.RoundCap if is_bold else Qt.PenCapStyle.SquareCap)
                painter.setPen(pen)
                painter.drawPointsNp(xs, ys)

    def _paint_lines(self, painter: QPainter, is_seen: np.ndarray, is_bold: bool, width: int) -> None:
        """Qt's wide pens are far slower than its hairlines, so a line is several of those, side by side."""
        columns, rows = (self.boxes[:, :2] // _BATCH_SIDE).T
        batches = (rows * (columns.max() + 1) + columns) * len(self._labels) + self._classes
        known, self._paths, coloured = self._paths, {}, []
        for batch in np.unique(batches[is_seen]).tolist():
            boxes = self.boxes[batches == batch]
            key = boxes.tobytes()
            self._paths[key] = known[key] if key in known else self._path_of(boxes)
            coloured.append((self._paths[key], theme.label_colour(self._labels[batch % len(self._labels)])))
        # The dark lines keep it visible on a picture of its own colour.
        passes = [((-1, -1), True), ((width, width), True)] * is_bold
        placed = painter.transform()
        for shift, is_dark in [*passes, *((shift, False) for shift in product(range(width), repeat=2))]:
            painter.setTransform(placed * QTransform.fromTranslate(*np.subtract(shift, width // 2).tolist()))
            for path, colour in coloured:
                painter.strokePath(path, QPen(_SHADOW if is_dark else colour, 0))

    def _path_of(self, boxes: np.ndarray) -> QPainterPath:
        path, shapes = QPainterPath(), {} if self.style == "Boxes" else self.shapes
        for box in map(Box._make, boxes.tolist()):
            path.addPath(shape.path) if (shape := shapes.get(box)) else path.addRect(*box)
        return path
