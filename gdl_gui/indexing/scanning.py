"""Brings a library's list of images and annotations into line with its folders. It describes nothing."""

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.images import read_headers
from gdl_gui.indexing.annotation_files import mirror_annotations
from gdl_gui.indexing.emptiness import why_empty
from gdl_gui.indexing.fitting import fit
from gdl_gui.indexing.label_images import take_label_images
from gdl_gui.indexing.no_data import follow_no_data
from gdl_gui.indexing.rereading import drop_companions, reread
from gdl_gui.storage.handing_over import follow_copies
from gdl_gui.storage.reconciling import reconcile
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import list_folder

_BATCH = 500


def scan(store: Store, progress: Progress) -> None:
    library_id = store.database.setting("id")
    listings = {root: list_folder(root, store.folder, library_id, progress) for root in store.images.roots()}
    masks = {root: take_label_images(store, root, listing, progress) for root, listing in listings.items()}
    reconcile(
        store.database, store.images, {root: listing.images for root, listing in listings.items()}, progress
    )
    follow_copies(store.database, store.images)
    reread(store, progress)
    drop_companions(store)
    for root, listing in listings.items():
        follow_no_data(store, root, listing)
    _read_headers(store, progress)
    fit(store, progress)
    images = store.images.all()
    for root, listing in listings.items():
        store.images.set_problems(root, "listing", listing.problems)
        if root.is_dir():
            own = [one for one in images if one.root == root]
            mirror_annotations(store, root, listing, masks[root], own, progress)
    store.stamps = {path: stamp for listing in listings.values() for path, stamp in listing.stamps.items()}
    store.database.set_setting("why empty", why_empty(store) or None)


def _read_headers(store: Store, progress: Progress) -> None:
    """Files that failed before are tried again: the cause may have been a permission or a lost connection."""
    files = store.images.files()
    unread = [pages for pages in files if any(image.problem or not image.width for image in pages)]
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
