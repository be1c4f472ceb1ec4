"""Regions out of a library: as annotations, crops, a report or arrays."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.exporting.arrays import export_arrays
from gdl_gui.exporting.report import export_report
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import ExportImage, ExportRegion, write_annotations, write_crops
from gdl_gui.formats.annotations.output import distinct_names
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.table import EXPORTS, PICTURE_EXPORTS
from gdl_gui.formats.images import encode_image
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.store import Store

# A region, with its distance and score if a search found it.
_Found = tuple[Region, float | None, float | None]


def export(
    store: Store,
    out: Path,
    format: str,
    results: Results | None,
    label: str,
    overwrite: bool,
    progress: Progress,
) -> int:
    """Exports the hits of `results`, giving `label` to those with none; or else every labelled region.

    Returns how many regions were written.
    """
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
    if format == "npz":
        return export_arrays(store, out, results, overwrite, progress)
    # Read before the images, so that each region's image is among them.
    saved = store.labels.saved() if results is None else []
    known = store.images.by_id()
    images = _export_images(list(known.values()))
    if results is None:
        label = ""
        labelled = (one for one in saved if one.label or one.source == "annotation")
        found: Iterable[_Found] = ((Region(known[one.image], *one[1:]), None, None) for one in labelled)
    elif format == "counts":
        found = ((region, None, None) for region in results.counted())
    else:
        found = ((hit.region, hit.distance, hit.score) for hit in results)
    regions = [
        ExportRegion(images[one.image.id], one.id, one.box, one.label or label, distance, score)
        for one, distance, score in paced(found, WRITING, progress)
        if format != "crops" or (one.image.is_usable and one.image.contains(one.box))
    ]
    library_id = store.database.setting("id")
    sources = {images[id]: image for id, image in known.items()}
    if format == "crops":
        # One image after another, so that each is decoded once.
        regions.sort(key=lambda one: one.image)
        write_crops(out, regions, _crop_encoder(store, sources), library_id, overwrite, progress)
    elif format == "html":
        export_report(store, out, results, regions, sources, overwrite, progress)
    else:
        usable = [exported for exported, image in sources.items() if image.is_usable]
        write_annotations(
            format, out, usable, regions, store.labels.classes(), library_id, overwrite, progress
        )
    return len(regions)


def _export_images(images: Sequence[Image]) -> dict[int, ExportImage]:
    """Paths that two folders share are told apart by the folder's name.

    A missing image whose path another has taken is told apart by its key, or its boxes would land on that.
    """
    uses = Counter(path for _, path in {(image.root, image.path) for image in images})
    claims = Counter((image.root, image.path, image.page) for image in images)
    roots = list(dict.fromkeys(image.root for image in images))
    names = dict(zip(roots, distinct_names(root.name for root in roots), strict=True))
    exported = {}
    for one in images:
        path = one.path
        if one.missing and claims[one.root, path, one.page] > 1:
            stem, suffix = posixpath.splitext(path)
            path = f"{stem}-missing-{one.key}{suffix}"
        shown = f"{names[one.root]}/{path}" if uses[one.path] > 1 else path
        exported[one.id] = ExportImage(shown, one.page, one.width, one.height, one.root / path)
    return exported


def _crop_encoder(
    store: Store, sources: Mapping[ExportImage, Image]
) -> Callable[[ExportRegion], tuple[bytes, str]]:
    picture_of = lru_cache(maxsize=1)(store.picture)

    def encode(region: ExportRegion) -> tuple[bytes, str]:
        x, y, w, h = region.box
        return encode_image(picture_of(sources[region.image]).as_read(slice(y, y + h), slice(x, x + w)))

    return encode
