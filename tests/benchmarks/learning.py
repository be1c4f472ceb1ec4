"""Feedback, the learned metric, ITML's speed and the pyramid match, each beside its peer on one thread."""

import time
import warnings
from functools import partial
from typing import NamedTuple
from unittest import mock

import cv2
import metric_learn
import numpy as np
from sklearn.utils import check_array, check_X_y

import gdl_gui as gdl
from gdl_gui.descriptors.picture import as_grey
from gdl_gui.formats.images import read_image
from gdl_gui.learning.experiment import nearest_neighbour_experiment
from gdl_gui.learning.feedback import learn_from_marks
from gdl_gui.learning.linear import principal_axes, squared_distances
from gdl_gui.learning.supervised import shuffled_ranks
from gdl_gui.spd.factors import factorize
from gdl_gui.spd.geometry import distances_from, rough_mean_factor, tangent_vectors
from tests.benchmarks import matrix_sets
from tests.benchmarks.measuring import Table, one_thread, seconds

MARKED = 10
SPLITS = 10
# The settings were tuned on the squares between these, and on other seeds.
TEXTURE_BOXES = [(x, y, 64, 64) for y in range(0, 640, 128) for x in range(0, 640, 128)]


class Labelled(NamedTuple):
    name: str
    factors: np.ndarray
    classes: np.ndarray
    crops: list


def labelled_sets(data):
    for name, pattern, boxes, own_descriptor in (
        ("textures", "*.gif", TEXTURE_BOXES, "texture"),
        ("faces", "*/*.pgm", [(0, 0, 92, 112)], "faces"),
    ):
        files = sorted((data / name).glob(pattern))
        pictures = [read_image(file) for file in files]
        labels = np.repeat([file.relative_to(data / name).parts[0] for file in files], len(boxes))
        greys = [
            as_grey(np.atleast_3d(each).astype(np.float32)).round().astype(np.uint8) for each in pictures
        ]
        crops = [grey[y : y + h, x : x + w] for grey in greys for x, y, w, h in boxes]
        for descriptor in ("appearance", own_descriptor):
            factors = factorize(np.concatenate([gdl.describe(each, boxes, descriptor) for each in pictures]))
            yield Labelled(
                f"{name}, `{descriptor}`", factors, np.unique(labels, return_inverse=True)[1], crops
            )


def peer_on_current_scikit_learn():
    """metric-learn 0.7 passes an argument that scikit-learn has since renamed."""

    def renaming(check):
        return lambda *args, force_all_finite=True, **rest: check(
            *args, ensure_all_finite=force_all_finite, **rest
        )

    return mock.patch.multiple(
        "metric_learn._util", check_array=renaming(check_array), check_X_y=renaming(check_X_y)
    )


def average_precision(scores, relevant):
    hits = relevant[np.argsort(scores)]
    return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean()


def rocchio_variants(spaces, query, liked, disliked):
    """Distances from each shifted query, by tangent space, the query's weight and the weight of ✗."""
    for space, vectors in spaces.items():
        for query_weight in (1, 3):
            centre = vectors[[query] * query_weight + list(liked)].mean(axis=0)
            away = centre - vectors[disliked].mean(axis=0) if len(disliked) else 0
            for push in (0, 0.25, 0.5, 0.75, 1, 1.5):
                name = f"at the {space}, query ×{query_weight}, ✗ {push}"
                yield name, np.linalg.norm(vectors - centre - push * away, axis=1)


def feedback(sets):
    table = Table("Feedback", "none", "best Rocchio", "which", "ours", "× none", "× Rocchio")
    for name, factors, classes, _ in sets:
        random = np.random.default_rng(100)
        background = factors[random.permutation(len(factors))[:300]]
        at_mean, found = tangent_vectors(factors, rough_mean_factor(factors)), {}
        for query in random.permutation(len(factors))[:400]:
            distances, relevant = distances_from(factors[query], factors), classes == classes[query]
            order = np.argsort(distances)
            marked, unseen = np.split(order[order != query], [MARKED])
            if not relevant[unseen].any():
                continue
            liked, disliked = marked[relevant[marked]], marked[~relevant[marked]]
            spaces = {"mean": at_mean, "query": tangent_vectors(factors, factors[query])}
            ours = learn_from_marks(factors[[query]], factors[liked], factors[disliked], background)
            rankings = dict(rocchio_variants(spaces, query, liked, disliked))
            for method, scores in (rankings | {"none": distances, "ours": ours.score(factors)}).items():
                found.setdefault(method, []).append(average_precision(scores[unseen], relevant[unseen]))
        means = {method: np.mean(each) for method, each in found.items()}
        none, learned, best = means.pop("none"), means.pop("ours"), max(means, key=means.get)
        table.row(name, none, means[best], best, learned, learned / none, learned / means[best])


def errors(vectors, classes, training):
    nearest = squared_distances(vectors[~training], vectors[training]).argmin(axis=1)
    return 100 * np.mean(classes[training][nearest] != classes[~training])


