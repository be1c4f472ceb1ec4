"""All that a library has to tell the user about its files."""

from gdl_gui.regions.records import Image, Problem
from gdl_gui.storage.store import Store

_REPLACED = (
    "This does not look like the picture that was labelled under this name, whose boxes are set aside until "
    "it returns. If it is the same, use keep-boxes."
)
_KEPT = "{} If its boxes still fit, use keep-boxes."
_LOST = "The file no longer has this page as a picture. Its boxes are kept."
_OUTSIDE = "The picture has shrunk, and {:,} of its boxes reach past its edge; move or delete them."


def all_problems(store: Store) -> list[Problem]:
    """Sorted by path within each folder."""
    known, labels = store.images.by_id(), store.labels
    reasons = [(new.id, _REPLACED) for _, new in store.images.replaced()]
    reasons += [(id, _KEPT.format(doubt)) for id, doubt in store.sketches.doubts().items()]
    reasons += [(id, _OUTSIDE.format(count)) for id, count in labels.outside_counts().items()]
    reasons += [(page.id, _LOST) for page in store.images.lost_pages()]
    of_boxes = [_problem(known[id], reason) for id, reason in dict.fromkeys(reasons) if id in known]
    ranks = store.images.roots()
    return sorted(store.images.problems() + of_boxes, key=lambda one: (ranks.get(one.root, 0), one.path))


def _problem(image: Image, reason: str) -> Problem:
    return Problem(image.root, image.path, f"Page {image.page}: {reason}" if image.page else reason)
