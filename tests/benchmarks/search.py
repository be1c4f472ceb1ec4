"""Exact search, index building, sparse coding, training and hashing, each beside its peer.

Times are CPU time on one thread, except those of the methods and of a batch on all cores.
"""

import time
from functools import partial

import faiss
import numpy as np
import spams
from pyriemann.geometry.distance import distance_riemann

import gdl_gui as gdl
from gdl_gui.dictionary import online
from gdl_gui.dictionary.model import preprocess
from gdl_gui.search.accuracy import recall
from gdl_gui.search.evaluation import compare_methods
from gdl_gui.search.hashing import HashTable
from gdl_gui.search.methods import METHODS
from gdl_gui.spd.factors import factorize, unpack
from gdl_gui.spd.geometry import log_spectra, rough_mean_factor, tangent_vectors
from tests.benchmarks import matrix_sets
from tests.benchmarks.measuring import Table, each_seconds, one_thread, seconds

K = 10
each_cpu_seconds, cpu_seconds = (partial(timer, clock=time.process_time) for timer in (each_seconds, seconds))


class Hnsw:
    """FAISS on log-Euclidean vectors, whitened as ours are. It re-ranks with our distance kernel."""

    def __init__(self, matrices, links):
        self.matrices, self.factors = matrices, factorize(matrices)
        self.lower = np.tril_indices(matrices.shape[1])
        self.weights = np.where(self.lower[0] == self.lower[1], 1, np.sqrt(2))
        self.reference = rough_mean_factor(self.factors)
        self.whitener = np.linalg.inv(unpack(self.reference))
        self.index = faiss.IndexHNSWFlat(len(self.weights), links)
        self.index.add(self.vectors(matrices))

    def vectors(self, matrices):
        values, vectors = np.linalg.eigh(self.whitener @ matrices @ self.whitener.T)
        logs = vectors * np.log(values)[:, None] @ vectors.swapaxes(1, 2)
        return (logs[:, *self.lower] * self.weights).astype(np.float32)

    def search(self, queries, count):
        """As a user could write it, with `gdl.geodesic_distance`."""
        rows = self.index.search(self.vectors(queries), count)[1]
        return np.sort(gdl.geodesic_distance(self.matrices[rows], queries[:, None]))[:, :K]

    def search_with_our_internals(self, queries, count):
        """Also with our logarithm, and with the matrices factorised and checked beforehand."""
        factors = factorize(queries)
        rows = self.index.search(tangent_vectors(factors, self.reference).astype(np.float32), count)[1]
        logs = log_spectra(self.factors, rows.ravel(), factors, np.arange(len(rows)).repeat(count))
        return np.sort(np.sqrt(np.vecdot(logs, logs)).reshape(rows.shape))[:, :K]

    def settings(self, queries, true_rows):
        """(candidates, efSearch): for each breadth, the fewest candidates with recall ≥ 0.99."""
        vectors = self.vectors(queries)
        for breadth in (1, 2, 4):
            for count in (10, 12, 14, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512):
                self.index.hnsw.efSearch = count * breadth
                if (self.index.search(vectors, count)[1][:, None] == true_rows[..., None]).any(
                    2
                ).mean() >= 0.99:
                    yield count, count * breadth
                    break


def _singly(search, queries):
    return np.median(each_cpu_seconds(search, queries[:, None]))


def _in_a_batch(search, queries):
    return cpu_seconds(partial(search, queries), 1) / len(queries)


def _against(ours, peers, timer, queries):
    """Our seconds, and the quickest peer's over ours. They take turns, so that both meet the same noise."""
    peer = min(peers, key=lambda search: timer(search, queries[:50]))
    rounds = np.array([[timer(search, queries) for search in (ours, peer)] for _ in range(5)])
    return np.median(rounds[:, 0]), np.median(rounds[:, 1] / rounds[:, 0])


def _at_setting(search, hnsw, count, effort, queries):
    hnsw.index.hnsw.efSearch = effort
    return search(hnsw, queries, count)