def learned_metric(sets):
    table = Table(
        "1-NN error %", "unlearned", "metric-learn", "ours", "fewer errors %", "splits worse", "fit s"
    )
    for name, factors, classes, _ in sets:
        found = []
        for seed in range(100, 100 + SPLITS):
            ranks = shuffled_ranks(classes, np.random.default_rng(seed))
            training = ranks < (np.bincount(classes)[classes] + seed % 2) // 2
            start = time.perf_counter()
            metric = gdl.LogDetMetric().fit_factors(factors[training], classes[training]).metric_
            taken, plain = time.perf_counter() - start, metric.tangents(factors)
            # The peer's defaults ask for 20 constraints per squared class, far too slow to repeat.
            peer = metric_learn.ITML_Supervised(n_constraints=700, max_iter=20, random_state=seed)
            reduced = plain @ principal_axes(plain[training], 136)[1]
            theirs = peer.fit(reduced[training], classes[training]).transform(reduced)
            found.append(
                [*(errors(v, classes, training) for v in (plain, theirs, metric.embed(factors))), taken]
            )
        before, peers, after, taken = np.mean(found, axis=0)
        worse = sum(row[2] > row[0] for row in found)
        table.row(name, before, peers, after, 100 * (1 - after / before), f"{worse} of {SPLITS}", taken)


def itml_speed(sets):
    table = Table("ITML", "d", "pairs", "sweeps", "metric-learn s", "ours s", "×", "relative difference")
    for name, factors, classes, _ in sets:
        vectors, random = tangent_vectors(factors, rough_mean_factor(factors)), np.random.default_rng(0)
        count = 100 if vectors.shape[1] > 500 else 500
        pairs = random.integers(len(vectors), size=(200 * count, 2))
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
        near, far = vectors[pairs[same][:count]], vectors[pairs[~same][:count]]
        bounds = np.percentile(squared_distances(vectors, vectors), (5, 95))
        peer = metric_learn.ITML(gamma=1.0, tol=1e-3)
        theirs = seconds(partial(peer.fit, np.vstack([near, far]), np.repeat([1, -1], count), bounds), 1)
        constraints = gdl.Constraints.similar(near[:, 0], near[:, 1], bounds[0])
        constraints += gdl.Constraints.dissimilar(far[:, 0], far[:, 1], bounds[1])
        solve = partial(gdl.bregman_projections, constraints, None, 1.0, tolerance=1e-3)
        ours, solution, matrix = seconds(solve), solve(), peer.get_mahalanobis_matrix()
        difference = np.linalg.norm(solution.matrix - matrix) / np.linalg.norm(matrix)
        sweeps = f"{peer.n_iter_ + 1} and {solution.sweeps}"
        table.row(name, vectors.shape[1], 2 * count, sweeps, theirs, ours, theirs / ours, difference)


def few_examples(sets):
    table = Table("1-NN accuracy", "examples a class", "method", "original", "learned")
    for name, factors, classes, crops in sets[::2]:
        kernel = gdl.pyramid_match_kernel([gdl.local_features(crop) for crop in crops])
        for outcome in nearest_neighbour_experiment(factors, classes, kernel):
            table.row(name, *outcome)


def timings(sets):
    table, (_, factors, _, crops) = Table("Work", "ms"), sets[0]
    shortlist, features = (
        np.resize(factors, (2000, factors.shape[1])),
        list(map(gdl.local_features, crops[:201])),
    )
    marks = factors[:1], factors[1:16], factors[25:40], factors[::5]
    table.row(
        "30 marks, then 2,000 scores", 1e3 * seconds(lambda: learn_from_marks(*marks).score(shortlist), 21)
    )
    table.row("SIFT of 200 crops", 1e3 * seconds(lambda: list(map(gdl.local_features, crops[:200]))))
    table.row(
        "Pyramid match, 1 × 200", 1e3 * seconds(partial(gdl.pyramid_match_kernel, features[:1], features[1:]))
    )
    random = np.random.default_rng(0)
    for side in (16, 40):
        # Each class is its own mixing of 200 shared matrices.
        shared, classes = matrix_sets.structureless(random, 200, side), random.integers(500, size=100_000)
        gains = np.exp(random.normal(0, 0.3, (500, side)))[:, np.tril_indices(side)[0]].astype(np.float32)
        many = factorize(shared).astype(np.float32)[random.integers(200, size=len(classes))] * gains[classes]
        start = time.perf_counter()
        gdl.LogDetMetric().fit_factors(many, classes)
        table.row(f"Fitting 100,000 labelled {side}×{side}", 1e3 * (time.perf_counter() - start))


def run(data, parts):
    sets = list(labelled_sets(data))
    cv2.setNumThreads(1)
    for part in (feedback, learned_metric, itml_speed, few_examples, timings):
        if not parts or part.__name__ in parts:
            with one_thread(), peer_on_current_scikit_learn(), warnings.catch_warnings():
                warnings.simplefilter("ignore", FutureWarning)
                warnings.filterwarnings("ignore", "Only generated")
                part(sets)
