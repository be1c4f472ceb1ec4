"""Takes label images out of a folder's pictures, before anything is learnt from those."""

from pathlib import Path
from typing import NamedTuple

from gdl_gui.base.progress import Progress, Step
from gdl_gui.formats.annotations.label_image_pairs import candidates, fitting_pictures
from gdl_gui.formats.annotations.own_exports import ExportedOutlines
from gdl_gui.indexing.fitting import review_range
from gdl_gui.regions.records import Status
from gdl_gui.storage.store import Store
from gdl_gui.storage.walking import Listing


class LabelImage(NamedTuple):
    status: Status
    # Those that it fits. An export of ours names its own.
    pictures: list[str]


def take_label_images(
    store: Store, root: Path, listing: Listing, progress: Progress
) -> dict[str, LabelImage]:
    """Removes them from `listing`, and from the library if it once took them for pictures.

    A file that carries anyone's boxes or check stays a picture.
    """
    named, setting = candidates(listing.images), f"label images of {store.images.roots()[root]}"
    records = [one for one in store.images.all() if one.root == root and one.path in named] if named else []
    in_use = {one.path for one in records if store.images.is_labelled(one)}
    # Each verdict is kept with what it rests on, since reaching it means decoding the file.
    before, verdicts = store.database.setting(setting, {}), {}
    exported, found = ExportedOutlines(root, store.database.setting("id")), {}
    for done, path in enumerate(sorted(named.keys() - in_use)):
        progress(step := Step("Looking for label images", done, len(named)))
        basis = [[one, *listing.images[one]] for one in (path, *named[path])]
        old_basis, pictures = before.get(path, ([], None))
        # One that has outlived its picture is a label image still.
        if basis != old_basis and (pictures is None or basis != old_basis[:1]):
            is_exported = exported.is_intact(path) is not None
            pictures = fitting_pictures(root, path, named[path], is_exported, lambda _: progress(step))
        verdicts[path] = [basis, pictures]
        if pictures is not None:
            found[path] = LabelImage(listing.images[path], pictures)
    for path in found:
        del listing.images[path]
    with store.database.transaction():
        if verdicts != before and root.is_dir():
            store.database.set_setting(setting, verdicts)
        mistaken = [one for one in records if one.path in found]
        store.images.forget(mistaken)
        for sample_type in {one.sample_type for one in mistaken}:
            review_range(store, sample_type)
    return found
