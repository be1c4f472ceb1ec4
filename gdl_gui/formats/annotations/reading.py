"""Reading all the annotations of a folder."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.formats.annotations.document import Document, Edges, Reader, Sheet, digest_of
from gdl_gui.formats.annotations.matching import ImageFinder, Match
from gdl_gui.formats.annotations.pacing import READING, paced
from gdl_gui.formats.annotations.parsing import (
    YAML_SUFFIXES,
    Fault,
    SourceFile,
    SourceFolder,
    quoted,
)
from gdl_gui.formats.annotations.records import Annotation, ImageInfo, Reading
from gdl_gui.formats.annotations.table import READABLE, SUFFIXES
from gdl_gui.regions.boxes import Box

# Words in a file's name that suggest annotations in any format.
_TELLING_NAME = re.compile(r"annot|label|box", re.IGNORECASE)
_CHANGED_EXPORT = (
    "the boxes in this export were changed by another program, and those in the library were not"
)


class _Claim(NamedTuple):
    """A file's claim that a sheet of shapes belongs on an image."""

    file: str
    document: Document
    sheet: Sheet
    match: Match

    @property
    def contest(self) -> tuple[str, str, int]:
        """Claims compete within one file, or among the per-image files of one type."""
        scope = posixpath.splitext(self.file)[1].lower() if self.document.is_sidecar else self.file
        return scope, self.match.image.path, self.match.page


def read_annotations(
    root: Path,
    files: Sequence[str],
    images: Sequence[ImageInfo],
    library_id: str = "",
    progress: Progress = silent,
) -> Reading:
    """The boxes that a folder's annotation files put on its images, with their classes and problems.

    Args:
        root: The folder.
        files: Paths from `root`, with "/". Only these are opened, and only if some format reads their suffix.
        images: The images that boxes may belong to.
        library_id: The library that is reading. Its own exports are passed over.
        progress: Called as the work goes on; it cancels by raising.
    """
    files = sorted(file for file in set(files) if _may_hold_annotations(PurePosixPath(file)))
    reading, folder, finder = Reading(), SourceFolder(root, files, progress), ImageFinder(images)
    documents: dict[str, Document] = {}
    claims: list[_Claim] = []
    changed: list[str] = []
    for done, (file, document) in enumerate(_documents(folder)):
        progress(Step(READING.stage, done, len(files)))
        if document is None:
            continue
        sheets = [sheet for sheet in document.sheets if not _is_from(sheet, library_id)]
        if own := [sheet for sheet in document.sheets if _is_from(sheet, library_id)]:
            reading.own_exports.add(file)
            if _has_been_changed(own):
                changed.append(file)
            if not sheets:
                continue
        found = _claims(file, document, paced(sheets, READING, progress), finder)
        if found or not document.is_doubtful:
            documents[file] = document
            claims += found

    contests = defaultdict(list)
    for claim in claims:
        contests[claim.contest].append(claim)
    overruled = {id(claim) for rivals in contests.values() for claim in _overruled(rivals)}
    for done, claim in enumerate(claims):
        progress(Step("Placing annotations", done, len(claims)))
        if id(claim) not in overruled:
            _place(claim, reading)
        elif claim.sheet.shapes:
            image = quoted(claim.match.image.path)
            claim.document.faults.append(
                f"the only image that fits, {image}, may belong to other annotations"
            )

    problems = {file: document.faults for file, document in documents.items() if document.faults}
    for file in changed:
        problems.setdefault(file, []).insert(0, _CHANGED_EXPORT)
    for file, failure in folder.failures.items():
        if finder.has_image_named_like(file) or _seems_meant_as_annotations(root / file):
            reading.unreadable.add(file)
            problems[file] = [failure]
    reading.problems = [(file, _sentence(faults)) for file, faults in sorted(problems.items())]
    reading.classes = _classes(documents)
    return reading


def _may_hold_annotations(file: PurePosixPath) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.startswith("._")


def _documents(folder: SourceFolder) -> Iterator[tuple[str, Document | None]]:
    """Each file, with None if it holds no boxes or cannot be parsed."""
    readers: dict[str, Reader] = {}
    for name, row in READABLE.items():
        module = row.load()
        readers[name] = module.make_reader(folder) if hasattr(module, "make_reader") else module.read
    by_suffix = {suffix: [readers[name] for name in _formats_to_try(suffix)] for suffix in SUFFIXES}
    read = partial(_best_document, by_suffix)
    for file in folder.files:
        is_done = file in folder.companions or file in folder.failures
        yield file, None if is_done else folder.attempt(file, read)


def _formats_to_try(suffix: str) -> list[str]:
    """Those whose usual suffix it is come first."""
    rows = [row for row in READABLE.values() if suffix in row.reads]
    return [row.name for row in sorted(rows, key=lambda row: next(iter(row.reads)) != suffix)]


def _best_document(readers: Mapping[str, Sequence[Reader]], file: SourceFile) -> Document | None:
    """The first that is not doubtful, or else the last that is."""
    document = None
    for read in readers.get(file.suffix, ()):
        document = read(file) or document
        if document and not document.is_doubtful:
            break
    return document


def _seems_meant_as_annotations(path: Path) -> bool:
    """For a file that cannot be parsed: whether its name or its start suggests that anyone will care."""
    names = [_TELLING_NAME, *_patterns("TELLING_NAME")]
    try:
        if any(pattern.search(path.name) for pattern in names) or not path.is_file():
            return True
        with path.open("rb") as stream:
            start = stream.read(65536).replace(b"\0", b"")
    except OSError:
        return True
    # A crash while saving leaves a file empty or full of zeros.
    is_blank = not start.strip() and path.suffix.lower() not in YAML_SUFFIXES
    return is_blank or any(pattern.search(start) for pattern in _patterns("TELLING_CONTENT"))


