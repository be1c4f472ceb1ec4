"""Writes tests/stored/misread: a library of files that version 0.2.0 read wrongly, and some that it did not.

Run it with that version on the path: python make_misread.py FOLDER
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

import gdl_gui as gdl

BOX = (2, 2, 12, 10)
DRAWN = [("stain-0.tif", 0), ("album.tif", 1), ("slide.svs", 1), ("map.tif.ovr", 0), ("plain.png", 0)]


def blobs(seed, channels, top=255, dtype="uint8"):
    coarse = np.random.default_rng(seed).random((6, 8, channels))
    return (cv2.resize(coarse, (32, 24)) * top).astype(dtype)


def write_pages(path, *pages, **options):
    with tifffile.TiffWriter(path) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)


def write_pictures(folder):
    for seed in range(16):
        tifffile.imwrite(folder / f"stain-{seed}.tif", blobs(seed, 4, 4095, "uint16"), photometric="rgb")
    write_pages(folder / "album.tif", blobs(20, 3), blobs(21, 3)[::2, ::2], blobs(22, 3)[:20])
    write_pages(
        folder / "slide.svs",
        blobs(23, 3),
        blobs(23, 3)[:14, :18],
        description="Aperio Image Library",
        tile=(16, 16),
    )
    tifffile.imwrite(folder / "rows.tif", blobs(24, 2))
    heights = blobs(25, 1, 1000, "int16")
    heights[:6, :6] = -32768
    tifffile.imwrite(folder / "map.tif", heights, extratags=[(42113, "s", 0, "-32768")])
    tifffile.imwrite(folder / "map.tif.ovr", heights[::2, ::2])
    tifffile.imwrite(folder / "map.tif.msk", np.uint8(heights > 0))
    floats = blobs(26, 1, 1, "float32")
    floats[:6, :6] = -9999
    tifffile.imwrite(folder / "known-void.tif", floats, extratags=[(42113, "s", 0, "-9999")])
    tifffile.imwrite(folder / "opaque.tif", np.dstack([blobs(27, 3), np.full((24, 32), 255, np.uint8)]))
    profiles = {"linear": imagecodecs.cms_profile("gray", gamma=1.0), "srgb": imagecodecs.cms_profile("srgb")}
    Image.fromarray(blobs(28, 1)).save(folder / "linear.png", icc_profile=profiles["linear"])
    Image.fromarray(blobs(29, 3)).save(folder / "plain.png", icc_profile=profiles["srgb"])


def main(out):
    (pictures := out / "pictures").mkdir(parents=True)
    write_pictures(pictures)
    with gdl.Library(out / "library") as library:
        library.index(pictures, regions="whole")
        drawn = [library.draw(name, BOX, f"on {name}", page) for name, page in DRAWN]
        library.train(20)
        factors = np.random.default_rng(0).normal(size=(40, side := library.dictionary.side, 3 * side))
        factors[::2, 0] *= 4
        gdl.LogDetMetric().fit(factors @ factors.swapaxes(1, 2), np.arange(40) % 2).save(out / "metric.npz")
        library.load_metric(out / "metric.npz")
        (out / "metric.npz").unlink()
        library.save_search("stain", library.search(drawn[0]).query)
        library.store.images.relink(pictures, Path("/gone/pictures"))
    with closing(sqlite3.connect(out / "library/library.sqlite")) as connection:
        connection.execute("VACUUM")
    for cache in (out / "library").rglob("*.npz"):
        cache.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
