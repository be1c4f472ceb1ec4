"""Seeded data in which labels show in a few directions and noise fills the rest."""

import numpy as np

from gdl_gui.learning.linear import squared_distances
from gdl_gui.spd.factors import factorize


def noisy_vectors(seed=0, classes=6, members=30, noise=2.0):
    random = np.random.default_rng(seed)
    labels = np.arange(classes * members) % classes
    signal = 1.5 * random.normal(size=(classes, 4))[labels] + 0.2 * random.normal(size=(len(labels), 4))
    return np.hstack([signal, noise * random.normal(size=(len(labels), 6))]), labels


def noisy_matrices(seed=0, classes=6, members=30):
    """4×4: the diagonal of the logarithm tells the class, and the rest of it is noise."""
    vectors, labels = noisy_vectors(seed, classes, members)
    logs = np.zeros((len(labels), 4, 4))
    logs[:, *np.triu_indices(4, 1)] = logs[:, *np.triu_indices(4, 1)[::-1]] = 0.07 * vectors[:, 4:]
    logs[:, range(4), range(4)] = 0.1 * vectors[:, :4]
    values, bases = np.linalg.eigh(logs)
    return bases * np.exp(values)[:, None] @ bases.mT, labels


def noisy_factors(seed=0, classes=6, members=30):
    matrices, labels = noisy_matrices(seed, classes, members)
    return factorize(matrices), labels


def error_on_second_half(vectors, labels):
    half = len(labels) // 2
    nearest = squared_distances(vectors[half:], vectors[:half]).argmin(axis=1)
    return np.mean(labels[nearest] != labels[half:])


def random_spd(random, *shape):
    roots = random.normal(size=(*shape, 2 * shape[-1] + 2))
    return roots @ roots.mT / roots.shape[-1]
