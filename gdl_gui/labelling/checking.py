"""Checked pictures: those whose saved boxes are complete, so that all else in them is background."""

from collections.abc import Iterable

from gdl_gui.regions.records import Image
from gdl_gui.storage.checks import Check
from gdl_gui.storage.store import Store


def set_checked(store: Store, images: Iterable[Image], checked: bool) -> None:
    store.database.require_writable()
    ids = {image.id for image in images}
    with store.database.transaction():
        if checked:
            store.labels.checks.add(ids, Check(frozenset(store.labels.counts())))
        else:
            store.labels.checks.remove(ids)


def checked_pictures(store: Store) -> dict[Image, set[str]]:
    """The usable ones in the library's order, each with those of its labels that still exist."""
    checks, existing = store.labels.checks.labels_by_image(), set(store.labels.counts())
    return {
        image: checks[id] & existing
        for id, image in store.images.by_id().items()
        if id in checks and image.is_usable
    }
