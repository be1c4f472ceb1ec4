"""Small annotated folders, made on the spot. Their images exist only as ImageInfo."""

import json
from pathlib import Path

from gdl_gui.formats.annotations import SUFFIXES, ImageInfo, Reading, read_annotations

HEADER = "filename,xmin,ymin,xmax,ymax,label\n"
# On the 200×100 images used here, this row and the defaults below are all BOX.
YOLO_ROW = "0 0.15 0.4 0.2 0.4\n"
BOX = (10, 20, 40, 40)


def read_folder(root: Path, files=None, images=("a.jpg",), library_id="", masks=None) -> Reading:
    for name, content in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    found = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.suffix.lower() in SUFFIXES]
    infos = [ImageInfo(image, 200, 100, 1) if isinstance(image, str) else image for image in images]
    return read_annotations(root, found, infos, library_id, masks=masks)


def boxes(reading: Reading) -> list[tuple]:
    return sorted((found.image, found.box, found.label) for found in reading.annotations)


def voc(name="a.jpg", corners=(11, 21, 50, 60), size=(200, 100), label="cat") -> str:
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    return (
        f"<annotation><filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}</height>"
        f"</size><object><name>{label}</name><bndbox>{box}</bndbox></object></annotation>"
    )


def coco(*names, **entry) -> str:
    return json.dumps(
        {
            "images": [{"id": key, "file_name": name} for key, name in enumerate(names)],
            "categories": [{"id": 3, "name": "cat"}, {"id": 9, "name": "unused"}],
            "annotations": [
                {"image_id": key, "category_id": 3, "bbox": BOX} | entry for key in range(len(names))
            ],
        }
    )


def labelme(path="a.jpg", **shape) -> str:
    rectangle = {"label": "cat", "points": [[10, 20], [50, 60]], "shape_type": "rectangle"}
    return json.dumps({"imagePath": path, "shapes": [rectangle | shape]})
