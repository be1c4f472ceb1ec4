"""Pixel size, channel names and channel colours, as OME, ImageJ and GeoTIFF files state them.

A bare resolution tag is not read: it is nearly always a default such as 72 dpi, or a size for printing.
"""

import math
import re
from contextlib import suppress
from functools import lru_cache
from html import unescape
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml.ElementTree import fromstring
from tifffile import PHOTOMETRIC, RESUNIT, TiffFile, TiffPage

from gdl_gui.formats import tiff
from gdl_gui.formats.display import Colour
from gdl_gui.regions.calibration import PIXELS, UNITS, rounded, unit_spelt
from gdl_gui.regions.records import Image, Status

# In metres. Sizes in these are converted.
_RARE_UNITS = {"pm": 1e-12, "Å": 1e-10, "dm": 0.1, "dam": 10.0, "hm": 100.0, "thou": 2.54e-5, "yd": 0.9144}
# By EPSG code: the metre, the foot, the US survey foot and the kilometre.
_MAP_UNITS = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 9036: 1000.0}
_PROJECTED, _USER_DEFINED = 1, 32767
_MERCATORS = (3857, 3785, 3395)
# GeoTIFF 1.1 leaves the unit to the EPSG register. These are in metres: UTM on WGS 84, NAD83 and ETRS89.
_METRIC_GRIDS = {*range(32601, 32661), *range(32701, 32761), *range(26901, 26924), *range(25828, 25839)}
_EARTH_RADIUS = 6_378_137.0


class Metadata(NamedTuple):
    pixel_size: tuple[float, float] | None = None
    unit: str = PIXELS
    # Both are by channel, or empty. A channel without a name has "", and one without a colour None.
    names: tuple[str, ...] = ()
    colours: tuple[Colour | None, ...] = ()
    # Whether its channels were recorded separately, rather than as the colours of a photograph.
    has_separate_channels: bool = False


def metadata_of(image: Image) -> Metadata:
    """What the file says of this `image`. Nothing, if it cannot be read or its metadata is damaged."""
    # Parsers raise nearly anything on a damaged file.
    with suppress(Exception):
        if not (all_series := _read(image.file, image.status)):
            return Metadata()
        found = all_series[tiff.tiff_position(image.file, image.page).series if len(all_series) > 1 else 0]
        return found._replace(
            pixel_size=found.pixel_size[::-1]
            if found.pixel_size and image.orientation >= 5
            else found.pixel_size,
            names=found.names if len(found.names) == image.channels else (),
            colours=found.colours if len(found.colours) == image.channels else (),
        )
    return Metadata()


@lru_cache(256)
def _read(path: Path, _status: Status) -> list[Metadata]:
    """One for each series."""
    with path.open("rb") as file:
        if not file.read(4).startswith(tiff.STARTS):
            return []
        file.seek(0)
        with TiffFile(file, _multifile=False) as opened:
            first = opened.pages.first
            if opened.is_ome:
                return _ome(fromstring(first.description), opened.series[0].kind == "ome", path.name)
            if opened.is_imagej:
                return [_imagej(first, opened.imagej_metadata or {})]
            is_separate = first.samplesperpixel > 1 and first.photometric == PHOTOMETRIC.MINISBLACK
            return [_geotiff(first)._replace(names=_band_names(first), has_separate_channels=is_separate)]


def _sized(width: float, width_unit: str, height: float, height_unit: str) -> Metadata:
    """In the width's unit if that is a usual one. Units that are no length ("pixel") give no size."""
    metres = [
        side * (_RARE_UNITS.get(unit) or UNITS.get(unit_spelt(unit) or "", 0.0))
        for side, unit in ((width, width_unit), (height, height_unit))
    ]
    if not all(0 < side < math.inf for side in metres):
        return Metadata()
    unit = unit_spelt(width_unit)
    if unit is None or metres[0] / UNITS[unit] < 1e-4:
        unit = "nm" if metres[0] < 1e-8 else "µm" if metres[0] < 1e-4 else "mm" if metres[0] < 1e-2 else "m"
    return Metadata((rounded(metres[0] / UNITS[unit]), rounded(metres[1] / UNITS[unit])), unit)


def _ome(root: Element, is_whole: bool, file_name: str) -> list[Metadata]:
    """A file that is not whole is one of a set, and lists the images of them all."""

    def is_here(planes: Element) -> bool:
        uuid = planes.find("{*}UUID")
        return uuid is None or uuid.text == root.get("UUID") or uuid.get("FileName") == file_name

    found = [
        _ome_pixels(pixels)
        for pixels in root.iterfind("{*}Image/{*}Pixels")
        if any(map(is_here, pixels.iterfind("{*}TiffData")))
    ]
    return found if is_whole else found[:1] if len(set(found)) == 1 else []


