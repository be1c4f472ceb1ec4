"""Outlines for the regions of an export that have none."""

from collections.abc import Mapping, Sequence

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.exporting.contents import grouped
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.exporting.pictures import require_unchanged, within_step
from gdl_gui.exporting.selection import Selection
from gdl_gui.formats.annotations import ExportImage, ExportRegion
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image, Region


def with_outlines(
    measuring: Measuring,
    regions: Sequence[ExportRegion],
    selection: Selection,
    sources: Mapping[ExportImage, Image],
    notes: list[str],
    progress: Progress,
) -> list[ExportRegion]:
    """`regions` in their order, outlined. `notes` hears of each picture whose regions stay boxes."""
    as_found = {one.region.image.id: one.region.image for one in selection.objects}
    by_image, outlines = grouped(regions), dict[ExportImage, list[Outline]]()
    for done, (exported, own) in enumerate(by_image.items()):
        image, watch = sources[exported], within_step(progress, done, len(by_image))
        if all(one.outline for one in own):
            continue
        try:
            require_unchanged(image, exported, as_found[image.id])
            boxes = [Region(image, one.box, one.label) for one in own]
            outlines[exported] = measuring.outlines(image, boxes, watch, selection.channels)[::-1]
        except InputError as error:
            notes.append(f"{exported.title} could not be outlined, so its objects are boxes. {error}")
    return [
        one._replace(outline=one.outline or found)
        if (left := outlines.get(one.image)) and (found := left.pop())
        else one
        for one in regions
    ]
