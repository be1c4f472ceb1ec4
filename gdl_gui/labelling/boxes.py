"""A library's saved boxes, and the edits that the user's actions come to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gdl_gui.base.arguments import choices_for
from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.base.text import tidied_label
from gdl_gui.labelling.suggestions import Suggestion, Voters
from gdl_gui.regions.boxes import SAME_OBJECT, Box
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.overlaps import best_matches
from gdl_gui.regions.records import Image, Region
from gdl_gui.regions.traits import Traits
from gdl_gui.storage.count_settings import RECIPE, RULES
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.store import Store

# A box without a label takes a hit's only if they overlap this much: it may be round something larger.
_SAME_BOX = 0.7


class Boxes:
    """`Library.boxes`. Only `apply` changes anything: the others read, or work out edits for it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The labels' colours, which the window shares with exports.
        self.palette = store.palette

    def on(self, image: Image) -> list[Region]:
        return [_region(image, one) for one in self._store.labels.saved(image.id)]

    def labelled(self, label: str) -> list[Region]:
        """Every saved box with `label`, in the library's order. Those of excluded pictures come last."""
        saved, images = self._store.labels.saved_as(label), self._store.images.by_id()
        places = {id: (image.excluded, place) for place, (id, image) in enumerate(images.items())}
        known = sorted((one for one in saved if one.image in images), key=lambda one: places[one.image])
        return [_region(images[one.image], one) for one in known]

    def outlines(self, image: Image) -> dict[Box, Outline]:
        """Those that the saved boxes of `image` were imported with, or were given by hand."""
        return self._store.labels.outlines(image.id)

    def under(self, region: Region) -> Region | None:
        """The saved box that shows the same object as a region, which may be the region itself."""
        return _matches(self._store.labels.saved(region.image.id), [region], SAME_OBJECT)[0]

    def outside(self, image: Image) -> list[Region]:
        """The saved boxes that reach past the edge of `image`, which has shrunk since they were made."""
        return [region for region in self.on(image) if image.width and not image.contains(region.box)]

    def are_in_doubt(self, image: Image) -> bool:
        """Whether the file of `image` has changed so much that it waits for `Library.keep_boxes`."""
        store = self._store
        return image.id in store.sketches.doubts() or any(
            new.id == image.id for _, new in store.images.replaced()
        )

    def label_counts(self) -> dict[str, int]:
        return self._store.labels.counts()

    def label_named(self, typed: str) -> str:
        """The library's label that looks just like `typed`, or else `typed` spelt as files' labels are."""
        if (typed := typed.strip()).isascii() or typed in (known := self.label_counts()):
            return typed
        tidied = tidied_label(typed)
        return next((label for label in known if tidied_label(label) == tidied), tidied)

    def suggestions(self, regions: list[Region], progress: Progress = silent) -> list[Suggestion]:
        """For any regions, indexed or not. There are none until something else is labelled."""
        return Voters().on_regions(self._store, regions, progress)

    def apply(self, edits: Sequence[Edit]) -> list[Edit]:
        """Saves the edits together, and returns those that undo them."""
        return self._store.labels.apply(edits)

    def labelling(self, regions: Iterable[Region], label: str) -> list[Edit]:
        label = self.label_named(label)
        return self._saving(region._replace(label=label) for region in regions)

    def accepting(self, suggestions: Iterable[Suggestion]) -> list[Edit]:
        return self._saving(one.region._replace(label=one.label) for one in suggestions)

    def drawing(self, region: Region) -> list[Edit]:
        """Drawing a box that is saved already changes its label only if `region` has one."""
        if saved := self.exactly_at(region):
            return [Edit.saving(saved, region.label)] if region.label else []
        return [Edit.saving(region)]

    def moving(self, region: Region, box: Box) -> list[Edit]:
        """`region` goes to `box` with the label that it has now. It never replaces another label there.

        Its outline moves with it, or is trimmed to a smaller box. One that would not span the box is dropped.
        """
        outline = self._store.labels.outlines(region.image.id, region.box).get(region.box)
        if outline and box[2:] != region.box[2:]:
            mask = (outline := outline.reframed(region.box, box)).mask
            if not all(side.any() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1])):
                outline = None
        return self._replacing(region, box, outline)

    def outlining(self, region: Region, box: Box, outline: Outline) -> list[Edit]:
        """`region`, saved or not, becomes `box` with `outline`, which is the size of that box."""
        if box != region.box:
            return self._replacing(region, box, outline)
        return [Edit.saving(self.exactly_at(region) or region)._replace(outline=outline)]

    def renaming(self, old: str, new: str) -> list[Edit]:
        """Renaming to a label that exists merges the two."""
        labels, new, database = self._store.labels, self.label_named(new), self._store.database
        if database.setting(RECIPE) and old in database.setting(RULES, {}).get("classes", ()):
            raise InputError(f"{old!r} is being counted by a recipe; stop using that to rename it.")
        edits = {
            (one.image, one.box): Edit(one.image, one.box, new, one.source) for one in labels.saved_as(old)
        }
        for one in labels.saved_on({image for image, _ in edits}):
            if (one.image, one.box) in edits and one.label not in ("", old, new):
                raise InputError(
                    f"Annotation files give one box both {old!r} and {one.label!r}, and renaming would leave "
                    f"it only one label; rename {old!r} in those files."
                )
        return list(edits.values())

    def deleting_label(self, label: str) -> list[Edit]:
        """Its boxes go too, except one that annotation files give a second label, which keeps that."""
        labels = self._store.labels
        if not label or not (own := labels.saved_as(label)):
            raise InputError(f"No box has the label {label!r}; {choices_for(label, labels.counts())}")
        edits = {(one.image, one.box): Edit(one.image, one.box, None, one.source) for one in own}
        for one in labels.saved_on({image for image, _ in edits}):
            if (edit := edits.get((one.image, one.box))) and one.label not in ("", label):
                if edit.label:
                    raise InputError(
                        f"Annotation files give one box {label!r}, {edit.label!r} and {one.label!r}, and it "
                        f"could keep only one of them; delete {label!r} in those files."
                    )
                edits[one.image, one.box] = edit._replace(label=one.label)
        return list(edits.values())

    def exactly_at(self, region: Region) -> Region | None:
        """The saved box with the very edges of `region`."""
        saved = self._store.labels.saved_at(region.image.id, region.box)
        return _region(region.image, saved[0]) if saved else None

    def _replacing(self, region: Region, box: Box, outline: Outline | None) -> list[Edit]:
        region = self.exactly_at(region) or region
        there = self.exactly_at(moved := region._replace(box=box, source="drawn"))
        if there and there.label and region.label not in ("", there.label):
            raise InputError(f"A box labelled {there.label!r} is in exactly that place; delete it first.")
        traits = self._store.labels.traits(region.image.id).get((region.image.id, region.box), Traits.NONE)
        label = region.label or (there.label if there else "")
        return [Edit.deleting(region), Edit.saving(moved, label)._replace(traits=traits, outline=outline)]

    def _saving(self, regions: Iterable[Region]) -> list[Edit]:
        """Saves each region's own label. No other box loses one."""
        wanted: dict[int, dict[str, list[Region]]] = defaultdict(lambda: defaultdict(list))
        for region in regions:
            wanted[region.image.id][region.label].append(region)
        saved: dict[int, list[Saved]] = defaultdict(list)
        for one in self._store.labels.saved_on(wanted):
            saved[one.image].append(one)
        return [edit for image, by_label in wanted.items() for edit in _edits_on(saved[image], by_label)]


