"""The contents of the HTML report: the query, the settings and the thumbnails."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import ExportImage, ExportRegion
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.rendering import PREVIEW_SIDE, render
from gdl_gui.formats.report import write_report
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.pictures import preview
from gdl_gui.storage.store import Store

_GREY = np.full((32, 32), 200, np.uint8)


def export_report(
    store: Store,
    out: Path,
    results: Results | None,
    regions: Sequence[ExportRegion],
    sources: Mapping[ExportImage, Image],
    overwrite: bool,
    progress: Progress,
) -> None:
    queries, previews = [], {}
    settings = {"Descriptor": store.space.fingerprint, "Indexed regions": store.region_mode}
    tuples = {hit.region.id: hit.sct for hit in results or () if hit.sct is not None}
    if results is not None:
        settings |= results.settings()
        by_id = {image.id: exported for exported, image in sources.items()}
        for number, example in enumerate(results.query.examples):
            if example.region:
                image, box = by_id[example.region.image.id], example.region.box
            else:
                box = Box(0, 0, *map(int, example.size))
                image = ExportImage("outside the library", number, box.w, box.h, out)
            id = f"query {number}"
            queries.append(ExportRegion(image, id, box, ""))
            previews[id] = example.preview
            if results.sct is not None:
                tuples[id] = results.sct

    by_image, ready = defaultdict(list), dict[ExportRegion, bytes]()
    for region in regions:
        by_image[region.image].append(region)

    def thumbnail(region: ExportRegion) -> bytes:
        if region.id in previews:
            return _jpeg(previews[region.id])
        if region not in ready:
            # All of a picture's at once, so that it is decoded once wherever they rank.
            own = by_image[region.image]
            pixels = _previews(store, sources[region.image], [one.box for one in own])
            ready.update(zip(own, map(_jpeg, paced(pixels, WRITING, progress)), strict=True))
        return ready.pop(region)

    write_report(out, queries, regions, tuples, settings, thumbnail, overwrite, progress)


def _previews(store: Store, image: Image, boxes: Sequence[Box]) -> Iterator[np.ndarray]:
    """A picture that has gone, or no longer holds a box, leaves a grey square in the report."""
    try:
        if len(boxes) == 1:
            return iter([preview(store, Region(image, boxes[0]), PREVIEW_SIDE)])
        picture = store.picture(image)
    except InputError:
        return (_GREY for _ in boxes)
    return (render(picture, box, PREVIEW_SIDE) if image.contains(box) else _GREY for box in boxes)


def _jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Pillow.fromarray(pixels).save(file, "JPEG", quality=85)
    return file.getvalue()
