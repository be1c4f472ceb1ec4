"""Brings a library's list of images and annotations into line with its folders. It describes nothing."""

import hashlib
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import natural_range, sample_of
from gdl_gui.formats.annotations import ImageInfo, is_own_crop_folder, read_annotations
from gdl_gui.formats.images import read_headers, read_image
from gdl_gui.regions.records import Image
from gdl_gui.storage.reconciling import Pages, Place, reconcile
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import Listing, list_folder

_BATCH = 500
_RANGE_SAMPLE = 24
_FINDING_RANGE = Step("Finding the intensity range")


def scan(store: Store, progress: Progress) -> None:
    library_id = store.database.setting("id")

    def skips(folder: Path) -> bool:
        return folder == store.folder or is_own_crop_folder(folder, library_id)

    listings = {root: list_folder(root, skips, progress) for root in store.images.roots()}
    reconcile(
        store.database, store.images, {root: listing.images for root, listing in listings.items()}, progress
    )
    _read_headers(store, progress)
    images = store.images.all()
    _fix_channels_and_ranges(store, [image for image in images if image.is_usable], progress)
    for root, listing in listings.items():
        store.images.set_problems(root, "listing", listing.problems)
        if root.is_dir():
            _read_annotations(
                store, root, listing, [image for image in images if image.root == root], progress
            )


def _read_headers(store: Store, progress: Progress) -> None:
    """Files that failed before are tried again: the cause may have been a permission or a lost connection."""
    files: dict[Place, Pages] = defaultdict(list)
    for image in store.images.all():
        if not image.missing:
            files[image.root, image.path].append(image)
    unread = [pages for pages in files.values() if any(image.problem or not image.width for image in pages)]
    for first in range(0, len(unread), _BATCH):
        outcomes = []
        for done, pages in enumerate(unread[first : first + _BATCH], first):
            progress(Step("Reading sizes", done, len(unread)))
            try:
                outcomes.append((pages, read_headers(pages[0].file), ""))
            except InputError as error:
                outcomes.append((pages, [], str(error)))
        with store.database.transaction():
            for pages, headers, problem in outcomes:
                store.images.set_pages(pages, headers, problem)


def _fix_channels_and_ranges(store: Store, images: list[Image], progress: Progress) -> None:
    if images and store.database.setting("channels") is None:
        counts = Counter(3 if image.channels == 1 else image.channels for image in images)
        store.database.set_setting("channels", counts.most_common(1)[0][0])
    for sample_type in {image.sample_type for image in images}:
        if store.intensity_range(sample_type):
            continue
        alike, samples = [image for image in images if image.sample_type == sample_type], []
        for image in alike[:: len(alike) // _RANGE_SAMPLE + 1]:
            with suppress(InputError):
                pixels = read_image(image.file, image.page, progress=lambda _: progress(_FINDING_RANGE))
                samples.append(sample_of(pixels))
        if samples:
            store.database.set_setting(f"range of {sample_type}", natural_range(samples))


def _read_annotations(
    store: Store, root: Path, listing: Listing, images: list[Image], progress: Progress
) -> None:
    # Where a missing image's path has been taken by another, annotations mean the one that is there.
    by_place = {(one.path, one.page): one for one in sorted(images, key=lambda one: not one.missing)}
    known_places = [
        (*place, one.id, one.width, one.height, one.orientation) for place, one in by_place.items()
    ]
    described = sorted(listing.annotations.items()), sorted(known_places) if listing.annotations else []
    signature = hashlib.sha256(ascii(described).encode()).hexdigest()
    if store.images.annotations_signature(root) == signature:
        return
    infos = [
        ImageInfo(one.path, one.width, one.height, one.orientation)
        for one in by_place.values()
        if listing.annotations and one.width and not one.page
    ]
    reading = read_annotations(root, list(listing.annotations), infos, store.database.setting("id"), progress)
    fresh = [
        (by_place[one.image, one.page].id, one.box, one.label, one.file)
        for one in reading.annotations
        if (one.image, one.page) in by_place
    ]
    # Boxes stay where no file can speak for them: the image is away, or was renamed without its annotations.
    annotated = {id for id, *_ in fresh}
    answerable = {one.id for one in images if one.id in annotated or (one.is_usable and not one.moved)}
    silent_files = reading.unreadable | reading.own_exports
    with store.database.transaction():
        known = store.labels.annotated_by()
        store.labels.replace_annotations(
            ((id, file) for id, file in known if id in answerable and file not in silent_files), fresh
        )
        for image in images:
            if image.moved and image.id in annotated:
                store.images.update(image, moved=False)
        store.labels.set_classes(reading.classes)
        store.images.set_problems(root, "annotations", reading.problems)
        store.images.set_annotations_signature(root, signature)
