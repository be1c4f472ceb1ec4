"""Writes, into the folder given, a file for each decoder that the bundle must carry, and classes to learn."""

import shutil
import sys
from itertools import product
from pathlib import Path

import cv2
import h5py
import numpy as np
import tifffile
from imagecodecs import jpeg2k_encode
from PIL import Image
from project import ROOT
from scipy.io import savemat
from scipy.sparse import eye_array

_COMPRESSIONS = "lzw packbits zlib zstd lzma lerc png webp jpeg jpeg2000 jpegxl jpegxr"


def write_inputs(folder: Path) -> None:
    formats = shutil.copytree(ROOT / "tests/input-cases/heic-webp-avif/folder", folder / "formats")
    pixels = np.asarray(Image.open(ROOT / "resources/sample/cat.jpg"))[:96, :96]
    for compression in _COMPRESSIONS.split():
        tifffile.imwrite(formats / f"{compression}.tif", pixels, compression=compression)
    tifffile.imwrite(formats / "float.tif", pixels.astype(np.float32), compression="zlib", predictor=True)
    cv2.imwrite(str(formats / "deep.png"), pixels.astype(np.uint16) * 257)
    Image.fromarray(pixels).convert("1").save(formats / "fax.tif", compression="group4")
    for suffix in ("bmp", "gif", "ppm", "jp2"):
        Image.fromarray(pixels).save(formats / f"cat.{suffix}")
    (formats / "deep.j2k").write_bytes(jpeg2k_encode(pixels.astype(np.uint16) * 257, codecformat="j2k"))
    shutil.copy(ROOT / "tests/input-cases/icc-wide-gamut/folder/prophoto.png", formats)
    factors = np.random.default_rng(0).normal(size=(60, 4, 12))
    # The sparse variable is passed over, but reading it takes scipy.sparse.
    savemat(
        folder / "matrices.mat", {"matrices": factors @ factors.transpose(0, 2, 1), "other": eye_array(3)}
    )
    with h5py.File(folder / "matlab-7.3.mat", "w", userblock_size=512) as file:
        file.create_dataset("matrices", data=factors @ factors.transpose(0, 2, 1), compression="gzip")
    with (folder / "matlab-7.3.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")

    for name in ("brick", "grass", "gravel"):
        (tiles := folder / "classes" / name).mkdir(parents=True)
        picture = Image.open(ROOT / f"resources/sample/{name}-1.jpg")
        for x, y in product(range(0, 192, 32), repeat=2):
            picture.crop((x, y, x + 48, y + 48)).save(tiles / f"{x}-{y}.png")


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
