"""Exporting regions: what every format's writer is given, and saving what it returns."""

import math
import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.threads import map_watched
from gdl_gui.formats.annotations.destination import Destination, Terms
from gdl_gui.formats.annotations.document import Stamp, digest_of, digest_of_outlines
from gdl_gui.formats.annotations.numbering import numbered
from gdl_gui.formats.annotations.output import distinct_names, folded, shortened
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.table import WRITABLE, Format
from gdl_gui.formats.images import stack_position
from gdl_gui.formats.tiff import Position
from gdl_gui.regions.boxes import Box

Files = dict[Path, bytes]
# The content of a picture's file: as it is stored if the flag is set, or else as an 8-bit PNG.
PictureBytes = Callable[[ExportImage, bool], bytes]


@dataclass
class Export:
    out: Path
    # Where pictures go: `out`, or a folder beside it if that is a file.
    folder: Path
    regions: list[ExportRegion]
    by_image: dict[ExportImage, list[ExportRegion]]
    # Every label in use has a number of its own here, the empty label too.
    classes: dict[str, int]
    library_id: str
    progress: Progress
    # Why pictures could not be read. The writer is called again whenever this has grown.
    unreadable: dict[ExportImage, str] = field(default_factory=dict)
    # What a writer adds to: the pictures to save, each with whether it is copied as it is; the image that
    # each file stands for; and sentences for the user.
    pictures: dict[Path, tuple[ExportImage, bool]] = field(default_factory=dict)
    subjects: dict[Path, ExportImage] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def stamp(
        self,
        image: ExportImage,
        target: Path,
        copy: Path | None = None,
        regions: Sequence[ExportRegion] | None = None,
    ) -> Stamp:
        """For `image` in the file `target`. `copy` is the picture that is exported for it, if any.

        regions: what the file holds, if the format could not take the image's own as they are.
        """
        regions = self.by_image[image] if regions is None else regions
        digests = self._digests_of_all if target == self.out else _digests(regions)
        link, copy_link = link_to(image.file, target.parent), link_to(copy, target.parent) if copy else ""
        return Stamp(self.library_id, image.path, link, image.page, copy_link, *digests)

    def position(self, image: ExportImage) -> Position:
        """The series, slice and time point of a page, for microscopy viewers."""
        if not image.page:
            return Position(0, 0, 0)
        try:
            position = stack_position(image.file, image.page)
        except InputError as error:
            position = Position(0, 0, image.page)
            self.notes.append(f"{image.title} is taken for a time point, though it may be a slice. {error}")
        if position.series:
            self.notes.append(
                f"{image.title} is in series {position.series + 1} of its file; import it there."
            )
        return position

    def names(self, place: Callable[[list[str]], list[str]] = list) -> dict[ExportImage, str]:
        """A path without a suffix for each image, in folders that `place` derives from the image's own."""
        stems = Counter(folded(posixpath.splitext(path)[0]) for path in {i.path for i in self.by_image})
        names = []
        for image in self.by_image:
            stem = posixpath.splitext(image.path)[0]
            *folders, whole = (stem if stems[folded(stem)] == 1 else image.path).split("/")
            if (leaf := shortened(whole)) != whole:
                self.notes.append(f"The name of {image.title} is too long, so it is exported as {leaf}.")
            leaf += f".page{image.page}" if image.page else ""
            names.append("/".join([*place([part for part in folders if part not in ("", "..")]), leaf]))
        return dict(zip(self.by_image, distinct_names(names), strict=True))

    def sidecars(self, suffix: str) -> Iterator[tuple[Path, ExportImage, list[ExportRegion]]]:
        """A file with this `suffix` for each image, in folders like the image's own."""
        for image, name in self.names().items():
            self.progress(WRITING)
            self.subjects[target := self.out / (name + suffix)] = image
            yield target, image, self.by_image[image]

    def add_picture(self, image: ExportImage, target: Path, as_stored: bool = False) -> Path:
        """Has `image` saved as `target`, and returns that. It is an 8-bit PNG unless `as_stored`."""
        if os.path.realpath(target) != os.path.realpath(image.file):
            self.pictures[target], self.subjects[target] = (image, as_stored), image
        return target

    @cached_property
    def _digests_of_all(self) -> tuple[str, ...]:
        return _digests(self.regions)


def link_to(file: Path, folder: Path) -> str:
    """The path that leads from `folder` to `file`, with "/"."""
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:  # On Windows no relative path leads to another drive.
        return file.as_posix()


