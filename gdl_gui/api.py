"""The one way into a library, for Python, the command line and the window alike."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from gdl_gui.base.arguments import (
    FUNCTION,
    NUMBER,
    PATH,
    SEVERAL,
    TEXT,
    WHOLE_NUMBER,
    paths_among,
    refuse_unknown,
    require,
    require_or_none,
)
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, existing_folder, write_whole
from gdl_gui.base.progress import Progress, silent
from gdl_gui.counting.count import Count
from gdl_gui.counting.counter import Counter
from gdl_gui.dictionary.learner import DictionaryLearner
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.exporting.export import Exported, export
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.exporting.selection import Exportable, selection_of
from gdl_gui.exporting.tables import Measurements, measurements_of
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.last_view import LastView
from gdl_gui.finding.marked_searches import MarkedSearches
from gdl_gui.finding.pipeline import Pipeline, last_stage
from gdl_gui.finding.queries import Queries
from gdl_gui.finding.query import Filters, Query
from gdl_gui.finding.results import Results
from gdl_gui.finding.saved_searches import search_named, search_to_bytes
from gdl_gui.indexing import describing, importing, training, updating
from gdl_gui.indexing.choices import MATRIX_SUFFIXES
from gdl_gui.indexing.settings import check_settings
from gdl_gui.indexing.state import IndexState
from gdl_gui.inspection.atlas import Atoms
from gdl_gui.inspection.calibrating import calibrate
from gdl_gui.inspection.pictures import Pictures
from gdl_gui.labelling import checking, duplicates, metric_learning, suggestions
from gdl_gui.labelling.boxes import Boxes
from gdl_gui.labelling.curating import Curation, Finding
from gdl_gui.labelling.doubled import Doubled, doubled_boxes
from gdl_gui.learning.experiment import Outcome
from gdl_gui.learning.metric import LearningReport, Metric
from gdl_gui.regions.boxes import Box, clipped_boxes
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.records import Image, Problem, Region
from gdl_gui.search.evaluation import MethodScore, evaluate_factors
from gdl_gui.search.methods import DEFAULT_COVERAGE, METHODS, checked_method
from gdl_gui.storage.database import FILE_NAME
from gdl_gui.storage.handing_over import keep_boxes
from gdl_gui.storage.locations import default_library, is_library, library_named_by
from gdl_gui.storage.problems import all_problems
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable
from gdl_gui.storage.store import Store

# `Searchable` and `Snapshot` are the unchanging views of the index that `Library` hands out.
__all__ = ["Library", "Searchable", "Snapshot"]

# A region, a hit, or the id of either.
Images = PathLike | Image | Iterable[PathLike | Image]
RegionLike = Any

_MOST_EVALUATED = 50_000


def _id_of(region: RegionLike) -> str:
    named = region.region if isinstance(region, Hit) else region
    if not isinstance(named, str | Region):
        raise InputError(f"Expected a region, a hit or an id, not {type(named).__name__}.")
    return named if isinstance(named, str) else named.id


def _labels_among(labels: str | Iterable[str]) -> list[str]:
    named = [labels] if isinstance(labels, str) else list(labels)
    for label in named:
        require(TEXT, label=label)
    return list(dict.fromkeys(named))


class Library:
    """A searchable library in the folder `path`, which is made if need be. Image folders are only ever read.

    Methods that take `progress` call it with a `Step` as they go; raising `Cancelled` from it stops them.
    A box is x, y, w, h in whole pixels of the upright picture.

    An interactive front end needs smaller steps than a script does, and finds them in its attributes:
    `pictures` reads pixels and previews, `boxes` reads and edits saved boxes with undo, `queries` builds
    queries piece by piece, `marked_searches` keeps their marks, and `state` tells how the library is indexed.
    `atoms` names, shows and searches by the dictionary's atoms, and `counter` corrects and keeps a count.
    `measuring` outlines and measures one picture's objects, and `curation` excludes and dismisses with undo.
    `last_view` is where the window was closed. `store` is for the layers below.
    """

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

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """An existing library. `path` is its own folder, or the folder or file that it was made for."""
        require(PATH, path=path)
        return cls(library_named_by(path))

    @classmethod
    def of_folder(cls, folder: PathLike) -> Self:
        """The library that the window uses for the pictures in `folder`, in the user's data directory."""
        require(PATH, folder=folder)
        library = cls(default_library(existing_folder(folder)))
        library.add_folder(folder)
        return library

    @classmethod
    def of_anything(cls, path: Path, shrinkage: float = 0.0, progress: Progress = silent) -> Self:
        """The library for whatever the user points at. It indexes no pictures.

        path: a library, a file of matrices, a folder of pictures, or a file in one.
        shrinkage: as for `import_matrices`.
        """
        if is_library(path) or path.name == FILE_NAME:
            return cls.open(path)
        if not path.is_file():
            return cls.of_folder(path)
        if path.suffix.lower() not in MATRIX_SUFFIXES:
            return cls.of_folder(path.parent)
        matrices = importing.check_matrices(path, shrinkage=shrinkage)
        library = cls(default_library(path))
        try:
            return library.import_matrices(matrices, progress=progress)
        except BaseException:
            library.close()
            raise

    @staticmethod
    def default_path(*sources: PathLike) -> Path:
        """Where the library of `sources`, which are image folders or a matrix file, lives by default."""
        return default_library(*sources)

    def close(self) -> None:
        """Releases its files. Leaving a `with` block does this too."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Indexing

    def add_folder(self, folder: PathLike) -> None:
        """Makes the pictures in `folder` and below it part of the library, from the next `index` on."""
        require(PATH, folder=folder)
        if self.state.holds_matrices:
            raise InputError("This library holds imported matrices, so pictures need one of their own.")
        self.store.images.add_root(existing_folder(folder))

    def index(
        self,
        *folders: PathLike | Iterable[PathLike],
        progress: Progress = silent,
        executor: Executor | None = None,
        confirm: Callable[[describing.Estimate], None] | None = None,
        refit: bool | None = None,
        **settings: Any,
    ) -> Self:
        """Adds folders, rescans all of them, indexes what is new or changed, and trains a first dictionary.

        folders: image folders, or lists of them.
        executor: describes the pictures, in place of this machine's threads.
        confirm: hears how much there is to do before it starts, and may raise `Cancelled`.
        refit: True takes the channels and ranges that suit the pictures, even if a metric or a saved search
            was made with the old ones; False keeps the old ones, and stops `problems()` proposing these.
        settings, which are remembered:
            descriptor: the name of the recipe for a region's matrix.
            regions: "all", "whole" for whole pictures, or "annotations". Saved boxes are always indexed.
            density: the name of how many windows a picture gets.
            intensity_range: (low, high), the values of black and white in pictures deeper than 8 bits.
            channels: how many the descriptor takes, whatever the pictures have.
        """
        if refit not in (None, True, False):
            raise InputError(f"refit must be True, False or None, not {refit!r}.")
        require(FUNCTION, progress=progress)
        require_or_none(FUNCTION, confirm=confirm)
        refuse_unknown(settings, self.index, check_settings)
        settings = check_settings(**settings)
        self.store.database.require_writable()
        with self.store.database.transaction():
            for folder in paths_among(folders):
                self.add_folder(folder)
            for name, value in settings.items():
                self.store.database.set_setting(name, value)
            if "channels" in settings:
                self.store.database.set_setting("chosen channels", True)
        updating.update(self.store, progress, executor, confirm, refit)
        return self

    def catch_up(self, progress: Progress = silent, executor: Executor | None = None) -> None:
        """Describes known images and saved boxes that have no matrix yet, without looking for new files.

        executor: as for `index`.
        """
        updating.catch_up(self.store, progress, executor)

    def describe_new_boxes(self, progress: Progress = silent) -> None:
        """As `catch_up`, but only for boxes saved on images that are indexed already."""
        pending = [one for one in describing.pending_work(self.store) if not one.recipe]
        describing.describe_pending(self.store, pending, progress)

    def import_matrices(
        self,
        source: Any,
        labels: Any = None,
        names: Any = None,
        *,
        channel_names: Any = None,
        variable: str | None = None,
        shrinkage: float = 0.0,
        progress: Progress = silent,
    ) -> Self:
        """Adds SPD matrices, and indexes them. What a file holds that could not be used is in `problems()`.

        source: an (n, p, p) array or a field (…, p, p), or a .npy, .npz or .mat file that holds one.
        labels, names: one for each matrix, in place of the file's own.
        channel_names: one for each row of a matrix, likewise.
        variable: which array of the file, if it has several.
        shrinkage: the share of a scaled identity to mix into each matrix.
        """
        require_or_none(TEXT, variable=variable)
        require(NUMBER, shrinkage=shrinkage)
        matrices = importing.check_matrices(source, labels, names, variable, shrinkage, channel_names)
        importing.import_matrices(self.store, matrices, progress)
        return self.index(progress=progress)

    def relink(
        self, new: PathLike, old: PathLike | None = None, progress: Progress = silent, *, index: bool = True
    ) -> Self:
        """Says where a folder has moved to.

        new: where it is now.
        old: where it was; needed only if it could be one of several.
        index: whether to rescan at once.
        """
        require(PATH, new=new)
        require_or_none(PATH, old=old)
        gone = [root for root in self.folders() if not root.is_dir()] or self.folders()
        if old is None and len(gone) != 1:
            raise InputError(f"Say which folder has moved: {', '.join(map(str, gone))}.")
        # A link may stand where the folder was, so a path that the library knows is not resolved.
        was = gone[0] if old is None else Path(old).expanduser()
        self.store.images.relink(was if was in self.folders() else was.resolve(), existing_folder(new))
        return self.index(progress=progress) if index else self

    def forget_missing(self) -> int:
        """Drops the missing images that carry no box and no check. Returns how many."""
        self.store.database.require_writable()
        return self.store.images.forget_missing()

    def keep_boxes(self, images: Iterable[PathLike] | PathLike | None = None) -> int:
        """Says that changed files are still the pictures that were labelled. Returns how many were in doubt.

        Boxes that were set aside come back, and the pictures leave `problems()`.

        images: paths as for `draw`, which stand for all their pages. With none, every picture in doubt.
        """
        self.store.database.require_writable()
        paths = None if images is None else paths_among([images])
        files = None if paths is None else {self._picture_at(path, 0).file for path in paths}
        return keep_boxes(self.store.database, self.store.images, files)

    # Contents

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

    def _picture_at(self, path: PathLike, page: int) -> Image:
        require(WHOLE_NUMBER, page=page)
        found = self.pictures.at(Path(path), page) if isinstance(path, str | os.PathLike) else None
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
        ids = {self._picture_at(one.file, one.page).id for one in given if isinstance(one, Image)}
        files = {self._picture_at(one, 0).file for one in given if not isinstance(one, Image)}
        readable = (image for image in self.pictures.all() if image.is_readable)
        return [image for image in readable if image.id in ids or image.file in files]

    # Boxes and labels

    def draw(self, image: PathLike, box: Sequence[float], label: str = "", page: int = 0) -> Region:
        """Saves a box, and returns it.

        image: the picture's path, as a file or relative to its indexed folder.
        box: cut to the picture if it reaches outside.
        label: may be empty. A box that is saved already then keeps its own.
        page: of a multi-page file, from 0.
        """
        require(TEXT, label=label)
        found = self._picture_at(image, page)
        if len(boxes := clipped_boxes(box, found.width, found.height)) != 1:
            raise InputError(f"Draw one box at a time, not {len(boxes)}.")
        region = Region(found, Box._make(boxes[0].tolist()), label.strip())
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
        return len(self.boxes.apply(self.boxes.deleting_label(label)))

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
                raise InputError(
                    f"{one.title if isinstance(one, Image) else one} is not one of this library's pictures."
                )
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
        pictures = [
            self._picture_at(one.file, one.page) if isinstance(one, Image) else self._picture_at(one, page)
            for one in (image if isinstance(image, list) else [image])
        ]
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

    # Searching

    def query(self, source: Any, box: Any = None, page: int = 0) -> Query:
        """What to search for. Several examples count as their mean.

        source: a picture's path or pixels; a matrix or its name; or a region, a hit or an id, or a list of
            regions and hits.
        box: one box of that picture, or several. With none, the whole picture.
        page: of a multi-page file, from 0.
        """
        require(WHOLE_NUMBER, page=page)
        is_several = isinstance(source, list) and all(isinstance(one, Region | Hit) for one in source)
        examples = [
            example
            for one in (source if is_several else [source])
            for example in self.queries.examples_from(getattr(one, "region", one), box, page)
        ]
        if not examples:
            raise InputError("A query needs at least one box.")
        return self.queries.of(examples, metric=self.metric)

    def search(
        self,
        like: Any,
        box: Any = None,
        k: int | None = None,
        *,
        page: int = 0,
        cutoff: float | None = None,
        method: str | None = None,
        measure: str | None = None,
        relevant: Iterable[RegionLike] = (),
        irrelevant: Iterable[RegionLike] = (),
        use_metric: bool = True,
        refine: bool = True,
        thorough: bool = False,
        progress: Progress = silent,
        **filters: Any,
    ) -> Results:
        """The regions most like an example, nearest first. It first finishes any interrupted indexing.

        like, box, page: as for `query`. `like` may also be a Query, such as `results.query`.
        k: how many. With none it is 20, unless `like` is a Query that was run with a cut-off, which is kept.
        cutoff: return all up to this distance instead, or up to this score if they are re-ranked.
        method: how the index is searched; "exact" unless the query says otherwise.
        measure: what ranks the results; "geodesic" unless the query says otherwise.
        relevant, irrelevant: regions, hits or ids to mark ✓ and ✗, which re-ranks the results.
        use_metric: whether the library's learned metric ranks them, if it has one.
        refine: whether boxes are fitted to the query, or stay as they were indexed.
        thorough: look through every picture for a top k too, as a cut-off always does.
        filters:
            other_images: leave out the query's own pictures.
            unlabelled: leave out what lies on a labelled box, or inside one of the class being sought.
            one_per_image: only the best hit of each picture.
            folder, label, source: only this sub-folder, label or source of regions.
        """
        refuse_unknown(filters, self.search, Filters)
        if k is None:
            k, cutoff = 20, like.cutoff if cutoff is None and isinstance(like, Query) else cutoff
        require(WHOLE_NUMBER, k=k)
        require_or_none(NUMBER, cutoff=cutoff)
        require_or_none(TEXT, method=method, measure=measure)
        if k < 1 or (cutoff is not None and not cutoff >= 0):
            raise InputError("k must be at least 1, and a cut-off zero or more.")
        query = self._asked(like, box, page, (), relevant, irrelevant, filters, progress)
        query = replace(
            query,
            method=checked_method(method or query.method),
            measure=measure or query.measure,
            metric=query.metric if use_metric else None,
        )
        return last_stage(
            self.search_in_stages(
                query, k, cutoff=cutoff, refine=refine, thorough=thorough, progress=progress
            )
        )

    def find(
        self,
        like: Any = None,
        box: Any = None,
        k: int | None = None,
        *,
        labels: str | Iterable[str] = (),
        min_confidence: float | None = None,
        page: int = 0,
        relevant: Iterable[RegionLike] = (),
        irrelevant: Iterable[RegionLike] = (),
        thorough: bool = False,
        executor: Executor | None = None,
        progress: Progress = silent,
        **filters: Any,
    ) -> Results:
        """Every object like the examples, surest first. The examples themselves are among them.

        It trains a detector, which takes a few seconds, and runs it over every picture in scope.

        like, box, page: as for `query`. `like` may also be a Query. That of earlier results brings its
            detector along, which is trained again only if the marks or the intensity range change.
        k: how many at most. With none, all.
        labels: in place of `like`, classes to learn from the saved boxes and checked pictures. They compete.
        min_confidence: from 0, for no threshold, to 1. With none it is 0.5, where the threshold chosen for
            you lies, or else what a Query was last run with.
        relevant, irrelevant: regions, hits or ids to mark ✓ and ✗, which it learns from.
        thorough: look at every picture for a top k too, and not only at the few hundred most promising.
        executor: where pictures are looked at, such as a Dask client's executor.
        filters: as for `search`.
        """
        refuse_unknown(filters, self.find, Filters)
        require_or_none(WHOLE_NUMBER, k=k)
        require_or_none(NUMBER, min_confidence=min_confidence)
        require(SEVERAL, labels=labels)
        labels = _labels_among(labels)
        if (like is None) != bool(labels) or (labels and box is not None):
            raise InputError("Give either a picture and a box, or the labels of saved boxes, to learn from.")
        if (k is not None and k < 1) or (min_confidence is not None and not 0 <= min_confidence <= 1):
            raise InputError("k must be at least 1, and a confidence from 0 to 1.")
        if self.store.matrix_side:
            raise InputError(
                "This library holds imported matrices, which have no objects to find; use search."
            )
        query = self._asked(like, box, page, labels, relevant, irrelevant, filters, progress)
        return last_stage(
            self.find_in_stages(
                query,
                k,
                min_confidence=query.min_confidence if min_confidence is None else min_confidence,
                thorough=thorough,
                executor=executor,
                progress=progress,
            )
        )

    def count(
        self,
        labels: str | Iterable[str] = (),
        *,
        recipe: PathLike | None = None,
        threshold: float | Mapping[str, float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        edges: str | None = None,
        channels: Sequence[int] | None = None,
        accuracy: bool = True,
        executor: Executor | None = None,
        progress: Progress = silent,
    ) -> Count:
        """The objects of some classes in every picture, as the window's Count workspace has them.

        Each class is taught by its saved boxes, corrections and checks, and taught again only when those
        change. Whatever is not given is as the recipe or else the library has it, and stays so there.

        labels: the classes. With none, those last counted in the window, or else every label.
        recipe: a file from `counter.save_recipe`, whose detectors are used as they are.
        threshold: the least confidence, from 0.01 to 1, for all classes or by label.
        min_size, max_size: limits on √(width × height) of an object's box, in pixels.
        edges: "keep" objects that touch the edge, "drop" them, or drop "half": the right and the bottom.
        channels: those that the detector sees, from 0. An empty list means all.
        accuracy: whether to test it on held-out checked pictures, which takes up to three more teachings.
        executor: as for `find`.
        """
        require(SEVERAL, labels=labels)
        require_or_none(PATH, recipe=recipe)
        require(FUNCTION, progress=progress)
        self.catch_up(progress)
        limits = {"min_size": min_size, "max_size": max_size, "edges": edges, "channels": channels}
        rules, used = self.counter.asked(_labels_among(labels), recipe, threshold, **limits)
        count = last_stage(
            self.counter.in_stages(None, progress, rules=rules, recipe=used, executor=executor)
        )
        return self.counter.with_trust(count, progress) if accuracy else count

    def _asked(
        self,
        like: Any,
        box: Any,
        page: int,
        labels: Sequence[str],
        relevant: Iterable[RegionLike],
        irrelevant: Iterable[RegionLike],
        filters: dict[str, Any],
        progress: Progress,
    ) -> Query:
        """The query that the arguments of `search` or `find` make, once indexing has caught up."""
        require(WHOLE_NUMBER, page=page)
        require_or_none(TEXT, label=filters.get("label"))
        require_or_none(PATH, folder=filters.get("folder"))
        require(SEVERAL, relevant=relevant, irrelevant=irrelevant)
        require(FUNCTION, progress=progress)
        if box is not None and isinstance(like, Query):
            raise InputError("A saved search has its own boxes, so no other can be given.")
        if "folder" in filters:
            filters["folder"] = os.fspath(filters["folder"] or "")
        self.catch_up(progress)
        # An empty library is the first thing to complain of, before the example.
        self.store.space.searchable(progress)
        if labels:
            like = self.queries.of_labels(labels)
        query = like if isinstance(like, Query) else self.query(like, box, page)
        query = replace(query, filters=replace(query.filters, **filters))
        for marked, is_relevant in ((relevant, True), (irrelevant, False)):
            for region in self._regions(marked):
                query = query.with_mark(region, self.state.factor(region), is_relevant)
        return query

    def search_in_stages(
        self,
        query: Query,
        k: int = 20,
        *,
        cutoff: float | None = None,
        refine: bool = True,
        thorough: bool = False,
        newest: bool = True,
        progress: Progress = silent,
    ) -> Iterator[Results]:
        """Ever better results among what is indexed, of which `search` returns the last.

        The work is done on the thread that iterates, and stops when it does.

        query: from `query`, `saved_search` or earlier results.
        k, cutoff, refine, thorough: as for `search`.
        newest: if false, it does not wait for the index to take in the latest edits, unless a filter
            depends on them.
        """
        yield from self._pipeline(query, newest, progress).search(k, cutoff, refine, thorough)

    def find_in_stages(
        self,
        query: Query,
        k: int | None = None,
        *,
        min_confidence: float | None = None,
        thorough: bool = False,
        first: Image | None = None,
        executor: Executor | None = None,
        newest: bool = True,
        progress: Progress = silent,
    ) -> Iterator[Results]:
        """The detections of ever more pictures, of which `find` returns the last.

        query, newest: as for `search_in_stages`.
        k, min_confidence, thorough, executor: as for `find`.
        first: a picture to look at before all others, and already with a draft of the detector.
        """
        yield from self._pipeline(query, newest, progress).find(k, min_confidence, thorough, first, executor)

    def _pipeline(self, query: Query, newest: bool, progress: Progress) -> Pipeline:
        return Pipeline(self.store, self._cache, self.queries.at_present_range(query), newest, progress)

    def save_search(self, name: str, query: Query) -> None:
        """Keeps `query`, with its marks and metric, in the library under `name`."""
        require(PATH, name=name)
        self.store.database.set_document("search", os.fspath(name), search_to_bytes(self.store, query))

    def saved_searches(self) -> list[str]:
        """Their names, sorted."""
        return self.store.database.document_names("search")

    def saved_search(self, name: PathLike) -> Query:
        """The query saved as `name` in this library, or in the file `name` by `export_search`."""
        require(PATH, name=name)
        return search_named(self.store, os.fspath(name))

    def export_search(self, path: PathLike, query: Query) -> None:
        """Writes `query` to the file `path`, which any library with the same descriptor can run."""
        require(PATH, path=path)
        write_whole(path, search_to_bytes(self.store, query))

    # The dictionary and the metric

    @property
    def dictionary(self) -> Dictionary | None:
        """None until indexing has ended."""
        return self.store.space.dictionary()

    def train(
        self,
        n_atoms: int | None = None,
        beta: float | None = None,
        *,
        cross_validate: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> training.Training:
        """Replaces the dictionary. Returns it, the training report, and any cross-validation trials.

        n_atoms: its size; by default chosen from the matrices' side.
        beta: the price of each atom used; by default whatever gives tuples of about seven.
        cross_validate: choose the size, β and ε by accuracy instead.
        options: the other parameters of `DictionaryLearner`.
        """
        refuse_unknown(options, self.train, DictionaryLearner)
        require(FUNCTION, progress=progress)
        if cross_validate and (n_atoms is not None or beta is not None):
            raise InputError("Cross-validation chooses the number of atoms and β itself, so give neither.")
        learner = DictionaryLearner(n_atoms, beta, **options)
        self.catch_up(progress)
        return training.train(self.store.space, None if cross_validate else learner, progress)

    def save_dictionary(self, path: PathLike) -> None:
        """Writes the dictionary to the file `path`."""
        require(PATH, path=path)
        if self.dictionary is None:
            raise InputError("This library has no dictionary yet.")
        write_whole(path, self.dictionary.to_bytes())

    def load_dictionary(self, path: PathLike, progress: Progress = silent) -> Dictionary:
        """Replaces the dictionary with the one in the file `path`, and codes every region again."""
        require(PATH, path=path)
        return training.load_dictionary(self.store.space, path, progress)

    @property
    def metric(self) -> Metric | None:
        """The learned metric that ranks searches, if there is one."""
        return metric_learning.stored_metric(self.store)

    def learn_metric(self, by_folder: bool = False, progress: Progress = silent) -> LearningReport:
        """Learns from the labels, and adopts the result if the report says that it `helped`.

        by_folder: learn from whole pictures, labelled by their sub-folder, instead.
        """
        self.catch_up(progress)
        return metric_learning.learn_metric(self.store, by_folder, progress)

    def save_metric(self, path: PathLike) -> None:
        """Writes the learned metric to the file `path`."""
        require(PATH, path=path)
        if self.metric is None:
            raise InputError("This library has no learned metric.")
        write_whole(path, self.metric.to_bytes())

    def load_metric(self, path: PathLike | None) -> None:
        """Adopts the metric in the file `path`. With None, the library goes back to the geodesic distance."""
        require_or_none(PATH, path=path)
        metric_learning.set_metric(self.store, None if path is None else Metric.read(path))

    # Evaluation and export

    def evaluate(
        self,
        methods: Iterable[str] = METHODS,
        coverage: float = DEFAULT_COVERAGE,
        progress: Progress = silent,
    ) -> list[MethodScore]:
        """Scores search methods on up to 50,000 of the regions, holding 5% out as queries.

        methods: their names.
        coverage: the share of the regions that a hashing method may shortlist.
        """
        require(SEVERAL, methods=methods)
        require(NUMBER, coverage=coverage)
        if not 0 < coverage <= 1:
            raise InputError(f"The coverage is a share, above 0 and at most 1, not {coverage}.")
        methods = [methods] if isinstance(methods, str) else methods
        self.catch_up(progress)
        snapshot = self.store.space.snapshot()
        factors = snapshot.factors[snapshot.sample_rows(_MOST_EVALUATED)].astype(np.float64)
        return evaluate_factors(factors, methods, coverage, dictionary=self.dictionary, progress=progress)

    def evaluate_learning(self, by_folder: bool = False, progress: Progress = silent) -> list[Outcome]:
        """1-NN accuracy before and after learning, at 5, 10, 15 and 30 examples a class.

        by_folder: as for `learn_metric`.
        """
        self.catch_up(progress)
        return metric_learning.learning_experiment(self.store, by_folder, progress)

    def export(
        self,
        out: PathLike,
        format: str,
        results: Exportable = None,
        *,
        label: str = "match",
        outlines: bool | None = None,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> Exported:
        """Writes regions out, and returns how many.

        Whatever had to be left out or changed is in that number's `notes`, and is logged as a warning.

        out: a file or a folder, as the format needs.
        format: its name, such as "coco", "yolo", "csv" or "html".
        results: a count; a search's results, with its examples; or a list of hits. With none, all labelled
            regions; for npz, all.
        label: for hits that have none.
        outlines: whether regions that have no outline are given one, in formats that hold outlines. With
            None they are, except in COCO and GeoJSON of saved boxes or of a geodesic search.
        overwrite: whether files that exist may be replaced.
        """
        require(PATH, out=out)
        require(TEXT, format=format, label=label)
        if format == "npz" and results is None:
            self.catch_up(progress)
        out, format = Path(out).expanduser(), format.lower()
        return export(self.store, self.measuring, out, format, results, label, outlines, overwrite, progress)

    def measure(
        self,
        results: Exportable = None,
        *,
        unit: str | None = None,
        label: str = "match",
        progress: Progress = silent,
    ) -> Measurements:
        """A dictionary for each object: its picture, class, confidence, centre, size, shape and intensities.

        These are the rows of the export "objects". The names of the columns say the unit and the channel.

        results, label: as for `export`.
        unit: of lengths, such as "um". With none, that of most of the pictures.
        """
        require(TEXT, label=label)
        require_or_none(TEXT, unit=unit)
        require(FUNCTION, progress=progress)
        selection = selection_of(self.store, results, label)
        return measurements_of(self.store, self.measuring, selection, unit, progress)
