"""ImageJ's regions of interest: a .roi file for one, or a .zip file for a picture's set of them."""

import io
import json
import logging
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from tifffile import TiffFile

from gdl_gui.formats.annotations.areas import Polygons, ellipse, polygon
from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Plane,
    Shape,
    Sheet,
    edges_from_corner,
    first_stamp,
)
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_text, number, read_bytes
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.table import READABLE
from gdl_gui.formats.annotations.writing import Export, Files

TELLING_NAME = re.compile(r"roi(s|set)?(?![a-z])", re.IGNORECASE)

# What ImageJ calls a region that nobody named, such as 0012-0345, and other programs' serial numbers.
_AUTOMATIC_NAME = re.compile(
    r"(roi)?[\d_ -]*|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|F\d+-C\d+", re.IGNORECASE
)
_SERIAL_NUMBER = re.compile(r"[-_ ]\d+$")
# What ImageJ calls the parts of a scale bar and of a calibration bar.
_BARS = ("|SB|", "|CB|")
_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4
_DAMAGE = (ValueError, TypeError, IndexError, RuntimeError, OverflowError, EOFError, struct.error, zlib.error)

logging.getLogger("roifile").addHandler(logging.NullHandler())


def read(file: SourceFile) -> Document | None:
    """The regions in `file`, or None for an archive of something else."""
    entries = _entries(file) if file.suffix == ".zip" else [(file.path.stem, read_bytes(file.path))]
    return _document(entries, file) if entries else None


def overlay_in(picture: Path) -> list[bytes]:
    """The regions that ImageJ saved inside the TIFF `picture`: its overlay, or else its selection."""
    # Damage to the file is reported when its pixels are read.
    with suppress(Exception), TiffFile(picture) as tiff:
        stated = tiff.pages.first.tags.valueof("IJMetadata", {})
        found = stated.get("Overlays") or stated.get("ROI") or []
        return found if isinstance(found, list) else [found]
    return []


def read_overlay(file: SourceFile) -> Document:
    """The regions in the picture `file`, less what only decorates it."""
    entries = [("", content) for content in overlay_in(file.path) if not _is_decoration(content)]
    document = _document(entries, file) if entries else Document()
    for sheet in document.sheets:
        # An exported set that was saved into a picture is that picture's own.
        sheet.picture, sheet.stamp = file.name, None
    return document


def _is_decoration(content: bytes) -> bool:
    with suppress(*_DAMAGE):
        roi = ImagejRoi.frombytes(content)
        return roi.name in _BARS or roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW)
    return False


def _document(entries: Sequence[tuple[str, bytes]], file: SourceFile) -> Document:
    document, rois = Document(is_sidecar=True), {}

    def decode(entry: tuple[str, bytes], place: str) -> None:
        try:
            rois[place] = roi = ImagejRoi.frombytes(entry[1])
        except _DAMAGE as error:
            raise Fault("is damaged") from error
        # Saving a single region gives it the file's name, which is its picture's.
        roi.name = roi.name or entry[0]
        if file.suffix == ".roi" and roi.name == entry[0]:
            roi.name = ""

    document.read_each("region", paced(enumerate(entries, 1), READING, file.progress), decode)
    if not rois:
        raise Fault("is not a region of interest that ImageJ saved, or is damaged")
    notes = [_note(roi) for roi in rois.values()]
    stamp = first_stamp(notes)
    sheets: dict[Plane, Sheet] = {}
    for (place, roi), label in zip(rois.items(), _labels(list(rois.values()), notes), strict=True):
        sheet = sheets.setdefault(plane := _plane(roi), Sheet(stamp=stamp, plane=plane, is_nameless=True))
        try:
            sheet.shapes.append(_shape(roi, label, place))
        except Fault as fault:
            document.faults.append(f"{place} {fault}")
    document.sheets = list(sheets.values())
    if stamp and len(sheets) == 1 and file.suffix in READABLE["imagej"].reads:
        document.sheets[0].plane = None
    return document


def _entries(file: SourceFile) -> list[tuple[str, bytes]]:
    limit = READABLE["imagej"].reads[".zip"]
    try:
        with zipfile.ZipFile(file.path) as archive:
            named = [(one.filename.rpartition("/")[2], one) for one in archive.infolist()]
            named = [(name, one) for name, one in named if name.lower().endswith(".roi") and name[:2] != "._"]
            if sum(one.file_size for _, one in named) > limit * 1_000_000:
                raise Fault(f"holds more than the limit of {limit} MB")
            return [(name[:-4], archive.read(one)) for name, one in paced(named, READING, file.progress)]
    except (zipfile.BadZipFile, *_DAMAGE) as error:
        raise Fault("is a damaged or locked zip archive") from error


