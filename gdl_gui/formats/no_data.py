"""Which pixels hold no data, as GDAL records it: by a value or a mask, in the file or beside it."""

import os
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import tifffile
from defusedxml.ElementTree import fromstring

from gdl_gui.base.errors import InputError

# Added to the picture's whole name.
VALUE_SUFFIX, MASK_SUFFIX = ".aux.xml", ".msk"
_MOST_BYTES = 16_000_000


def value_spelt(text: object) -> float | None:
    """Windows programs' spellings of NaN and infinity give None, and such samples never count anyway."""
    with suppress(ValueError):
        return float((text.decode() if isinstance(text, bytes) else str(text)).strip("\0 ").replace(",", "."))
    return None


def value_in(metadata: str | bytes) -> float | None:
    """The one value that GDAL's XML `metadata` gives the bands, if it does."""
    with suppress(ParseError, ValueError, LookupError):
        root = fromstring(metadata)
        stated = [*root.iterfind(".//NoDataValue"), *root.iterfind(".//*[@name='NODATA_VALUES']")]
        stated += root.iterfind(".//*[@key='NODATA_VALUES']")
        values = {value_spelt(word) for one in stated for word in (one.text or "").split()}
        return values.pop() if len(values) == 1 else None
    return None


def value_beside(picture: Path) -> float | None:
    file = Path(f"{picture}{VALUE_SUFFIX}")
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MOST_BYTES:
            return value_in(file.read_bytes())
    return None


def voids_at(samples: np.ndarray, value: float | None) -> np.ndarray | None:
    """(H, W): where one of the (H, W, C) `samples` has the no-data `value`."""
    if value is None or not abs(value) < 1e38:
        return None
    if samples.dtype.kind == "f":
        # The value is text, and often has only six digits. Fewer are exact.
        is_rounded = float(f"{value:.5g}") != value
        with np.errstate(over="ignore", invalid="ignore"):
            typed = samples.dtype.type(value)
            return np.isclose(samples, typed, rtol=5e-6 if is_rounded else 1e-7, atol=0).any(axis=2)
    # A pure red has no green, and is data all the same.
    return (np.all if value in (0, 255) else np.any)(samples == value, axis=2)


def voids_beside(picture: Path, samples: np.ndarray) -> np.ndarray | None:
    """As `voids_at`, by the files beside `picture`. As in GDAL, a mask comes before a value."""
    file = Path(f"{picture}{MASK_SUFFIX}")
    if os.access(file, os.F_OK) and file.is_file():
        try:
            with tifffile.TiffFile(file) as tiff:
                mask = tiff.pages.first
                if (mask.imagelength, mask.imagewidth) == samples.shape[:2]:
                    return mask.asarray(squeeze=False).reshape(mask.shaped).min(axis=(0, 1, 4)) == 0
        # Decoders raise nearly anything on a damaged file.
        except Exception as error:
            raise InputError(f"its mask, {file.name}, is damaged; replace or delete that") from error
    return voids_at(np.asarray(samples), value_beside(picture))