def exact_search(sets):
    peers = "× HNSW", "× HNSW with our internals"
    table = Table("Exact top 10", "µs singly", *peers, "µs in a batch", *peers,
                  "measured", "recall", "× pyRiemann", "× HNSW build")  # fmt: skip
    for name, database, queries, _ in sets:
        queries = queries[:200]
        gdl.SPDIndex().fit(database[:100]).kneighbors(queries, K)
        build, index = cpu_seconds(partial(gdl.SPDIndex().fit, database), 1), gdl.SPDIndex().fit(database)
        found, rows, compared = index.kneighbors(queries, K, return_compared=True)
        truth = gdl.SPDIndex("scan").fit(database).kneighbors(queries[:50], K)[0]
        scan = _singly(
            lambda q, database=database: np.sort(distance_riemann(database, q[0]))[:K], queries[:3]
        )
        settings, builds = [], []
        for links in (16, 32):
            start = time.process_time()
            hnsw = Hnsw(database, links)
            builds.append(time.process_time() - start)
            settings += [(hnsw, *setting) for setting in hnsw.settings(queries, rows)]
        cells = []
        for timer in (_singly, _in_a_batch):
            (ours, public), (_, internal) = (
                _against(
                    partial(index.kneighbors, k=K),
                    [partial(_at_setting, search, *setting) for setting in settings],
                    timer,
                    queries,
                )
                for search in (Hnsw.search, Hnsw.search_with_our_internals)
            )
            cells += [1e6 * ours, public, internal]
        others = compared.mean(), recall(truth, found[:50]), 1e6 * scan / cells[0], min(builds) / build
        table.row(name, *cells, *others)


def _objective(matrices, atoms, codes, beta):
    return (np.sum((matrices - gdl.reconstruct(codes, atoms)) ** 2) / 2 + beta * codes.sum()) / len(codes)


def sparse_coding(sets):
    table = Table("Sparse coding", "ours µs", "SPAMS µs", "× SPAMS", "objective − SPAMS's")
    for name, database, _, n_atoms in sets:
        dictionary = gdl.DictionaryLearner(n_atoms).fit(database).dictionary_
        matrices, atoms, beta = (
            preprocess(database[:8000], dictionary.whitener),
            dictionary.atoms,
            dictionary.beta,
        )
        upper = np.triu_indices(len(atoms))
        weights = np.where(upper[0] == upper[1], 1, np.sqrt(2))
        # SPAMS gets the shortest vectors that pose the same problem, ready made.
        signals = np.asfortranarray((matrices[:, *upper] * weights).T)
        basis = np.asfortranarray(atoms[upper[0]] * atoms[upper[1]] * weights[:, None])
        ours = partial(gdl.sparse_code, matrices, atoms, beta)
        theirs = partial(spams.lasso, signals, D=basis, lambda1=beta, pos=True, numThreads=1)
        gap = _objective(matrices, atoms, ours(), beta) - _objective(
            matrices, atoms, theirs().toarray().T, beta
        )
        rounds = [[cpu_seconds(code, 1) for code in (ours, theirs)] for _ in range(5)]
        our_time, their_time = 1e6 * np.median(rounds, axis=0) / len(matrices)
        table.row(name, our_time, their_time, their_time / our_time, gap)


def _plain_spg(gram, linear):
    """At most 80 iterations, as the paper reports."""
    code, gradient, step, recent = np.zeros_like(linear), -linear, 1.0, [0.0]
    for _ in range(80):
        direction = np.maximum(code - step * gradient, 0) - code
        if np.abs(direction).max() < 1e-6:
            break
        bend = gram @ direction
        slope, curvature, length = gradient @ direction, direction @ bend, 1.0
        if recent[-1] + slope + curvature / 2 > max(recent[-10:]) + 1e-4 * slope:
            length = -slope / curvature
        code, gradient = code + length * direction, gradient + length * bend
        recent.append(recent[-1] + length * slope + length**2 * curvature / 2)
        step = direction @ direction / max(curvature, 1e-30)
    return code


def _plain_training(matrices, atoms, beta, rate, held_out, steps=60, batch=256):
    """Algorithm 1 as printed. Yields (seconds so far, held-out objective) after each mini-batch."""
    spent = 0.0
    for step in range(steps):
        start = time.process_time()
        chosen = matrices[np.arange(step * batch, (step + 1) * batch) % len(matrices)]
        gram, pulled = (atoms.T @ atoms) ** 2, chosen @ atoms
        codes = np.array([_plain_spg(gram, linear) for linear in (pulled * atoms).sum(axis=1) - beta])
        scaled = atoms * codes[:, None]
        atoms = atoms - rate / (1 + step / 60) * 2 * ((scaled @ atoms.T - chosen) @ scaled).mean(axis=0)
        atoms /= np.maximum(np.linalg.norm(atoms, axis=0), 1)
        spent += time.process_time() - start
        yield spent, online.code_batch(held_out, atoms, beta).objectives.mean()


