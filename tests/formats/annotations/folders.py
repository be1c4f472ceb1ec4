"""Small annotated folders, made on the spot. Their images exist only as ImageInfo."""

import csv
import io
import json
import zipfile
from pathlib import Path

from roifile import ROI_TYPE, ImagejRoi

from gdl_gui.formats.annotations import SUFFIXES, ImageInfo, Reading, read_annotations

HEADER = "filename,xmin,ymin,xmax,ymax,label\n"
# On the 200×100 images used here, this row and the defaults below are all BOX.
YOLO_ROW = "0 0.15 0.4 0.2 0.4\n"
BOX = (10, 20, 40, 40)
RING = [[10, 20], [50, 20], [50, 60], [10, 60], [10, 20]]
PERCENT = {"x": 5, "y": 20, "width": 20, "height": 40}
SIZE = {"original_width": 200, "original_height": 100}
CAT = {"rectanglelabels": ["cat"]}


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


def cvat(shape, image='name="a.jpg"'):
    return f'<annotations><image {image} width="200" height="100">{shape}</image></annotations>'


def studio(*values, image="/data/upload/3/0a1b2c3d-a.jpg", **annotation):
    result = [{"id": "r", "value": value} | SIZE for value in values]
    return json.dumps([{"data": {"image": image}, "annotations": [{"result": result} | annotation]}])


def table(*rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def feature(properties=None, **geometry):
    properties = properties or {"objectType": "annotation", "classification": {"name": "cat"}}
    geometry = {"type": "Polygon", "coordinates": [RING]} | geometry
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def roi(name="cat", roitype=ROI_TYPE.RECT, **fields):
    return ImagejRoi(roitype=roitype, name=name, left=10, top=20, right=50, bottom=60, **fields).tobytes()


def archive(*contents, name="{}.roi"):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        for number, content in enumerate(contents):
            zipped.writestr(name.format(number), content)
    return file.getvalue()
