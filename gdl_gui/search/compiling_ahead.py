"""Run as a program, with the type of a library's factors: puts the search's kernels into Numba's cache."""

import sys

import numpy as np

from gdl_gui.regions.suppression import suppress_overlaps
from gdl_gui.search.bounds import empty_bounds
from gdl_gui.search.collection import Collection


def main(dtype: str) -> None:
    one = np.ones(1)
    factors = np.ones((1, 1), dtype)
    # As a library's are, being mapped from a file.
    factors.flags.writeable = False
    collection = Collection(factors, empty_bounds(one, one, np.ones((1, 1)), keep_whole=False), 0)
    collection.nearest(one, 1)
    collection.scan(np.arange(1), one, 1)
    suppress_overlaps(np.ones((2, 4)))


if __name__ == "__main__":
    main(sys.argv[1])
