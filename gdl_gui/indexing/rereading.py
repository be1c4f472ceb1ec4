"""Brings the pictures of an older library into line with how their files are read now."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.images import read_headers
from gdl_gui.formats.pixels import Header
from gdl_gui.formats.revisions import Successor, successors
from gdl_gui.indexing.fitting import ask_before_refitting, review_range
from gdl_gui.regions.records import Image
from gdl_gui.storage.old_readings import note_reread, read_the_old_way
from gdl_gui.storage.reconciling import Pages
from gdl_gui.storage.store import Store

_BATCH = 200
_LEFT_OUT = "It only accompanies a picture, and is no longer read as one. The boxes on it are kept."


def reread(store: Store, progress: Progress) -> None:
    """Each file is looked at once, when it is there. Only changed pictures lose their matrices."""
    if not (waiting := read_the_old_way(store.database, missing=False)):
        return
    ask_before_refitting(store)
    files = store.images.files()
    due = [pages for pages in files if any(image.id in waiting for image in pages)]
    for first in range(0, len(due), _BATCH):
        outcomes = []
        for done, pages in enumerate(due[first : first + _BATCH], first):
            progress(step := Step("Checking how pictures are read", done, len(due)))
            try:
                if _is_as_listed(pages[0]):
                    fates = successors(pages[0].file, lambda _: progress(step))
                    outcomes.append((pages, fates, read_headers(pages[0].file), ""))
            except InputError as error:
                outcomes.append((pages, [], [], str(error)))
        with store.database.transaction():
            # Another process may have done the same meanwhile.
            waiting = read_the_old_way(store.database, missing=False)
            for pages, fates, headers, problem in outcomes:
                if problem:
                    store.images.set_pages(pages, [], problem)
                elif any(image.id in waiting for image in pages):
                    _revise(store, pages, fates, headers)


def drop_companions(store: Store) -> None:
    """After a scan: files that are still there but no longer listed, such as GDAL's overviews."""
    known, problems = store.images.by_id(), defaultdict[Path, set[tuple[str, str]]](set)
    gone = [known[id] for id in read_the_old_way(store.database, missing=True) if id in known]
    listed = {(image.root, image.path) for image in known.values() if not image.missing} if gone else set()
    left_out = [image for image in gone if (image.root, image.path) not in listed and image.file.is_file()]
    with store.database.transaction():
        for image in left_out:
            if store.images.is_labelled(image):
                problems[image.root].add((image.path, _LEFT_OUT))
            else:
                store.images.forget([image])
            review_range(store, image.sample_type)
        for root in store.images.roots():
            store.images.set_problems(root, "left out", sorted(problems[root]))


def describe_again(store: Store, image: Image) -> None:
    """For an `image` whose file is the same, but gives other pixels now."""
    store.images.drop_rows(image)
    store.images.update(image, rereadings=image.rereadings + 1)
    store.database.set_setting("has pictures read anew", True)
    review_range(store, image.sample_type)


def _is_as_listed(image: Image) -> bool:
    with suppress(OSError):
        status = image.file.stat()
        return (status.st_size, status.st_mtime_ns) == image.status[:2]
    return False


def _revise(store: Store, pages: Pages, fates: list[Successor], headers: list[Header]) -> None:
    """Boxes follow their picture to its new page number."""
    images, first = store.images, pages[0]
    if len(fates) != len(pages):
        fates = [Successor(one.page if one.page < len(headers) else None, False) for one in pages]
    if fates != [(page, True) for page in range(len(headers))]:
        for image, (page, has_same_pixels) in zip(pages, fates, strict=True):
            if page is not None:
                images.update(image, page=page, **headers[page]._asdict())
            elif images.is_labelled(image):
                # Its number may be another page's now.
                images.update(
                    image, missing=True, page=image.page + len(headers) * (image.page < len(headers))
                )
            else:
                images.forget([image])
            # Only a file's first page has its fingerprint, which is taken when it is described.
            if not has_same_pixels or (page == 0) != (image.page == 0):
                describe_again(store, image)
        new = sorted(set(range(len(headers))) - {fate.page for fate in fates})
        images.add(first.root, [(first.path, page, first.status) for page in new])
        images.set_pages(images.pages_of(first), headers, "")
    note_reread(store.database, [*pages, *images.pages_of(first, missing=True)])
