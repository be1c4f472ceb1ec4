"""The colours of classes, in the window and in exports."""

import colorsys
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import count, product

# Bright enough for a thin line on a picture.
_FIRST = ("#00c48c", "#f0e442", "#ff6ec7", "#3d8bff", "#ff5c26", "#b8a1ff", "#9ff0ff")
# Those of the query, of hits and of boxes with no label.
_RESERVED = ("#e69f00", "#56b4e9", "#ffffff")
_CHOSEN, _LEAST_BRIGHTNESS = 80, 80

Rgb = tuple[int, ...]


class Palette:
    """Gives each label a colour of its own when it is first asked for. Any thread may ask.

    numbers: those given out earlier, for `class_colour`.
    save: keeps them for the next time.
    """

    def __init__(
        self, numbers: Mapping[str, int] | None = None, save: Callable[[dict[str, int]], object] = len
    ) -> None:
        self._numbers, self._save, self._lock = dict(numbers or {}), save, threading.Lock()
        self._has_new = False
        taken = set(self._numbers.values())
        self._free = (number for number in count() if number not in taken)

    def colour(self, label: str) -> str:
        """As #rrggbb."""
        with self._lock:
            if label not in self._numbers:
                self._numbers[label], self._has_new = next(self._free), True
            return class_colour(self._numbers[label])

    def colours(self, labels: Iterable[str]) -> dict[str, str]:
        """Those of `labels`, which stay theirs from now on."""
        colours = {label: self.colour(label) for label in labels}
        self.keep()
        return colours

    def keep(self) -> None:
        """It may wait for other writers."""
        with self._lock:
            has_new, numbers, self._has_new = self._has_new, dict(self._numbers), False
        if has_new:
            self._save(numbers)


def class_colour(number: int) -> str:
    """As #rrggbb, for the class with this `number`, from 0. Each is as unlike the earlier ones as can be."""
    if number < len(_FIRST):
        return _FIRST[number]
    if number < _CHOSEN:
        return "#" + bytes(_far_apart()[number - len(_FIRST)]).hex()
    shares = colorsys.hsv_to_rgb(number * 0.381966 % 1, (0.8, 0.45)[number % 2], 0.92)
    return "#" + bytes(round(255 * share) for share in shares).hex()


@cache
def _far_apart() -> list[Rgb]:
    taken = [tuple(bytes.fromhex(name[1:])) for name in _FIRST + _RESERVED]
    gaps: dict[Rgb, float] = {
        rgb: min(_difference(rgb, other) for other in taken)
        for rgb in product(range(0, 256, 51), repeat=3)
        if 0.3 * rgb[0] + 0.59 * rgb[1] + 0.11 * rgb[2] >= _LEAST_BRIGHTNESS and max(rgb) > min(rgb)
    }
    chosen: list[Rgb] = []
    while len(chosen) < _CHOSEN:
        chosen.append(best := max(gaps, key=gaps.__getitem__))
        gaps = {rgb: min(gap, _difference(rgb, best)) for rgb, gap in gaps.items()}
    return chosen


def _difference(first: Rgb, second: Rgb) -> float:
    """The eye is keenest for green, and tells little apart among the dark values of a channel."""
    return sum(
        weight * (own**1.5 - other**1.5) ** 2
        for weight, own, other in zip((3, 4, 2), first, second, strict=True)
    )
