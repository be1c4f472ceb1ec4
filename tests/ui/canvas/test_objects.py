"""The layer of counted objects."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QImage, QPainter, QTransform

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.ui.canvas.objects import ObjectLayer, Shape
from gdl_gui.ui.widgets import theme

LABELS = ("even", "odd")


@pytest.fixture
def layer(qapp):
    """Ten thousand boxes of 20 px, every 30 px, of the two classes in turn."""
    made, corners = ObjectLayer(), 30 * np.argwhere(np.ones((100, 100)))
    made.set_objects(np.hstack([corners, np.full_like(corners, 20)]), np.arange(10_000) % 2, LABELS)
    return made


def painted(layer, to_screen, pixel_ratio=1):
    image = QImage(QSize(600, 600) * pixel_ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(0)
    with QPainter(image) as painter:
        layer.paint(painter, to_screen, QSize(600, 600), pixel_ratio)
    return lambda x, y: image.pixelColor(to_screen.map(QPointF(x, y)).toPoint() * pixel_ratio)


@pytest.mark.parametrize("pixel_ratio", [1, 2])
def test_every_object_in_sight_is_drawn_in_its_colour_as_a_dot_or_a_line(layer, pixel_ratio):
    colours = [theme.label_colour(label) for label in LABELS]
    at = painted(layer, QTransform.fromScale(0.2, 0.2), pixel_ratio)
    assert [at(x + 10, y + 10) for x, y, _, _ in layer.boxes.tolist()] == colours * 5000

    # The view begins inside the boxes of row 34, which belong to a batch that is out of sight.
    view = QTransform(2, 0, 0, 2, -2 * 1025, -2 * 1025)
    at = painted(layer, view, pixel_ratio)
    assert [at(1040, 30 * row + 10) for row in range(34, 44)] == colours * 5
    assert at(1060, 1060).name() == "#000000"
    layer.set_objects(layer.boxes[:3434], np.arange(3434) % 2, LABELS)
    assert painted(layer, view, pixel_ratio)(1040, 1030).name() == "#000000"


def test_a_point_is_on_an_object_within_its_outline_but_not_in_an_empty_corner_of_its_box(layer):
    box = Box(30, 0, 20, 20)
    layer.set_shapes({box: Shape.of(box, Outline.of(np.tri(20)))})
    assert [layer.at(QPointF(*point), 4) for point in ((31, 19), (48, 2), (25, 10))] == [100, None, None]


def test_no_two_labels_share_a_colour():
    assert len({theme.label_colour(f"kind {number}").name() for number in range(80)}) == 80