def _ome_pixels(pixels: Element) -> Metadata:
    width, width_unit = pixels.get("PhysicalSizeX", "0"), pixels.get("PhysicalSizeXUnit", "µm")
    height, height_unit = pixels.get("PhysicalSizeY", "0"), pixels.get("PhysicalSizeYUnit", "µm")
    channels = pixels.findall("{*}Channel")
    return _sized(_number(width), width_unit, _number(height), height_unit)._replace(
        names=tuple(channel.get("Name") or channel.get("Fluor") or "" for channel in channels),
        colours=tuple(_ome_colour(channel.get("Color", "")) for channel in channels),
        has_separate_channels=all(channel.get("SamplesPerPixel", "1") == "1" for channel in channels),
    )


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return 0.0


def _ome_colour(text: str) -> Colour | None:
    """A signed 32-bit RGBA number. White is the schema's default, and so says nothing."""
    with suppress(ValueError):
        red, green, blue, _ = (int(text) % 2**32).to_bytes(4)
        return _unless_grey((red, green, blue))
    return None


def _unless_grey(colour: Colour) -> Colour | None:
    return colour if len(set(colour)) > 1 else None


def _imagej(page: TiffPage, stated: dict[str, Any]) -> Metadata:
    """The resolution tags count pixels to the unit that the description names."""
    unit = _unescaped(stated.get("unit", ""))
    # ImageJ reads this pair as pixels to the centimetre.
    per_unit = 1e4 if unit == "um" and page.resolutionunit == RESUNIT.CENTIMETER else 1.0
    sides = [
        per_unit * ratio[1] / ratio[0] if ratio[0] else 0.0
        for ratio in (page.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
    ]
    found = _sized(sides[0], unit, sides[1], _unescaped(stated.get("yunit", unit)))
    # ImageJ takes a scanner's or a screen's dpi for a calibration, and saves it as one.
    if found.unit == "in" and round(1 / sides[0], 2) in (72, 96):
        found = Metadata()
    channels = stated.get("channels", 1)
    if channels == 1:
        return found
    # There is a label for each plane, channels first. Bio-Formats fills them with positions: "c:1/3 z:1/9".
    labels = [label.partition("\n")[0] for label in _listed(stated.get("Labels"))[:channels]]
    tops = [np.asarray(table)[:, -1].tolist() for table in _listed(stated.get("LUTs"))]
    return found._replace(
        names=tuple("" if re.match(r"c:\d+/\d+", label) else label for label in labels),
        colours=tuple(_unless_grey((red, green, blue)) for red, green, blue in tops),
        has_separate_channels=True,
    )


def _listed(entries: Any) -> list[Any]:
    """tifffile unwraps a list of one."""
    return [] if entries is None else entries if isinstance(entries, list) else [entries]


def _unescaped(value: object) -> str:
    """The description is a Java properties file, which writes µ as a backslash and u00B5."""
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(value))


def _band_names(page: TiffPage) -> tuple[str, ...]:
    """GDAL calls them descriptions, and escapes them twice."""
    names: dict[str | None, str] = {}
    with suppress(ParseError):
        items = fromstring(page.tags.valueof("GDAL_METADATA", "")).iterfind(
            "Item[@name='DESCRIPTION'][@sample]"
        )
        names = {item.get("sample"): unescape(item.text or "") for item in items}
    return tuple(names.get(str(band), "") for band in range(page.samplesperpixel)) if names else ()


def _geotiff(page: TiffPage) -> Metadata:
    """Only a projected map has lengths: a geographic one is in degrees."""
    keys = page.geotiff_tags or {}
    if keys.get("GTModelTypeGeoKey") != _PROJECTED:
        return Metadata()
    grid, unit = keys.get("ProjectedCSTypeGeoKey"), keys.get("ProjLinearUnitsGeoKey")
    if unit is None:
        metres = float(grid in _METRIC_GRIDS or grid in _MERCATORS)
    else:
        metres = (
            keys.get("ProjLinearUnitSizeGeoKey", 0.0) if unit == _USER_DEFINED else _MAP_UNITS.get(unit, 0.0)
        )
    if "ModelPixelScale" in keys:
        width, height = keys["ModelPixelScale"][:2]
        _, row, _, _, north, _ = np.ravel(keys.get("ModelTiepoint", [math.nan] * 6))[:6]
        north -= (page.imagelength / 2 - row) * height
    elif "ModelTransformation" in keys:
        (a, b, _, _), (e, f, _, north) = keys["ModelTransformation"][:2]
        width, height = math.hypot(a, e), math.hypot(b, f)
        north += (e * page.imagewidth + f * page.imagelength) / 2
    else:
        return Metadata()
    if grid in _MERCATORS:
        # Its metres are true only at the equator; at 60° they are half a metre on the ground.
        metres /= math.cosh(north / _EARTH_RADIUS)
    return _sized(abs(width) * metres, "m", abs(height) * metres, "m")
