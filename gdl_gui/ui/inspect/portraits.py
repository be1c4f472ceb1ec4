"""A region's crop, plain or with one of its atoms lit up."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtGui import QImage

from gdl_gui.api import Library
from gdl_gui.base.errors import InputError
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.ui.inspect.panel import Subject
from gdl_gui.ui.widgets import theme
from gdl_gui.ui.widgets.thumbnails import to_image

_SIDE = 288
# An atom is outlined where it has this much of its greatest amount in the crop.
_OUTLINED = 0.5


class Portrait(NamedTuple):
    plain: QImage
    # Empty if the region's picture is not at hand.
    lit: dict[int, QImage]


def portrait(library: Library, subject: Subject, dictionary: Dictionary, atoms: Iterable[int]) -> Portrait:
    """For a job to call."""
    region, pixels, grids = subject.pictured, subject.preview, {}
    with suppress(InputError):
        if region:
            pixels = library.pictures.preview(region)
            grids = library.atoms.locate(region, atoms, dictionary)
    if pixels is None:
        return Portrait(QImage(), {})
    resizing = cv2.INTER_NEAREST if library.state.holds_matrices else cv2.INTER_CUBIC
    size = [max(1, round(side * _SIDE / max(pixels.shape[:2]))) for side in pixels.shape[1::-1]]
    pixels = cv2.resize(pixels, size, interpolation=resizing)
    shares = {
        atom: cv2.resize(grid / (grid.max() or 1), size, interpolation=resizing)
        for atom, grid in grids.items()
    }
    return Portrait(to_image(pixels), {atom: to_image(_lit(pixels, shares[atom], atom)) for atom in shares})


def _lit(pixels: np.ndarray, shares: np.ndarray, atom: int) -> np.ndarray:
    """The rest fades to grey rather than to black, which would not show on a dark picture."""
    clear = np.interp(shares, (0.6 * _OUTLINED, 1.1 * _OUTLINED), (0.2, 1))[:, :, None]
    lit = (clear * pixels + (1 - clear) * 110).astype(np.uint8)
    outlines, _ = cv2.findContours(
        (shares >= _OUTLINED).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    colour = theme.atom_colour(atom)
    return cv2.drawContours(lit, outlines, -1, (colour.red(), colour.green(), colour.blue()), 4, cv2.LINE_AA)
