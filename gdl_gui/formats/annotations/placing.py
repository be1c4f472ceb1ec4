"""From a shape as a file gives it to a box in whole pixels of the upright image."""

from gdl_gui.formats.annotations.document import Edges, Sheet
from gdl_gui.formats.annotations.records import ImageInfo
from gdl_gui.formats.annotations.values import Fault
from gdl_gui.regions.boxes import Box


class Placer:
    def __init__(self, sheet: Sheet, image: ImageInfo) -> None:
        self.page = sheet.stamp.page if sheet.stamp else 0
        # ImageInfo describes the first page; later ones may have another size.
        self.size = sheet.size if self.page and sheet.size else (image.width, image.height)
        as_stored = image.orientation >= 5 and sheet.size != self.size and sheet.size == self.size[::-1]
        self.size_differs = sheet.size not in (None, self.size) and not as_stored and not sheet.in_fractions
        self._orientation = image.orientation if as_stored else 1
        self._scale = (self.size[::-1] if as_stored else self.size) if sheet.in_fractions else (1, 1)

    def box(self, edges: Edges) -> Box:
        (width, height), (across, down) = self.size, self._scale
        left, top, right, bottom = edges[0] * across, edges[1] * down, edges[2] * across, edges[3] * down
        if self._orientation >= 5:
            left, top, right, bottom = top, left, bottom, right
        if self._orientation in (6, 7):
            left, right = width - right, width - left
        if self._orientation in (7, 8):
            top, bottom = height - bottom, height - top
        if right <= left or bottom <= top:
            raise Fault("has no area")
        if right <= 0 or bottom <= 0 or left >= width or top >= height:
            raise Fault(f"lies outside the {width}×{height} image")
        (x, w), (y, h) = _whole_pixels(left, right, width), _whole_pixels(top, bottom, height)
        return Box(x, y, w, h)


def _whole_pixels(near: float, far: float, limit: int) -> tuple[int, int]:
    """Start and length, clipped. What is thinner than a pixel keeps one."""
    start = min(max(round(near), 0), limit - 1)
    return start, max(min(round(far), limit) - start, 1)