def _edits_on(saved: Sequence[Saved], by_label: Mapping[str, Sequence[Region]]) -> Iterator[Edit]:
    """For one image. An object that has a box already, with this label or none, does not get a second."""
    by_box = {one.box: one for one in saved}
    named = {region.box for regions in by_label.values() for region in regions}
    others = [one for one in saved if one.box not in named]
    for label, regions in by_label.items():
        yield from (
            Edit(*by_box[one.box][:2], label, by_box[one.box].source) for one in regions if one.box in by_box
        )
        new = [region for region in regions if region.box not in by_box]
        alike = _matches([one for one in others if one.label == label], new, SAME_OBJECT)
        blank = _matches([one for one in others if not one.label], new, _SAME_BOX)
        targets = [same or empty or own for same, empty, own in zip(alike, blank, new, strict=True)]
        yield from (Edit.saving(target, label) for target in targets)
        taken = {target.box for target in targets}
        others = [one for one in others if one.box not in taken]


def _region(image: Image, saved: Saved) -> Region:
    return Region(image, saved.box, saved.label, saved.source)


def _matches(saved: Sequence[Saved], regions: Sequence[Region], least: float) -> list[Region | None]:
    """For each region of one image, the saved box that overlaps it most, and by at least so much."""
    if not saved or not regions:
        return [None] * len(regions)
    found = best_matches([region.box for region in regions], [one.box for one in saved], least)
    return [_region(regions[0].image, saved[index]) if index >= 0 else None for index in found.tolist()]
