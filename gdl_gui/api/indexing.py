"""Bringing pictures and matrices in: a part of `Library`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

from gdl_gui.api.contents import Contents, Images
from gdl_gui.base.arguments import (
    FUNCTION,
    NUMBER,
    PATH,
    TEXT,
    paths_among,
    refuse_unknown,
    require,
    require_or_none,
)
from gdl_gui.base.errors import InputError
from gdl_gui.base.files import PathLike, existing_folder
from gdl_gui.base.progress import Progress, silent
from gdl_gui.indexing import describing, importing, updating
from gdl_gui.indexing.settings import check_settings
from gdl_gui.storage.handing_over import keep_boxes


class Indexing(Contents):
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
        settings: these, which are remembered.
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

    def keep_boxes(self, images: Images | None = None) -> int:
        """Says that changed files are still the pictures that were labelled. Returns how many were in doubt.

        Boxes that were set aside come back, and the pictures leave `problems()`.

        images: as for `draw`; each stands for all its file's pages. With none, every picture in doubt.
        """
        self.store.database.require_writable()
        files = None if images is None else {image.file for image in self._pages_of(images)}
        return keep_boxes(self.store.database, self.store.images, files)
