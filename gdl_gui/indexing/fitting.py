"""Fits a library's channels and intensity ranges to its pictures.

A change makes every matrix another. It is made at once only if nothing of the user's depends on the old
ones. Otherwise it is proposed, and waits for the user to agree.
"""

import io
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from gdl_gui.base.errors import InputError
from gdl_gui.base.files import read_archive
from gdl_gui.base.progress import Progress
from gdl_gui.descriptors.picture import IntensityRange
from gdl_gui.formats.pixels import LARGEST_DATA
from gdl_gui.indexing.intensity import SAMPLED_PICTURES, suited_range
from gdl_gui.regions.records import Image
from gdl_gui.storage.database import Database
from gdl_gui.storage.store import Store

# Once there are more pictures than are sampled, the range is looked at again when they grow by this factor.
_GROWTH = 1.25
# Changing the range means indexing again, so it gives way only to one that is this many times as wide.
_FAR_WIDER = 3
# A range that came from misread pictures also gives way if an end moves by this share of the narrower one.
_MOVED = 0.25
_TO_REVIEW = -1


class Refit(NamedTuple):
    """What would suit a library's pictures better than what it has."""

    # None if they are to stay.
    channels: int | None
    # By the type of sample.
    intensity_ranges: dict[str, IntensityRange]

    def __str__(self) -> str:
        changes = [f"{self.channels} channels"] * bool(self.channels)
        changes += [
            f"a range of {low:g} to {high:g} for {kind}"
            for kind, (low, high) in self.intensity_ranges.items()
        ]
        return (
            f"These pictures would be told apart better with {' and '.join(changes)}. That means indexing "
            "again, after which a metric must be learned again and saved searches may need saving again."
        )


def fit(store: Store, progress: Progress) -> None:
    """After a scan."""
    images, away = store.images.all(), {root for root in store.images.roots() if not root.is_dir()}
    # An unplugged drive's pictures will be back.
    _fit_channels(store, [one for one in images if one.is_readable or (one.width and one.root in away)])
    if not store.database.setting("intensity_range"):
        usable = [image for image in images if image.is_readable]
        for kind in sorted({image.sample_type for image in usable} - {"uint8"}):
            _fit_range(store, kind, [image for image in usable if image.sample_type == kind], progress)


def proposed_refit(store: Store) -> Refit | None:
    """None if there is none, or the user has declined this one."""
    setting = store.database.setting
    channels = None if setting("chosen channels") else setting("proposed channels")
    ranges = {} if setting("intensity_range") else setting("proposed ranges", {})
    if not (channels or ranges) or setting("declined refit") == [channels, ranges]:
        return None
    return Refit(channels, {kind: IntensityRange(*ends) for kind, ends in ranges.items()})


def answer_refit(store: Store, agrees: bool) -> None:
    """One that was declined can still be agreed to."""
    database = store.database
    with database.transaction():
        database.set_setting("declined refit", None)
        if (refit := proposed_refit(store)) is None:
            return
        if not agrees:
            database.set_setting("declined refit", refit)
            return
        if refit.channels:
            database.set_setting("channels", refit.channels)
        for kind, ends in refit.intensity_ranges.items():
            _replace_range(store, kind, ends)
        for key, value in (
            ("proposed channels", None),
            ("proposed ranges", {}),
            ("asks before refitting", None),
        ):
            database.set_setting(key, value)


def ask_before_refitting(store: Store) -> None:
    """For a library from a version that never changed its channels or ranges."""
    store.database.set_setting("asks before refitting", True)


def review_range(store: Store, sample_type: str) -> None:
    """Says that pictures which were misread may have decided that range."""
    store.database.set_setting(f"pictures behind the range of {sample_type}", _TO_REVIEW)


def _fit_channels(store: Store, images: Sequence[Image]) -> None:
    database = store.database
    if not images or database.setting("chosen channels"):
        return
    old, counts = (
        database.setting("channels"),
        Counter(3 if one.channels == 1 else one.channels for one in images),
    )
    commonest = max(counts, key=lambda channels: (counts[channels], channels == old))
    # Three channels take in any number, as colours. Any other number would cut off those beyond it.
    new = 3 if commonest == 3 else max(image.channels for image in images)
    waits = old not in (None, new) and _has_work_in_its_space(store)
    with database.transaction():
        database.set_setting("channels", old if waits else new)
        database.set_setting("proposed channels", new if waits else None)


def _fit_range(store: Store, kind: str, images: Sequence[Image], progress: Progress) -> None:
    database, key = store.database, f"pictures behind the range of {kind}"
    old, seen = store.intensity_range(kind), database.setting(key, 0)
    if old and len(images) <= (seen if seen < SAMPLED_PICTURES else _GROWTH * seen):
        return
    if (new := suited_range(images, progress)) is None:
        return
    with database.transaction():
        database.set_setting(key, len(images))
        proposed = database.setting("proposed ranges", {})
        was_proposed = proposed.pop(kind, None) is not None
        if old is None:
            database.set_setting(f"range of {kind}", new)
        elif _gives_way(old, new, seen == _TO_REVIEW or was_proposed):
            # At a range that reaches to a no-data value all pictures were alike, so nothing is lost.
            asks = database.setting("asks before refitting") and old.high - old.low < LARGEST_DATA
            if asks or _has_work_at_its_range(database):
                proposed[kind] = new
            else:
                _replace_range(store, kind, new)
        database.set_setting("proposed ranges", proposed)


def _gives_way(old: IntensityRange, new: IntensityRange, is_in_doubt: bool) -> bool:
    old_width, new_width = old.high - old.low, new.high - new.low
    has_moved = max(abs(new.low - old.low), abs(new.high - old.high)) > _MOVED * min(old_width, new_width)
    return new_width >= _FAR_WIDER * old_width or (is_in_doubt and has_moved)


def _replace_range(store: Store, kind: str, ends: IntensityRange) -> None:
    store.database.set_setting(f"range of {kind}", ends)
    store.space.outdate_dictionary()


def _has_work_in_its_space(store: Store) -> bool:
    database = store.database
    return bool(
        database.setting("asks before refitting")
        or any(map(database.document_names, ("metric", "search", "marked search", "recipe")))
        or store.space.has_chosen_dictionary()
    )


def _has_work_at_its_range(database: Database) -> bool:
    """A metric cannot follow a new range, and a search of format 1 would not notice one."""
    searches = (database.document("search", name) or b"" for name in database.document_names("search"))
    return bool(database.document_names("metric")) or not all(map(_records_range, searches))


def _records_range(search: bytes) -> bool:
    with suppress(InputError):
        return "intensity_ranges" in read_archive(io.BytesIO(search), "search", sys.maxsize)
    return False
