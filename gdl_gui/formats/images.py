"""Decodes image files, known by their content, to upright (H, W, C) arrays at their own bit depth."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pi_heif
import tifffile
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.picture import as_pixels

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".btf", ".webp", ".avif", ".heic", ".heif"}
    | {".hif", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm"}
)
MAX_PIXELS = 1_000_000_000
MAX_DECODED_BYTES = 4 * 2**30
MAX_PAGES = 10_000

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM")
_PHOTOMETRIC = tifffile.PHOTOMETRIC

pi_heif.register_heif_opener()


class Header(NamedTuple):
    """What `read_image` would give, learnt without decoding. The size is upright."""

    width: int
    height: int
    # The EXIF orientation that is undone, 1 to 8.
    orientation: int
    sample_type: str
    channels: int


def looks_like_image(path: Path) -> bool:
    """For files whose name does not say."""
    try:
        if _is_tiff(path):
            return True
        with _open_with_pillow(path):
            return True
    except Exception:
        return False


def content_fingerprint(path: Path) -> str:
    with _explained(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def read_headers(path: Path) -> list[Header]:
    """One for each page. Only a TIFF has several; an animation counts as its first frame."""
    with _explained(path):
        if _is_tiff(path):
            with tifffile.TiffFile(path) as tiff:
                return [_tiff_header(series.keyframe, len(planes)) for series, planes in _tiff_pages(tiff)]
        with _open_with_pillow(path) as image:
            return [_pillow_header(image)]


def read_image(path: Path, page: int = 0, reduction: int = 1) -> np.ndarray:
    """Raises InputError, with the cause, for any file that cannot be read whole.

    For previews, `reduction` lets a JPEG come up to that many times smaller, which is much quicker.
    """
    with _explained(path):
        is_tiff = _is_tiff(path)
        if page and not is_tiff:
            raise InputError("it has only one page")
        pixels, header = _read_tiff(path, page) if is_tiff else _read_with_pillow(path, reduction)
        return as_pixels(_upright(pixels, header.orientation))


def encode_image(pixels: np.ndarray) -> tuple[bytes, str]:
    """Lossless file content and its suffix: PNG where that can hold the pixels, else TIFF."""
    file = io.BytesIO()
    channels = pixels.shape[2]
    flat = pixels[:, :, 0] if channels == 1 else pixels
    if pixels.dtype == np.uint8 and channels in (1, 3):
        Image.fromarray(flat).save(file, "PNG")
        return file.getvalue(), ".png"
    layout = None if channels == 1 else "contig"
    tifffile.imwrite(file, flat, photometric="rgb" if channels == 3 else "minisblack", planarconfig=layout)
    return file.getvalue(), ".tif"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except UnidentifiedImageError as error:
        cause = "it is not in a known image format" if path.stat().st_size else "the file is empty"
        raise InputError(f"Cannot read {path.name}: {cause}.") from error
    # Decoders raise nearly anything on a damaged file.
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise InputError(f"Cannot read {path.name}: {' '.join(cause.split()).rstrip('.')}.") from error


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _TIFF_STARTS


def _header(width: int, height: int, tag: object, dtype: Any, channels: int) -> Header:
    if (
        width * height > MAX_PIXELS
        or width * height * channels * np.dtype(dtype).itemsize > MAX_DECODED_BYTES
    ):
        raise InputError(f"{width}×{height} is past the limit of {MAX_PIXELS:,} pixels and 4 GB decoded")
    orientation = int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1
    size = (height, width) if orientation >= 5 else (width, height)
    return Header(*size, orientation, as_pixels(np.zeros((1, 1, channels), dtype)).dtype.name, channels)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _white(pixels: np.ndarray) -> float:
    return float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else 1.0


def _over_white(colour: np.ndarray, alpha: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """What a viewer shows: the colours hidden under transparent pixels are arbitrary."""
    white = _white(colour)
    if alpha.min() >= white:
        return colour
    out = np.empty(colour.shape, colour.dtype)
    for top in range(0, len(out), 256):
        rows = slice(top, top + 256)
        opacity = alpha[rows, :, None] / np.float32(white)
        mixed = np.minimum(
            colour[rows] * (np.float32(1) if premultiplied else opacity) + white * (1 - opacity), white
        )
        out[rows] = np.rint(mixed) if white > 1 else mixed
    return out


def _open_with_pillow(path: Path) -> ImageFile.ImageFile:
    """Unlike Image.open, this leaves the size limit to us, and never tries a format that runs a program."""
    Image.init()
    with path.open("rb") as file:
        start = file.read(16)
    for name in _PILLOW_FORMATS:
        opener, accepts = Image.OPEN[name]
        if accepts is not None and accepts(start) is True:
            with suppress(SyntaxError):
                return opener(str(path), None)  # type: ignore[arg-type]
    raise UnidentifiedImageError


def _pillow_header(image: ImageFile.ImageFile) -> Header:
    deep = image.mode.startswith("I") or any(
        ";16B" in str(tile.args)
        or (tile.codec_name == "ppm" and isinstance(tile.args, tuple) and tile.args[-1] > 255)
        for tile in image.tile
    )
    dtype = "float32" if image.mode == "F" else "uint16" if deep else "uint8"
    # The PNG reader's own getexif would decode the whole picture.
    tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return _header(*image.size, tag, dtype, 1 if image.mode[0] in "1LIF" else 3)


def _read_with_pillow(path: Path, reduction: int) -> tuple[np.ndarray, Header]:
    with _open_with_pillow(path) as image:
        header = _pillow_header(image)
        if reduction > 1:
            image.draft(None, (max(1, image.width // reduction), max(1, image.height // reduction)))
        if header.sample_type == "uint16" and header.channels == 3:
            # Pillow keeps only the high byte of 16-bit colour.
            decoded = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if decoded is None:
                raise InputError("it is damaged or truncated")
            pixels = decoded[:, :, [2, 1, 0, 3][: decoded.shape[2]]]
        elif header.sample_type != "uint8":
            pixels = np.asarray(image).astype(header.sample_type)
        else:
            mode = ("L" if header.channels == 1 else "RGB") + ("A" if image.has_transparency_data else "")
            pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    if pixels.ndim == 3 and pixels.shape[2] > header.channels:
        pixels = _over_white(pixels[:, :, :-1], pixels[:, :, -1])
    return pixels, header


def _tiff_pages(tiff: tifffile.TiffFile) -> list[tuple[tifffile.TiffPageSeries, np.ndarray]]:
    """Each picture's series, and the numbers in it of the planes that are its channels.

    Reduced copies, as in a slide's pyramid, are left out.
    """
    pictures: list[tuple[tifffile.TiffPageSeries, np.ndarray]] = []
    for series in tiff.series:
        if pictures and series.keyframe.is_reduced:
            continue
        outer_axes = series.axes[: len(series.shape) - len(series.keyframe.shape)]
        if len(pictures) + len(series) > MAX_PAGES * (series.sizes.get("channel", 1)):
            raise InputError(f"it has more than {MAX_PAGES:,} pages")
        planes = np.arange(len(series))
        if "C" in outer_axes:
            planes = np.moveaxis(planes.reshape(series.shape[: len(outer_axes)]), outer_axes.index("C"), -1)
        pictures += [
            (series, row) for row in planes.reshape(-1, planes.shape[-1] if "C" in outer_axes else 1)
        ]
    if not pictures:
        raise InputError("it holds no picture")
    return pictures


def _has_alpha(key: tifffile.TiffPage) -> bool:
    colours = {_PHOTOMETRIC.RGB: 3, _PHOTOMETRIC.SEPARATED: 4}.get(_PHOTOMETRIC(key.photometric), 1)
    return key.samplesperpixel == colours + 1 and any(key.extrasamples)


def _is_colour_mapped(key: tifffile.TiffPage) -> bool:
    """A map on deeper samples is only a display setting."""
    return key.photometric == _PHOTOMETRIC.PALETTE and key.colormap is not None and key.bitspersample <= 8


def _is_cmyk(key: tifffile.TiffPage) -> bool:
    return key.photometric == _PHOTOMETRIC.SEPARATED and key.samplesperpixel - _has_alpha(key) == 4


def _tiff_header(key: tifffile.TiffPage, planes: int) -> Header:
    channels = 3 if _is_colour_mapped(key) or _is_cmyk(key) else key.samplesperpixel - _has_alpha(key)
    channels = channels if planes == 1 else planes * key.samplesperpixel
    return _header(key.imagewidth, key.imagelength, key.tags.valueof("Orientation"), key.dtype, channels)


def _read_tiff(path: Path, page: int) -> tuple[np.ndarray, Header]:
    with tifffile.TiffFile(path) as tiff:
        pictures = _tiff_pages(tiff)
        if not 0 <= page < len(pictures):
            raise InputError(f"it has no page {page}")
        series, planes = pictures[page]
        key = series.keyframe
        header = _tiff_header(key, len(planes))
        parts = []
        for plane in planes:
            stored = series[int(plane)]
            if (
                stored is None
                or max(np.add(stored.dataoffsets, stored.databytecounts)) > tiff.filehandle.size
            ):
                raise InputError("the file is truncated")
            # Its axes are planar samples, depth, rows, columns and interleaved samples.
            samples = stored.asarray(squeeze=False, buffersize=2**25).reshape(key.shaped)[:, 0]
            parts.append(samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1))
        pixels = _tiff_colours(parts[0], key) if len(parts) == 1 else np.concatenate(parts, axis=2)
        return pixels, header


def _tiff_colours(pixels: np.ndarray, key: tifffile.TiffPage) -> np.ndarray:
    """tifffile returns samples as stored."""
    if _is_colour_mapped(key):
        colours = np.asarray(key.colormap).T
        return (colours >> (8 if colours.max() > 255 else 0)).astype(np.uint8)[pixels[:, :, 0].view(np.uint8)]
    if pixels.dtype.kind == "b" or key.bitspersample in (2, 4):
        pixels = pixels * np.uint8(255 // (2**key.bitspersample - 1))
    alpha = None
    if _has_alpha(key):
        pixels, alpha = pixels[:, :, :-1], pixels[:, :, -1]
    white = _white(pixels)
    if key.photometric == _PHOTOMETRIC.MINISWHITE:
        pixels = pixels.dtype.type(min(white, 2 ** max(key.bitspersample, 8) - 1)) - pixels
    elif _is_cmyk(key):
        paper = pixels.dtype.type(white) - pixels
        pixels = cv2.multiply(paper[:, :, :3], paper[:, :, [3, 3, 3]], scale=1 / white)
    elif key.photometric == _PHOTOMETRIC.YCBCR and key.compression not in (6, 7, 33003, 33005):
        pixels = cv2.cvtColor(pixels[:, :, [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    return pixels if alpha is None else _over_white(pixels, alpha, premultiplied=key.extrasamples[0] == 1)
