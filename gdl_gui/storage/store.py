"""An open library: its tables, its settings, and its pictures."""

import hashlib
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gdl_gui.base.colours import Palette
from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.catalogue import DEFAULT_DESCRIPTOR, descriptor_named
from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.picture import IntensityRange, Picture
from gdl_gui.formats.images import read_image
from gdl_gui.formats.matrices import heat_map
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.factors import factorize, to_matrices
from gdl_gui.storage.caches import read_cache, write_cache
from gdl_gui.storage.count_settings import RULES
from gdl_gui.storage.database import FILE_NAME, Database
from gdl_gui.storage.images import Images
from gdl_gui.storage.labels import Labels
from gdl_gui.storage.locations import is_library
from gdl_gui.storage.read_only import is_read_only, make_working_copy
from gdl_gui.storage.sketches import SKETCH, Sketches
from gdl_gui.storage.space import Space
from gdl_gui.storage.walking import Stamp

_REGION_ID = re.compile("([0-9a-f]{12})" + 4 * "-([0-9]{1,9})")
_COLOURS = "label colours"
_PICTURE_BYTES = 256 * 2**20


class Store:
    def __init__(self, folder: Path) -> None:
        if folder.is_file():
            raise InputError(f"{folder} is a file; a library is a folder.")
        if (
            folder.is_dir()
            and any(not entry.name.startswith(".") for entry in folder.iterdir())
            and not is_library(folder)
        ):
            raise InputError(
                f"{folder} holds other files and no {FILE_NAME}; choose a new or empty folder for a library."
            )
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self._copy: TemporaryDirectory[str] | None = None
        self.database = self._open_copy() if is_read_only(self.folder) else Database(self.folder)
        self._arrays = (Path(self._copy.name) if self._copy else self.folder) / "arrays"
        self.sketches = Sketches(self.database)
        self.images, self.labels = Images(self.database), Labels(self.database)
        self.palette = Palette(self.database.setting(_COLOURS), self._keep_colours)
        # Those of the last scan by this process.
        self.stamps: dict[Path, Stamp] = {}
        self._spaces: dict[str, Space] = {}
        self._descriptors: dict[tuple[str, int], Descriptor] = {}
        self._pictures: OrderedDict[tuple[object, ...], Picture] = OrderedDict()
        self._decoding: dict[int, threading.Lock] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self._spaces.clear()
        self._pictures.clear()
        self.database.close()
        if self._copy:
            self._copy.cleanup()

    def _keep_colours(self, numbers: dict[str, int]) -> None:
        """A label that has gone frees its colour."""
        labels = {*self.labels.counts(), *self.database.setting(RULES, {}).get("classes", ())}
        self.database.set_setting(_COLOURS, {one: numbers[one] for one in numbers if one in labels})

    def _open_copy(self) -> Database:
        self._copy = TemporaryDirectory(prefix="gdl-gui-", ignore_cleanup_errors=True)
        try:
            make_working_copy(self.folder, Path(self._copy.name))
            return Database(Path(self._copy.name), self.folder)
        except BaseException:
            self._copy.cleanup()
            raise

    @property
    def matrix_side(self) -> int:
        """0, unless this is a library of imported matrices."""
        return self.database.setting("matrix side", 0)

    @property
    def descriptor_name(self) -> str:
        return "matrices" if self.matrix_side else self.database.setting("descriptor", DEFAULT_DESCRIPTOR)

    @property
    def region_mode(self) -> str:
        return "whole" if self.matrix_side else self.database.setting("regions", "all")

    @property
    def density(self) -> str:
        return self.database.setting("density", "normal")

    @property
    def channels(self) -> int:
        return self.database.setting("channels", 3)

    @property
    def descriptor(self) -> Descriptor:
        if self.matrix_side:
            raise InputError("This library holds imported matrices, not pictures.")
        return self._descriptor(self.descriptor_name, self.channels)

    @property
    def row_names(self) -> tuple[str, ...]:
        if side := self.matrix_side:
            return tuple(self.database.setting("row names") or (f"row {number}" for number in range(side)))
        return self.descriptor.row_names

    @property
    def space(self) -> Space:
        if side := self.matrix_side:
            return self._space(f"matrices-{side}x{side}", side, "<f8")
        return self.space_of(self.descriptor_name, self.channels)

    def space_of(self, name: str, channels: int) -> Space:
        """That of any descriptor. Long work names its own, since the library's may change meanwhile."""
        descriptor = self._descriptor(name, channels)
        return self._space(descriptor.fingerprint, descriptor.side, "<f4")

    def _descriptor(self, name: str, channels: int) -> Descriptor:
        if (name, channels) not in self._descriptors:
            self._descriptors[name, channels] = descriptor_named(name, channels)
        return self._descriptors[name, channels]

    def _space(self, fingerprint: str, side: int, dtype: str) -> Space:
        with self._lock:
            if fingerprint not in self._spaces:
                self._spaces[fingerprint] = Space(
                    self.database, self.images, self._arrays, fingerprint, side, dtype
                )
            return self._spaces[fingerprint]

    def intensity_range(self, sample_type: str) -> IntensityRange | None:
        """Fixed once for each type of sample, so that all pictures of that type stay comparable."""
        if sample_type == "uint8":
            return IntensityRange(0.0, 255.0)
        fixed = self.database.setting("intensity_range") or self.database.setting(f"range of {sample_type}")
        return fixed and IntensityRange(*fixed)

    def intensity_ranges(self) -> dict[str, IntensityRange]:
        """For each type of sample deeper than 8 bits that the library has. Its matrices depend on them."""
        # Every search asks, and most libraries need not wait for a snapshot to answer.
        if not self.database.read(
            "SELECT 1 FROM settings WHERE key = 'intensity_range' OR key LIKE 'range of %'"
        ):
            return {}
        ranges = {kind: self.intensity_range(kind) for kind in sorted(self.space.snapshot().sample_types)}
        return {kind: ends for kind, ends in ranges.items() if ends and kind not in ("", "uint8", "matrix")}

    def range_unlike(self, ranges: Mapping[str, tuple[float, float]]) -> IntensityRange | None:
        """Of the `intensity_ranges` that something was made with, one that this library does not share."""
        own = self.intensity_ranges() if ranges else {}
        return next(
            (IntensityRange(*ends) for kind, ends in ranges.items() if own.get(kind, ends) != ends), None
        )

    @staticmethod
    def is_region_id(text: str) -> bool:
        return _REGION_ID.fullmatch(text) is not None

    def region(self, id: str) -> Region:
        return self.regions([id])[0]

    def regions(self, ids: Iterable[str]) -> list[Region]:
        """A saved box is known even if its picture has shrunk from under it."""
        snapshot, with_key, found = self.space.snapshot(), cache(self.images.with_key), []

        @cache
        def indexed_on(image: int) -> set[tuple[int, ...]]:
            return set(map(tuple, snapshot.boxes[snapshot.rows_of(image)].tolist()))

        for id in ids:
            if (parts := _REGION_ID.fullmatch(id)) and (image := with_key(parts[1])):
                box = Box(*map(int, parts.groups()[1:]))
                is_saved = box in snapshot.saved.get(image.id, ())
                if is_saved or image.contains(box):
                    is_window = not is_saved and box in indexed_on(image.id)
                    found.append(snapshot.region_at(image, box, "window" if is_window else "refined"))
                    continue
            raise InputError(f"This library has no region with the id {id!r}.")
        return found

    def fingerprint_of(self, image: Image) -> str | None:
        """Of its file, whichever page it is, or of a matrix's values.

        Empty until the file is indexed. None if the record is of content that has been replaced since.
        """
        if image.fingerprint:
            return image.fingerprint
        now = self.images.with_key(image.key)
        if now is None or not now.has_same_pixels(image):
            return None
        if now.is_matrix:
            return hashlib.blake2b(self.matrix_factor(now).tobytes(), digest_size=16).hexdigest()
        return now.fingerprint or self.images.first_page(now).fingerprint

    def matrix_factor(self, image: Image) -> np.ndarray:
        return np.frombuffer(
            self.database.read("SELECT factor FROM matrices WHERE image = ?", image.id)[0][0], "<f8"
        )

    def factor(self, region: Region) -> np.ndarray:
        """From the index if it is there, which needs no picture."""
        snapshot = self.space.snapshot()
        rows = snapshot.rows_of(region.image.id)
        for row in rows[(snapshot.boxes[rows] == region.box).all(axis=1)]:
            return snapshot.factors[row].astype(np.float64)
        return self.describe(region)

    def describe(self, region: Region) -> np.ndarray:
        """Its factor, from its picture."""
        return factorize(self.descriptor.describe(self.picture(region.image), np.array([region.box])))[0]

    def cached_picture(self, image: Image) -> Picture | None:
        with self._lock:
            if (key := self._picture_key(image)) in self._pictures:
                self._pictures.move_to_end(key)
            return self._pictures.get(key)

    def picture(self, image: Image) -> Picture:
        """Decoded once, however many threads ask, and kept while it is among the last used."""
        if image.is_matrix:
            return Picture(heat_map(to_matrices(self.matrix_factor(image)[None])[0]))
        with self._decoding.setdefault(image.id, threading.Lock()):
            picture = self.cached_picture(image) or self._decode(image)
            fingerprint = self.descriptor.fingerprint
            if (
                fingerprint not in picture.derived
                and (stored := self.derived(image, fingerprint)) is not None
            ):
                picture.derived[fingerprint] = stored
            return picture

    def derived(self, image: Image, name: str) -> np.ndarray | None:
        """What `keep_derived` was given under that name, if it was made from the picture as it is now."""
        stored = read_cache(*self._derived_file(image, name))
        return stored["array"] if stored else None

    def keep_derived(self, image: Image, derived: dict[str, np.ndarray]) -> None:
        """What indexing made of a picture: its sketch, its preview, and a descriptor's costly arrays."""
        for name, array in derived.items():
            if name == SKETCH:
                self.sketches.keep(image, array)
            else:
                write_cache(*self._derived_file(image, name), array=array)

    def _picture_key(self, image: Image) -> tuple[object, ...]:
        return image.id, image.status, image.rereadings, self.intensity_range(image.sample_type)

    def _derived_file(self, image: Image, fingerprint: str) -> tuple[Path, str]:
        # Only a file's first page has a fingerprint.
        content = image.fingerprint or f"{image.page} {image.modified} {image.touched}"
        made_from = f"{content} {image.size} {self.intensity_range(image.sample_type)}"
        made_from += f" {image.rereadings}" if image.rereadings else ""
        return self._arrays / fingerprint / "pictures" / f"{image.key}.npz", made_from

    def _decode(self, image: Image) -> Picture:
        pixels = read_image(image.file, image.page)
        if image.width and pixels.shape[:2] != (image.height, image.width):
            raise InputError(f"{image.path} has changed since it was indexed; rescan the library.")
        picture, key = Picture(pixels, self.intensity_range(pixels.dtype.name)), self._picture_key(image)
        with self._lock:
            self._pictures[key] = picture
            held = sum(kept.nbytes for kept in self._pictures.values())
            while len(self._pictures) > 1 and (held > _PICTURE_BYTES or len(self._pictures) > 500):
                held -= self._pictures.popitem(last=False)[1].nbytes
        return picture
