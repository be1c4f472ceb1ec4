"""From whatever the user points at to a library."""

from pathlib import Path

from gdl_gui.base.progress import Progress
from gdl_gui.library.database import FILE_NAME
from gdl_gui.library.locations import default_library, is_library
from gdl_gui.workflows.choices import MATRIX_SUFFIXES
from gdl_gui.workflows.importing import check_matrices
from gdl_gui.workflows.library import Library


def open_anything(path: Path, shrinkage: float, progress: Progress) -> Library:
    """A library, a file of matrices, a folder of pictures, or a file in one. It indexes no pictures."""
    if is_library(path) or path.name == FILE_NAME:
        return Library.open(path)
    if not path.is_file():
        return Library.of_folder(path)
    if path.suffix.lower() not in MATRIX_SUFFIXES:
        return Library.of_folder(path.parent)
    matrices = check_matrices(path, shrinkage=shrinkage)
    library = Library(default_library(path))
    try:
        return library.import_matrices(matrices, progress=progress)
    except BaseException:
        library.close()
        raise
