"""Objects out of a library: as tables, annotations, pictures, a report or arrays."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import clear_partial_files
from gdl_gui.base.progress import Progress
from gdl_gui.base.text import printable
from gdl_gui.counting.count import Count
from gdl_gui.exporting.arrays import export_arrays
from gdl_gui.exporting.contents import grouped, losses, within_pictures
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.exporting.outlines import with_outlines
from gdl_gui.exporting.overlays import write_overlays
from gdl_gui.exporting.pictures import Encoder, export_images
from gdl_gui.exporting.report import export_report
from gdl_gui.exporting.selection import Exportable, Selection, selection_of
from gdl_gui.exporting.tables import measurements_of
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import ExportImage, ExportRegion, Terms, write_annotations, write_crops
from gdl_gui.formats.annotations.csv_table import table_bytes
from gdl_gui.formats.annotations.output import refuse_existing, write_file
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.table import FILE_SUFFIXES, PICTURE_EXPORTS, WRITABLE, checked_export
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.store import Store


class Exported(int):
    """How many regions were written. `notes` has a sentence for each thing that was left out or changed."""

    notes: tuple[str, ...]

    def __new__(cls, count: int, notes: Iterable[str] = ()) -> Self:
        exported = super().__new__(cls, count)
        exported.notes = tuple(notes)
        return exported


def export(
    store: Store,
    measuring: Measuring,
    out: Path,
    format: str,
    what: Exportable,
    label: str,
    outlines: bool | None,
    overwrite: bool,
    progress: Progress,
) -> Exported:
    """`Library.export` explains the parameters."""
    checked_export(format)
    if store.matrix_side and format in PICTURE_EXPORTS:
        raise InputError(
            f"A library of matrices has no pictures to export as {format}; use npz, csv or html."
        )
    if format in ("html", "counts") and not isinstance(what, Results | Count | None):
        raise InputError(f"{format} needs a search's whole results; limit them with k or cutoff.")
    if format in FILE_SUFFIXES:
        clear_partial_files(out.parent)
        # Before the outlines, which may take minutes.
        if not overwrite:
            refuse_existing([out])
    if format == "npz":
        chosen = None if what is None else selection_of(store, what, "").objects
        return Exported(export_arrays(store, out, chosen, not isinstance(what, Count | None), progress))
    selection = selection_of(store, what, label)
    if format == "objects":
        table = measurements_of(store, measuring, selection, None, progress)
        write_file(out, table_bytes(table.columns, (list(row.values()) for row in table), progress))
        return _logged(len(table), table.notes)
    known = store.images.by_id()
    images = export_images(list(known.values()))
    sources = {images[id]: image for id, image in known.items()}
    regions = _as_exported(store, selection, images, progress)
    if format == "html":
        export_report(store, measuring, out, what, selection, regions, sources, progress)
        return Exported(len(regions))
    pictures = [] if store.matrix_side else [image.file for image in known.values() if not image.missing]
    terms = Terms(store.database.setting("id"), overwrite, what is None, pictures)
    regions = within_pictures(regions, terms)
    if _is_outlined(format, what, outlines):
        regions = with_outlines(measuring, regions, selection, sources, terms.notes, progress)
    # A trainer takes a listed picture as complete, which one without a search's hits need not be.
    is_whole = format in ("counts", "overlays") or not isinstance(what, list | tuple)
    with_regions = {region.image for region in regions}
    listed = [images[one.id] for one in selection.images]
    with_objects = {images[one.region.image.id] for one in selection.objects}
    listed = [one for one in listed if one in with_regions or (is_whole and one not in with_objects)]
    if format == "counts":
        unread = {images[id] for id in selection.unread if id in images}
        listed = [one for one in listed if one not in unread]
        regions = [one for one in regions if one.image not in unread]
    if format == "counts" and isinstance(what, Results) and not what.query.labels:
        # A search by example has no classes, whatever some of its hits have been labelled.
        regions, selection.classes = [one._replace(label="") for one in regions], ()
    count = _write(store, out, format, selection, listed, regions, Encoder(store, sources), terms, progress)
    return _logged(count, terms.notes)


def _logged(count: int, notes: Sequence[str]) -> Exported:
    for note in notes:
        logging.getLogger("gdl_gui").warning(printable(note))
    return Exported(count, notes)


def _is_outlined(format: str, what: Exportable, asked: bool | None) -> bool:
    """Whether outlines are worked out for the regions that have none."""
    row = WRITABLE.get(format)
    if format == "overlays":
        return asked is not False
    if not row or not row.wants_outlines:
        return False
    if not row.is_also_for_boxes:
        return asked is not False
    # A guess must not pass for part of what someone annotated, and a hit on a texture has no outline.
    are_objects = isinstance(what, Count) or (isinstance(what, Results) and what.are_detections)
    return are_objects if asked is None else asked


def _as_exported(
    store: Store, selection: Selection, images: Mapping[int, ExportImage], progress: Progress
) -> list[ExportRegion]:
    traits, stored = store.labels.traits(), cache(store.labels.outlines)
    return [
        ExportRegion(
            images[one.image.id],
            one.id,
            one.box,
            one.label,
            hit.distance if hit else None,
            hit.score if hit else None,
            traits.get((one.image.id, one.box), Traits.NONE),
            confidence,
            stored(one.image.id).get(one.box),
        )
        for one, confidence, hit in paced(selection.objects, WRITING, progress)
    ]


def _write(
    store: Store,
    out: Path,
    format: str,
    selection: Selection,
    listed: Sequence[ExportImage],
    regions: Sequence[ExportRegion],
    encoder: Encoder,
    terms: Terms,
    progress: Progress,
) -> int:
    if format == "crops":
        # One image after another, so that each is decoded once.
        regions = sorted(regions, key=lambda one: one.image)
        return len(write_crops(out, regions, encoder.crop_suffix, encoder.crop, terms, progress))
    if format == "overlays":
        colours = store.palette.colours(selection.classes)
        return write_overlays(out, grouped(regions, listed), colours, encoder, terms, progress)
    row = WRITABLE[format]
    if format == "counts":
        classes = {label: place for place, label in enumerate(selection.classes)}
        terms.notes += selection.caveats
    else:
        # A table of results does not make a class of the label that stands in for none.
        own = selection.classes if terms.is_of_all or row.needs_pictures else ()
        classes = store.labels.classes.fix({*store.labels.counts(), *own})[row.first_class]
        terms.notes += losses(regions, row.keeps)
    write_annotations(format, out, listed, regions, classes, terms, encoder.whole, progress)
    return sum(not row.holds_pictures or region.image.title not in terms.left_out for region in regions)
