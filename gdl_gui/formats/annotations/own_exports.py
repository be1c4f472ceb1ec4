"""Knowing a library's own exports among its annotation files, and whether another tool has changed them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gdl_gui.formats.annotations.document import Sheet, digest_of, digest_of_outlines
from gdl_gui.formats.annotations.ledger import Entry, read_ledger
from gdl_gui.formats.annotations.parsing import Fault
from gdl_gui.formats.annotations.placing import Placer
from gdl_gui.formats.annotations.records import ImageInfo
from gdl_gui.formats.annotations.table import WRITABLE

CHANGED_EXPORT = (
    "this export was changed by another program, and the library's own regions were not; to work with its "
    "version, index the folder into a new library"
)
# Larger than any picture, so that nothing is clipped.
_UNBOUNDED = (2**31, 2**31)


class ExportedOutlines:
    """The files of outlines that one library exported. Their editors may save them without our stamp."""

    def __init__(self, root: Path, library_id: str) -> None:
        self._root, self._library_id = root.resolve(), library_id
        self._entries = cache(self._read_entries)

    def is_intact(self, file: str) -> bool | None:
        """Whether the `file` under the root is as it was written; None if the library did not write it."""
        path = self._root / file
        for folder in path.parents if self._library_id else ():
            if (entries := self._entries(folder)) and (entry := entries.get(path)):
                return entry.is_intact(folder)
        return None

    def _read_entries(self, folder: Path) -> dict[Path, Entry]:
        formats = {name for name, row in WRITABLE.items() if not row.holds_boxes and not row.holds_pictures}
        entries = (one for one in read_ledger(folder) if one.library == self._library_id)
        return {folder / one.path: one for one in entries if one.format in formats}


def is_from(sheet: Sheet, library_id: str) -> bool:
    return bool(library_id) and sheet.stamp is not None and sheet.stamp.library == library_id


def has_been_changed(sheets: Sequence[Sheet]) -> bool:
    """Whether the boxes, labels or outlines of an exported file are no longer those it was written with."""
    boxes, outlines, stamps = [], [], [sheet.stamp for sheet in sheets if sheet.stamp]
    for sheet, stamp in zip(sheets, stamps, strict=True):
        size = sheet.size if sheet.in_fractions and sheet.size else _UNBOUNDED
        placer = Placer(sheet, ImageInfo("", *size, 1), 0)
        for shape in sheet.shapes:
            try:
                boxes.append((stamp.path, stamp.page, box := placer.box(shape.edges), shape.label))
                if stamp.outlines and shape.area:
                    outlines.append((stamp.path, stamp.page, box, placer.outline(shape.area, box)))
            except Fault:
                return True
    return bool(
        {stamp.digest for stamp in stamps} - {"", digest_of(boxes)}
        or {stamp.outlines for stamp in stamps} - {"", digest_of_outlines(outlines)}
    )