def training(sets):
    table = Table(
        "Training to the same held-out objective",
        "objective",
        "ours s",
        "plain s",
        "× plain",
        "default fit s",
    )
    for name, database, queries, n_atoms in sets:
        default = cpu_seconds(partial(gdl.DictionaryLearner(n_atoms).fit, database))
        dictionary = gdl.DictionaryLearner(n_atoms).fit(database).dictionary_
        beta, random = dictionary.beta, np.random.default_rng(0)
        matrices = preprocess(random.permutation(database), dictionary.whitener)
        held_out, first = (
            preprocess(queries, dictionary.whitener),
            online.first_atoms(matrices, n_atoms, random),
        )
        # The plain script gets its best step size, and the goal is the best objective it reaches.
        runs = [list(_plain_training(matrices, first, beta, rate, held_out)) for rate in (10, 100, 1000)]
        goal = 1.001 * min(objective for run in runs for _, objective in run)
        theirs = min(spent for run in runs for spent, objective in run if objective <= goal)
        ours, descent = 0.0, online.OnlineDescent(first, beta)
        while (
            online.code_batch(held_out, descent.atoms, beta).objectives.mean() > goal and descent.steps < 1000
        ):
            batch = matrices[np.arange(descent.steps * 256, (descent.steps + 1) * 256) % len(matrices)]
            start = time.process_time()
            descent.step(batch)
            ours += time.process_time() - start
        table.row(name, goal, ours, theirs, theirs / ours if descent.steps < 1000 else "not reached", default)


def hashing(sets):
    for name, database, queries, n_atoms in sets:
        table = Table(f"Methods on {name}", "accuracy", "recall at 10", "coverage %", "ms", "no answer")
        dictionary = gdl.DictionaryLearner(n_atoms).fit(database).dictionary_
        for score in compare_methods(
            factorize(database), factorize(queries[:500]), METHODS, 0.01, dictionary
        ):
            table.row(
                score.method,
                score.accuracy,
                score.recall,
                100 * score.coverage,
                score.milliseconds,
                score.empty,
            )


def other_shapes():
    table = Table(
        "Other shapes", "build s", "one query µs", "measured", "× compiled scan", "batch, all cores µs"
    )
    tensors, eeg, noise = matrix_sets.diffusion_tensors, matrix_sets.eeg, matrix_sets.structureless
    for kind, count, p in (
        (tensors, 100, 3), (tensors, 10_000, 3), (tensors, 1_000_000, 3), (eeg, 100, 16), (eeg, 10_000, 16),
        (eeg, 200_000, 16), (eeg, 100, 64), (eeg, 5000, 64),
        (noise, 10_000, 8), (noise, 10_000, 16), (noise, 2000, 64),
    ):  # fmt: skip
        name, database, queries, _ = matrix_sets.synthetic(kind, count, p)
        with one_thread():
            build = cpu_seconds(partial(gdl.SPDIndex().fit, database), 1)
            index, scan = gdl.SPDIndex().fit(database), gdl.SPDIndex("scan").fit(database)
            ours = _singly(partial(index.kneighbors, k=K), queries[:15])
            theirs = _singly(partial(scan.kneighbors, k=K), queries[:5])
        compared = index.kneighbors(queries[:15], K, return_compared=True)[2].mean()
        batch = seconds(partial(index.kneighbors, queries[:32], K), 1) / 32
        table.row(name, build, 1e6 * ours, compared, theirs / ours, 1e6 * batch)


def look_ups():
    table = Table("Choosing 100 diffusion tensors, of", "nested ms", "multiprobe ms")
    _, database, queries, _ = matrix_sets.synthetic(matrix_sets.diffusion_tensors, 500_000, 3)
    dictionary = gdl.DictionaryLearner().fit(database[:5000]).dictionary_
    codes = [dictionary.encode(factor[None]) for factor in factorize(queries[:40])]
    for count in (5000, 50_000, 500_000):
        hashed = HashTable.of(dictionary, factorize(database[:count]))
        times = [each_cpu_seconds(partial(one, count=100), codes) for one in (hashed.look_up, hashed.probe)]
        table.row(count, *1000 * np.median(times, axis=1))


def run(data, parts):
    chosen = [
        part
        for part in (exact_search, sparse_coding, training, hashing)
        if not parts or part.__name__ in parts
    ]
    sets = [make(data) for make in matrix_sets.REAL if chosen]
    for part in chosen:
        with one_thread():
            part(sets)
    for synthetic_part in (other_shapes, look_ups):
        if not parts or synthetic_part.__name__ in parts:
            synthetic_part()
