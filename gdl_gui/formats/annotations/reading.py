"""Reading all the annotations of a folder."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.base.text import tidied_label
from gdl_gui.formats.annotations import imagej, label_images, unread
from gdl_gui.formats.annotations.document import Document, Reader, Sheet
from gdl_gui.formats.annotations.matching import ImageFinder, Match
from gdl_gui.formats.annotations.own_exports import (
    CHANGED_EXPORT,
    ExportedOutlines,
    has_been_changed,
    is_from,
)
from gdl_gui.formats.annotations.pacing import READING, paced
from gdl_gui.formats.annotations.parsing import (
    YAML_SUFFIXES,
    Fault,
    SourceFile,
    SourceFolder,
    quoted,
)
from gdl_gui.formats.annotations.placing import PageFinder, Placer
from gdl_gui.formats.annotations.records import Annotation, ImageInfo, Reading
from gdl_gui.formats.annotations.table import READABLE, SUFFIXES
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.traits import Traits

# Words in a file's name that suggest annotations in any format.
_TELLING_NAME = re.compile(r"annot|label|(?<![a-z])b?box", re.IGNORECASE)
# Two files that give boxes with this intersection over union mean one object, not a part and its whole.
_SAME_BOX = 0.6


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
    masks: Mapping[str, Sequence[str]] | None = None,
    overlaid: Sequence[str] = (),
) -> Reading:
    """The boxes that a folder's annotation files put on its images, with their classes and problems.

    Args:
        root: The folder.
        files: Paths from `root`, with "/". Only these are opened, and only if some format reads their suffix.
        images: The images that boxes may belong to.
        library_id: The library that is reading. Its own exports are passed over.
        progress: Called as the work goes on; it cancels by raising.
        masks: The label images under `root`, each with the pictures that it fits.
        overlaid: The pictures under `root` that hold ImageJ regions themselves.
    """
    files = sorted(file for file in set(files) if _may_hold_annotations(PurePosixPath(file)))
    reading, folder, finder = Reading(), SourceFolder(root, files, progress), ImageFinder(images)
    documents: dict[str, Document] = {}
    claims: list[_Claim] = []
    changed: list[str] = []
    masks, pages, exported = masks or {}, PageFinder(root), ExportedOutlines(root, library_id)
    overlays = ((file, folder.attempt(file, imagej.read_overlay)) for file in overlaid)
    found = chain(_documents(folder), label_images.read_all(folder, masks), overlays)
    for done, (file, document) in enumerate(found):
        progress(Step(READING.stage, done, len(files) + len(masks) + len(overlaid)))
        if document is None:
            continue
        is_intact = exported.is_intact(file)
        if is_intact or (is_intact is False and not any(sheet.stamp for sheet in document.sheets)):
            reading.own_exports.add(file)
            changed += [] if is_intact else [file]
            continue
        sheets = [sheet for sheet in document.sheets if not is_from(sheet, library_id)]
        if own := [sheet for sheet in document.sheets if is_from(sheet, library_id)]:
            reading.own_exports.add(file)
            if has_been_changed(own) or (document.faults and not sheets):
                changed.append(file)
            if not sheets:
                continue
        claims += _claims(file, document, paced(sheets, READING, progress), finder, pages)
        if not document.is_doubtful:
            documents[file] = document

    contests = defaultdict(list)
    for claim in claims:
        contests[claim.contest].append(claim)
    overruled = {id(claim) for rivals in contests.values() for claim in _overruled(rivals)}
    for done, claim in enumerate(claims):
        progress(Step("Placing annotations", done, len(claims)))
        if id(claim) not in overruled:
            _place(claim, reading, progress)
        elif claim.sheet.shapes:
            image = quoted(claim.match.image.path)
            claim.document.faults.append(
                f"the only image that fits, {image}, may belong to other annotations"
            )

    if masks:
        reading.annotations = _each_object_once(reading.annotations, masks)
    problems = folder.faults | {file: one.faults for file, one in documents.items() if one.faults}
    for file in changed:
        problems.setdefault(file, []).insert(0, CHANGED_EXPORT)
    for file, failure in folder.failures.items():
        if (
            file in masks
            or file in overlaid
            or finder.has_image_named_like(file)
            or _seems_meant_as_annotations(root / file)
        ):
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
    read = partial(_best_document, by_suffix, set(map(posixpath.basename, folder.files)))
    for file in folder.files:
        is_done = file in folder.companions or file in folder.failures
        yield file, None if is_done else folder.attempt(file, read)


def _formats_to_try(suffix: str) -> list[str]:
    """Those whose usual suffix it is come first."""
    rows = [row for row in READABLE.values() if suffix in row.reads]
    return [row.name for row in sorted(rows, key=lambda row: next(iter(row.reads)) != suffix)]


def _best_document(
    readers: Mapping[str, Sequence[Reader]], others: Collection[str], file: SourceFile
) -> Document | None:
    """The first that is not doubtful, or else the last that is."""
    document = None
    for read in readers.get(file.suffix, ()):
        document = read(file) or document
        if document and not document.is_doubtful:
            break
    if document is None:
        return unread.read(file, others)
    sheets = document.sheets
    if document.is_doubtful and file.suffix == ".txt" and not any(sheet.shapes for sheet in sheets):
        # Rows of numbers that are not YOLO's.
        if document.faults and ";" not in document.faults[0]:
            document.faults[0] += f"; if these are boxes, {unread.REMEDY}"
        for sheet in sheets:
            sheet.is_nameless = True
        return unread.read(file, others) or document
    labels = (shape.label for sheet in sheets for shape in sheet.shapes)
    names = chain(labels, document.classes, (sheet.name for sheet in sheets))
    document.faults[:0] = file.encoding_faults(names)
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


def _claims(
    file: str, document: Document, sheets: Iterable[Sheet], finder: ImageFinder, pages: PageFinder
) -> list[_Claim]:
    claims = []
    for sheet in sheets:
        try:
            match = finder.find(file, sheet, document.is_sidecar)
            # Even a page that is missing shows that the file is about this folder.
            document.is_doubtful = False
            page = pages.page(match.image, sheet.plane) if sheet.plane else match.page
            claims.append(_Claim(file, document, sheet, match._replace(page=page)))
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


def _place(claim: _Claim, reading: Reading, progress: Progress) -> None:
    sheet, image, faults = claim.sheet, claim.match.image, claim.document.faults
    placer, page = Placer(sheet, image, claim.match.page), claim.match.page
    if not sheet.shapes and not faults:
        reading.backgrounds.add((image.path, page))
    if placer.size_differs and sheet.size and sheet.shapes:
        outcome = "were scaled with it" if placer.is_resized else "may be misplaced"
        faults.append(
            f"the image {quoted(image.path)} is {placer.size[0]}×{placer.size[1]} but was annotated at "
            f"{sheet.size[0]}×{sheet.size[1]}, so its boxes {outcome}"
        )
    for edges, written_label, place, traits, area in paced(sheet.shapes, READING, progress):
        label, outline = written_label if sheet.stamp else tidied_label(written_label), None
        try:
            box = placer.box(edges)
        except Fault as fault:
            faults.append(f"{place} {fault}")
            continue
        try:
            if area and (outline := placer.outline(area, box)):
                traits |= Traits.SHAPED
        except Fault as fault:
            faults.append(f"{place} {fault}, so only its box is kept")
        reading.annotations.append(Annotation(image.path, box, label, claim.file, page, traits, outline))


def _each_object_once(annotations: list[Annotation], masks: Collection[str]) -> list[Annotation]:
    """An object of a label image that another file gives too only lends that its outline."""
    pages: dict[tuple[str, int], tuple[list[Annotation], list[Annotation]]] = defaultdict(lambda: ([], []))
    for one in annotations:
        pages[one.image, one.page][one.file in masks].append(one)
    kept = []
    for others, objects in pages.values():
        matches = best_matches([one.box for one in objects], [one.box for one in others], _SAME_BOX)
        for one, index in zip(objects, matches.tolist(), strict=True):
            if index < 0:
                kept.append(one)
            elif one.outline and not (other := others[index]).outline:
                outline = one.outline.reframed(one.box, other.box)
                others[index] = other._replace(outline=outline, traits=other.traits | Traits.SHAPED)
        kept += others
    return kept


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
            classes.setdefault(label if is_exported else tidied_label(label), number)
    classes.pop("", None)
    return classes


def _sentence(faults: Sequence[str]) -> str:
    others = len(faults) - 1
    more = f" (and {others} more problem{'s' * (others > 1)})" if others else ""
    return f"{faults[0][0].upper()}{faults[0][1:]}{more}."