def measurements(region: ExportRegion) -> dict[str, float]:
    """The confidence, distance and score, if any; JSON has no way to write an infinite one."""
    values = {"confidence": region.confidence, "distance": region.distance, "score": region.score}
    return {
        name: float(value) for name, value in values.items() if value is not None and math.isfinite(value)
    }


def write_annotations(
    format: str,
    out: Path,
    images: Sequence[ExportImage],
    regions: Sequence[ExportRegion],
    classes: Mapping[str, int],
    terms: Terms,
    picture_bytes: PictureBytes | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Exports regions in one format, and returns the files of annotations that were written.

    Args:
        format: The name of a row of the table that has a title and a module.
        out: The file to write if that row has a suffix, or else the folder.
        images: Images to list even if they have no regions.
        regions: The boxes, each with its image and label.
        classes: The class numbers to keep, by label. Other labels get the next ones.
        terms: What may be replaced. It gains notes, and the pictures that could not be read.
        picture_bytes: Gives the pictures that the format needs, or raises `InputError`. With none, only
            annotations are written.
        progress: Called as the work goes on; it cancels by raising.
    """
    if format not in WRITABLE:
        raise InputError(
            f"There is no annotation format {format!r}; choose from {', '.join(sorted(WRITABLE))}."
        )
    row = WRITABLE[format]
    regions = [_prepared(region, row) for region in paced(regions, WRITING, progress)]
    by_image: dict[ExportImage, list[ExportRegion]] = {image: [] for image in images}
    for region in regions:
        by_image.setdefault(region.image, []).append(region)
    numbers = numbered(classes, (region.label for region in regions), row.first_class)
    folder = out.with_name(f"{shortened(out.name)}-pages") if row.suffix else out
    destination, subjects = Destination(folder, format, terms), {image.title for image in by_image}
    unreadable: dict[ExportImage, str] = {}
    saved: set[Path] = set()
    while True:
        export = Export(
            out, folder, regions, by_image, numbers, terms.library_id, progress, unreadable.copy()
        )
        files: Files = row.load().write(export)
        pictures = export.pictures if picture_bytes else {}
        destination.make_way([*files, *pictures], subjects)
        for done, (target, (image, as_stored)) in enumerate(pictures.items()):
            progress(Step("Saving pictures", done, len(pictures)))
            if picture_bytes and target not in saved and image not in unreadable:
                try:
                    content = picture_bytes(image, as_stored)
                except InputError as error:
                    unreadable[image] = str(error)
                    continue
                destination.write(target, content, image.title)
                saved.add(target)
        if unreadable == export.unreadable:
            break
    _save(files, export, destination)
    terms.left_out |= {image.title for image in unreadable}
    terms.notes += [*(f"{one.title} is left out. {why}" for one, why in unreadable.items()), *export.notes]
    destination.tidy([*files, *pictures], subjects)
    return list(files)


def _save(files: Files, export: Export, destination: Destination) -> None:
    def save(target: Path, _: Progress) -> None:
        image = export.subjects.get(target)
        destination.write(target, files[target], image.title if image else "")

    targets = list(files)
    # The first may be a manifest, which must be there before the rest. They mostly wait for the disk.
    for some in (targets[:1], targets[1:]):
        map_watched(save, some, "Saving files", export.progress)


def _prepared(region: ExportRegion, row: Format) -> ExportRegion:
    # NumPy's integers, which a box may hold, cannot be written as JSON.
    box, outline = Box(*map(int, region.box)), region.outline if row.wants_outlines else None
    if outline and (outline.width, outline.height) != box[2:]:
        # The box was cut to a picture that has shrunk.
        outline = outline.reframed(box._replace(w=outline.width, h=outline.height), box)
    region = region._replace(box=box, outline=outline if outline and outline.mask.any() else None)
    return region.outlined() if region.outline and not row.holds_boxes else region


def _digests(regions: Sequence[ExportRegion]) -> tuple[str, ...]:
    """The last fields of a stamp."""
    boxes = digest_of((one.image.path, one.image.page, one.box, one.label) for one in regions)
    outlines = [(one.image.path, one.image.page, one.box, one.outline) for one in regions if one.outline]
    if not outlines:
        return (boxes,)
    return boxes, digest_of_outlines(outlines), "yes" * (len(outlines) == len(regions))
