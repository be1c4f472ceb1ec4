"""The contents of the HTML report: the counts, whole pictures, the method, and thumbnails."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.counting.count import Count
from gdl_gui.exporting.contents import grouped
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.exporting.outlines import with_outlines
from gdl_gui.exporting.overlays import draw_outlines
from gdl_gui.exporting.pictures import require_unchanged
from gdl_gui.exporting.selection import Exportable, Selection
from gdl_gui.finding.results import Results
from gdl_gui.formats.annotations import ExportImage, ExportRegion
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.rendering import PREVIEW_SIDE, render
from gdl_gui.formats.report import Cards, Overview, write_report
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.displays import display_of
from gdl_gui.storage.pictures import preview
from gdl_gui.storage.store import Store

_GREY = np.full((32, 32), 200, np.uint8)
# A report is to be read and mailed. The export of pictures with outlines has them all, at full size.
_MOST_PICTURES, _PICTURE_SIDE, _MOST_DOUBTFUL = 12, 1100, 36


def export_report(
    store: Store,
    measuring: Measuring,
    out: Path,
    what: Exportable,
    selection: Selection,
    regions: Sequence[ExportRegion],
    sources: Mapping[ExportImage, Image],
    progress: Progress,
) -> None:
    """`regions` are the objects of `selection`, which is that of `what`."""
    by_id = {image.id: exported for exported, image in sources.items()}
    by_image, notes = grouped(regions, (by_id[one.id] for one in selection.images)), [*selection.caveats]
    colours = store.palette.colours(selection.classes)

    def drawn(exported: ExportImage) -> bytes | None:
        image = sources[exported]
        own = [one for one in by_image[exported] if image.contains(one.box)]
        try:
            require_unchanged(image, exported)
            pixels = render(store.picture(image), image.whole, _PICTURE_SIDE, display_of(store, image))
        except InputError:
            return None
        if not isinstance(what, Results) or what.are_detections:
            own = with_outlines(measuring, own, selection, sources, [], progress)
        # A small picture is enlarged first, so that the lines stay thin.
        zoom = max(_PICTURE_SIDE // max(pixels.shape[:2]), 1)
        pixels = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
        draw_outlines(pixels, pixels.shape[1] / image.width, own, colours, 2)
        return _jpeg(pixels)

    known = (by_id[image.id] for image in selection.counted_images)
    counts = {image: Counter(one.label for one in by_image[image]) for image in known}
    shown = [] if store.matrix_side else _from_most_to_fewest(counts)
    method = _method(store, what) | {"Made with": f"gdl-gui {version('gdl-gui')}"}
    overview = Overview(colours, counts, shown, drawn, method, _accuracy(what), notes)
    write_report(out, overview, _cards(store, out, what, regions, sources, progress), progress)


def _from_most_to_fewest(counts: Mapping[ExportImage, Counter[str]]) -> list[ExportImage]:
    """Spread evenly over that order, so that they are a fair sample."""
    ranked = sorted(counts, key=lambda image: -counts[image].total())
    places = np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_PICTURES))
    return [ranked[round(place)] for place in places.tolist()]


def _method(store: Store, what: Exportable) -> dict[str, str]:
    if isinstance(what, Count):
        return what.method()
    index = {"Descriptor": store.space.fingerprint, "Indexed regions": store.region_mode}
    return (what.settings() if isinstance(what, Results) else {"Objects": "the saved boxes"}) | index


def _accuracy(what: Exportable) -> dict[str, str]:
    if not isinstance(what, Count):
        return {}
    measured = what.accuracy()
    unknown = "not known: too few checked pictures were held out from teaching"
    return {label: str(measured.get(label, unknown)) for label in what.classes}


def _cards(
    store: Store,
    out: Path,
    what: Exportable,
    regions: Sequence[ExportRegion],
    sources: Mapping[ExportImage, Image],
    progress: Progress,
) -> Cards:
    title, queries, previews, tuples = "Regions", [], {}, {}
    if isinstance(what, Count):
        doubtful = sorted(
            (one for one in regions if (one.confidence or 0) < 1), key=lambda one: one.confidence or 0
        )
        title, regions = "The least sure of the objects counted", doubtful[:_MOST_DOUBTFUL]
    elif isinstance(what, Results):
        # The examples that come before the hits are shown as the query.
        title, regions = "Results", regions[len(regions) - len(what) :]
        tuples = {hit.region.id: hit.sct for hit in what if hit.sct is not None}
        by_id = {image.id: exported for exported, image in sources.items()}
        for number, example in enumerate(what.query.examples):
            if example.region:
                image, box = by_id[example.region.image.id], example.region.box
            else:
                box = Box(0, 0, *map(int, example.size))
                image = ExportImage("outside the library", number, box.w, box.h, out)
            id = f"query {number}"
            queries.append(ExportRegion(image, id, box, ""))
            previews[id] = example.preview
            if what.sct is not None:
                tuples[id] = what.sct
    by_image, ready = grouped(regions), dict[ExportRegion, bytes]()

    def thumbnail(region: ExportRegion) -> bytes:
        if region.id in previews:
            return _jpeg(previews[region.id])
        if region not in ready:
            # All of a picture's at once, so that it is decoded once wherever they rank.
            own = by_image[region.image]
            pixels = _previews(store, sources[region.image], [one.box for one in own])
            ready.update(zip(own, map(_jpeg, paced(pixels, WRITING, progress)), strict=True))
        return ready.pop(region)

    return Cards(title, queries, regions, tuples, thumbnail)


def _previews(store: Store, image: Image, boxes: Sequence[Box]) -> Iterator[np.ndarray]:
    """A picture that has gone, or no longer holds a box, leaves a grey square in the report."""
    try:
        display = display_of(store, image)
        if len(boxes) == 1:
            return iter([preview(store, Region(image, boxes[0]), PREVIEW_SIDE, display)])
        picture = store.picture(image)
    except InputError:
        return (_GREY for _ in boxes)
    return (render(picture, box, PREVIEW_SIDE, display) if image.contains(box) else _GREY for box in boxes)


def _jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Pillow.fromarray(pixels).save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()
