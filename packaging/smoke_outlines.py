"""Checks the outlines that the smoke test exported into the folder given, each with its format's own library.

Then it lays them beside their picture as crowds, which the bundle writes out again with pycocotools.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import roifile
import tifffile
from project import require
from pycocotools.coco import COCO
from pycocotools.mask import encode


def check_outlines(folder: Path, count: int) -> None:
    (label_image,), (rois,) = (folder / "masks").rglob("*.tif"), (folder / "rois").rglob("*.zip")
    numbers, coco = tifffile.imread(label_image), COCO(folder / "coco.json")
    shapes = coco.dataset["annotations"]
    sizes = len(np.unique(numbers)) - 1, len(roifile.roiread(rois)), len(shapes)
    require(set(sizes) == {count}, f"Expected {count} masks, ROIs and COCO outlines, but found {sizes}.")
    masks = [coco.annToMask(shape) for shape in shapes]
    require(np.array_equal(np.any(masks, axis=0), numbers > 0), "COCO and the label image differ.")
    filled = np.median(
        [mask.sum() / np.prod(shape["bbox"][2:]) for mask, shape in zip(masks, shapes, strict=True)]
    )
    require(0.6 < filled < 0.9, f"The outlines fill {filled:.0%} of their boxes, unlike nuclei.")

    for shape, mask in zip(shapes, masks, strict=True):
        runs = encode(np.asfortranarray(mask))
        shape.update(segmentation=runs | {"counts": runs["counts"].decode()}, iscrowd=1)
    outlined = shutil.copytree(folder / "new", folder / "outlined")
    (outlined / "coco.json").write_text(json.dumps(coco.dataset), encoding="utf-8")


if __name__ == "__main__":
    check_outlines(Path(sys.argv[1]), int(sys.argv[2]))
