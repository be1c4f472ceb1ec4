"""Tiny copies of pictures, by which an edited picture is told from another one under the same name."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import Picture, as_grey
from gdl_gui.formats.images import read_headers, read_image
from gdl_gui.regions.records import Image
from gdl_gui.storage.database import Database

# Its name among the arrays that indexing derives from a picture.
SKETCH = "sketch"

_SIDE = 32
# Correlations of two sketches' detail. Unrelated pictures stay well below the first.
_PERHAPS_EDITED, _SURELY_EDITED = 0.6, 0.9
# A file that was missing may have been on another card, filled by the same camera from the same place.
_BARELY_TOUCHED = 0.98


class Verdict(NamedTuple):
    # Whether the boxes stay on the file.
    is_same: bool
    # Why the user should look at them, if so.
    doubt: str = ""


def sketch_of(picture: Picture) -> np.ndarray:
    """(32, 32) uint8, stretched from its darkest to its brightest."""
    level = max(0, (min(picture.width, picture.height) // (2 * _SIDE)).bit_length() - 1)
    small = _squared(as_grey(picture.unit_crop(level, slice(None), slice(None))))
    return np.rint((small - small.min()) * 255 / max(float(np.ptp(small)), 1e-12)).astype(np.uint8)


class Sketches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, image: Image, sketch: np.ndarray) -> None:
        seen = image.fingerprint, image.size, image.width, image.height
        self._database.write(
            "REPLACE INTO sketches VALUES (?, ?, ?, ?, ?, ?)", image.id, *seen, sketch.tobytes()
        )

    def fill_in(self, images: Mapping[int, Image], progress: Progress) -> None:
        """For the pictures that the user worked on, in a library that was indexed without sketches."""
        rows = self._database.read(
            "SELECT image FROM edits UNION SELECT image FROM checks EXCEPT SELECT image FROM sketches"
        )
        lacking = [one for (id,) in rows if (one := images.get(id)) and one.is_readable and not one.is_matrix]
        for done, image in enumerate(lacking):
            progress(Step("Reading labelled pictures", done, len(lacking)))
            with suppress(InputError):
                self.keep(image, sketch_of(Picture(read_image(image.file, image.page))))

    def last_seen(self, image: Image) -> dict[str, Any]:
        """For a record whose file could not be read lately, the fields by which it is known if it returns."""
        names = "fingerprint", "size", "width", "height"
        query = f"SELECT {', '.join(names)} FROM sketches WHERE image = ?"
        rows = self._database.read(query, image.id) if image.problem else []
        return dict(zip(names, rows[0], strict=True)) if rows else {}

    def judge(self, pages: Sequence[Image], progress: Progress) -> Verdict:
        """Compares the labelled pages of one file with what its name holds now. The least alike decides."""
        try:
            count = len(read_headers(pages[0].file))
            verdicts = [self._judge_page(page, progress) for page in pages if page.page < count]
        except InputError:
            # The sketch stays, so a damaged file is judged once it can be read.
            return Verdict(not pages[0].missing)
        return min(
            verdicts, key=lambda one: (one.is_same, not one.doubt), default=Verdict(not pages[0].missing)
        )

    def note_doubt(self, image: Image, reason: str) -> None:
        """It stands until the user settles it, or the file is again what it was before the first doubt."""
        if reason:
            self._database.write(
                "DELETE FROM doubts WHERE image = ? AND fingerprint = ?", image.id, image.fingerprint
            )
            self._database.write(
                "INSERT OR IGNORE INTO doubts VALUES (?, ?, ?)", image.id, image.fingerprint, reason
            )

    def doubts(self) -> dict[int, str]:
        """By image, for the files that are there and still in doubt."""
        return dict(
            self._database.read(
                "SELECT image, reason FROM doubts JOIN images ON id = image"
                " WHERE NOT missing AND (doubts.fingerprint != images.fingerprint OR doubts.fingerprint = '')"
            )
        )

    def settle_doubt(self, image: int) -> None:
        self._database.write("DELETE FROM doubts WHERE image = ?", image)

    def _judge_page(self, image: Image, progress: Progress) -> Verdict:
        rows = self._database.read("SELECT width, height, pixels FROM sketches WHERE image = ?", image.id)
        if not rows:
            return Verdict(not image.missing, "The file has changed, and may be another picture.")
        ((width, height, pixels),) = rows
        picture = Picture(read_image(image.file, image.page, progress=progress))
        old, new = np.frombuffer(pixels, np.uint8).reshape(_SIDE, _SIDE), sketch_of(picture)
        likeness, is_resized = _likeness(old, new), (width, height) != (picture.width, picture.height)
        if image.missing:
            return Verdict(likeness >= _BARELY_TOUCHED and not is_resized)
        if not is_resized:
            doubt = (
                "" if likeness >= _SURELY_EDITED else "The file has changed much, and may be another picture."
            )
            return Verdict(likeness >= _PERHAPS_EDITED, doubt)
        # Cutting or padding it at the right or the bottom leaves every box where it belongs.
        shared = np.minimum((width, height), (picture.width, picture.height))
        corners = (
            _corner(old, shared / (width, height)),
            _corner(new, shared / (picture.width, picture.height)),
        )
        return Verdict(
            max(likeness, _likeness(*corners)) >= _PERHAPS_EDITED,
            f"It was {width}×{height} when it was labelled, so its boxes may be misplaced.",
        )


def _squared(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _corner(sketch: np.ndarray, shares: np.ndarray) -> np.ndarray:
    columns, rows = np.maximum(np.rint(shares * _SIDE), 1).astype(int)
    return _squared(sketch[:rows, :columns])


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """Broad shading is left out, since all pictures from one microscope share it. A negative is alike."""
    one, other = (
        (cv2.GaussianBlur(grey, (0, 0), 0.6) - cv2.GaussianBlur(grey, (0, 0), 3)).ravel()
        for grey in (first.astype(np.float32), second.astype(np.float32))
    )
    lengths = float(np.linalg.norm(one) * np.linalg.norm(other))
    return abs(float(one @ other)) / lengths if lengths > 1 else float(np.array_equal(first, second))
