"""Which regions and pictures an export holds, and what must be said of the rest."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gdl_gui.base.text import counted
from gdl_gui.formats.annotations import ExportImage, ExportRegion, Terms
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.store import Store

_LOSSES = {
    Traits.CROWD: "This format cannot mark crowds (iscrowd), so {} became ordinary boxes.",
    Traits.DIFFICULT: "This format cannot mark objects as difficult, so {} became ordinary boxes.",
    Traits.SHAPED: "Outlines, masks and key points are not kept, so {} became their bounding boxes.",
}


def within_pictures(regions: Iterable[ExportRegion], terms: Terms) -> list[ExportRegion]:
    """Cuts boxes to pictures that have shrunk, and drops those that have no place. `terms` hears of each."""
    kept, cut, dropped = [], Counter[ExportImage](), Counter[ExportImage]()
    for region in regions:
        image, (x, y, w, h) = region.image, region.box
        if x + w <= image.width and y + h <= image.height:
            kept.append(region)
        elif x < image.width and y < image.height:
            kept.append(region._replace(box=Box(x, y, min(w, image.width - x), min(h, image.height - y))))
            cut[image] += 1
        else:
            dropped[image] += 1
            if not image.width:
                terms.left_out |= {image.title, region.id}
    for image, count in cut.items():
        terms.notes.append(f"{image.title} has shrunk, so {counted(count, 'region')} had to be cut to it.")
    for image, count in dropped.items():
        cause = "has shrunk" if image.width else "cannot be read"
        terms.notes.append(f"{image.title} {cause}, so {counted(count, 'region')} had to be left out.")
    return kept


def losses(regions: Iterable[ExportRegion], kept: Traits) -> list[str]:
    """A sentence for each thing that annotation files said of `regions`, and that is not among `kept`."""
    counts = Counter(trait for region in regions if region.traits for trait in region.traits & ~kept)
    return [
        sentence.format(counted(counts[trait], "region"))
        for trait, sentence in _LOSSES.items()
        if counts[trait]
    ]


def known_pictures(
    store: Store, sources: Mapping[ExportImage, Image], regions: Sequence[ExportRegion], is_of_all: bool
) -> list[ExportImage]:
    """Those that have regions, or are known to hold none. A trainer takes any that is listed as complete."""
    with_regions, empty = {region.image for region in regions}, set[int]()
    if is_of_all:
        labels, wanted = store.labels, {region.label for region in regions} - {""}
        empty = {id for id, checked in labels.checks.labels_by_image().items() if wanted <= checked}
        # Annotation files gave these no box, or only boxes that the user has deleted.
        empty |= labels.backgrounds() | {id for id, _ in labels.annotated_by()}
        empty -= labels.outside_counts().keys()
    return [
        exported
        for exported, image in sources.items()
        if exported in with_regions or (image.id in empty and image.is_usable)
    ]
