"""Pictures with their objects' outlines drawn on."""

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.exporting.pictures import Encoder
from gdl_gui.formats.annotations import ExportImage, ExportRegion, Terms
from gdl_gui.formats.annotations.destination import Destination
from gdl_gui.formats.annotations.output import distinct_names, shortened
from gdl_gui.formats.images import encode_image

# Lines grow by a pixel for every so many of the picture's, so that they show when all of it is in view.
_PIXELS_PER_LINE = 1200


def draw_outlines(
    pixels: np.ndarray, scale: float, regions: Sequence[ExportRegion], classes: Mapping[str, str], width: int
) -> None:
    """Colours the outermost pixels of each region, or of its box if it has no outline.

    pixels: 8-bit RGB, `scale` times the size of the regions' picture.
    classes: the colour of each of their labels, as #rrggbb.
    width: of the lines, in pixels.
    """
    colours = {label: tuple(bytes.fromhex(code[1:])) for label, code in classes.items()}
    brush = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for region in regions:
        x, y, w, h = region.box
        rows, columns = (
            slice(int(at * scale), int(at * scale) + max(round(n * scale), 1)) for at, n in ((y, h), (x, w))
        )
        if not (part := pixels[rows, columns]).size:
            continue
        own = region.outline.mask.view(np.uint8) if region.outline else np.ones((1, 1), np.uint8)
        mask = cv2.resize(own, part.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        inner = cv2.erode(mask, brush, iterations=width, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        part[mask > inner] = colours[region.label]


def write_overlays(
    out: Path,
    by_image: Mapping[ExportImage, Sequence[ExportRegion]],
    classes: Mapping[str, str],
    encoder: Encoder,
    terms: Terms,
    progress: Progress,
) -> int:
    """A PNG in the folder `out` for each picture of `by_image`. Returns how many regions they show."""
    names = distinct_names(map(_name, by_image))
    targets, subjects = [out / f"{name}-outlines.png" for name in names], {one.title for one in by_image}
    destination, drawn = Destination(out, "overlays", terms), 0
    destination.make_way(targets, subjects)
    for done, (target, (image, regions)) in enumerate(zip(targets, by_image.items(), strict=True)):
        progress(Step("Saving pictures", done, len(targets)))
        try:
            pixels = encoder.as_shown(image)
        except InputError as error:
            terms.notes.append(f"{image.title} is left out. {error}")
            continue
        draw_outlines(pixels, 1, regions, classes, 1 + max(pixels.shape[:2]) // _PIXELS_PER_LINE)
        destination.write(target, encode_image(pixels)[0], image.title)
        drawn += len(regions)
    destination.tidy(targets, subjects)
    return drawn


def _name(image: ExportImage) -> str:
    *folders, leaf = posixpath.splitext(image.path)[0].split("/")
    page = f".page{image.page}" if image.page else ""
    return "/".join([*(part for part in folders if part not in ("", "..")), shortened(leaf) + page])