def _note(roi: ImagejRoi) -> dict[str, Any]:
    """What our export says of a region. ImageJ saves a region's properties again."""
    with suppress(ValueError, RecursionError):
        return as_dict(json.loads(str(roi.properties.get(STAMP_KEY))))
    return {}


def _labels(rois: Sequence[ImagejRoi], notes: Sequence[dict[str, Any]]) -> list[str]:
    """A number at the end of a name only tells regions apart, unless several share it."""
    uses = Counter(roi.name for roi in rois if _SERIAL_NUMBER.search(roi.name))
    are_serial = max(uses.values(), default=1) == 1

    def label(roi: ImagejRoi, note: dict[str, Any]) -> str:
        if note.get("name") == roi.name:
            return as_text(note.get("label"))
        if _AUTOMATIC_NAME.fullmatch(roi.name):
            return f"group {roi.group}" if roi.group else ""
        return _SERIAL_NUMBER.sub("", roi.name) if are_serial else roi.name

    return list(map(label, rois, notes))


def _plane(roi: ImagejRoi) -> Plane:
    """ImageJ counts from 1, with 0 for none. In a picture of one page, `position` is the channel."""
    if roi.z_position > 0 or roi.t_position > 0:
        return Plane(z=max(roi.z_position - 1, 0), t=max(roi.t_position - 1, 0))
    return Plane(page=max(roi.position - 1, 0), is_for_stacks_only=True)


def _shape(roi: ImagejRoi, label: str, place: str) -> Shape:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        raise Fault("is a text or a picture, not an object")
    if roi.composite or roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        try:
            rings = [np.asarray(ring, np.float64).reshape(-1, 2) for ring in roi.coordinates(multi=True)]
        except _DAMAGE as error:
            raise Fault("has curves that cannot be read; use Edit > Selection > Interpolate") from error
        if not all(np.isfinite(ring).all() for ring in rings):
            raise Fault("is damaged")
        return Shape.of(Polygons([rings]), label, place)
    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        raise Fault("is a point or a line, which has no area")
    edges: Any = roi.left, roi.top, roi.right, roi.bottom
    if roi.subpixelrect:
        edges = edges_from_corner(*map(number, (roi.xd, roi.yd, roi.widthd, roi.heightd)))
    return Shape(edges, label, place, area=polygon(ellipse(edges)) if roi.roitype == ROI_TYPE.OVAL else None)


def write(export: Export) -> Files:
    """A set for each image of `export` that has regions. ImageJ refuses an empty one."""
    files = {}
    for target, image, regions in export.sidecars(".zip"):
        stamp, position, content = export.stamp(image, target)._asdict(), export.position(image), io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for serial, region in paced(enumerate(regions, 1), WRITING, export.progress):
                roi = _roi(region)
                # It names a file too, and roifile miscounts characters past 16 bits.
                word = re.sub(r"[^\w -]|[^\0-\uffff]", "_", region.label[:100])
                roi.name = f"{word}-{serial:04d}" if word else f"{serial:04d}"
                roi.properties = {STAMP_KEY: json.dumps(stamp | {"name": roi.name, "label": region.label})}
                if image.page or image.is_in_stack:
                    roi.position, roi.z_position, roi.t_position = (
                        image.page + 1,
                        position.z + 1,
                        position.t + 1,
                    )
                archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes(), zipfile.ZIP_DEFLATED)
        if regions:
            files[target] = content.getvalue()
    return files


def _roi(region: ExportRegion) -> ImagejRoi:
    rings, (x, y, w, h) = [ring for part in region.parts() for ring in part], region.box
    if len(rings) == 1:
        roi = ImagejRoi.frompoints(rings[0], name="")
        roi.roitype, roi.options = ROI_TYPE.TRACED, roi.options & ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    else:
        path: list[float] = []
        for ring in rings:
            path += [_MOVE_TO, *np.insert(ring, 0, _LINE_TO, axis=1).ravel()[1:].tolist(), _CLOSE]
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=len(path))
        roi.multi_coordinates = np.array(path, np.float32)
    roi.left, roi.top, roi.right, roi.bottom = x, y, x + w, y + h
    return roi
