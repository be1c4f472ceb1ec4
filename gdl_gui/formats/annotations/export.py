"""What every format's writer is given."""

import math
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations.output import distinct_names, folded
from gdl_gui.formats.annotations.pacing import WRITING
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.stamp import Stamp

Files = dict[Path, bytes]


@dataclass
class Export:
    out: Path
    regions: list[ExportRegion]
    by_image: dict[ExportImage, list[ExportRegion]]
    # Every label in use has a number of its own here, the empty label too.
    classes: dict[str, int]
    library_id: str
    progress: Progress

    def stamp(self, image: ExportImage, target: Path) -> Stamp:
        try:
            link = Path(os.path.relpath(image.file, target.parent))
        except ValueError:  # On Windows no relative path leads to another drive.
            link = image.file
        return Stamp(self.library_id, image.path, link.as_posix(), image.page)

    def sidecars(
        self, suffix: str, place: Callable[[list[str]], list[str]] = list
    ) -> Iterator[tuple[Path, ExportImage, list[ExportRegion]]]:
        """A file for each image, in folders that `place` derives from the image's own."""
        stems = Counter(folded(posixpath.splitext(path)[0]) for path in {i.path for i in self.by_image})
        names = []
        for image in self.by_image:
            stem = posixpath.splitext(image.path)[0]
            name = stem if stems[folded(stem)] == 1 else image.path
            *folders, leaf = (name + (f".page{image.page}" if image.page else "")).split("/")
            names.append("/".join([*place([part for part in folders if part not in ("", "..")]), leaf]))
        for name, (image, regions) in zip(distinct_names(names), self.by_image.items(), strict=True):
            self.progress(WRITING)
            yield self.out / (name + suffix), image, regions


def measurements(region: ExportRegion) -> dict[str, float]:
    """The distance and score, where there are any; JSON has no way to write an infinite one."""
    values = {"distance": region.distance, "score": region.score}
    return {
        name: float(value) for name, value in values.items() if value is not None and math.isfinite(value)
    }
