"""Regions out of a library: as annotations, crops, a report or arrays."""

import io
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Pillow

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import replacing
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.boxes import Box
from gdl_gui.formats.annotations import ExportImage, ExportRegion, write_annotations, write_crops
from gdl_gui.formats.annotations.output import distinct_names, refuse_existing
from gdl_gui.formats.images import encode_image
from gdl_gui.formats.matrices import InParts, write_npz
from gdl_gui.formats.report import write_report
from gdl_gui.library.records import Image, Region
from gdl_gui.library.store import Store
from gdl_gui.spd.factors import to_matrices
from gdl_gui.workflows.choices import EXPORTS
from gdl_gui.workflows.previews import preview
from gdl_gui.workflows.query import PREVIEW_SIDE
from gdl_gui.workflows.results import Results

_PICTURE_FORMATS = ("coco", "yolo", "voc", "labelme", "geojson", "crops")
_ENTRIES_AT_ONCE = 500_000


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
    if store.matrix_side and format in _PICTURE_FORMATS:
        raise InputError(
            f"A library of matrices has no pictures to export as {format}; use npz, csv or html."
        )
    if format == "npz":
        return _export_arrays(store, out, results, overwrite, progress)
    snapshot = store.space.snapshot()
    images = _export_images(list(snapshot.images.values()))
    if results is None:
        saved = store.labels.saved()
        found = [
            (Region(snapshot.images[one.image], *one[1:]), None, None)
            for one in saved
            if one.label or one.source == "annotation"
        ]
        label = ""
    elif format == "counts":
        found = [(region, None, None) for region in results.counted()]
    else:
        found = [(hit.region, hit.distance, hit.score) for hit in results]  # type: ignore[misc]
    if format == "crops":
        found = [one for one in found if one[0].image.is_usable and one[0].image.contains(one[0].box)]
    regions = [
        ExportRegion(images[one.image.id], one.id, one.box, one.label or label, distance, score)
        for one, distance, score in found
    ]
    if format == "crops":
        return len(
            write_crops(
                out,
                sorted(regions, key=lambda one: one.image),
                lambda one: _crop(store, one),
                store.database.setting("id"),
                overwrite,
                progress,
            )
        )
    if format == "html":
        _export_report(store, out, results, regions, images, overwrite, progress)
    else:
        usable = [images[id] for id, image in snapshot.images.items() if image.is_usable]
        progress(Step("Writing"))
        write_annotations(
            format, out, usable, regions, store.labels.classes(), store.database.setting("id"), overwrite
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


def _region(store: Store, exported: ExportRegion) -> Region:
    image = store.images.with_key(exported.id.partition("-")[0])
    assert image is not None
    return Region(image, exported.box)


def _crop(store: Store, exported: ExportRegion) -> tuple[bytes, str]:
    image, (x, y, w, h) = _region(store, exported)[:2]
    return encode_image(store.picture(image).as_read(slice(y, y + h), slice(x, x + w)))


def _export_report(
    store: Store,
    out: Path,
    results: Results | None,
    regions: Sequence[ExportRegion],
    images: Mapping[int, ExportImage],
    overwrite: bool,
    progress: Progress,
) -> None:
    queries, pictures = [], {}
    settings = {"Descriptor": store.space.fingerprint, "Indexed regions": store.region_mode}
    tuples = {hit.region.id: hit.sct for hit in results or () if hit.sct is not None}
    if results is not None:
        settings |= results.settings()
        for number, example in enumerate(results.query.examples):
            region, whole = example.region, Box(0, 0, *map(int, example.size))
            image = (
                images[region.image.id]
                if region
                else ExportImage("outside the library", number, *whole[2:], out)
            )
            queries.append(ExportRegion(image, f"query {number}", region.box if region else whole, ""))
            pictures[queries[-1].id] = example.preview
            tuples |= {} if results.sct is None else {queries[-1].id: results.sct}

    def thumbnail(exported: ExportRegion) -> bytes:
        try:
            pixels = (
                pictures[exported.id]
                if exported.id in pictures
                else preview(store, _region(store, exported), PREVIEW_SIDE)
            )
        except InputError:
            # A missing picture leaves its row in the report, with a grey square.
            pixels = np.full((32, 32), 200, np.uint8)
        Pillow.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
        return file.getvalue()

    write_report(out, queries, regions, tuples, settings, thumbnail, overwrite, progress)


def _export_arrays(
    store: Store, out: Path, results: Results | None, overwrite: bool, progress: Progress
) -> int:
    refuse_existing([] if overwrite else [out])
    snapshot, dictionary = store.space.snapshot(), store.space.dictionary()
    if results is None:
        rows = snapshot.listed_rows()
        regions, factors = snapshot.regions(rows), snapshot.factors
    else:
        regions = [hit.region for hit in results]
        factors = np.array([hit.factor for hit in results]).reshape(-1, snapshot.factors.shape[1])
        rows = np.arange(len(factors))

    def in_parts(stage: str, convert: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        for first in range(0, len(rows), stride := 1 + _ENTRIES_AT_ONCE // factors.shape[1]):
            progress(Step(stage, first, len(rows)))
            yield convert(factors[rows[first : first + stride]])

    side = store.space.side
    arrays: dict[str, Any] = {
        "matrices": InParts((len(rows), side, side), in_parts("Writing matrices", to_matrices)),
        "ids": np.array([region.id for region in regions], str),
        "images": np.array([region.image.path for region in regions], str),
        "pages": np.array([region.image.page for region in regions], np.int64),
        "boxes": np.array([region.box for region in regions], np.int64).reshape(-1, 4),
        "labels": np.array([region.label for region in regions], str),
        "descriptor": store.space.fingerprint,
    }
    if results is not None:
        arrays["distances"] = np.array([hit.distance for hit in results])
    if dictionary:
        codes = InParts((len(rows), dictionary.atom_count), in_parts("Coding", dictionary.coefficients))
        arrays |= {"codes": codes, "dictionary": dictionary.atoms}
        arrays |= {"whitener": dictionary.whitener, "beta": dictionary.beta, "epsilon": dictionary.epsilon}
    with replacing(out) as file:
        write_npz(file, arrays)
    return len(regions)
