"""Label images, as Cellpose and others write them: each object has a value of its own, and the rest is 0."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import cv2
import numpy as np
import tifffile
from PIL import Image

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.base.text import counted
from gdl_gui.formats.annotations.areas import Bitmap, bitmap_of
from gdl_gui.formats.annotations.csv_table import table_bytes
from gdl_gui.formats.annotations.document import STAMP_KEY, Document, Plane, Shape, Sheet, read_stamp
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFolder, as_dict, as_list, as_text, quoted
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files
from gdl_gui.formats.images import read_headers, read_image

# With at least so many pieces to a value, the values stand for classes and each piece is an object.
_PIECES_OF_A_CLASS = 1.5
# Time goes with the area of the values' boxes, which may be this many times the picture's.
_MAX_COVER = 256
# Pascal VOC's palette index for the unscored border of an object.
_VOID = 255
_WHITE, _MOST_OF_THE_EDGE = 255, 0.95


class _Patch(NamedTuple):
    """All the pixels of one value on one page."""

    page: int
    value: int
    whole: Bitmap
    pieces: int


class _Contents(NamedTuple):
    patches: list[_Patch]
    sizes: list[tuple[int, int]]
    note: dict[str, Any]


def read_values(path: Path, page: int, progress: Progress) -> np.ndarray:
    """(H, W), with a colour packed into one number. Raises InputError if the file cannot be read."""
    pixels = read_image(path, page, progress=lambda _: progress(READING))
    if path.suffix.lower() == ".png":
        with suppress(OSError, Image.DecompressionBombError), Image.open(path, formats=["PNG"]) as image:
            if image.mode == "P":
                indices = np.asarray(image)
                is_binary = not ((indices > 0) & (indices < _VOID)).any()
                return indices if is_binary else np.where(indices == _VOID, np.uint8(0), indices)
    # No data is background, and so is the −1 with which StarDist marks what nobody looked at.
    pixels = np.ma.filled(pixels, 0)
    if pixels.dtype.kind != "u":
        pixels = np.where((pixels == -1) | np.isnan(pixels), 0, pixels)
    if pixels.dtype == np.uint8:
        pixels = _on_black(pixels)
    if (pixels == pixels[:, :, :1]).all():
        return pixels[:, :, 0]
    if pixels.shape[2] != 3 or pixels.dtype != np.uint8:
        raise InputError(f"{path.name} has several channels.")
    return pixels[:, :, 0].astype(np.int32) << 16 | pixels[:, :, 1].astype(np.int32) << 8 | pixels[:, :, 2]


def _on_black(pixels: np.ndarray) -> np.ndarray:
    """White all round the edge is the background, as it is where a mask was transparent."""
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    if (edge == _WHITE).all(axis=1).mean() < _MOST_OF_THE_EDGE or pixels.min() == _WHITE:
        return pixels
    is_swapped = (pixels == _WHITE).all(axis=2) | ~pixels.any(axis=2)
    return np.where(is_swapped[:, :, None], _WHITE - pixels, pixels)


def export_note(path: Path) -> dict[str, Any]:
    """The stamp and the labels, if `path` is our export."""
    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        return as_dict(as_dict(json.loads(tiff.pages.first.description)).get(STAMP_KEY))
    return {}


def read_all(folder: SourceFolder, pictures: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, Document]]:
    """pictures: for each label image in `folder`, the pictures that it fits."""
    families: dict[str, dict[str, _Contents]] = defaultdict(dict)
    for name in pictures:
        if contents := folder.attempt(name, lambda file: _contents(file.path, file.progress)):
            families[_family(name, pictures[name], contents)][name] = contents
    for family, files in families.items():
        # One file may show too little to tell what its values stand for, so like ones are judged together.
        patches = [patch for contents in files.values() for patch in contents.patches]
        values = {patch.value for patch in patches}
        is_split = sum(patch.pieces for patch in patches) >= _PIECES_OF_A_CLASS * len(patches)
        are_classes = bool(family) and (is_split or len(values) == 1)
        for name, contents in files.items():
            if not contents.note and (misfit := _misfit(folder.root, pictures[name], len(contents.sizes))):
                yield name, Document(faults=[misfit])
            else:
                yield name, _document(contents, pictures[name], are_classes, are_classes and len(values) > 1)


def _misfit(root: Path, pictures: Sequence[str], pages: int) -> str:
    """Why it cannot be told where the objects of a label image belong, if so."""
    if len(pictures) > 1:
        return f"the image could be {quoted(pictures[0])} or {quoted(pictures[1])}; name it after one"
    with suppress(InputError):
        if pictures and (count := len(read_headers(root / pictures[0]))) != pages:
            return f"it has {counted(pages, 'page')} but {quoted(pictures[0])} has {count}; save one for each"
    return ""


def _family(name: str, pictures: Sequence[str], contents: _Contents) -> str:
    """The same for files that differ only by their picture's name. Empty for our exports."""
    if contents.note or not pictures:
        return ""
    if {patch.value for patch in contents.patches} == {_WHITE}:
        return name
    path = PurePosixPath(name)
    return f"{path.parent}/{path.name.replace(PurePosixPath(pictures[0]).stem, '', 1)}"


