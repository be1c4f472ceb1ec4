"""Decodes image files, known by their content, to upright (H, W, C) arrays at their own bit depth."""

import hashlib
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError

from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.picture import as_pixels
from gdl_gui.formats import jpeg2000, pillow, tiff
from gdl_gui.formats.no_data import voids_beside
from gdl_gui.formats.pixels import Header, upright, without_voids
from gdl_gui.formats.unsupported import has_only_a_thumbnail, unsupported_reason

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".btf", ".webp", ".avif", ".heic", ".heif"}
    | {".hif", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"}
)

# What matters of a decoder's remarks becomes a problem. A program that sets up logging still hears them.
for _decoder in ("tifffile", "imagecodecs", "PIL"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.|pillow_heif|tifffile")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class _WatchedFile(io.FileIO):
    """Reads in pieces, so that decoding a huge picture can be cancelled."""

    progress: Progress

    def readinto(self, buffer: Any) -> int | None:
        self.progress(Step("Reading"))
        return super().readinto(memoryview(buffer).cast("B")[: 2**24])


def looks_like_image(path: Path) -> bool:
    """For files whose name does not say."""
    if has_only_a_thumbnail(path.name):
        return False
    with suppress(InputError), reading(path) as file:
        return is_tiff(file) or _is_jpeg2000(file) or pillow.opened(file).width > 0
    return False


def content_fingerprint(path: Path, progress: Progress = silent) -> str:
    with reading(path, progress) as file:
        digest = hashlib.sha256()
        while part := file.read(2**18):
            digest.update(part)
        return digest.hexdigest()[:32]


def read_headers(path: Path) -> list[Header]:
    """One for each page. Only a TIFF has several; an animation counts as its first frame."""
    with reading(path) as file:
        if is_tiff(file):
            return tiff.tiff_headers(path)
        if _is_jpeg2000(file):
            return [jpeg2000.jpeg2000_header(file)]
        return [pillow.read_header(file)]


def read_image(path: Path, page: int = 0, reduction: int = 1, progress: Progress = silent) -> np.ndarray:
    """Raises InputError, with the cause, for any file that cannot be read whole.

    Whole-number pixels with a no-data value come as a masked array, and floats with NaN.
    For previews, `reduction` lets a JPEG come up to that many times smaller, which is much quicker.
    """
    with reading(path, progress) as file:
        return _decoded(path, file, page, reduction, uses_profile=True)


def read_without_profile(path: Path, page: int) -> np.ndarray | None:
    """The values that a colour profile would change, for measuring. None if `read_image` gives them."""
    with reading(path) as file:
        if is_tiff(file):
            has_profile = tiff.has_profile(path, page)
        else:
            has_profile = not _is_jpeg2000(file) and pillow.has_profile_applied(file)
        return _decoded(path, file, page, 1, uses_profile=False) if has_profile else None


def _decoded(path: Path, file: IO[bytes], page: int, reduction: int, uses_profile: bool) -> np.ndarray:
    if is_tiff(file):
        pixels, header = tiff.read_tiff(path, file, page, uses_profile)
    elif page:
        raise InputError("it has only one page")
    elif _is_jpeg2000(file):
        pixels, header = jpeg2000.read_jpeg2000(file)
    else:
        pixels, header = pillow.read(file, reduction, uses_profile)
    if (voids := voids_beside(path, pixels)) is not None:
        pixels = without_voids(pixels, voids)
    return as_pixels(upright(pixels, header.orientation))


def stack_position(path: Path, page: int) -> tiff.Position:
    """The series, slice and time point of a `page` of the TIFF `path`."""
    with reading(path):
        return tiff.tiff_position(path, page)


def is_plain(path: Path) -> bool:
    """Whether OpenCV and Pillow, and so any trainer, read the file `path` as we do, colour profiles apart."""
    with suppress(InputError), reading(path) as file:
        image, header = pillow.opened(file), pillow.read_header(file)
        # They agree on EXIF's turns only in a JPEG.
        turns = (1, 3, 6, 8) if image.format == "JPEG" else (1,)
        return (
            path.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp")
            and image.format in ("JPEG", "PNG", "BMP")
            and image.mode in ("RGB", "L")
            and header.sample_type == "uint8"
            and header.orientation in turns
            and not image.has_transparency_data
        )
    return False


def lossless_suffix(sample_type: str, channels: int) -> str:
    """That which `encode_image` gives pixels of this `sample_type` and number of `channels`."""
    return ".png" if sample_type == "uint8" and channels in (1, 3) else ".tif"


def encode_image(pixels: np.ndarray) -> tuple[bytes, str]:
    """Lossless file content and its suffix: PNG where that can hold the pixels, else TIFF."""
    file = io.BytesIO()
    channels = pixels.shape[2]
    flat = pixels[:, :, 0] if channels == 1 else pixels
    if lossless_suffix(pixels.dtype.name, channels) == ".png":
        Image.fromarray(flat).save(file, "PNG")
        return file.getvalue(), ".png"
    layout = None if channels == 1 else "contig"
    tifffile.imwrite(file, flat, photometric="rgb" if channels == 3 else "minisblack", planarconfig=layout)
    return file.getvalue(), ".tif"


@contextmanager
def reading(path: Path, progress: Progress = silent) -> Iterator[IO[bytes]]:
    """The open file. Whatever goes wrong while it is read becomes an InputError that names the cause."""
    try:
        raw = _WatchedFile(str(path))
        raw.progress = progress
        with io.BufferedReader(raw) as file:
            yield file
    except Cancelled:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except UnidentifiedImageError as error:
        if reason := unsupported_reason(path):
            raise InputError(f"Cannot read {path.name}: {reason}") from error
        cause = "it is not in a known image format" if path.stat().st_size else "the file is empty"
        raise InputError(f"Cannot read {path.name}: {cause}.") from error
    except MemoryError as error:
        raise InputError(f"Cannot read {path.name}: there is not enough memory.") from error
    # Decoders raise nearly anything on a damaged file.
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise InputError(f"Cannot read {path.name}: {' '.join(cause.split()).rstrip('.')}.") from error


def _start_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    return start


def is_tiff(file: IO[bytes]) -> bool:
    return _start_of(file).startswith(tiff.STARTS)


def _is_jpeg2000(file: IO[bytes]) -> bool:
    return _start_of(file).startswith(jpeg2000.STARTS)
