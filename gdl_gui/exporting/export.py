"""Regions out of a library: as annotations, crops, a report or arrays."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import clear_partial_files
from gdl_gui.base.progress import Progress
from gdl_gui.base.text import printable
from gdl_gui.exporting.arrays import export_arrays
from gdl_gui.exporting.contents import known_pictures, losses, within_pictures
from gdl_gui.exporting.pictures import Encoder, export_images
from gdl_gui.exporting.report import export_report
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import ExportImage, ExportRegion, Terms, write_annotations, write_crops
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES, PICTURE_EXPORTS, WRITABLE
from gdl_gui.regions.records import Image, Region
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.store import Store

# A region, with its hit if a search found it.
_Found = tuple[Region, Hit | None]


class Exported(int):
    """How many regions were written. `notes` has a sentence for each thing that was left out or changed."""

    notes: tuple[str, ...]

    def __new__(cls, count: int, notes: Iterable[str] = ()) -> Self:
        exported = super().__new__(cls, count)
        exported.notes = tuple(notes)
        return exported


def export(
    store: Store,
    out: Path,
    format: str,
    results: Results | None,
    label: str,
    overwrite: bool,
    progress: Progress,
) -> Exported:
    """Exports the hits of `results`, giving `label` to those with none; or else every labelled region."""
    if format not in EXPORTS:
        raise InputError(f"There is no export format {format!r}; choose from {', '.join(EXPORTS)}.")
    if store.matrix_side and format in PICTURE_EXPORTS:
        raise InputError(
            f"A library of matrices has no pictures to export as {format}; use npz, csv or html."
        )
    if results is not None and not isinstance(results, Results):
        if format in ("html", "counts"):
            raise InputError(f"{format} needs a search's whole results; limit them with k or cutoff.")
        if not isinstance(results, list | tuple) or not all(isinstance(hit, Hit) for hit in results):
            raise InputError("Only the hits of a search can be exported as results.")
    if format in FILE_SUFFIXES:
        clear_partial_files(out.parent)
    if format == "npz":
        return Exported(export_arrays(store, out, results, overwrite, progress))
    # Read before the images, so that each region's image is among them.
    saved = store.labels.saved() if results is None else []
    known, traits = store.images.by_id(), store.labels.traits()
    images = export_images(list(known.values()))
    if results is None:
        label = ""
        labelled = (one for one in saved if one.label or one.source == "annotation")
        found: Iterable[_Found] = ((Region(known[one.image], *one[1:]), None) for one in labelled)
    elif format == "counts":
        found = ((region, None) for region in results.counted())
    else:
        found = ((hit.region, hit) for hit in results)
    regions = [
        ExportRegion(
            images[one.image.id],
            one.id,
            one.box,
            one.label or label,
            hit.distance if hit else None,
            hit.score if hit else None,
            traits.get((one.image.id, one.box), Traits.NONE),
            hit.confidence if hit else None,
        )
        for one, hit in paced(found, WRITING, progress)
    ]
    sources = {images[id]: image for id, image in known.items()}
    if format == "html":
        export_report(store, out, results, regions, sources, overwrite, progress)
        return Exported(len(regions))
    pictures = [] if store.matrix_side else [image.file for image in known.values() if not image.missing]
    terms = Terms(store.database.setting("id"), overwrite, results is None, pictures)
    count = _write(store, out, format, within_pictures(regions, terms), sources, terms, progress)
    for note in terms.notes:
        logging.getLogger("gdl_gui").warning(printable(note))
    return Exported(count, terms.notes)


def _write(
    store: Store,
    out: Path,
    format: str,
    regions: Sequence[ExportRegion],
    sources: Mapping[ExportImage, Image],
    terms: Terms,
    progress: Progress,
) -> int:
    encoder = Encoder(store, sources)
    if format == "crops":
        # One image after another, so that each is decoded once.
        regions = sorted(regions, key=lambda one: one.image)
        return len(write_crops(out, regions, encoder.crop_suffix, encoder.crop, terms, progress))
    row = WRITABLE[format]
    if format == "counts":
        listed, classes = [exported for exported, image in sources.items() if image.is_usable], {}
    else:
        listed = known_pictures(store, sources, regions, terms.is_of_all)
        # A table of results does not make a class of the label that stands in for none.
        in_use = {
            *store.labels.counts(),
            *(one.label for one in regions if terms.is_of_all or row.needs_pictures),
        }
        classes = store.labels.classes.fix(in_use)[row.first_class]
        terms.notes += losses(regions, row.keeps)
    write_annotations(format, out, listed, regions, classes, terms, encoder.whole, progress)
    return sum(not row.holds_pictures or region.image.title not in terms.left_out for region in regions)