def _document(contents: _Contents, pictures: Sequence[str], are_classes: bool, are_named: bool) -> Document:
    stamp = read_stamp(contents.note)
    labels = dict(enumerate(map(as_text, as_list(contents.note.get("labels"))), 1))
    sheets = [
        Sheet(picture="".join(pictures), size=size, stamp=stamp, plane=None if stamp else Plane(page))
        for page, size in enumerate(contents.sizes)
    ]
    for page, value, whole, _ in contents.patches:
        name = str(value) if value < 2**16 else f"#{value:06x}"
        label = name if are_named else labels.get(value, "")
        areas = _pieces(whole) if are_classes else [whole]
        sheets[page].shapes += [Shape.of(area, label, f"value {name}") for area in areas]
    return Document(sheets, is_sidecar=True)


def _contents(path: Path, progress: Progress) -> _Contents:
    contents = _Contents([], [], export_note(path))
    try:
        for page in range(len(read_headers(path))):
            values = read_values(path, page, progress)
            contents.sizes.append((values.shape[1], values.shape[0]))
            contents.patches.extend(paced(_patches(values, page), READING, progress))
    except InputError as error:
        raise Fault(f"cannot be read as a label image ({str(error).rstrip('.')})") from error
    return contents


def _patches(values: np.ndarray, page: int) -> Iterator[_Patch]:
    # The ends of the runs along each row are enough to bound a value.
    is_end = np.ones(values.shape, bool)
    is_end[:, 1:-1] = (values[:, 1:-1] != values[:, :-2]) | (values[:, 1:-1] != values[:, 2:])
    points = np.argwhere(is_end & (values > 0))
    found = values[points[:, 0], points[:, 1]]
    order = np.argsort(found, kind="stable")
    distinct, starts = np.unique(found[order], return_index=True)
    if not len(distinct):
        return
    near, far = np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts) + 1
    if (far - near).prod(axis=1).sum() > _MAX_COVER * values.size:
        raise Fault("has too many values that are scattered over the picture")
    for value, (top, left), (bottom, right) in zip(distinct, near.tolist(), far.tolist(), strict=True):
        mask = values[top:bottom, left:right] == value
        pieces = cv2.connectedComponents(mask.view(np.uint8))[0] - 1
        yield _Patch(page, int(value), bitmap_of(mask, left, top), pieces)


def _pieces(whole: Bitmap) -> list[Bitmap]:
    _, numbers, bounds, _ = cv2.connectedComponentsWithStats(whole.outline.mask.view(np.uint8))
    return [
        bitmap_of(numbers[y : y + h, x : x + w] == number, whole.box.x + x, whole.box.y + y)
        for number, (x, y, w, h, _) in enumerate(bounds.tolist())
        if number
    ]


def write(export: Export) -> Files:
    """For each image of `export`, a TIFF that numbers its objects from 1, and a table of their classes."""
    files = {}
    for target, image, regions in export.sidecars("_masks.tif"):
        values = _painted(image, regions, export.progress)
        shown = [
            regions[one.value - 1]._replace(box=one.whole.box, outline=one.whole.outline)
            for one in _patches(values, 0)
        ]
        whole = {(one.box, one.outline) for one in shown}
        if cut := sum((one.box, one.outline) not in whole for one in map(ExportRegion.outlined, regions)):
            export.notes.append(
                f"In {image.title}, {counted(cut, 'region')} lost pixels to smaller ones, since a label "
                "image gives each pixel to one object."
            )
        note = export.stamp(image, target, regions=shown)._asdict() | {
            "labels": [one.label for one in regions]
        }
        content = io.BytesIO()
        tifffile.imwrite(
            content, values, compression="zlib", description=json.dumps({STAMP_KEY: note}), metadata=None
        )
        rows = [(value, one.label, one.id) for value, one in enumerate(regions, 1)]
        export.subjects[table := target.with_suffix(".csv")] = image
        files[target] = content.getvalue()
        files[table] = table_bytes(("value", "label", "region_id"), rows, export.progress)
    return files


def _painted(image: ExportImage, regions: Sequence[ExportRegion], progress: Progress) -> np.ndarray:
    """Small objects are on top, so that a nucleus is not lost under its cell."""
    values = np.zeros((image.height, image.width), np.uint16 if len(regions) < 2**16 else np.uint32)
    by_size = sorted(enumerate(regions, 1), key=lambda pair: -pair[1].box.w * pair[1].box.h)
    for value, region in paced(by_size, WRITING, progress):
        x, y, w, h = region.box
        values[y : y + h, x : x + w][region.outline.mask if region.outline else ...] = value
    return values
