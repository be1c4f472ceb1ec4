"""Brings a library's list of images and annotations into line with its folders. It describes nothing."""

import hashlib
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.descriptors.picture import natural_range, sample_of
from gdl_gui.formats.annotations import ImageInfo, is_own_crop_folder, read_annotations
from gdl_gui.formats.images import content_fingerprint, read_headers, read_image
from gdl_gui.library.records import Image
from gdl_gui.library.store import Store
from gdl_gui.library.walking import Listing, Status, list_folder

_BATCH = 500
_RANGE_SAMPLE = 24

Place = tuple[Path, str]
# The pages of one file.
Pages = list[Image]


def scan(store: Store, progress: Progress) -> None:
    library_id = store.database.setting("id")

    def skips(folder: Path) -> bool:
        return folder == store.folder or is_own_crop_folder(folder, library_id)

    listings = {root: list_folder(root, skips, progress) for root in store.images.roots()}
    on_disk = {
        (root, path): status for root, one in listings.items() for path, status in sorted(one.images.items())
    }
    _reconcile(store, on_disk, progress)
    _read_headers(store, progress)
    images = store.images.all()
    _fix_channels_and_ranges(store, [image for image in images if image.is_usable], progress)
    for root, listing in listings.items():
        store.images.set_problems(root, "listing", listing.problems)
        if root.is_dir():
            _read_annotations(
                store, root, listing, [image for image in images if image.root == root], progress
            )


def _reconcile(store: Store, on_disk: dict[Place, Status], progress: Progress) -> None:
    """Files that have gone or changed are matched by content with files that are new or changed."""
    files: dict[tuple[Place, bool, int], Pages] = defaultdict(list)
    for image in store.images.all():
        files[(image.root, image.path), image.missing, image.modified].append(image)
    arrived, displaced, settled = dict(on_disk), [], []
    for (place, _, _), pages in sorted(files.items(), key=lambda item: item[0][1]):
        if arrived.get(place) == (pages[0].size, pages[0].modified):
            settled.append((pages, place, arrived.pop(place)))
        else:
            displaced.append(pages)
    matches = _match_by_content(displaced, arrived, progress)
    settled += [(pages, place, arrived.pop(place)) for place, pages in matches.items()]
    matched = {pages[0].id for pages in matches.values()}
    with store.database.transaction():
        for pages, (root, path), status in settled:
            for image in pages:
                moved = image.moved or (root, path) != (image.root, image.path)
                store.images.update(
                    image, root=root, path=path, modified=status.modified, missing=False, moved=moved
                )
        for pages in (pages for pages in displaced if pages[0].id not in matched):
            if changed := arrived.pop((pages[0].root, pages[0].path), None):
                store.images.start_afresh(pages, *changed)
            else:
                for image in pages:
                    store.images.update(image, missing=True)
        for root in store.images.roots():
            store.images.add(
                root, ((path, 0, *status) for (at, path), status in arrived.items() if at == root)
            )


def _match_by_content(
    displaced: list[Pages], arrived: dict[Place, Status], progress: Progress
) -> dict[Place, Pages]:
    wanted: dict[str, list[Pages]] = defaultdict(list)
    for pages in displaced:
        wanted[pages[0].fingerprint].append(pages)
    sizes = {pages[0].size for pages in displaced if pages[0].fingerprint}
    candidates, found = [place for place, status in arrived.items() if status.size in sizes], {}
    for done, (root, path) in enumerate(candidates):
        progress(Step("Recognising moved files", done, len(candidates)))
        with suppress(InputError):
            found[root, path] = content_fingerprint(root / path)
    matches: dict[Place, Pages] = {}
    # Among identical files, the same path comes first and then the same name.
    for likeness in (str, lambda path: path.rpartition("/")[2], lambda path: ""):
        for place, fingerprint in found.items():
            for pages in wanted.get(fingerprint, ()) if place not in matches else ():
                if likeness(pages[0].path) == likeness(place[1]):
                    matches[place] = pages
                    wanted[fingerprint].remove(pages)
                    break
    return matches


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
            progress(Step("Finding the intensity range"))
            with suppress(InputError):
                samples.append(sample_of(read_image(image.file, image.page)))
        if samples:
            store.database.set_setting(f"range of {sample_type}", natural_range(samples))


def _read_annotations(
    store: Store, root: Path, listing: Listing, images: list[Image], progress: Progress
) -> None:
    firsts = {
        image.path: image for image in sorted(images, key=lambda one: not one.missing) if not image.page
    }
    infos = [
        ImageInfo(one.path, one.width, one.height, one.orientation) for one in firsts.values() if one.width
    ]
    signature = hashlib.sha256(
        ascii((sorted(listing.annotations.items()), sorted(infos))).encode()
    ).hexdigest()
    if store.images.annotations_signature(root) == signature:
        return
    reading = read_annotations(root, list(listing.annotations), infos, store.database.setting("id"), progress)
    by_place = {
        (image.path, image.page): image.id for image in sorted(images, key=lambda one: not one.missing)
    }
    fresh = [
        (by_place[one.image, one.page], one.box, one.label, one.file)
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
