"""Which regions and pictures an export holds, and what must be said of the rest."""

from collections import Counter
from collections.abc import Iterable, Set

from gdl_gui.base.text import counted
from gdl_gui.formats.annotations import ExportImage, ExportRegion, Terms
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.store import Store

_LOSSES = {
    Traits.CROWD: "This format cannot mark crowds (iscrowd), so {} became ordinary boxes.",
    Traits.DIFFICULT: "This format cannot mark objects as difficult, so {} became ordinary boxes.",
    Traits.SHAPED: "This format holds no outlines, so {} became their bounding boxes.",
    Traits.POINTS: "Key points and lines are not kept, so {} became their bounding boxes.",
}


def within_pictures(regions: Iterable[ExportRegion], terms: Terms) -> list[ExportRegion]:
    """Cuts boxes to pictures that have shrunk, and drops those that have no place. `terms` hears of each."""
    kept, cut, dropped = [], Counter[ExportImage](), Counter[ExportImage]()
    for region in regions:
        image, (x, y, w, h) = region.image, region.box
        if x + w <= image.width and y + h <= image.height:
            kept.append(region)
        elif x < image.width and y < image.height:
            box = Box(x, y, min(w, image.width - x), min(h, image.height - y))
            outline = region.outline and region.outline.reframed(region.box, box)
            kept.append(region._replace(box=box, outline=outline))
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
    said = (region.traits | Traits.SHAPED if region.outline else region.traits for region in regions)
    counts = Counter(trait for traits in said if traits for trait in traits & ~kept)
    return [
        sentence.format(counted(counts[trait], "region"))
        for trait, sentence in _LOSSES.items()
        if counts[trait]
    ]


def known_to_be_empty(store: Store, labels: Set[str]) -> set[int]:
    """The ids of the pictures that hold nothing with these `labels`, if no such box is saved on them."""
    saved, wanted = store.labels, labels - {""}
    empty = {id for id, checked in saved.checks.labels_by_image().items() if wanted <= checked}
    # Annotation files gave these no box, or only boxes that the user has deleted.
    empty |= saved.backgrounds() | {id for id, _ in saved.annotated_by()}
    return empty - saved.outside_counts().keys()


def grouped(
    regions: Iterable[ExportRegion], images: Iterable[ExportImage] = ()
) -> dict[ExportImage, list[ExportRegion]]:
    """The `regions` of each of `images`, and then those of other pictures."""
    by_image: dict[ExportImage, list[ExportRegion]] = {image: [] for image in images}
    for region in regions:
        by_image.setdefault(region.image, []).append(region)
    return by_image
