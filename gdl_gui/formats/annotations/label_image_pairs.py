"""Telling label images from pictures. Name, size and content must all agree, so that no picture is hidden."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations.label_images import export_note, read_values
from gdl_gui.formats.annotations.output import folded
from gdl_gui.formats.images import read_headers

_WORD = (
    r"(?:cp_|instance_?|gtfine_|man_|count |simple )?"
    r"(?:masks?|label(?:s|ids|l?ed|map|ing)?|lbl|seg|segment(?:ations?|ed)|instance(?:s|ids)?|gt)"
    r"|ground[_ -]?truth|anno(?:t|tations?)?|trimaps?"
)
# Folders of pictures have these names too.
_WORD_OF_A_FILE = r"lab|pred(?:ictions?)?|binary|manual|objects|rois?|object identities|cellpose|stardist"
# Such a word among others, or before a number.
_MARK = re.compile(rf"(?:^|[-_. ]+)(?:{_WORD}|{_WORD_OF_A_FILE})(?: of )?(?:(?<= )|[-_. ]+|(?=\d)|$)")
_LABEL_FOLDER = re.compile(rf"(?:.*[-_ ])?(?:{_WORD}|segmentation(?:class|object)s?)")
# The Cell Tracking Challenge keeps the labels of the folder 01 in 01_GT, 01_ST and 01_RES.
_SEQUENCE = re.compile(r"(?<![^/])(\d+)_(?:gt|st|res)(?![^/])")
_LAST_WORD, _ONE_WORD_AND_NUMBER = re.compile(r"[-_. ][a-z][^-_. ]*$"), re.compile(r"[a-z]+[-_. ]?(\d+)")
_PICTURE_WORD = r"(?:jpeg|png)?(?:images?|imgs?)|raw|pictures?|originals?"
_PICTURE_FOLDER, _PICTURE_MARK = re.compile(_PICTURE_WORD), re.compile(rf"[-_. ](?:{_PICTURE_WORD})$")
_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm")

# Of the objects' pixels, at least this share lies in flat blocks of 2×2. Noise and texture have few.
_FLAT = 0.8
# In a smooth picture, nearly all steps between two values are no higher than this.
_GENTLE_STEP = 2
# More values than a few are objects, each in a piece or so, or else classes, whose pieces are large.
_FEW_VALUES, _PIECES_OF_AN_OBJECT, _MOST_CLASSES, _LEAST_AREA = 5, 2, 40, 100


def candidates(paths: Collection[str]) -> dict[str, list[str]]:
    """Those of the image files `paths` that are named like label images, with the pictures they may be of."""
    named = {path: key for path in paths if path.lower().endswith(_SUFFIXES) and (key := _labelled(path))}
    if not named:
        return {}
    beside, twins, akin, alike, anywhere = (defaultdict[str, list[str]](list) for _ in range(5))
    for path in paths:
        folder, name = posixpath.split(folded(path))
        if path in named:
            alike[f"{folder}/{_stem(name)}"].append(path)
            continue
        for stem in {name, _stem(name), _PICTURE_MARK.sub("", _stem(name))}:
            beside[f"{folder}/{stem}"].append(path)
            twins[f"{_twin(folder)}/{stem}"].append(path)
            anywhere[stem].append(path)
        # As in 7_sat.jpg or t007.tif.
        numbered = _ONE_WORD_AND_NUMBER.fullmatch(stem := _stem(name))
        for part in {_LAST_WORD.sub("", stem), numbered[1] if numbered else stem}:
            akin[f"{_twin(folder)}/{part}"].append(path)
    found = {}
    for path, (folder, stems, is_marked) in named.items():
        twin = _twin(folder)
        keys = [key for stem in stems for key in ((beside, f"{folder}/{stem}"), (twins, f"{twin}/{stem}"))]
        # Some data sets have a folder for each picture, with a mask for each object.
        keys.append(
            (akin, f"{twin}/{stems[0]}") if is_marked else (twins, f"{twin}/{posixpath.basename(twin)}")
        )
        choices = [index.get(key, []) for index, key in keys]
        if is_marked:
            elsewhere = anywhere.get(stems[0], [])
            # A picture may have such a word in its own name or folder.
            choices += [elsewhere if len(elsewhere) == 1 else [], alike.get(f"{folder}/{stems[0]}", [])]
        found[path] = next(filter(None, choices), [])
    return found


def fitting_pictures(
    root: Path, path: str, pictures: Sequence[str], is_exported: bool, progress: Progress
) -> list[str] | None:
    """Those of `pictures` that the file `path` is a label image of; None if it is a picture itself.

    root: the folder that the paths start from.
    is_exported: the library wrote a label image of this name, so it needs no picture beside it.
    progress: cancels by raising.
    """
    if export_note(root / path):
        return []
    sizes = _sizes(root / path) if pictures or is_exported else []
    fitting = [picture for picture in pictures if sizes and _sizes(root / picture)[:1] == sizes[:1]]
    try:
        if (fitting or is_exported) and sizes:
            pages = range(0, len(sizes), len(sizes) // 8 + 1)
            if all(_holds_labels(read_values(root / path, page, progress)) for page in pages):
                return fitting
    except InputError:
        pass
    return None


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0].removesuffix(".ome")


def _twin(folder: str) -> str:
    """The same for masks/val and images/val."""
    parts = _SEQUENCE.sub(r"\1", folder).split("/")
    return "/".join(
        one for one in parts if not (_LABEL_FOLDER.fullmatch(one) or _PICTURE_FOLDER.fullmatch(one))
    )


def _labelled(path: str) -> tuple[str, list[str], bool] | None:
    """The folder, what the stem of the picture's name may be, and whether the file's own name says so."""
    folder, name = posixpath.split(folded(path))
    stem = _stem(name)
    own = [stem] if any(map(_LABEL_FOLDER.fullmatch, folder.split("/"))) else []
    marks = list(_MARK.finditer(stem))
    rests = [rest for mark in reversed(marks) if (rest := stem[: mark.start()] or stem[mark.end() :])]
    if rests:
        # In a_nuclei_mask, a word before the mark says what was outlined. In a_2_mask, a number does not.
        shorter = [_LAST_WORD.sub("", rest) for rest in rests if re.search(r"[-_. ][a-z]{3,}$", rest)]
        return folder, [*rests, *own, *shorter], True
    return (folder, own, False) if own else None


def _sizes(path: Path) -> list[tuple[int, int]]:
    try:
        return [(header.width, header.height) for header in read_headers(path)]
    except InputError:
        return []


def _holds_labels(values: np.ndarray) -> bool:
    if values.dtype.kind == "f" and not (np.isfinite(values).all() and (values == np.rint(values)).all()):
        return False
    # Where cells leave no background, they are numbered from 1.
    if values.min() < 0 or (values.min() > 0 and (values.min() > 1 or values.max() == 1)):
        return False
    corner = values[:-1, :-1]
    is_flat = (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    in_block = np.zeros(values.shape, bool)
    for rows in (slice(-1), slice(1, None)):
        for columns in (slice(-1), slice(1, None)):
            in_block[rows, columns] |= is_flat
    neighbours = ((values[:, :-1], values[:, 1:]), (values[:-1], values[1:]))
    steps = np.hstack([np.array([a[a != b], b[a != b]], np.float64) for a, b in neighbours])
    count = len(np.unique(steps))
    # Euler's formula gives the number of pieces less their holes.
    joins = sum(np.count_nonzero((a == b) & (a > 0)) for a, b in neighbours)
    pieces = np.count_nonzero(values) - joins + np.count_nonzero(is_flat & (corner > 0))
    # Spots may be too small to be flat, but are then numbered one by one.
    are_spots = _FEW_VALUES < pieces == count - 1 == values.max()
    is_patchy = np.count_nonzero(in_block & (values > 0)) >= _FLAT * np.count_nonzero(values)
    # The soft edges of a drawing have values that are flat nowhere.
    flat_values = np.unique(corner[np.diff(is_flat, prepend=False) & is_flat])
    if not are_spots and (not is_patchy or 2 * len(flat_values) < count):
        return False
    if count <= _FEW_VALUES:
        return True
    are_classes = count <= _MOST_CLASSES and np.count_nonzero(values) >= _LEAST_AREA * pieces
    is_smooth = np.mean((np.abs(steps[0] - steps[1]) <= _GENTLE_STEP) & steps.all(axis=0)) >= _FLAT
    return bool(pieces <= _PIECES_OF_AN_OBJECT * count or are_classes) and not (is_smooth and count > 16)
