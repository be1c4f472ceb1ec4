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
import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.descriptors.picture import as_pixels
from gdl_gui.formats import jpeg2000, tiff
from gdl_gui.formats.pixels import Header, checked_header, over_white, upright, without_voids
from gdl_gui.formats.profiles import applies, to_srgb
from gdl_gui.formats.unsupported import has_only_a_thumbnail, unsupported_reason

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".btf", ".webp", ".avif", ".heic", ".heif"}
    | {".hif", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"}
)
_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM")
_MOST_PIXELS_AT_ONE_GO = 64_000_000

pillow_heif.register_heif_opener()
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
        return is_tiff(file) or _is_jpeg2000(file) or _open_with_pillow(file).width > 0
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
        return [_pillow_header(_open_with_pillow(file))]


def read_image(path: Path, page: int = 0, reduction: int = 1, progress: Progress = silent) -> np.ndarray:
    """Raises InputError, with the cause, for any file that cannot be read whole.

    Whole-number pixels with a no-data value come as a masked array, and floats with NaN.
    For previews, `reduction` lets a JPEG come up to that many times smaller, which is much quicker.
    """
    with reading(path, progress) as file:
        if is_tiff(file):
            pixels, header = tiff.read_tiff(path, file, page)
        elif page:
            raise InputError("it has only one page")
        elif _is_jpeg2000(file):
            pixels, header = jpeg2000.read_jpeg2000(file)
        else:
            pixels, header = _read_with_pillow(file, reduction)
        return as_pixels(upright(pixels, header.orientation))


def read_without_profile(path: Path, page: int) -> np.ndarray | None:
    """The values that a colour profile would change, for measuring. None if `read_image` gives them."""
    with reading(path) as file:
        if is_tiff(file):
            read = tiff.read_without_profile(path, file, page)
        elif _is_jpeg2000(file) or not has_profile_applied(file):
            return None
        else:
            read = _read_with_pillow(file, 1, uses_profile=False)
        return as_pixels(upright(read[0], read[1].orientation)) if read else None


def stack_position(path: Path, page: int) -> tiff.Position:
    """The series, slice and time point of a `page` of the TIFF `path`."""
    with reading(path):
        return tiff.tiff_position(path, page)


def is_plain(path: Path) -> bool:
    """Whether OpenCV and Pillow, and so any trainer, read the file `path` as we do, colour profiles apart."""
    with suppress(InputError), reading(path) as file:
        image = _open_with_pillow(file)
        header = _pillow_header(image)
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


def has_profile_applied(file: IO[bytes]) -> bool:
    """Whether a colour profile changes the pixels of a `file` that Pillow reads."""
    image = _open_with_pillow(file)
    header = _pillow_header(image)
    return applies(
        image.info.get("icc_profile"), header.sample_type, 4 if image.mode == "CMYK" else header.channels
    )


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


def _open_with_pillow(file: IO[bytes]) -> ImageFile.ImageFile:
    """Unlike Image.open, this leaves the size limit to us, and never tries a format that runs a program."""
    Image.init()
    for name in _PILLOW_FORMATS:
        opener, accepts = Image.OPEN[name]
        if accepts is not None and accepts(_start_of(file)) is True:
            with suppress(SyntaxError):
                return opener(file, "")
    raise UnidentifiedImageError


def _pillow_header(image: ImageFile.ImageFile) -> Header:
    deep = image.mode.startswith("I") or any(
        ";16B" in str(tile.args)
        or (tile.codec_name.startswith("ppm") and isinstance(tile.args, tuple) and tile.args[-1] > 255)
        for tile in image.tile
    )
    dtype = "float32" if image.mode == "F" else "uint16" if deep else "uint8"
    tag = None
    # Damaged metadata is no reason to refuse the pixels.
    with suppress(Exception):
        # The PNG reader's own getexif would decode the whole picture.
        tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return checked_header(*image.size, tag, dtype, 1 if image.mode[0] in "1LIF" else 3)


def _read_with_pillow(
    file: IO[bytes], reduction: int, uses_profile: bool = True
) -> tuple[np.ndarray, Header]:
    image = _open_with_pillow(file)
    if not uses_profile:
        del image.info["icc_profile"]
    header, profile = _pillow_header(image), image.info.get("icc_profile")
    samples = np.atleast_3d(_samples(image, file, header, reduction))
    if samples.shape[2] > header.channels and image.mode != "CMYK":
        return over_white(to_srgb(samples[:, :, :-1], profile), samples[:, :, -1]), header
    return without_voids(to_srgb(samples, profile)), header


def _samples(image: ImageFile.ImageFile, file: IO[bytes], header: Header, reduction: int) -> np.ndarray:
    """Grey or RGB with any alpha last, or CMYK where a profile says what the inks look like."""
    if image.format in ("JPEG", "MPO"):
        if reduction > 1:
            image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
        elif (pixels := _read_plain_jpeg(image, file)) is not None:
            return pixels
    # Pillow keeps only the high byte of 16-bit colour, and stretches a 12-bit PGM.
    if header.sample_type == "uint16" and image.format == "PPM":
        return _read_deep_pnm(file)
    if header.sample_type == "uint16" and header.channels == 3:
        file.seek(0)
        pixels = imagecodecs.png_decode(file.read())
        return pixels[:, :, [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels
    if header.sample_type != "uint8":
        return np.asarray(image).astype(header.sample_type)
    if image.mode == "CMYK" and applies(image.info.get("icc_profile"), "uint8", 4):
        return np.asarray(image)
    mode = ("L" if header.channels == 1 else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _read_plain_jpeg(image: ImageFile.ImageFile, file: IO[bytes]) -> np.ndarray | None:
    """The same pixels as Pillow's in a third of the time, for what needs neither cancelling nor refusing."""
    is_plain = image.mode in ("RGB", "L") and "progressive" not in image.info
    if not is_plain or image.width * image.height > _MOST_PIXELS_AT_ONE_GO:
        return None
    file.seek(0)
    content = file.read()
    # With no end marker after the last start of a scan, libjpeg would make up the rest.
    is_whole = content.rfind(b"\xff\xd9") > content.rfind(b"\xff\xda")
    return imagecodecs.jpeg8_decode(content) if is_whole else None


def _read_deep_pnm(file: IO[bytes]) -> np.ndarray:
    file.seek(0)
    decoded = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise InputError("it is damaged or truncated")
    return decoded if decoded.ndim == 2 else decoded[:, :, ::-1]
