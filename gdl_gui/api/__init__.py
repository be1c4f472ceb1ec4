"""The one way into a library, for Python, the command line and the window alike."""

from pathlib import Path
from typing import Self

from gdl_gui.api.counting import Counting
from gdl_gui.api.exporting import Exporting
from gdl_gui.api.labelling import Labelling
from gdl_gui.base.arguments import PATH, require
from gdl_gui.base.files import PathLike, existing_folder
from gdl_gui.base.progress import Progress, silent
from gdl_gui.indexing import importing
from gdl_gui.indexing.choices import MATRIX_SUFFIXES
from gdl_gui.storage.database import FILE_NAME
from gdl_gui.storage.locations import default_library, is_library, library_named_by
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.space import Searchable

# `Searchable` and `Snapshot` are the unchanging views of the index that `Library` hands out.
__all__ = ["Library", "Searchable", "Snapshot"]


class Library(Labelling, Counting, Exporting):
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
