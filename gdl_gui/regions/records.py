"""What a library holds, as plain values."""

from pathlib import Path
from typing import NamedTuple

from gdl_gui.regions.boxes import Box

SOURCES = ("annotation", "drawn", "window", "whole", "refined")


class Status(NamedTuple):
    size: int
    modified: int
    # The system's own time stamp, which tells apart files that an archive gave one size and date.
    touched: int


class Image(NamedTuple):
    """One page of one file, or one imported matrix. Its width is 0 until the file has been looked into."""

    id: int
    # Given once, from the path it then had; it survives renaming.
    key: str
    root: Path
    path: str
    page: int
    size: int
    modified: int
    fingerprint: str
    width: int
    height: int
    orientation: int
    sample_type: str
    channels: int
    missing: bool
    # Renamed without its annotation file.
    moved: bool
    touched: int
    # Why it cannot be read, if so.
    problem: str
    # By the user, from searches, counts and exports. It is still indexed, and keeps its boxes.
    excluded: bool = False
    # How often the same file has come to give other pixels, as by a new no-data value. Caches go by it too.
    rereadings: int = 0

    @property
    def file(self) -> Path:
        return self.root / self.path

    @property
    def status(self) -> Status:
        return Status(self.size, self.modified, self.touched)

    @property
    def whole(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def is_matrix(self) -> bool:
        return self.sample_type == "matrix"

    @property
    def is_readable(self) -> bool:
        return self.width > 0 and not self.missing and not self.problem

    @property
    def is_usable(self) -> bool:
        return self.is_readable and not self.excluded

    @property
    def title(self) -> str:
        return f"{self.path} [{self.page}]" if self.page and not self.is_matrix else self.path

    def has_same_pixels(self, other: "Image") -> bool:
        """Whether the file was left unchanged between two records of one image."""
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        return (self.size, self.modified) == (other.size, other.modified)

    def contains(self, box: Box) -> bool:
        """Whether `box` has an area, and lies wholly within the image."""
        return 0 <= box.x < box.x + box.w <= self.width and 0 <= box.y < box.y + box.h <= self.height


class Region(NamedTuple):
    image: Image
    box: Box
    label: str = ""
    source: str = "drawn"

    @property
    def id(self) -> str:
        """It spells out the box, so any box has one, stored or not."""
        return "-".join(map(str, (self.image.key, *self.box)))


class Problem(NamedTuple):
    root: Path
    path: str
    reason: str
