"""Colours, contrast, the readout and the scale bar, in the real window."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import gdl_gui as gdl
from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.display import plain_display
from gdl_gui.formats.rendering import render
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.records import Region
from gdl_gui.ui.canvas.calibration_form import CalibrationForm
from gdl_gui.ui.canvas.scale_bar import scale_bar
from tests.driving import LEFT

NAMES = ["DAPI", "GFP", "actin", "<b>CD3&8"]


@pytest.fixture
def stained(tmp_path):
    """Two pictures in which channel n is lit in the nth stripe of 40 px. GFP is dim."""
    (folder := tmp_path / "stained").mkdir()
    planes = np.zeros((4, 120, 160), np.uint16)
    for number, value in enumerate((4095, 300, 4095, 4095)):
        planes[number, :, 40 * number : 40 * number + 40] = value
    channels = {"Name": NAMES, "Color": [65535, 16711935, -16776961, -1]}
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Channel": channels}
    for name in "ab":
        tifffile.imwrite(folder / f"{name}.ome.tif", planes, photometric="minisblack", metadata=metadata)
    return folder


def stripes(app):
    shot = app.canvas.grab().toImage()
    return [shot.pixelColor(app.at(x, 30)).getRgb()[:3] for x in (20, 60, 100, 140)]


def thumbnail_stripes(app, image):
    app.session.thumbnails.get(Region(image, image.whole))
    app.settle()
    shot = app.session.thumbnails.get(Region(image, image.whole))
    return [shot.pixelColor(x, 30).getRgb()[:3] for x in (20, 60, 100, 140)]


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def test_each_channel_has_its_own_colour_and_contrast_which_are_kept_and_change_no_result(app, stained):
    def distances():
        hits = app.session.library.search(stained / "a.ome.tif", (30, 20, 40, 40), 5)
        return [(hit.region.id, hit.distance) for hit in hits]

    app.open(stained)
    panel, other, before = app.picture.channels, app.session.contents.images[1], distances()
    plain = [(0, 0, 255), (0, 19, 0), (255, 0, 0), (255, 0, 255)]
    assert stripes(app) == thumbnail_stripes(app, other) == plain and not panel.isVisible()

    QTest.mouseClick(panel.switch, LEFT)
    dapi, gfp, actin, marker = panel.rows
    QTest.mouseClick(gfp.auto, LEFT)
    QTest.mouseClick(actin.shown, LEFT, pos=QPoint(6, actin.shown.height() // 2))
    app.choose(marker.colour.menu(), "Yellow")
    type_into(dapi.high, "20475\r")
    app.settle()
    chosen = [(0, 0, 51), (0, 255, 0), (0, 0, 0), (255, 255, 0)]
    assert stripes(app) == thumbnail_stripes(app, other) == chosen
    assert distances() == before

    app.open(stained)
    app.show("b.ome.tif")
    assert stripes(app) == chosen
    panel = app.picture.channels
    QTest.mouseClick(panel.switch, LEFT)
    QTest.mouseClick(panel.reset, LEFT)
    assert stripes(app) == plain
    bar = panel.rows[1].bar
    QTest.mouseClick(bar, LEFT, pos=QPoint(round(bar.x_of(3000)), 5))
    assert app.canvas.display[1].high == pytest.approx(3000, abs=40)


def test_the_readout_and_the_scale_bar_follow_what_is_typed(app, stained):
    def bar_in_pixels():
        shot = app.canvas.grab().toImage()
        rows = range(app.at(0, 120).y() - 20, app.at(0, 120).y() - 8)
        whites = (sum(shot.pixel(x, y) == 0xFFFFFFFF for x in range(shot.width())) for y in rows)
        return max(whites) / app.canvas.scale

    def caption():
        return scale_bar(app.canvas.calibration, app.canvas.scale)[1].split()

    app.open(stained)
    assert caption()[1] == "µm" and bar_in_pixels() * 0.5 == pytest.approx(float(caption()[0]), rel=0.03)

    app.window.commands["calibrate"].trigger()
    form = app.dialog(CalibrationForm)
    type_into(form.pixel_width, "-3\r")
    assert form.isVisible()
    type_into(form.pixel_width, "3")
    type_into(form.names[1], "Ki67")
    form.unit.setCurrentText("m")
    form.scope.setCurrentText("This picture only")
    QTest.keyClick(form, Qt.Key.Key_Return)
    app.settle()
    assert caption()[1] == "m" and bar_in_pixels() * 3 == pytest.approx(float(caption()[0]), rel=0.03)
    QTest.mouseMove(app.canvas, app.at(60.5, 30.5))
    assert (
        app.picture.readout.text().strip()
        == "x 60, y 30  ·  DAPI: 0  ·  Ki67: 300  ·  actin: 0  ·  <b>CD3&8: 0"
    )
    app.press("]")
    app.settle()
    assert not app.picture.readout.isVisible() and caption()[1] == "µm"
    with gdl.Library(app.session.library.path) as library:
        assert library.pictures.calibration(library.images()[1]) == ((0.5, 0.5), "µm", tuple(NAMES))


@pytest.mark.parametrize(
    ("size", "unit", "scale", "expected"),
    [(0.5, "µm", 1, (100, "50 µm")), (10, "m", 1, (100, "1 km")), (0.1, "µm", 20, (100, "500 nm"))],
)
def test_the_scale_bar_is_a_round_length(size, unit, scale, expected):
    assert scale_bar(Calibration((size, size), unit), scale) == (pytest.approx(expected[0]), expected[1])


def test_photographs_look_as_stored_and_missing_data_is_black():
    photograph = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    picture, whole = Picture(photograph), Box(0, 0, 9, 9)
    red, green, blue = plain = plain_display(3, picture.range)
    assert np.array_equal(render(picture, whole, 9, plain), photograph)
    assert np.array_equal(
        render(picture, whole, 9, (red, green._replace(is_shown=False), blue)), photograph * (1, 0, 1)
    )
    holed = Picture(np.where(np.eye(9), np.nan, 1.0))
    assert np.array_equal(
        render(holed, whole, 9, plain_display(1, holed.range))[:, :, 0], 255 * (1 - np.eye(9))
    )
