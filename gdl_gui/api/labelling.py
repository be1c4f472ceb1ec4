"""Boxes, labels, checks, and what Review finds: a part of `Library`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from gdl_gui.api.contents import Images, RegionLike
from gdl_gui.api.indexing import Indexing
from gdl_gui.base.arguments import TEXT, WHOLE_NUMBER, require, require_or_none
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.base.progress import Progress, silent
from gdl_gui.labelling import checking, duplicates, suggestions
from gdl_gui.labelling.curating import Finding
from gdl_gui.labelling.doubled import Doubled, doubled_boxes
from gdl_gui.regions.boxes import Box, clipped_boxes
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Image, Region


class Labelling(Indexing):
    def draw(self, image: PathLike | Image, box: Sequence[float], label: str = "", page: int = 0) -> Region:
        """Saves a box, and returns it.

        image: the picture's path, as a file or relative to its indexed folder, or one of `images()`.
        box: cut to the picture if it reaches outside.
        label: may be empty. A box that is saved already then keeps its own.
        page: of a multi-page file, from 0.
        """
        require(TEXT, label=label)
        found = self._picture_at(image, page)
        if len(boxes := clipped_boxes(box, found.width, found.height)) != 1:
            raise InputError(f"Draw one box at a time, not {len(boxes)}.")
        region = Region(found, Box._make(boxes[0].tolist()), self.boxes.label_named(label))
        self.boxes.apply(self.boxes.drawing(region))
        return self.boxes.exactly_at(region) or region

    def label(self, regions: Iterable[RegionLike], label: str) -> None:
        """Saves `regions` (regions, hits or ids) under `label`. An empty one takes the label away.

        A saved box that only overlaps one of them keeps its own label.
        """
        require(TEXT, label=label)
        self.boxes.apply(self.boxes.labelling(self._regions(regions), label))

    def delete(self, regions: Iterable[RegionLike]) -> None:
        """Removes the saved boxes `regions` (regions, hits or ids). Annotation files are left as they are."""
        self.boxes.apply([Edit.deleting(region) for region in self._regions(regions)])

    def delete_label(self, label: str) -> int:
        """Removes every saved box with `label`, and returns how many. Other classes keep their numbers."""
        require(TEXT, label=label)
        return len(self.boxes.apply(self.boxes.deleting_label(self.boxes.label_named(label))))

    def exclude(self, images: Images, excluded: bool = True, page: int | None = None) -> None:
        """Leaves pictures out of searches, counts, reviews and exports. Their files and boxes are kept.

        images: paths as for `draw`, names of matrices, or some of `images()` or `excluded()`.
        excluded: False takes them back in.
        page: of the multi-page files that are given by their paths, from 0. Default: all their pages.
        """
        require_or_none(WHOLE_NUMBER, page=page)
        is_one = isinstance(images, Image | str) or not isinstance(images, Iterable)
        ids, files = set(), set()
        for one in [images] if is_one else cast(Iterable[Any], images):
            if isinstance(one, Image):
                found = self.store.images.with_key(one.key)
            else:
                found = self.pictures.at(Path(one), page or 0) if isinstance(one, str | os.PathLike) else None
            if found is None:
                name = one.title if isinstance(one, Image) else one
                things = "matrices" if self.store.matrix_side else "pictures"
                raise InputError(f"{name} is not one of this library's {things}.")
            ids.add(found.id)
            if page is None and not isinstance(one, Image) and not found.is_matrix:
                files.add((found.root, found.path))
        ids |= {image.id for image in self.pictures.all() if (image.root, image.path) in files}
        self.curation.set_excluded(dict.fromkeys(ids, bool(excluded)))

    def excluded(self) -> list[Image]:
        """The pictures that `exclude` has left out, unless their files have gone."""
        return [image for image in self.pictures.all() if image.excluded and not image.missing]

    def check(
        self, image: PathLike | Image | list[PathLike | Image], checked: bool = True, page: int = 0
    ) -> None:
        """Records that a picture's saved boxes are complete, for the labels that exist now. It may have none.

        image: as for `draw`, or one of `images()`, or a list of either.
        checked: False takes the check away.
        page: of a multi-page file that is given by its path, from 0.
        """
        pictures = [self._picture_at(one, page) for one in (image if isinstance(image, list) else [image])]
        checking.set_checked(self.store, pictures, checked)

    def checked(self) -> dict[Image, set[str]]:
        """Each checked picture among `images()`, and the labels for which its saved boxes are complete."""
        return checking.checked_pictures(self.store)

    def suggest_label(self, region: RegionLike) -> suggestions.Suggestion | None:
        """The vote of the five labelled boxes nearest to `region`; None if nothing else is labelled."""
        self.catch_up()
        return next(iter(self.boxes.suggestions([self.region(region)])), None)

    def likely_mislabels(
        self, progress: Progress = silent, *, dismissed: bool | None = False
    ) -> list[suggestions.Suggestion]:
        """Labelled boxes whose neighbours mostly agree on another label, the surest first.

        dismissed: True lists those that were dismissed instead, and None lists both.
        """
        self.catch_up(progress)
        return self.curation.sifted(
            suggestions.likely_mislabels(self.store.space.snapshot(), progress), dismissed
        )

    def doubled_boxes(self, progress: Progress = silent, *, dismissed: bool | None = False) -> list[Doubled]:
        """Pairs of saved boxes that are probably on one object, the largest overlap first.

        dismissed: as for `likely_mislabels`.
        """
        return self.curation.sifted(doubled_boxes(self.store, progress), dismissed)

    def near_duplicates(
        self, progress: Progress = silent, *, dismissed: bool | None = False
    ) -> list[duplicates.Duplicate]:
        """Each image that is a copy of another, perhaps mirrored or cropped, the most alike first.

        dismissed: as for `likely_mislabels`.
        """
        return self.curation.sifted(duplicates.near_duplicates(self.store, progress), dismissed)

    def dismiss(self, findings: Finding | str | Iterable[Finding | str], dismissed: bool = True) -> None:
        """Takes false alarms off their lists.

        findings: entries of `likely_mislabels`, `doubled_boxes` or `near_duplicates`, or their ids.
        dismissed: False lists them again.
        """
        is_one = isinstance(findings, Finding | str) or not isinstance(findings, Iterable)
        given: list[Any] = [findings] if is_one else list(findings)
        ids = [one.id if isinstance(one, Finding) else str(one) for one in given]
        self.curation.set_dismissed(dict.fromkeys(ids, bool(dismissed)))
