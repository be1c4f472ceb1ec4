"""Has a picture described again when the files beside it say something new about its missing data."""

from pathlib import Path

from gdl_gui.formats.no_data import MASK_SUFFIX, VALUE_SUFFIX, value_beside
from gdl_gui.indexing.rereading import describe_again
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import Listing


def follow_no_data(store: Store, root: Path, listing: Listing) -> None:
    """The value is compared, not its file, which GIS programs rewrite whenever they work out statistics."""
    now = {}
    for path in listing.images if listing.sidecars else ():
        value = value_beside(root / path) if path + VALUE_SUFFIX in listing.sidecars else None
        mask = listing.sidecars.get(path + MASK_SUFFIX)
        if value is not None or mask:
            now[path] = f"{value} {mask}"
    setting = f"no-data beside the pictures of {store.images.roots()[root]}"
    before = store.database.setting(setting, {})
    if now == before or not root.is_dir():
        return
    with store.database.transaction():
        for image in store.images.all():
            is_described = image.root == root and image.fingerprint
            if is_described and now.get(image.path) != before.get(image.path):
                for page in store.images.pages_of(image):
                    describe_again(store, page)
        store.database.set_setting(setting, now)
