"""Writes, into the folder given, a file for each decoder that the bundle must carry."""

import shutil
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from project import ROOT
from scipy.io import savemat

_COMPRESSIONS = "lzw packbits zlib zstd lzma lerc png webp jpeg jpeg2000 jpegxl jpegxr"


def write_inputs(folder: Path) -> None:
    formats = shutil.copytree(ROOT / "tests/input-cases/heic-webp-avif/folder", folder / "formats")
    pixels = np.asarray(Image.open(ROOT / "resources/sample/cat.jpg"))[:96, :96]
    for compression in _COMPRESSIONS.split():
        tifffile.imwrite(formats / f"{compression}.tif", pixels, compression=compression)
    tifffile.imwrite(formats / "float.tif", pixels.astype(np.float32), compression="zlib", predictor=True)
    factors = np.random.default_rng(0).normal(size=(60, 4, 12))
    savemat(folder / "matrices.mat", {"matrices": factors @ factors.transpose(0, 2, 1)})


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
