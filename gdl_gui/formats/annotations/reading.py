"""Reading all the annotations of a folder."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step, silent
from gdl_gui.formats.annotations.document import Document, Sheet
from gdl_gui.formats.annotations.matching import ImageFinder, Match
from gdl_gui.formats.annotations.pacing import READING, paced
from gdl_gui.formats.annotations.parsing import FolderParser
from gdl_gui.formats.annotations.placing import Placer
from gdl_gui.formats.annotations.records import Annotation, ImageInfo, Reading
from gdl_gui.formats.annotations.syntax import MAX_MEGABYTES
from gdl_gui.formats.annotations.values import Fault, quoted

SUFFIXES = frozenset(MAX_MEGABYTES)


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
        return scope, self.match.image.path, self.sheet.stamp.page if self.sheet.stamp else 0


def read_annotations(
    root: Path,
    files: Sequence[str],
    images: Sequence[ImageInfo],
    library_id: str = "",
    progress: Progress = silent,
) -> Reading:
    """The boxes that `files` put on `images`; both are relative to `root`, and only `files` are opened."""
    files = sorted(file for file in set(files) if _may_hold_annotations(PurePosixPath(file)))
    reading, parser, finder = Reading(), FolderParser(root, progress), ImageFinder(images)
    documents: dict[str, Document] = {}
    claims: list[_Claim] = []
    for done, (file, document) in enumerate(parser.documents(files)):
        progress(Step(READING.stage, done, len(files)))
        if document is None:
            continue
        sheets = [sheet for sheet in document.sheets if not _is_from(sheet, library_id)]
        if document.sheets and not sheets:
            reading.own_exports.add(file)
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
            _place(claim, reading.annotations)
        elif claim.sheet.shapes:
            image = quoted(claim.match.image.path)
            claim.document.faults.append(
                f"the only image that fits, {image}, may belong to other annotations"
            )

    problems = {file: document.faults for file, document in documents.items() if document.faults}
    for file, failure in parser.failures.items():
        if finder.has_image_named_like(file) or parser.seems_meant_as_annotations(file):
            reading.unreadable.add(file)
            problems[file] = [failure]
    reading.problems = [(file, _sentence(faults)) for file, faults in sorted(problems.items())]
    reading.classes = _classes(documents)
    return reading


def _may_hold_annotations(file: PurePosixPath) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.startswith("._")


def _is_from(sheet: Sheet, library_id: str) -> bool:
    return bool(library_id) and sheet.stamp is not None and sheet.stamp.library == library_id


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


def _place(claim: _Claim, annotations: list[Annotation]) -> None:
    sheet, image, faults = claim.sheet, claim.match.image, claim.document.faults
    placer = Placer(sheet, image)
    if placer.size_differs and sheet.size and sheet.shapes:
        faults.append(
            f"the image {quoted(image.path)} is {image.width}×{image.height} but was annotated at "
            f"{sheet.size[0]}×{sheet.size[1]}, so its boxes may be misplaced"
        )
    for edges, written_label, place in sheet.shapes:
        label = written_label if sheet.stamp else _tidied(written_label)
        try:
            annotations.append(Annotation(image.path, placer.box(edges), label, claim.file, placer.page))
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
