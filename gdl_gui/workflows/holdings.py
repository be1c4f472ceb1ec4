"""What a library holds, and the changes that can be made to it."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.boxes import Box, clipped_boxes
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.library.labels import Edit
from gdl_gui.library.locations import default_library, existing_folder, library_named_by
from gdl_gui.library.records import Image, Problem, Region
from gdl_gui.library.store import Store
from gdl_gui.workflows import importing, indexing, labelling, training
from gdl_gui.workflows.arguments import checked, paths_among, refuse_unknown, with_checked_methods
from gdl_gui.workflows.hits import Hit
from gdl_gui.workflows.scanning import scan
from gdl_gui.workflows.settings import check_settings

# A region, a hit, or the id of either.
RegionLike = Any


@with_checked_methods
class Holdings:
    """Folders, images, boxes and labels. `Library` adds all that is done with them."""

    def __init__(self, path: PathLike) -> None:
        self.store = Store(Path(path).expanduser())
        self.path = self.store.folder

    @classmethod
    @checked
    def open(cls, path: PathLike) -> Self:
        """An existing library, named by its own folder or by the image folder it was made for."""
        return cls(library_named_by(path))

    @classmethod
    @checked
    def of_folder(cls, folder: PathLike) -> Self:
        """The library that the window uses for an image folder, in the user's data directory."""
        library = cls(default_library(existing_folder(folder)))
        library.add_folder(folder)
        return library

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Indexing

    def add_folder(self, folder: PathLike) -> None:
        if self.store.matrix_side:
            raise InputError("This library holds imported matrices, so pictures need one of their own.")
        self.store.images.add_root(existing_folder(folder))

    def index(
        self,
        *folders: PathLike | Iterable[PathLike],
        progress: Progress = silent,
        executor: Executor | None = None,
        confirm: Callable[[indexing.Estimate], None] | None = None,
        **settings: Any,
    ) -> Self:
        """Adds folders, rescans all of them, indexes what is new or changed, and trains a first dictionary.

        The settings `descriptor`, `regions`, `density` and `intensity_range` are remembered. `confirm` hears
        how much there is to do before it starts, and may raise `Cancelled`.
        """
        refuse_unknown(settings, self.index, check_settings)
        settings = check_settings(**settings)
        with self.store.database.transaction():
            for folder in paths_among(folders):
                self.add_folder(folder)
            for name, value in settings.items():
                self.store.database.set_setting(name, value)
        if not self.store.matrix_side:
            scan(self.store, progress)
        if confirm:
            confirm(indexing.estimate(self.store, indexing.pending_work(self.store)))
        self.catch_up(progress, executor)
        space = self.store.space
        space.rows.compact()
        if space.needs_dictionary():
            training.train(space, DictionaryLearner(), progress, automatic=True)
        elif len(space.snapshot().factors):
            space.save_caches(progress)
        return self

    def catch_up(self, progress: Progress = silent, executor: Executor | None = None) -> None:
        """Describes known images and saved boxes that have no matrix yet, without looking for new files."""
        if self.store.matrix_side:
            importing.index_matrices(self.store, progress)
        else:
            indexing.describe_pending(self.store, indexing.pending_work(self.store), progress, executor)

    def describe_new_boxes(self, progress: Progress = silent) -> None:
        """As `catch_up`, but only for boxes saved on images that are indexed already."""
        indexing.describe_pending(
            self.store, [one for one in indexing.pending_work(self.store) if not one.recipe], progress
        )

    def import_matrices(
        self,
        source: Any,
        labels: Any = None,
        names: Any = None,
        *,
        variable: str | None = None,
        shrinkage: float = 0.0,
        progress: Progress = silent,
    ) -> Self:
        """Adds an (n, p, p) array, or the stack in a .npy, .npz or .mat file. It never shrinks unasked."""
        importing.import_matrices(self.store, source, labels, names, variable, shrinkage, progress)
        return self.index(progress=progress)

    def relink(self, new: PathLike, old: PathLike | None = None, progress: Progress = silent) -> Self:
        """Says where a folder has moved to. `old` is needed only if it could be one of several."""
        gone = [root for root in self.folders() if not root.is_dir()] or self.folders()
        if old is None and len(gone) != 1:
            raise InputError(f"Say which folder has moved: {', '.join(map(str, gone))}.")
        self.store.images.relink(
            gone[0] if old is None else Path(old).expanduser().resolve(), existing_folder(new)
        )
        return self.index(progress=progress)

    # Contents

    def folders(self) -> list[Path]:
        return list(self.store.images.roots())

    def images(self, missing: bool = False) -> list[Image]:
        """The readable images, or else those whose files have gone."""
        return [image for image in self.store.images.all() if (image.missing if missing else image.is_usable)]

    def regions(self, windows: bool = True) -> list[Region]:
        """Every saved box, those of missing images too; then whole images and windows, if wanted."""
        snapshot = self.store.space.snapshot()
        saved = [Region(snapshot.images[one.image], *one[1:]) for one in self.store.labels.saved()]
        rows = snapshot.listed_rows()[len(snapshot.saved_rows) :] if windows else np.empty(0, np.int64)
        return saved + snapshot.regions(rows)

    def region(self, region: RegionLike) -> Region:
        named = region.region if isinstance(region, Hit) else region
        if not isinstance(named, str | Region):
            raise InputError(f"Expected a region, a hit or an id, not {type(named).__name__}.")
        return self.store.region(named if isinstance(named, str) else named.id)

    def _regions(self, regions: RegionLike | Iterable[RegionLike]) -> list[Region]:
        is_one = isinstance(regions, str | Region | Hit) or not isinstance(regions, Iterable)
        return list(map(self.region, [regions] if is_one else regions))

    def problems(self) -> list[Problem]:
        return self.store.images.problems()

    # Boxes and labels

    def draw(self, image: PathLike, box: Sequence[float], label: str = "", page: int = 0) -> Region:
        found = self.store.images.at(Path(image), page) if isinstance(image, str | os.PathLike) else None
        if found is None or not found.is_usable or found.is_matrix:
            raise InputError(f"{image} is not the path of one of this library's pictures.")
        if len(boxes := clipped_boxes(box, found.width, found.height)) != 1:
            raise InputError(f"Draw one box at a time, not {len(boxes)}.")
        region = Region(found, Box._make(boxes[0].tolist()), label.strip())
        self.store.labels.apply([Edit.saving(region)])
        return region

    def label(self, regions: Iterable[RegionLike], label: str) -> None:
        self.store.labels.apply(labelling.labelling(self.store, self._regions(regions), label))

    def delete(self, regions: Iterable[RegionLike]) -> None:
        self.store.labels.apply([Edit.deleting(region) for region in self._regions(regions)])
