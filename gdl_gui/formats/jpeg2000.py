"""JPEG 2000, as a JP2 file or a bare codestream, at its own depth and with any number of components."""

import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import imagecodecs
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.formats.pixels import Header, checked_header, from_inks, is_opacity, over_white, showing

_CODESTREAM = b"\xff\x4f\xff\x51"
STARTS = (b"\0\0\0\x0cjP  \r\n\x87\n", _CODESTREAM)
# A colour box that gives its space by number, and the number of CMYK.
_CMYK = 1, 12


class _Declared(NamedTuple):
    # That of the codestream. Any of the others changes its channels.
    header: Header
    has_palette: bool
    has_alpha: bool
    is_cmyk: bool


def jpeg2000_header(file: IO[bytes]) -> Header:
    header, *changes = _declared(file)
    return read_jpeg2000(file)[1] if any(changes) else header


def read_jpeg2000(file: IO[bytes]) -> tuple[np.ndarray, Header]:
    """OpenJPEG applies the file's palette, colour transform and profile itself."""
    header, _, has_alpha, is_cmyk = _declared(file)
    file.seek(0)
    try:
        pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(file.read(), planar=False))
    except imagecodecs.Jpeg2kError as error:
        raise InputError("it is damaged or truncated") from error
    if is_cmyk and pixels.shape[2] == 4:
        pixels = from_inks(pixels)
    elif has_alpha and pixels.shape[2] in (2, 4) and is_opacity(showing(pixels), is_by_default=True):
        pixels = over_white(pixels[:, :, :-1], pixels[:, :, -1])
    return pixels, checked_header(header.width, header.height, None, pixels.dtype, pixels.shape[2])


def _declared(file: IO[bytes]) -> _Declared:
    has_palette = has_alpha = is_cmyk = False
    file.seek(0)
    if file.read(4) == _CODESTREAM:
        file.seek(0)
    else:
        for kind in _boxes(file):
            has_palette |= kind == b"pclr"
            is_cmyk |= kind == b"colr" and struct.unpack(">B2xI", file.read(7)) == _CMYK
            if kind == b"cdef":
                (count,) = struct.unpack(">H", file.read(2))
                has_alpha = any(
                    use in (1, 2) for _, use, _ in struct.iter_unpack(">3H", file.read(6 * count))
                )
    start = file.read(43)
    if len(start) < 43 or not start.startswith(_CODESTREAM):
        raise InputError("it is damaged or truncated")
    right, bottom, left, top, channels, depth = struct.unpack(">8x4I16xHB", start)
    bits = (depth & 0x7F) + 1
    dtype = f"{'i' if depth & 0x80 else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}"
    header = checked_header(right - left, bottom - top, None, dtype, channels)
    return _Declared(header, has_palette, has_alpha, is_cmyk)


def _boxes(file: IO[bytes]) -> Iterator[bytes]:
    """The kinds of those before the codestream, each with the file at its content. It ends at that."""
    at = 0
    while file.seek(at) == at and len(start := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", start)
        if length == 1:
            (length,) = struct.unpack(">Q", file.read(8))
        if kind == b"jp2c" or length < 8:
            return
        # The header box holds the others.
        at = file.tell() if kind == b"jp2h" else at + length
        yield kind
