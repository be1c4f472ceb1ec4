"""Run as a program, with the type of a library's factors: puts the search's kernels into Numba's cache."""

import sys

import numpy as np

from gdl_gui.regions.suppression import suppress_overlaps
from gdl_gui.search.collection import Collection


def begin() -> None:
    """The one quick kernel, for the window's own process. Having to compile it starts the helper."""
    suppress_overlaps(np.ones((2, 4)))


def main(dtype: str) -> None:
    one = np.ones(1)
    factors = np.ones((2, 1), dtype)
    # As a library's are, being mapped from a file.
    factors.flags.writeable = False
    collection = Collection.of(factors, keep_whole=False)
    collection.scan(np.arange(2), one, 1)
    # The last kernel takes as long as all the others, and a search scans until it is there.
    print("ready to scan", flush=True)
    collection.nearest(one, 1)


if __name__ == "__main__":
    main(sys.argv[1])
