"""What callers pass in and get back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.traits import Traits


class ImageInfo(NamedTuple):
    """An image under the root: its relative path with "/", upright size and EXIF orientation."""

    path: str
    width: int
    height: int
    orientation: int
    # The width and height of each page after the first.
    later_pages: tuple[tuple[int, int], ...] = ()


class Annotation(NamedTuple):
    """A box, upright and clipped, with the relative paths of its image and of the file that gave it."""

    image: str
    box: Box
    label: str
    file: str
    page: int = 0
    traits: Traits = Traits.NONE
    outline: Outline | None = None


@dataclass
class Reading:
    annotations: list[Annotation] = field(default_factory=list)
    # The paths and pages of the images that a file lists without any box.
    backgrounds: set[tuple[str, int]] = field(default_factory=set)
    # Label to class number, unused classes included. The first file to number a label decides.
    classes: dict[str, int] = field(default_factory=dict)
    # Relative path and a one-sentence reason, once for each file.
    problems: list[tuple[str, str]] = field(default_factory=list)
    # Files that could not be parsed at all, and so say nothing about the boxes they once held.
    unreadable: set[str] = field(default_factory=set)
    # Files passed over because this library exported them, possibly on top of the originals.
    own_exports: set[str] = field(default_factory=set)


class ExportImage(NamedTuple):
    """One page of an image. `path` is relative and, with `page`, unique; `file` is absolute."""

    path: str
    page: int
    width: int
    height: int
    file: Path
    # Of the whole file, if it is known.
    fingerprint: str = ""
    is_in_stack: bool = False

    @property
    def title(self) -> str:
        return f"{self.path} [{self.page}]" if self.page else self.path


class ExportRegion(NamedTuple):
    image: ExportImage
    id: str
    box: Box
    label: str
    distance: float | None = None
    score: float | None = None
    traits: Traits = Traits.NONE
    confidence: float | None = None
    # The size of the box. Without one, formats that hold outlines get the box itself.
    outline: Outline | None = None

    def outlined(self) -> "ExportRegion":
        """With an outline, if only that of its box, and with the smallest box round that."""
        mask = self.outline.mask if self.outline else np.ones((self.box.h, self.box.w), bool)
        box, outline = Outline.tight(mask, self.box.x, self.box.y)
        return self._replace(box=box, outline=outline)

    def parts(self) -> list[list[np.ndarray]]:
        """As `Outline.parts` gives them, but in the picture's coordinates."""
        x, y, w, h = self.box
        parts = self.outline.parts() if self.outline else [[np.array([(0, 0), (w, 0), (w, h), (0, h)])]]
        return [[ring + np.array([x, y]) for ring in part] for part in parts]
