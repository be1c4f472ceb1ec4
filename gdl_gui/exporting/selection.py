"""The one set of objects that every export and measurement of a count, a search or the saved boxes holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.text import counted
from gdl_gui.counting.count import Count
from gdl_gui.exporting.contents import known_to_be_empty
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.results import Results
from gdl_gui.finding.scope import Scope
from gdl_gui.regions.records import Image, Region
from gdl_gui.spd.geometry import distances_from
from gdl_gui.storage.store import Store

# None stands for the saved boxes.
Exportable = Count | Results | Sequence[Hit] | None

_MOST_NAMED = 3


class Selected(NamedTuple):
    region: Region
    confidence: float | None = None
    # If a search found it, or began from it.
    hit: Hit | None = None


@dataclass
class Selection:
    objects: list[Selected]
    # Those that are counted, even if there is none of them.
    classes: tuple[str, ...]
    # The pictures that have objects or are known to have none, in the library's order.
    images: list[Image]
    # Those that show the objects, or None for the library's choice.
    channels: tuple[int, ...] | None = None
    # What a reader of the counts must be told.
    caveats: list[str] = field(default_factory=list)
    # The ids of pictures whose count is not known, whatever saved boxes of theirs are among the objects.
    unread: set[int] = field(default_factory=set)

    @property
    def counted_images(self) -> list[Image]:
        """Those that have a row in a table of counts."""
        return [image for image in self.images if image.id not in self.unread]

    def note_unread(self, images: Iterable[Image]) -> None:
        if by_id := {image.id: image for image in images}:
            self.unread |= by_id.keys()
            self.caveats.append(unread_note([*by_id.values()]))

    def by_image(self) -> dict[Image, list[Selected]]:
        """For each of `images`, in the order of `objects`."""
        by_id = defaultdict(list)
        for one in self.objects:
            by_id[one.region.image.id].append(one)
        return {image: by_id[image.id] for image in self.images}


def selection_of(store: Store, what: Exportable, label: str) -> Selection:
    """`label` is for hits that have none."""
    if what is None:
        return _of_saved(store)
    if isinstance(what, Count):
        return _of_count(store, what)
    if not isinstance(what, list | tuple) or not all(isinstance(hit, Hit) for hit in what):
        raise InputError("Only a count or the hits of a search can be exported or measured.")
    # The query matrix is no object to count, and no neighbour of itself.
    hits = [*_examples(what), *what] if isinstance(what, Results) and not store.matrix_side else what
    objects = [Selected(hit.region._replace(label=hit.label or label), hit.confidence, hit) for hit in hits]
    if not isinstance(what, Results):
        return _selection(store, objects, (), (), "")
    within, coverage = Scope(what.searchable.snapshot, what.query), what.coverage
    scope = within.images()
    # It does not say which pictures it passed over, nor which hold the objects beyond its top k.
    is_in_part = what.are_detections and (
        what.has_more or (coverage and coverage.looked_at < coverage.pictures)
    )
    unread = coverage.unread if coverage else ()
    unread_ids = {image.id for image in unread}
    seen = set() if is_in_part else {image.id for image in scope} - unread_ids
    expected = [image for image in scope if image.id not in unread_ids]
    selection = _selection(store, objects, what.query.labels, seen, "with none of the best hits", expected)
    selection.note_unread([*unread, *filter(within.covers, unreadable(store.images.all()))])
    if what.query.filters.one_per_image:
        selection.caveats.append("These are only the best hit of each picture, and not a full count.")
    elif what.has_more or is_in_part:
        selection.caveats.append(
            f"These are only the best {counted(len(what), 'hit')}, and not a full count."
        )
    return selection


def _of_saved(store: Store) -> Selection:
    # Read before the images, so that each box's image is among them.
    saved, known = store.labels.saved(), store.images.by_id()
    objects = [
        Selected(Region(known[one.image], *one[1:]))
        for one in saved
        if one.label or one.source == "annotation"
    ]
    usable = [image for image in known.values() if image.is_usable]
    empty = known_to_be_empty(store, {one.region.label for one in objects}) & {one.id for one in usable}
    selection = _selection(store, objects, (), empty, "neither labelled nor checked", usable)
    boxed = {one.image for one in saved}
    selection.note_unread(image for image in unreadable(store.images.all()) if image.id not in boxed)
    return selection


def _of_count(store: Store, count: Count) -> Selection:
    if count.is_partial:
        raise InputError("This count is not finished: there are pictures that it has yet to look at.")
    objects = [Selected(one.region, one.confidence) for one in count]
    seen = {image.id for image in count.table()}
    selection = _selection(store, objects, count.classes, seen, "")
    selection.channels = count.rules.channels
    selection.note_unread([*count.coverage.unread, *unreadable(store.images.all())])
    taught = {one.trained.label for one in count.taught}
    selection.caveats += [
        f"No box teaches the class {label!r}, so it was not looked for."
        for label in count.classes
        if label not in taught
    ]
    return selection


def unreadable(images: Iterable[Image]) -> list[Image]:
    """Those of `images` that indexing could not read, so that no search or count knows of them."""
    return [one for one in images if one.problem and not one.missing and not one.excluded]


def unread_note(images: Sequence[Image]) -> str:
    whose = "their counts are" if len(images) > 1 else "its count is"
    return f"{_some_of([image.title for image in images])} could not be read, so {whose} not known."


def _examples(results: Results) -> list[Hit]:
    """What the user boxed is one of the things counted. `find` lists it already."""
    factors = {one.region.id: one.factors[0] for one in results.query.examples if one.region}
    counted_too = results.counted()[: -len(results) or None]
    own = np.array([factors[region.id] for region in counted_too])
    distances = distances_from(results.query.factor, own).tolist() if counted_too else []
    return list(map(Hit, counted_too, own, distances))


def _selection(
    store: Store,
    objects: list[Selected],
    classes: Iterable[str],
    seen: Iterable[int],
    why_unseen: str,
    expected: Sequence[Image] = (),
) -> Selection:
    known = store.images.by_id()
    for image in {one.region.image for one in objects}:
        if image.id not in known:
            raise InputError(f"{image.title} is no longer in this library; search or count again.")
    # A search or a count may be older than an exclusion.
    excluded = {id for id, image in known.items() if image.excluded}
    objects = [one for one in objects if one.region.image.id not in excluded]
    listed = {*seen, *(one.region.image.id for one in objects)} - excluded
    labels = tuple(dict.fromkeys([*classes, *sorted({one.region.label for one in objects})]))
    selection = Selection(objects, labels, [image for id, image in known.items() if id in listed])
    if unseen := [image.title for image in expected if image.id not in listed and image.id not in excluded]:
        selection.caveats.append(
            f"No count is given for {counted(len(unseen), 'picture')} {why_unseen}: {_some_of(unseen)}"
        )
    return selection


def _some_of(titles: Sequence[str]) -> str:
    more = len(titles) - _MOST_NAMED
    return ", ".join(titles[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
