"""Mirrors a folder's annotation files in the library. Boxes stay wherever no file can speak for them."""

import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.annotations import ImageInfo, read_annotations
from gdl_gui.formats.annotations.imagej import overlay_in
from gdl_gui.formats.annotations.matching import folders_above
from gdl_gui.indexing.label_images import LabelImage
from gdl_gui.regions.records import Image
from gdl_gui.storage.labels import Annotated
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import Listing

_OUT_OF_REACH = "It cannot be reached, as if its drive were unplugged; the boxes that it gave are kept."


def mirror_annotations(
    store: Store,
    root: Path,
    listing: Listing,
    masks: Mapping[str, LabelImage],
    images: list[Image],
    progress: Progress,
) -> None:
    """Reads the files again if they, or the images of `root`, have changed."""
    files = listing.annotations | {path: one.status for path, one in masks.items()}
    overlaid = _with_overlays(store, root, listing, progress)
    files |= {path: listing.images[path] for path in overlaid}
    fitting = {path: one.pictures for path, one in masks.items()}
    ids, setting = {one.id for one in images}, f"annotation folders of {store.images.roots()[root]}"
    absent = {file for id, file in store.labels.annotated_by() if id in ids}.difference(files, listing.images)
    folders = store.database.setting(setting, {})
    away = _out_of_reach(root, absent, folders)
    # Where a missing image's path has been taken by another, annotations mean the one that is there.
    by_place = {(one.path, one.page): one for one in sorted(images, key=lambda one: not one.missing)}
    places = [(*place, one.id, one.width, one.height, one.orientation) for place, one in by_place.items()]
    described = (sorted(files.items()), sorted(places) if files else [], sorted(away), fitting)
    signature = hashlib.sha256(ascii(described).encode()).hexdigest()
    if store.images.annotations_signature(root) == signature:
        return
    infos, library_id = _infos(by_place) if files else [], store.database.setting("id")
    names = list(listing.annotations)
    reading = read_annotations(root, names, infos, library_id, progress, fitting, overlaid)
    fresh = _without_those_of_predecessors(
        store,
        [
            Annotated(by_place[one.image, one.page].id, one.box, one.label, one.file, one.traits, one.outline)
            for one in reading.annotations
            if (one.image, one.page) in by_place
        ],
    )
    # No file speaks for an image that is away, or that was renamed without its annotations.
    annotated = {one.image for one in fresh}
    answerable = {one.id for one in images if one.id in annotated or (one.is_readable and not one.moved)}
    silent_files = reading.unreadable | reading.own_exports | away.keys()
    with store.database.transaction():
        known = store.labels.annotated_by()
        store.labels.replace_annotations(
            ((id, file) for id, file in known if id in answerable and file not in silent_files), fresh
        )
        empty = [by_place[place].id for place in reading.backgrounds if place in by_place]
        store.labels.replace_backgrounds(() if away or reading.unreadable else answerable, empty)
        for image in images:
            if image.moved and image.id in annotated:
                store.images.update(image, moved=False)
        store.labels.classes.set_given(reading.classes)
        unplugged = [(path, _OUT_OF_REACH) for path in set(away.values())]
        store.images.set_problems(root, "annotations", reading.problems + unplugged)
        store.images.set_annotations_signature(root, signature)
        store.database.set_setting(setting, folders | _identities(root, {one.file for one in fresh}))


def _with_overlays(store: Store, root: Path, listing: Listing, progress: Progress) -> list[str]:
    """The TIFFs that hold ImageJ regions. Each is opened only when it is new or has changed."""
    setting = f"overlays of {store.images.roots()[root]}"
    before, now = store.database.setting(setting, {}), {}
    tiffs = [path for path in listing.images if path.lower().endswith((".tif", ".tiff"))]
    for done, path in enumerate(tiffs):
        status, now[path] = list(listing.images[path][:2]), before.get(path)
        if not now[path] or now[path][0] != status:
            progress(Step("Looking for ImageJ regions", done, len(tiffs)))
            now[path] = [status, bool(overlay_in(root / path))]
    if now != before and root.is_dir():
        store.database.set_setting(setting, now)
    return [path for path, (_, has_overlay) in now.items() if has_overlay]


def _infos(by_place: Mapping[tuple[str, int], Image]) -> list[ImageInfo]:
    def later_pages(path: str) -> tuple[tuple[int, int], ...]:
        pages = takewhile(bool, (by_place.get((path, page)) for page in count(1)))
        return tuple((one.width, one.height) for one in pages if one and one.width)

    firsts = (one for one in by_place.values() if one.width and not one.page)
    return [
        ImageInfo(one.path, one.width, one.height, one.orientation, later_pages(one.path)) for one in firsts
    ]


def _without_those_of_predecessors(store: Store, fresh: list[Annotated]) -> list[Annotated]:
    """A file that says of a new picture just what it said of the one before is speaking of that one."""
    said: dict[tuple[int, str], set[Annotated]] = defaultdict(set)
    for old, new in store.images.successions():
        for one in store.labels.annotations_on(old):
            said[new, one.file].add(one._replace(image=new))
    says: dict[tuple[int, str], set[Annotated]] = defaultdict(set)
    for one in fresh:
        if (one.image, one.file) in said:
            says[one.image, one.file].add(Annotated(*one[:4]))
    # What a picture has been given already is its own, however like another's.
    repeated = {
        key
        for key, boxes in says.items()
        if boxes <= said[key] and not boxes <= set(store.labels.annotations_on(key[0]))
    }
    return [one for one in fresh if (one.image, one.file) not in repeated]


def _identities(root: Path, files: Iterable[str]) -> dict[str, str]:
    above = {folder for file in files for folder in folders_above(file)}
    return {folder: _identity(root / folder) for folder in sorted(above)}


def _identity(folder: Path) -> str:
    try:
        status = folder.stat()
    except OSError:
        return ""
    return f"{status.st_dev} {status.st_ino}"


def _out_of_reach(root: Path, absent: Collection[str], identities: Mapping[str, str]) -> dict[str, str]:
    """The absent files that were not deleted, each with the link or folder that is in the way."""

    @cache
    def obstacle(path: str) -> str | None:
        if not os.path.lexists(root / path):
            return obstacle(posixpath.dirname(path)) if path else None
        try:
            with os.scandir(root / path) as entries:
                is_empty = next(entries, None) is None
        except OSError:
            return path or "."
        # An unplugged drive leaves its mount point, which is another folder than the one that was read.
        return path if is_empty and identities.get(path) != _identity(root / path) else None

    return {file: path for file in absent if (path := obstacle(file))}
