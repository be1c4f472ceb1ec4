"""Pixel sizes and channel names, from files and typed."""

import math

import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from gdl_gui.formats.images import read_headers
from gdl_gui.formats.metadata import metadata_of
from gdl_gui.regions.records import Image

PLANES = np.zeros((3, 8, 10), np.uint16)


def stated(path, page=0):
    header, status = read_headers(path)[page], path.stat()
    return metadata_of(
        Image(
            1, "", path.parent, path.name, page, status.st_size, status.st_mtime_ns, "", *header, 0, 0, 0, ""
        )
    )


def ome(x, y=None, unit=None, **more):
    units = {"PhysicalSizeXUnit": unit, "PhysicalSizeYUnit": unit} if unit else {}
    return {"axes": "CYX", "PhysicalSizeX": x, "PhysicalSizeY": y or x, **units, **more}


@pytest.mark.parametrize(
    ("metadata", "size", "unit"),
    [
        (ome(0.325), (0.325, 0.325), "µm"),
        (ome(65, 130, "nm"), (65, 130), "nm"),
        (ome(4.2e-6, unit="m"), (4.2, 4.2), "µm"),
        (ome(5, unit="Å"), (0.5, 0.5), "nm"),
        (ome(2, 500, PhysicalSizeYUnit="nm"), (2, 0.5), "µm"),
        (ome(1, unit="pixel"), None, "px"),
        (ome(1, unit="reference frame"), None, "px"),
        (ome(-1), None, "px"),
        (ome("nan"), None, "px"),
        ({"axes": "CYX"}, None, "px"),
    ],
)
def test_ome_sizes(tmp_path, metadata, size, unit):
    tifffile.imwrite(tmp_path / "a.ome.tif", PLANES, photometric="minisblack", metadata=metadata)
    assert stated(tmp_path / "a.ome.tif")[:2] == (size, unit)


def test_each_ome_series_has_its_own_size_names_and_colours(tmp_path):
    path = tmp_path / "a.ome.tif"
    with tifffile.TiffWriter(path) as file:
        channels = {"Name": ["DAPI", "GFP", "α-tubulin"], "Color": [65535, 16711935, -16776961]}
        stack = ome(0.5, Channel=channels) | {"axes": "ZCYX"}
        file.write(np.stack([PLANES] * 2), photometric="minisblack", metadata=stack)
        file.write(PLANES[:2], metadata=ome(2, Channel={"Name": ["a", "b"], "Color": [-1, -1]}))
    colours = (0, 0, 255), (0, 255, 0), (255, 0, 0)
    assert stated(path, 1) == ((0.5, 0.5), "µm", ("DAPI", "GFP", "α-tubulin"), colours, True)
    assert stated(path, 2) == ((2, 2), "µm", ("a", "b"), (None, None), True)


@pytest.mark.parametrize(
    ("unit", "resolution", "expected"),
    [
        ("micron", (4, 2), ((0.25, 0.5), "µm")),
        ("um", (4, 4), ((0.25, 0.25), "µm")),
        ("\\u00B5m", (4, 4), ((0.25, 0.25), "µm")),
        ("mm", (20, 20), ((0.05, 0.05), "mm")),
        ("inch", (72, 72), (None, "px")),
        ("pixel", (1, 1), (None, "px")),
        ("degree", (3, 3), (None, "px")),
    ],
)
def test_imagej_sizes(tmp_path, unit, resolution, expected):
    tifffile.imwrite(
        tmp_path / "a.tif", PLANES[0], imagej=True, resolution=resolution, metadata={"unit": unit}
    )
    assert stated(tmp_path / "a.tif")[:2] == expected


def test_imagej_labels_and_colour_tables(tmp_path):
    tables = [np.outer(top, np.arange(256)).astype(np.uint8) for top in ((0, 1, 1), (1, 1, 1), (1, 0, 0))]
    metadata = {"axes": "CYX", "Labels": ["DAPI\nmore", "c:2/3 - a.czi", "actin"], "LUTs": tables}
    tifffile.imwrite(tmp_path / "a.tif", PLANES, imagej=True, metadata=metadata)
    assert stated(tmp_path / "a.tif")[2:] == (("DAPI", "", "actin"), ((0, 255, 255), None, (255, 0, 0)), True)


def scale(x, y, north=0.0):
    return [(33550, "d", 3, (x, y, 0)), (33922, "d", 6, (0, 4, 0, 0, north, 0))]


AT_60_DEGREES = 6_378_137 * math.log(math.tan(math.radians(45 + 60 / 2)))
TURNED = [(34264, "d", 16, (0.3, 0.8, 0, 0, 0.4, -0.6, 0, 0, *[0] * 7, 1))]


@pytest.mark.parametrize(
    ("keys", "tags", "size"),
    [
        ({1024: 1, 3072: 27700, 3076: 9001}, scale(0.5, 0.25), (0.5, 0.25)),
        ({1024: 1, 3072: 32633}, scale(10, 10), (10, 10)),
        ({1024: 1, 3072: 2263, 3076: 9003}, scale(1, 1), (0.3048006, 0.3048006)),
        ({1024: 1, 3072: 2263}, scale(1, 1), None),
        ({1024: 1, 3076: 9001}, TURNED, (0.5, 1)),
        ({1024: 1, 3072: 3857, 3076: 9001}, scale(2, 2, AT_60_DEGREES), (1, 1)),
        ({1024: 2, 2048: 4326, 2054: 9102}, scale(1e-3, 1e-3), None),
    ],
)
def test_geotiff_sizes_are_metres_on_the_ground(tmp_path, keys, tags, size):
    directory = [1, 1, 0, len(keys), *(n for key, value in keys.items() for n in (key, 0, 1, value))]
    tifffile.imwrite(
        tmp_path / "a.tif", PLANES[0], extratags=[(34735, "H", len(directory), directory), *tags]
    )
    assert stated(tmp_path / "a.tif")[:2] == ((pytest.approx(size), "m") if size else (None, "px"))


def test_the_size_turns_with_the_picture(tmp_path):
    options = {"resolution": (4, 2), "metadata": {"unit": "um"}, "extratags": [(274, "H", 1, 6)]}
    tifffile.imwrite(tmp_path / "a.tif", PLANES[0], imagej=True, **options)
    assert stated(tmp_path / "a.tif").pixel_size == (0.5, 0.25)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
def test_dots_per_inch_are_no_calibration(tmp_path, name):
    Pillow.new("RGB", (8, 8)).save(tmp_path / name, dpi=(300, 300))
    assert stated(tmp_path / name) == (None, "px", (), (), False)


def test_gdal_band_descriptions_name_the_channels(tmp_path):
    items = "".join(
        f'<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>'
        for band, name in ((2, "R&amp;amp;D"), (0, "nir"))
    )
    tag = 42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"
    options = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", PLANES, extratags=[tag], **options)
    assert stated(tmp_path / "a.tif").names == ("nir", "", "R&D")
