"""The matrix sets of the benchmarks: three from real pictures, and synthetic ones of other shapes."""

from typing import NamedTuple

import numpy as np

import gdl_gui as gdl
from gdl_gui.formats.images import read_image


class MatrixSet(NamedTuple):
    name: str
    database: np.ndarray
    queries: np.ndarray
    atoms: int = 0


def _split(name, matrices, atoms):
    matrices = matrices[np.random.default_rng(0).permutation(len(matrices))]
    held = len(matrices) // 20
    return MatrixSet(name, matrices[held:], matrices[:held], atoms)


def _random_regions(files, descriptor, count, sizes):
    random = np.random.default_rng(0)
    for file in files:
        pixels = read_image(file)
        extent = np.array(pixels.shape[1::-1])
        sides = np.minimum(sizes(random, count), extent)
        yield gdl.describe(pixels, np.hstack([random.integers(0, extent - sides + 1), sides]), descriptor)


def texture(data):
    files = sorted((data / "textures").glob("*.gif"))
    found = _random_regions(files, "texture", 715, lambda random, n: np.full((n, 2), 32))
    return _split("texture", np.concatenate(list(found)), 50)


def objects(data):
    files = sorted((data / "objects").rglob("*.jpg"))
    found = _random_regions(files, "objects", 196, lambda random, n: random.integers(24, 161, (n, 2)))
    return _split("objects", np.concatenate(list(found)), 28)


def faces(data):
    files = sorted((data / "faces").rglob("*.pgm"))
    by_picture = np.array(
        list(_random_regions(files, "faces", 25, lambda random, n: np.tile([46, 56], (n, 1))))
    )
    name, database, queries, atoms = _split("faces", by_picture, 160)
    queries = np.random.default_rng(0).permutation(queries.reshape(-1, 40, 40))
    return MatrixSet(name, database.reshape(-1, 40, 40), queries, atoms)


def _covariances(random, mixings, samples):
    signals = mixings @ random.normal(size=(len(mixings), mixings.shape[2], samples))
    return signals @ signals.swapaxes(1, 2) / samples


def diffusion_tensors(random, count, p):
    """Cigar-shaped, in any direction, of about 1e-3 mm²/s."""
    turns = np.linalg.qr(random.normal(size=(count, p, p)))[0]
    sizes = 1e-3 * np.exp(
        random.normal(0, 0.3, (count, p)) + np.eye(p)[0] * random.uniform(0, 1.5, (count, 1))
    )
    return turns * sizes[:, None] @ turns.swapaxes(1, 2)


def eeg(random, count, p):
    """Short epochs of sources of varying power, mixed in one of ten ways."""
    head = random.normal(size=(p, p)) + 0.3 * random.normal(size=(10, p, p))
    powers = np.exp(random.normal(0, 0.4, (count, 1, p))) / np.arange(1, p + 1)
    return 1e-10 * _covariances(random, head[random.integers(10, size=count)] * powers, 4 * p)


def structureless(random, count, p):
    """Wishart noise: all pairs are about equally far apart, the worst case for any index."""
    return _covariances(random, np.broadcast_to(np.eye(p), (count, p, p)), p + 2)


def synthetic(kind, count, p):
    matrices = kind(np.random.default_rng(1), count + 200, p)
    return MatrixSet(f"{kind.__name__} {p}×{p}, n={count:,}", matrices[200:], matrices[:200])


REAL = (texture, objects, faces)
