"""The paper's hashing baselines (section 4.1), each tuned on the data it indexes.

All use 16 hash tables. The family's own parameter and the number of hash functions per table are those that
give the best accuracy (16) on a sample, among those that stay within the coverage allowed.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gdl_gui.base.progress import Progress, Step
from gdl_gui.search.accuracy import is_correct
from gdl_gui.spd.factors import to_matrices
from gdl_gui.spd.geometry import distance_table, logarithm_vectors

_TABLES, _MOST_FUNCTIONS = 16, 40
_FUNCTIONS = _TABLES * _MOST_FUNCTIONS
_TUNING_ROWS, _TUNING_QUERIES = 2000, 60
_ANCHORS = 64

# An embedding turns packed factors into vectors; a hasher turns those into (n, _FUNCTIONS) integers.
Transform = Callable[[np.ndarray], np.ndarray]
Family = tuple[Transform, Callable[[np.ndarray, np.random.Generator], Iterator[Transform]]]


def _flattened(factors: np.ndarray) -> np.ndarray:
    return to_matrices(factors).reshape(len(factors), -1)


def _projections(vectors: np.ndarray, random: np.random.Generator) -> Iterator[Transform]:
    """⌊(x·r − b) / w⌋, for several w."""
    directions, offsets = random.normal(size=(vectors.shape[1], _FUNCTIONS)), random.random(_FUNCTIONS)
    spread = np.median(np.linalg.norm(vectors - np.median(vectors, axis=0), axis=1)) or 1.0
    for width in spread * np.array([0.125, 0.25, 0.5, 1, 2, 4]):
        yield lambda x, width=width: np.floor(np.clip(x @ directions / width - offsets, -1e18, 1e18))  # type: ignore[misc]


def _unary_bits(vectors: np.ndarray, random: np.random.Generator) -> Iterator[Transform]:
    """Bits sampled from the unary code of each coordinate, over all of its range or only the middle."""
    for trimmed in (0, 5, 20):
        low, high = np.percentile(vectors, [trimmed, 100 - trimmed], axis=0)
        weights = high - low + 1e-12
        columns = random.choice(len(low), _FUNCTIONS, p=weights / weights.sum())
        levels = random.uniform(low[columns], high[columns])
        yield lambda x, columns=columns, levels=levels: x[:, columns] > levels  # type: ignore[misc]


def _kernel_signs(distances: np.ndarray, random: np.random.Generator) -> Iterator[Transform]:
    """Kulis and Grauman's hyperplanes under kernel (15), for several γ. The first rows are the anchors'."""
    count = distances.shape[1]
    chosen = np.argsort(random.random((count, _FUNCTIONS)), axis=0) < max(1, count // 4)
    centring = np.eye(count) - 1 / count
    for gamma in np.array([0.03, 0.1, 0.3, 1, 3]) / (np.median(distances) ** 2 or 1.0):
        kernel = np.exp(-gamma * distances[:count] ** 2)
        values, vectors = np.linalg.eigh(centring @ kernel @ centring)
        # The kernel is not positive definite: its negative part is dropped.
        kept = values > 1e-8 * max(values[-1], 1e-8)
        weights = vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T @ chosen
        mean = kernel.mean(axis=0)
        yield lambda x, g=gamma, m=mean, w=weights: (np.exp(-g * x**2) - m) @ w > 0  # type: ignore[misc]


def _families(sample: np.ndarray) -> dict[str, Family]:
    return {
        "l2lsh": (logarithm_vectors, _projections),
        "ham": (logarithm_vectors, _unary_bits),
        "vec": (_flattened, _projections),
        "klsh": (lambda factors: distance_table(factors, sample[:_ANCHORS]), _kernel_signs),
    }


class HashBaseline:
    """The tables of the baseline called `name`, over packed `factors`, tuned to shortlist `coverage`."""

    def __init__(
        self, name: str, factors: np.ndarray, coverage: float, random: np.random.Generator, progress: Progress
    ) -> None:
        progress(Step(f"Tuning {name}"))
        sample = factors[random.permutation(len(factors))[:_TUNING_ROWS]]
        self._embed, hashers = _families(sample)[name]
        self._mixers = random.integers(1, 2**62, (_TABLES, _MOST_FUNCTIONS)) | 1
        vectors = self._embed(sample)
        self._hash, self._depth = self._tune(sample, vectors, hashers(vectors, random), coverage)
        keys = np.empty((_TABLES, len(factors)), np.int64)
        for first in range(0, len(factors), 1024):
            progress(Step(f"Hashing for {name}", first, len(factors)))
            keys[:, first : first + 1024] = self._keys(factors[first : first + 1024]).T
        self._orders = np.argsort(keys, axis=1)
        self._sorted_keys = np.take_along_axis(keys, self._orders, axis=1)

    def candidates(self, query: np.ndarray) -> np.ndarray:
        """The rows that share a bucket with the query in any table."""
        tables = zip(self._orders, self._sorted_keys, self._keys(query[None])[0], strict=True)
        buckets = [
            order[keys.searchsorted(key) : keys.searchsorted(key, "right")] for order, keys, key in tables
        ]
        return np.unique(np.concatenate(buckets))

    def _keys(self, factors: np.ndarray) -> np.ndarray:
        return self._keys_by_depth(self._hash(self._embed(factors)))[:, :, self._depth]

    def _keys_by_depth(self, hashes: np.ndarray) -> np.ndarray:
        return np.cumsum(hashes.astype(np.int64).reshape(-1, *self._mixers.shape) * self._mixers, axis=2)

    def _tune(
        self, sample: np.ndarray, vectors: np.ndarray, hashers: Iterator[Transform], coverage: float
    ) -> tuple[Transform, int]:
        queries = np.arange(len(sample))[-_TUNING_QUERIES:]
        table = distance_table(sample[queries], sample)
        table[range(len(queries)), queries] = np.inf
        correct = is_correct(table.min(axis=1, keepdims=True), table)
        trials = []
        for hasher in hashers:
            keys = self._keys_by_depth(hasher(vectors))
            shared = np.array([(keys == keys[query]).sum(axis=2).max(axis=1) for query in queries])
            shared[range(len(queries)), queries] = 0
            for depth in range(_MOST_FUNCTIONS):
                collides = shared > depth
                excess, accuracy = max(collides.mean() - coverage, 0), (collides & correct).any(axis=1).mean()
                trials.append(((-excess, accuracy, collides.mean()), hasher, depth))
        return max(trials, key=lambda trial: trial[0])[1:]
