"""What a library holds, and the names by which callers point at it: a part of `Library`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from gdl_gui.base.arguments import PATH, WHOLE_NUMBER, require
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike
from gdl_gui.counting.counter import Counter
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.last_view import LastView
from gdl_gui.finding.marked_searches import MarkedSearches
from gdl_gui.finding.queries import Queries
from gdl_gui.indexing.state import IndexState
from gdl_gui.inspection.atlas import Atoms
from gdl_gui.inspection.calibrating import calibrate
from gdl_gui.inspection.pictures import Pictures
from gdl_gui.labelling.boxes import Boxes
from gdl_gui.labelling.curating import Curation
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.records import Image, Problem, Region
from gdl_gui.storage.problems import all_problems
from gdl_gui.storage.store import Store

Images = PathLike | Image | Iterable[PathLike | Image]
# A region, a hit, or the id of either.
RegionLike = Any


def _id_of(region: RegionLike) -> str:
    named = region.region if isinstance(region, Hit) else region
    if not isinstance(named, str | Region):
        raise InputError(f"Expected a region, a hit or an id, not {type(named).__name__}.")
    return named if isinstance(named, str) else named.id


class Contents:
    def __init__(self, path: PathLike) -> None:
        require(PATH, path=path)
        store = self.store = Store(Path(path).expanduser())
        self.path = store.folder
        self.pictures, self.boxes = Pictures(store), Boxes(store)
        self.queries, self.state = Queries(store), IndexState(store)
        self.marked_searches, self.last_view = MarkedSearches(store), LastView(store)
        self.curation = Curation(store)
        self.atoms = Atoms(store, _id_of)
        self._cache = SearchCache(store)
        self.counter = Counter(store, self._cache)
        self.measuring = Measuring(store, self.counter.rules)

    def close(self) -> None:
        """Releases its files. Leaving a `with` block does this too."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def folders(self) -> list[Path]:
        """The image folders, or the files that matrices came from."""
        return list(self.store.images.roots())

    def images(self, missing: bool = False) -> list[Image]:
        """The readable images and matrices that are not excluded; with `missing`, those whose files went."""
        return [image for image in self.pictures.all() if (image.missing if missing else image.is_usable)]

    def regions(self, windows: bool = True) -> list[Region]:
        """Every saved box, on missing and excluded images too; with `windows`, then the indexed ones."""
        snapshot = self.store.space.snapshot()
        saved = [Region(snapshot.images[one.image], *one[1:]) for one in self.store.labels.saved()]
        rows = snapshot.listed_rows()[len(snapshot.saved_rows) :] if windows else np.empty(0, np.int64)
        return saved + snapshot.regions(rows)

    def region(self, region: RegionLike) -> Region:
        """`region`, which is a region, a hit or an id, with the label that it has now."""
        return self.store.region(_id_of(region))

    def problems(self) -> list[Problem]:
        """The files that could not be used or whose boxes need a look, each with `root`, `path`, `reason`."""
        refit = self.state.proposed_refit
        advice = f"{refit} Until you agree, with index --refit or in the window, all stays as it is."
        return [Problem(root, ".", advice) for root in self.folders()[:1] if refit] + all_problems(self.store)

    def _regions(self, regions: RegionLike | Iterable[RegionLike]) -> list[Region]:
        is_one = isinstance(regions, str | Region | Hit) or not isinstance(regions, Iterable)
        return self.store.regions(map(_id_of, [regions] if is_one else regions))

    def _picture_at(self, path: PathLike | Image, page: int) -> Image:
        require(WHOLE_NUMBER, page=page)
        if isinstance(path, Image):
            return self._picture_at(path.file, path.page)
        found = self.pictures.at(Path(path), page) if isinstance(path, str | os.PathLike) else None
        if found and found.problem and not found.missing:
            raise InputError(found.problem)
        if found is None or not found.is_readable or found.is_matrix:
            raise InputError(f"{path} is not the path of one of this library's pictures.")
        return found

    def calibrations(self, images: Images | None = None) -> dict[Image, Calibration]:
        """Each picture's `pixel_size`, `unit` and `channel_names`: as typed, or else as its file states them.

        images: paths as for `draw`, which stand for all their pages, or some of `images()`. Default: all.
        """
        chosen = self.images() if images is None else self._pages_of(images)
        return {image: self.pictures.calibration(image) for image in chosen}

    def calibrate(
        self,
        pixel_size: float | tuple[float, float] | None = None,
        unit: str | None = None,
        channel_names: Sequence[str] | None = None,
        *,
        images: Images | None = None,
        clear: bool = False,
    ) -> None:
        """Types a pixel size or channel names, which win over the files' own. What is not given stays.

        pixel_size: the side of a pixel, or its width and height.
        unit: that of `pixel_size`: nm, µm (or um), mm, cm, m, km, in or ft.
        channel_names: one for each channel. An empty one leaves that channel's name to the file.
        images: as for `calibrations`. With none, it holds for every picture that has nothing of its own.
        clear: first forgets what was typed for those images, or with none, what was typed for all.
        """
        chosen = None if images is None else self._pages_of(images)
        calibrate(self.store, chosen, pixel_size, unit, channel_names, clear)

    def _pages_of(self, images: Images) -> list[Image]:
        is_one = isinstance(images, Image | str) or not isinstance(images, Iterable)
        given: list[Any] = [images] if is_one else list(cast(Iterable[Any], images))
        ids = {self._picture_at(one, 0).id for one in given if isinstance(one, Image)}
        files = {self._picture_at(one, 0).file for one in given if not isinstance(one, Image)}
        readable = (image for image in self.pictures.all() if image.is_readable)
        return [image for image in readable if image.id in ids or image.file in files]
