"""From one picture's detections and corrections to its objects, whatever the rules may then leave out."""

from typing import NamedTuple

import numpy as np

from gdl_gui.counting.quick_lesson import corrected_logits
from gdl_gui.counting.rules import Rules
from gdl_gui.finding.cache import Found
from gdl_gui.finding.detecting import confidences_of, still_open
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.checks import SetAside
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.rejections import Rejection

# A detected box may stop this many pixels short of the edge that cuts its object.
_EDGE_SLACK = 1


class CountedObject(NamedTuple):
    region: Region
    # It is 1 for a saved box, and for no other.
    confidence: float

    @property
    def label(self) -> str:
        return self.region.label

    @property
    def is_saved(self) -> bool:
        return self.confidence == 1


class Corrections(NamedTuple):
    """All that the user has said of one picture."""

    saved: tuple[Saved, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    # The labels that it is checked for.
    checked: frozenset[str] = frozenset()
    set_aside: tuple[SetAside, ...] = ()


class Detected(NamedTuple):
    """What some classes' detectors found in one picture."""

    labels: tuple[str, ...] = ()
    found: Found | None = None

    def of(self, label: str) -> Found | None:
        """None if that class had no detector."""
        if not self.found or label not in self.labels:
            return None
        return self.found.taken(self.found.classes == self.labels.index(label))


class Candidates(NamedTuple):
    """Saved boxes and detections, as columns."""

    boxes: np.ndarray
    # Each one's place among the count's classes.
    classes: np.ndarray
    confidences: np.ndarray
    # (n, 2): whether it touches the left or top edge, and whether the right or bottom one.
    on_edges: np.ndarray

    @staticmethod
    def on(image: Image, boxes: object, classes: object, confidences: object) -> "Candidates":
        own = np.array(boxes, np.int64).reshape(-1, 4)
        gaps = np.stack([own[:, :2], (image.width, image.height) - own[:, :2] - own[:, 2:]], axis=1)
        on_edges = gaps.min(axis=2) <= _EDGE_SLACK
        return Candidates(own, np.array(classes, np.int64), np.array(confidences, float), on_edges)

    @staticmethod
    def joined(parts: "list[Candidates]") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(NO_CANDIDATES, *parts, strict=True)))

    def are_within_limits(self, rules: Rules) -> np.ndarray:
        sizes = np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])
        is_cut = (self.on_edges & (rules.edges == "drop", rules.edges != "keep")).any(axis=1)
        most = np.inf if rules.max_size is None else rules.max_size
        return (sizes >= (rules.min_size or 0)) & (sizes <= most) & ~is_cut

    def are_counted(self, rules: Rules) -> np.ndarray:
        thresholds = np.array([rules.threshold(label) for label in rules.classes])
        return self.are_within_limits(rules) & (self.confidences >= thresholds[self.classes])


NO_CANDIDATES = Candidates(
    np.empty((0, 4), np.int64), np.empty(0, np.int64), np.empty(0), np.empty((0, 2), np.bool_)
)


def candidates_on(
    image: Image, found: Detected | None, corrections: Corrections, classes: tuple[str, ...]
) -> Candidates:
    """The saved boxes of those classes first, and then the detections that the user has said nothing of.

    In a checked picture, those are only the ones that were set aside.
    """
    saved = [one for one in corrections.saved if one.label in classes and image.contains(one.box)]
    numbers = [classes.index(one.label) for one in saved]
    parts = [Candidates.on(image, [one.box for one in saved], numbers, np.ones(len(saved)))]
    for number, label in enumerate(classes):
        is_checked, own = label in corrections.checked, found and found.of(label)
        aside = [one for one in corrections.set_aside if one.label == label and image.contains(one.box)]
        if not (aside if is_checked else own):
            continue
        known = [one.box for one in saved if one.label == label]
        others = [one.box for one in corrections.saved if one.label not in ("", label)]
        wrong = [one.box for one in corrections.rejected if one.label == label]
        if own and not is_checked:
            boxes, confidences = own.boxes, confidences_of(corrected_logits(own, known, others + wrong))
        else:
            boxes, confidences = (
                np.array([one.box for one in aside]),
                np.array([one.confidence for one in aside]),
            )
        rows = still_open(boxes, known, others, wrong)
        parts.append(Candidates.on(image, boxes[rows], [number] * len(rows), confidences[rows]))
    return Candidates.joined(parts)
