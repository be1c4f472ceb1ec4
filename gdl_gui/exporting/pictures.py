"""A library's pictures as an export names them, and their pixels."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats.annotations import ExportImage, ExportRegion
from gdl_gui.formats.annotations.output import distinct_names
from gdl_gui.formats.display import Display
from gdl_gui.formats.images import content_fingerprint, encode_image, lossless_suffix
from gdl_gui.formats.rendering import displayed
from gdl_gui.regions.records import Image
from gdl_gui.storage.displays import display_of
from gdl_gui.storage.store import Store

_ROWS_AT_ONCE = 256


def export_images(images: Sequence[Image]) -> dict[int, ExportImage]:
    """By id. Paths that two folders share are told apart by the folder's name.

    A missing image whose path another has taken is told apart by its key, or its boxes would land on that.
    """
    uses = Counter(path for _, path in {(image.root, image.path) for image in images})
    claims = Counter((image.root, image.path, image.page) for image in images)
    roots = list(dict.fromkeys(image.root for image in images))
    names = dict(zip(roots, distinct_names(root.name for root in roots), strict=True))
    fingerprints = {(one.root, one.path, one.status): one.fingerprint for one in images if not one.page}
    stacks = {(one.root, one.path, one.status) for one in images if one.page and not one.is_matrix}
    exported = {}
    for one in images:
        path, file = one.path, (one.root, one.path, one.status)
        if one.missing and claims[one.root, path, one.page] > 1:
            stem, suffix = posixpath.splitext(path)
            path = f"{stem}-missing-{one.key}{suffix}"
        shown = f"{names[one.root]}/{path}" if uses[one.path] > 1 else path
        exported[one.id] = ExportImage(
            shown,
            one.page,
            one.width,
            one.height,
            one.root / path,
            fingerprints.get(file, ""),
            file in stacks,
        )
    return exported


class Encoder:
    """Raises `InputError` for a picture that cannot be read, or is no longer the one that has the boxes."""

    def __init__(self, store: Store, sources: Mapping[ExportImage, Image]) -> None:
        self._store, self._sources = store, sources
        self._picture = lru_cache(maxsize=1)(self._read)

    def crop_suffix(self, image: ExportImage) -> str:
        return lossless_suffix(self._sources[image].sample_type, self._sources[image].channels)

    def crop(self, region: ExportRegion) -> bytes:
        x, y, w, h = region.box
        pixels = self._picture(region.image).as_read(slice(y, y + h), slice(x, x + w))
        # Whole numbers have no NaN for the pixels that hold no data.
        if pixels.dtype.name != (sample_type := self._sources[region.image].sample_type):
            pixels = np.nan_to_num(pixels).astype(sample_type)
        return encode_image(pixels)[0]

    def whole(self, image: ExportImage, as_stored: bool) -> bytes:
        """The file itself if `as_stored`, or else an 8-bit RGB PNG of the picture in fixed colours."""
        if as_stored:
            require_unchanged(self._sources[image], image)
            try:
                return image.file.read_bytes()
            except OSError as error:
                raise InputError(f"Cannot read it: {error.strerror}.") from error
        return encode_image(self._coloured(image, None))[0]

    def as_shown(self, image: ExportImage) -> np.ndarray:
        """8-bit RGB, with the colours and contrast that the window gives it."""
        return self._coloured(image, display_of(self._store, self._sources[image]))

    def _coloured(self, image: ExportImage, display: Display | None) -> np.ndarray:
        picture = self._read(image)
        strips = (slice(top, top + _ROWS_AT_ONCE) for top in range(0, picture.height, _ROWS_AT_ONCE))
        return np.concatenate([displayed(picture, 0, rows, slice(None), display) for rows in strips])

    def _read(self, image: ExportImage) -> Picture:
        require_unchanged(self._sources[image], image)
        return self._store.picture(self._sources[image])


def require_unchanged(source: Image, exported: ExportImage, as_found: Image | None = None) -> None:
    """Raises unless the file is the one that was indexed as `source`, and that objects were found on."""
    if not source.is_usable:
        raise InputError(source.problem if source.problem and not source.missing else "Its file is missing.")
    if as_found and not source.has_same_pixels(as_found):
        raise InputError("It has changed since its objects were found; search or count again.")
    with suppress(OSError):
        status = source.file.stat()
        if (status.st_size, status.st_mtime_ns) == source.status[:2]:
            return
    if content_fingerprint(source.file) != exported.fingerprint:
        raise InputError("It has changed since it was indexed; rescan the library.")


def within_step(progress: Progress, done: int, total: int) -> Progress:
    """Reports that `done` of `total` pictures are outlined: now, and whenever the result is called."""
    progress(step := Step("Outlining", done, total))
    return lambda _: progress(step)
