"""JPEG, PNG and the other everyday formats, which Pillow opens."""

import io
import re
from contextlib import suppress
from typing import IO

import cv2
import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, UnidentifiedImageError

from gdl_gui.base.errors import InputError
from gdl_gui.formats.pixels import Header, checked_header, is_opacity, over_white, showing, without_voids
from gdl_gui.formats.profiles import applies, to_srgb

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "PPM")
_MOST_PIXELS_AT_ONE_GO = 64_000_000
# Any marker but a restart.
_END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")

pillow_heif.register_heif_opener()


def opened(file: IO[bytes]) -> ImageFile.ImageFile:
    """Unlike Image.open, this leaves the size limit to us, and never tries a format that runs a program."""
    Image.init()
    file.seek(0)
    start = file.read(16)
    for name in _FORMATS:
        opener, accepts = Image.OPEN[name]
        if accepts is not None and accepts(start) is True:
            file.seek(0)
            with suppress(SyntaxError):
                return opener(file, "")
    raise UnidentifiedImageError


def read_header(file: IO[bytes]) -> Header:
    header = _stated_header(image := opened(file))
    is_doubtful = header.sample_type == "uint16" and header.channels == 3 and image.has_transparency_data
    return read(file, 1, uses_profile=True)[1] if is_doubtful else header


def _stated_header(image: ImageFile.ImageFile) -> Header:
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


def read(file: IO[bytes], reduction: int, uses_profile: bool) -> tuple[np.ndarray, Header]:
    image = opened(file)
    if not uses_profile:
        del image.info["icc_profile"]
    header, profile = _stated_header(image), image.info.get("icc_profile")
    samples = np.atleast_3d(_samples(image, file, header, reduction))
    if header.sample_type == "uint16" and _has_four_bands(samples):
        return samples, header._replace(channels=4)
    if samples.shape[2] > header.channels and image.mode != "CMYK":
        return over_white(to_srgb(samples[:, :, :-1], profile), samples[:, :, -1]), header
    return without_voids(to_srgb(samples, profile)), header


def _has_four_bands(deep: np.ndarray) -> bool:
    """OpenCV saves any four 16-bit bands or stains as a PNG with alpha."""
    return deep.shape[2] == 4 and not is_opacity(showing(deep[:: len(deep) // 512 + 1]), is_by_default=False)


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
    if not is_whole:
        return None
    pixels = imagecodecs.jpeg8_decode(content)
    # From where the data breaks off, libjpeg fills in this grey.
    if (pixels[-1] == 128).all() and _runs_out(content, pixels):
        raise InputError("it is damaged: its data breaks off before the last rows")
    return pixels


def _runs_out(content: bytes, pixels: np.ndarray) -> bool:
    """Whether the decoder wanted more than the JPEG's first scan holds: then adding some changes `pixels`."""
    JpegImagePlugin.JpegImageFile(header := io.BytesIO(content))
    if not (end := _END_OF_SCAN.search(content, header.tell())):
        return False
    longer = content[: end.start()] + bytes(range(64)) + content[end.start() :]
    return not np.array_equal(imagecodecs.jpeg8_decode(longer), pixels)


def _read_deep_pnm(file: IO[bytes]) -> np.ndarray:
    file.seek(0)
    decoded = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise InputError("it is damaged or truncated")
    return decoded if decoded.ndim == 2 else decoded[:, :, ::-1]


def has_profile_applied(file: IO[bytes]) -> bool:
    """Whether a colour profile changes the pixels of a `file` that Pillow reads."""
    image = opened(file)
    header = _stated_header(image)
    return applies(
        image.info.get("icc_profile"), header.sample_type, 4 if image.mode == "CMYK" else header.channels
    )
