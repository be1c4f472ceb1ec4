"""The real size of a picture's pixels, and the names of its channels."""

import unicodedata
from typing import NamedTuple

from gdl_gui.base.errors import InputError

# The units that lengths are given in, in metres.
UNITS = {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "in": 0.0254, "ft": 0.3048}
PIXELS = "px"
_SPELLINGS = {
    "um": "µm",
    "μm": "µm",
    "micron": "µm",
    "inch": "in",
    "inches": "in",
    "foot": "ft",
    "feet": "ft",
} | {
    prefix + ending: symbol + "m"
    for prefix, symbol in (
        ("nano", "n"),
        ("micro", "µ"),
        ("milli", "m"),
        ("centi", "c"),
        ("", ""),
        ("kilo", "k"),
    )
    for ending in ("meter", "metre")
}


class Calibration(NamedTuple):
    """What turns pixels into measurements."""

    # A pixel's width and height in the upright picture, in `unit`. None if nobody has said.
    pixel_size: tuple[float, float] | None = None
    # One of UNITS, or "px" without a pixel size.
    unit: str = PIXELS
    # One for each channel, all different.
    channel_names: tuple[str, ...] = ()

    def in_unit(self, unit: str) -> "Calibration":
        """The same, with the pixel size (if there is one) converted to `unit`, one of UNITS."""
        if self.pixel_size is None:
            return self
        width, height = (rounded(side * UNITS[self.unit] / UNITS[unit]) for side in self.pixel_size)
        return self._replace(pixel_size=(width, height), unit=unit)

    @property
    def size_text(self) -> str:
        """Such as "0.325 µm" or "0.5 × 0.25 m"; empty without a pixel size."""
        if self.pixel_size is None:
            return ""
        return " × ".join(dict.fromkeys(f"{side:.6g}" for side in self.pixel_size)) + f" {self.unit}"


def rounded(length: float) -> float:
    """Without the last digits' noise that converting a unit leaves."""
    return float(f"{length:.12g}")


def unit_spelt(text: str) -> str | None:
    """The one of UNITS that `text` spells, such as "µm" for "um" or "Microns"."""
    # This makes one letter of the micro sign and the Greek mu.
    word = unicodedata.normalize("NFKC", text).strip()
    if word in UNITS:
        return word
    return _SPELLINGS.get(word.lower()) or _SPELLINGS.get(word.lower().removesuffix("s"))


def checked_unit(text: str) -> str:
    if (unit := unit_spelt(text)) is None:
        raise InputError(f"{text!r} is not a unit of length; choose from {', '.join(UNITS)} (um is µm).")
    return unit
