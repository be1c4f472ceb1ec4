"""The grids of tokens that cover a picture: an overview, and for large pictures finer ones made in tiles."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import Picture, as_colour
from gdl_gui.descriptors.semantic.network import PATCH, Network

_FEWEST_TOKENS, _OVERVIEW_TOKENS = 64, 768
_FEWEST_PIXELS_PER_TOKEN = 100
# From each of these sizes on there is one more grid, so tokens grow as the root of the pixels, as windows do.
_FINER_FROM_PIXELS = (1e6, 16e6, 256e6)
_TILE = 40
# Tokens at a tile's inner edges saw only half of their surroundings, and are left to the next tile.
_MARGIN = 3


class Tile(NamedTuple):
    """Which part of which grid it fills, and its tokens, all of unit length."""

    depth: int
    rows: slice
    columns: slice
    patch_tokens: np.ndarray
    class_token: np.ndarray


class _Span(NamedTuple):
    """Along one axis of a grid: the tokens that a tile computes, and those of them that it keeps."""

    seen: slice
    kept: slice

    @property
    def kept_of_seen(self) -> slice:
        return slice(self.kept.start - self.seen.start, self.kept.stop - self.seen.start)


def grid_shapes(width: int, height: int) -> list[tuple[int, int]]:
    """(rows, columns) of each grid. Each covers the whole picture, twice as finely as the one before."""
    count = min(max(width * height // _FEWEST_PIXELS_PER_TOKEN, _FEWEST_TOKENS), _OVERVIEW_TOKENS)
    rows, columns = (
        min(max(round(math.sqrt(count * ratio)), 1), count) for ratio in (height / width, width / height)
    )
    finer = sum(width * height >= pixels for pixels in _FINER_FROM_PIXELS)
    return [(rows << depth, columns << depth) for depth in range(finer + 1)]


def tiles(picture: Picture, network: Network, progress: Progress) -> Iterator[Tile]:
    """Runs the model over every grid, the overview first."""
    shapes = grid_shapes(picture.width, picture.height)
    places = [(depth, spans) for depth, shape in enumerate(shapes) for spans in product(*map(_spans, shape))]
    for done, (depth, (rows, columns)) in enumerate(places):
        progress(Step("Running the model", done, len(places)))
        colours = _colours(picture, shapes[depth], rows.seen, columns.seen)
        tokens = unit_length(network.tokens(colours))
        patches = tokens[1:].reshape(len(colours) // PATCH, -1, tokens.shape[1])
        yield Tile(
            depth, rows.kept, columns.kept, patches[rows.kept_of_seen, columns.kept_of_seen], tokens[0]
        )


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-20)[..., None]


def _spans(tokens: int) -> list[_Span]:
    count = 1 if tokens <= _TILE else math.ceil(tokens / (_TILE - 2 * _MARGIN))
    return [
        _Span(slice(max(start - _MARGIN, 0), min(stop + _MARGIN, tokens)), slice(start, stop))
        for start, stop in pairwise(tokens * part // count for part in range(count + 1))
    ]


def _colours(picture: Picture, shape: tuple[int, int], rows: slice, columns: slice) -> np.ndarray:
    """The part of the picture under those tokens of a grid, as RGB at PATCH pixels a token."""
    reduction = min(picture.height / shape[0], picture.width / shape[1]) / PATCH
    level = int(math.log2(max(reduction, 1)))
    area = (
        slice(span.start * pixels // tokens, math.ceil(span.stop * pixels / tokens))
        for span, tokens, pixels in zip((rows, columns), shape, picture.level(level).shape[:2], strict=True)
    )
    size = (PATCH * (columns.stop - columns.start), PATCH * (rows.stop - rows.start))
    colours = as_colour(picture.unit_crop(level, *area).clip(0, 1))
    return cv2.resize(colours, size, interpolation=cv2.INTER_AREA if reduction > 1 else cv2.INTER_CUBIC)