def _patterns(name: str) -> list[re.Pattern]:
    return [pattern for row in READABLE.values() if (pattern := getattr(row.load(), name, None))]


def _is_from(sheet: Sheet, library_id: str) -> bool:
    return bool(library_id) and sheet.stamp is not None and sheet.stamp.library == library_id


def _has_been_changed(sheets: Sequence[Sheet]) -> bool:
    """Whether the boxes of an exported file are no longer those that it was written with."""
    boxes, digests = [], set()
    for sheet in sheets:
        assert sheet.stamp
        digests.add(sheet.stamp.digest)
        scales = 2 * sheet.size if sheet.in_fractions and sheet.size else (1, 1, 1, 1)
        for shape in sheet.shapes:
            x, y, right, bottom = (
                round(edge * scale, 0) for edge, scale in zip(shape.edges, scales, strict=True)
            )
            box = [int(value) if math.isfinite(value) else -1 for value in (x, y, right - x, bottom - y)]
            boxes.append((sheet.stamp.path, sheet.stamp.page, box, shape.label))
    return bool(digests - {"", digest_of(boxes)})


def _claims(file: str, document: Document, sheets: Iterable[Sheet], finder: ImageFinder) -> list[_Claim]:
    claims = []
    for sheet in sheets:
        try:
            claims.append(_Claim(file, document, sheet, finder.find(file, sheet, document.is_sidecar)))
        except Fault as fault:
            # Nothing is lost with an image that has no boxes.
            if sheet.shapes:
                document.faults.append(str(fault))
    return claims


def _overruled(rivals: Sequence[_Claim]) -> list[_Claim]:
    """Two people may each annotate an image, but two names in one file are two images."""
    loose = [claim for claim in rivals if not claim.match.is_firm]
    is_contested = len(loose) < len(rivals) if rivals[0].document.is_sidecar else len(rivals) > 1
    return loose if is_contested else []


def _place(claim: _Claim, reading: Reading) -> None:
    sheet, image, faults = claim.sheet, claim.match.image, claim.document.faults
    placer, page = _Placer(sheet, image, claim.match.page), claim.match.page
    if not sheet.shapes and not faults:
        reading.backgrounds.add((image.path, page))
    if placer.size_differs and sheet.size and sheet.shapes:
        faults.append(
            f"the image {quoted(image.path)} is {image.width}×{image.height} but was annotated at "
            f"{sheet.size[0]}×{sheet.size[1]}, so its boxes may be misplaced"
        )
    for edges, written_label, place, traits in sheet.shapes:
        label = written_label if sheet.stamp else _tidied(written_label)
        try:
            reading.annotations.append(
                Annotation(image.path, placer.box(edges), label, claim.file, page, traits)
            )
        except Fault as fault:
            faults.append(f"{place} {fault}")


def _tidied(label: str) -> str:
    """Without the invisible differences that would split one class in two."""
    return label.replace("\N{NO-BREAK SPACE}", " ").strip()


def _classes(documents: Mapping[str, Document]) -> dict[str, int]:
    classes: dict[str, int] = {}
    seen_lists = set()
    for document in documents.values():
        pairs = list(document.classes.items())
        if document.class_list and id(document.class_list) not in seen_lists:
            seen_lists.add(id(document.class_list))
            pairs[:0] = [(label, number) for number, label in document.class_list.items()]
        is_exported = any(sheet.stamp for sheet in document.sheets)
        for label, number in pairs:
            classes.setdefault(label if is_exported else _tidied(label), number)
    classes.pop("", None)
    return classes


def _sentence(faults: Sequence[str]) -> str:
    others = len(faults) - 1
    more = f" (and {others} more problem{'s' * (others > 1)})" if others else ""
    return f"{faults[0][0].upper()}{faults[0][1:]}{more}."


class _Placer:
    """From a shape as a file gives it to a box in whole pixels of the upright image."""

    def __init__(self, sheet: Sheet, image: ImageInfo, page: int) -> None:
        # ImageInfo describes the first page; later ones may have another size.
        self.size = sheet.size if page and sheet.size else (image.width, image.height)
        as_stored = image.orientation >= 5 and sheet.size != self.size and sheet.size == self.size[::-1]
        self.size_differs = sheet.size not in (None, self.size) and not as_stored and not sheet.in_fractions
        self._orientation = image.orientation if as_stored else 1
        self._scale = (self.size[::-1] if as_stored else self.size) if sheet.in_fractions else (1, 1)

    def box(self, edges: Edges) -> Box:
        (width, height), (across, down) = self.size, self._scale
        left, top, right, bottom = edges[0] * across, edges[1] * down, edges[2] * across, edges[3] * down
        if self._orientation >= 5:
            left, top, right, bottom = top, left, bottom, right
        if self._orientation in (6, 7):
            left, right = width - right, width - left
        if self._orientation in (7, 8):
            top, bottom = height - bottom, height - top
        if right <= left or bottom <= top:
            raise Fault("has no area")
        if right <= 0 or bottom <= 0 or left >= width or top >= height:
            raise Fault(f"lies outside the {width}×{height} image")
        (x, w), (y, h) = _whole_pixels(left, right, width), _whole_pixels(top, bottom, height)
        return Box(x, y, w, h)


def _whole_pixels(near: float, far: float, limit: int) -> tuple[int, int]:
    """Start and length, clipped. What is thinner than a pixel keeps one."""
    start = min(max(round(near), 0), limit - 1)
    return start, max(min(round(far), limit) - start, 1)
