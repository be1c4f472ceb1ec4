"""Exporting regions: what every format's writer is given, and saving what it returns."""

import math
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.base.threads import map_watched
from gdl_gui.formats.annotations.document import Stamp
from gdl_gui.formats.annotations.output import distinct_names, folded, refuse_existing, write_file
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.table import WRITABLE
from gdl_gui.regions.boxes import Box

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


def write_annotations(
    format: str,
    out: Path,
    images: Sequence[ExportImage],
    regions: Sequence[ExportRegion],
    classes: Mapping[str, int],
    library_id: str,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Exports regions in one format, and returns every file written.

    Args:
        format: The name of a row of the table that has a title and a module.
        out: The file to write if that row has a suffix, or else the folder.
        images: Images to list even if they have no regions.
        regions: The boxes, each with its image and label.
        classes: The class numbers to keep, by label. Other labels get the next ones.
        library_id: Stamped on the export, so that this library does not read it back.
        overwrite: If false, nothing is written and `WouldOverwrite` is raised when any target exists.
        progress: Called as the work goes on; it cancels by raising.
    """
    if format not in WRITABLE:
        raise InputError(
            f"There is no annotation format {format!r}; choose from {', '.join(sorted(WRITABLE))}."
        )
    row = WRITABLE[format]
    # NumPy's integers, which a box may hold, cannot be written as JSON.
    regions = [
        region._replace(box=Box(*map(int, region.box))) for region in paced(regions, WRITING, progress)
    ]
    by_image: dict[ExportImage, list[ExportRegion]] = {image: [] for image in images}
    for region in regions:
        by_image.setdefault(region.image, []).append(region)
    numbers = _class_numbers(classes, (region.label for region in regions), row.first_class)
    files: Files = row.load().write(Export(out, regions, by_image, numbers, library_id, progress))
    if not overwrite:
        refuse_existing(files)
    targets = list(files)
    # The first may be a manifest, which must be there before the rest. They mostly wait for the disk.
    for some in (targets[:1], targets[1:]):
        map_watched(lambda target, _: write_file(target, files[target]), some, "Saving files", progress)
    return targets


def _class_numbers(given: Mapping[str, int], labels: Iterable[str], first: int) -> dict[str, int]:
    """In order of number. Of two labels that came with one number, the first keeps it."""
    owners: dict[int, str] = {}
    for label, number in given.items():
        owners.setdefault(number, label)
    unnumbered = sorted({*given, *labels} - set(owners.values()), key=lambda label: (not label, label))
    owners.update(enumerate(unnumbered, max(owners, default=first - 1) + 1))
    return {label: number for number, label in sorted(owners.items())}
