"""From a shape as a file gives it to a page, a box and an outline in whole pixels of the upright image."""

from functools import lru_cache
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.formats.annotations.areas import Area, Bitmap, Edges, check_outline_size
from gdl_gui.formats.annotations.document import Plane, Sheet
from gdl_gui.formats.annotations.parsing import Fault, quoted
from gdl_gui.formats.annotations.records import ImageInfo
from gdl_gui.formats.images import stack_position
from gdl_gui.formats.pixels import upright
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline


class PageFinder:
    def __init__(self, root: Path) -> None:
        self._root, self._positions = root, lru_cache(maxsize=1)(self._read_positions)

    def page(self, image: ImageInfo, plane: Plane) -> int:
        """Raises a Fault where `image` has no such page."""
        count, name = 1 + len(image.later_pages), quoted(image.path)
        if count == 1 and plane.is_for_stacks_only:
            return 0
        if plane.doubt:
            raise Fault(f"{name} is a stack, and {plane.doubt}")
        page = plane.page
        if plane.z or plane.t:
            positions = self._positions(image)
            # Programs disagree on whether the one axis of a plain stack is depth or time.
            is_line = not any(z for z, _ in positions) or not any(t for _, t in positions)
            fallback = plane.z + plane.t if is_line and not (plane.z and plane.t) else count
            page = positions.get((plane.z, plane.t), fallback)
        if page >= count:
            what = f"slice {plane.z} at time {plane.t}" if plane.z or plane.t else f"page {page}"
            raise Fault(f"the image {name} has no {what}, counting from 0")
        return page

    def _read_positions(self, image: ImageInfo) -> dict[tuple[int, int], int]:
        if not image.later_pages:
            return {}
        try:
            pages = range(len(image.later_pages) + 1)
            positions = [stack_position(self._root / image.path, page) for page in pages]
        except InputError as error:
            raise Fault(f"the slices of {quoted(image.path)} cannot be told apart") from error
        return {(one.z, one.t): page for page, one in enumerate(positions) if not one.series}


class Placer:
    def __init__(self, sheet: Sheet, image: ImageInfo, page: int) -> None:
        self.size = image.width, image.height
        if page:
            is_known = page <= len(image.later_pages)
            self.size = image.later_pages[page - 1] if is_known else sheet.size or self.size
        as_stored = image.orientation >= 5 and sheet.size != self.size and sheet.size == self.size[::-1]
        self.size_differs = sheet.size not in (None, self.size) and not as_stored and not sheet.in_fractions
        self._orientation = image.orientation if as_stored else 1
        self._scale: tuple[float, float] = (1, 1)
        self.is_resized = self.size_differs and _is_resized(sheet, self.size)
        if sheet.in_fractions:
            self._scale = self.size[::-1] if as_stored else self.size
        elif self.is_resized and sheet.size:
            self._scale = self.size[0] / sheet.size[0], self.size[1] / sheet.size[1]
        self._is_outlined = bool(sheet.stamp and sheet.stamp.outlined)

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

    def outline(self, area: Area, box: Box) -> Outline | None:
        """None for a polygon that only repeats its box, which is how many tools write a box."""
        check_outline_size(box.w, box.h)
        (x, y, w, h), (width, height) = box, self.size
        if self._orientation >= 5:
            x = width - x - w if self._orientation in (6, 7) else x
            y = height - y - h if self._orientation in (7, 8) else y
            box = Box(y, x, h, w)
        mask = upright(area.mask(box, self._scale), self._orientation)
        is_box = mask.all() and not (isinstance(area, Bitmap) or self._is_outlined)
        return Outline.of(mask) if mask.any() and not is_box else None


def _is_resized(sheet: Sheet, size: tuple[int, int]) -> bool:
    """Whether the proportions agree to a pixel. Boxes beyond the recorded size show that to be wrong."""
    width, height = sheet.size or size
    is_alike = abs(width * size[1] - height * size[0]) < max(width, height, *size)
    return is_alike and all(one.edges[2] <= width + 1 and one.edges[3] <= height + 1 for one in sheet.shapes)


def _whole_pixels(near: float, far: float, limit: int) -> tuple[int, int]:
    """Start and length, clipped. What is thinner than a pixel keeps one."""
    start = min(max(round(near), 0), limit - 1)
    return start, max(min(round(far), limit) - start, 1)
