"""Learning from a library's labels, and measuring what that gains."""

import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, Step
from gdl_gui.base.threads import map_watched
from gdl_gui.finding.ranking import features_of
from gdl_gui.formats.rendering import PREVIEW_SIDE, render
from gdl_gui.indexing.training import require_fit
from gdl_gui.learning.experiment import Outcome, nearest_neighbour_experiment
from gdl_gui.learning.metric import LogDetMetric
from gdl_gui.learning.model import Metric
from gdl_gui.learning.pyramid_match import pyramid_match_kernel
from gdl_gui.learning.supervised import LearningReport
from gdl_gui.regions.records import Image, Region
from gdl_gui.storage.snapshot import Snapshot
from gdl_gui.storage.store import Store

_MOST_IN_KERNEL, _MOST_OF_A_CLASS = 1000, 60
_FINDING_FEATURES = "Finding SIFT features"


class Labelled(NamedTuple):
    rows: np.ndarray
    labels: list[str]


def labelled_rows(snapshot: Snapshot, by_folder: bool) -> Labelled:
    """The labelled boxes; or whole images, labelled by their sub-folder, if asked or if there are none."""
    labels = {} if by_folder else {row: one.label for row, one in snapshot.saved_rows.items() if one.label}
    if not labels:
        folders = {row: snapshot.region(row).image.path.rpartition("/")[0] for row in snapshot.whole_rows()}
        labels = {row: folder for row, folder in folders.items() if folder}
    if len(set(labels.values())) < 2:
        raise InputError(
            "Learning needs boxes with at least two different labels, or pictures sorted into sub-folders."
        )
    return Labelled(np.array(list(labels)), list(labels.values()))


def stored_metric(store: Store) -> Metric | None:
    """One that was learned at another intensity range rests until the library has that range again."""
    content = store.database.document("metric", store.space.fingerprint)
    metric = Metric.read(io.BytesIO(content)) if content else None
    return None if metric is None or store.range_unlike(metric.intensity_ranges) else metric


def set_metric(store: Store, metric: Metric | None) -> None:
    space, content = store.space, None
    if metric:
        require_fit("metric", metric.descriptor, metric.side, space)
        if ends := store.range_unlike(metric.intensity_ranges):
            raise InputError(
                "That metric was learned at another intensity range; to use it, index this library with "
                f"--range {ends.as_option}."
            )
        ranges = {**store.intensity_ranges(), **metric.intensity_ranges}
        content = replace(metric, descriptor=space.fingerprint, intensity_ranges=ranges).to_bytes()
    store.database.set_document("metric", space.fingerprint, content)


def learn_metric(store: Store, by_folder: bool, progress: Progress) -> LearningReport:
    """The metric is adopted only if it ranks held-out regions better than no learning does."""
    snapshot = store.space.snapshot()
    rows, labels = labelled_rows(snapshot, by_folder)
    # Boxes of one picture are alike, so they are held out together, unless a class would vanish with it.
    images = snapshot.image_ids[rows]
    spread = Counter(label for label, _ in set(zip(labels, images.tolist(), strict=True)))
    groups = images if np.median(list(spread.values())) >= 2 else None
    learner = LogDetMetric().fit_factors(snapshot.factors[rows], labels, progress, groups)
    if learner.report_.helped:
        set_metric(store, learner.metric_)
    return learner.report_


def pair_changes(metric: Metric, names: Sequence[str], count: int = 8) -> list[tuple[str, float]]:
    """The feature pairs whose weight rose most and fell most, each with the factor, largest first."""
    rows, columns = np.tril_indices(min(metric.side, len(names)))
    factors = 2 ** metric.pair_weights()[rows, columns]
    order = np.argsort(-factors).tolist()
    shown = order[:count] + order[count:][-count:]
    return [
        (" with ".join(dict.fromkeys((names[columns[n]], names[rows[n]]))), float(factors[n])) for n in shown
    ]


def verdict(report: LearningReport) -> str:
    if not report.held_out:
        return "No metric was learned: some label must be on at least two regions, so that it can be tested."
    outcome = "Searches now use it." if report.helped else "That is no clear gain, so nothing has changed."
    return (
        f"Precision on {report.held_out:,} held-out regions: {report.precision_before:.3f} before, "
        f"{report.precision_after:.3f} with the learned metric. {outcome}"
    )


def learning_experiment(store: Store, by_folder: bool, progress: Progress) -> list[Outcome]:
    """The talk's experiment, with the pyramid match kernel of the crops as K₀."""
    snapshot = store.space.snapshot()
    rows, labels = labelled_rows(snapshot, by_folder)
    seen: Counter[str] = Counter()
    chosen = []
    for index in np.random.default_rng(0).permutation(len(rows)).tolist():
        seen[labels[index]] += 1
        if seen[labels[index]] <= _MOST_OF_A_CLASS:
            chosen.append(index)
    commonest_first = sorted(chosen, key=lambda index: (-seen[labels[index]], labels[index]))
    chosen = sorted(commonest_first[:_MOST_IN_KERNEL])
    kernel = None
    if not store.matrix_side:
        kernel = pyramid_match_kernel(_local_features(store, snapshot.regions(rows[chosen]), progress))
    outcomes = nearest_neighbour_experiment(
        snapshot.factors[rows[chosen]], [labels[i] for i in chosen], kernel, progress
    )
    if not outcomes:
        raise InputError("The experiment needs at least two labels with six or more regions each.")
    return outcomes


def _local_features(store: Store, regions: Sequence[Region], progress: Progress) -> list[np.ndarray]:
    by_image, features = defaultdict(list), {}
    for region in regions:
        by_image[region.image].append(region)

    def extract(image: Image, watch: Progress) -> None:
        picture = store.picture(image)
        for region in by_image[image]:
            watch(Step(_FINDING_FEATURES))
            features[region] = features_of(render(picture, region.box, PREVIEW_SIDE))

    map_watched(extract, list(by_image), _FINDING_FEATURES, progress)
    return [features[region] for region in regions]
