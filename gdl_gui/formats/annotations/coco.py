"""COCO: one JSON file of images, categories and annotations, joined by ids."""

import re
from typing import Any

from gdl_gui.formats.annotations.coco_masks import read_segmentation, segmentation
from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Shape,
    Sheet,
    edges_from_corner,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_list, as_text, number, quoted
from gdl_gui.formats.annotations.records import ExportImage
from gdl_gui.formats.annotations.writing import Export, Files, link_to, measurements
from gdl_gui.regions.traits import Traits

TELLING_NAME = re.compile(r"instances|coco", re.IGNORECASE)
TELLING_CONTENT = re.compile(rb'"(annotations|bbox|file_name|categories)"', re.IGNORECASE)


def read(file: SourceFile) -> Document | None:
    """The boxes in `file`, or None if it is not COCO."""
    tree, progress = as_dict(file.json), file.progress
    entries = list(map(as_dict, as_list(tree.get("annotations"))))
    # Captions come in the same wrapping.
    has_shapes = any("bbox" in entry or "segmentation" in entry for entry in entries)
    if "images" not in tree or not (has_shapes or (not entries and "categories" in tree)):
        return None

    document = Document()
    labels: dict[int | str, str] = {}
    for category in map(as_dict, as_list(tree.get("categories"))):
        key = _id(category.get("id"))
        labels[key] = as_text(category.get("name", key))
        document.number_class(labels[key], key)

    sheets: dict[int | str, Sheet] = {}
    contested = set()
    for image in paced(map(as_dict, as_list(tree["images"])), READING, progress):
        key = _id(image.get("id"))
        sheet = Sheet(
            name=as_text(image.get("file_name") or image.get("coco_url")),
            size=recorded_size(image.get("width"), image.get("height")),
            stamp=read_stamp(image.get(STAMP_KEY)),
        )
        if sheets.setdefault(key, sheet).name != sheet.name:
            contested.add(key)
    document.sheets = list(sheets.values())

    def read_entry(entry: dict[str, Any], place: str) -> None:
        image, category = _id(entry.get("image_id")), _id(entry.get("category_id"))
        if image not in sheets or image in contested:
            owners = "several images have" if image in contested else "no image has"
            raise Fault(f"has the image id {quoted(image)}, which {owners}")
        if category not in labels:
            if tree.get("categories") and category != "":
                document.faults.append(f"{place} has the category id {quoted(category)}, which has no name")
            labels[category] = str(category)
            document.number_class(str(category), category)
        sheets[image].shapes.append(_shape(entry, labels[category], place, sheets[image], document.faults))

    document.read_each("annotation", paced(enumerate(entries, 1), READING, progress), read_entry)
    return document


def _id(value: object) -> int | str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, int):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    text = as_text(value).strip()
    return int(text) if text.isdecimal() and len(text) < 100 and str(int(text)) == text else text


def _shape(entry: dict[str, Any], label: str, place: str, sheet: Sheet, faults: list[str]) -> Shape:
    traits = Traits.CROWD if entry.get("iscrowd") in (1, "1") else Traits.NONE
    traits |= Traits.POINTS if entry.get("keypoints") else Traits.NONE
    box = entry.get("bbox")
    # Some tools write zeros where they have only a mask.
    has_box = bool(box) and not (box == [0, 0, 0, 0] and entry.get("segmentation"))
    try:
        area = read_segmentation(entry.get("segmentation"), sheet.size)
    except Fault as fault:
        if not has_box:
            raise
        area = None
        faults.append(f"{place} {fault}, so only its box is kept")
    if not has_box:
        if area is None:
            raise Fault("has no points")
        return Shape(area.edges, label, place, traits, area)
    if len(as_list(box)) != 4:
        raise Fault("has a bbox that is not four numbers")
    shape = Shape(edges_from_corner(*map(number, as_list(box))), label, place, traits, area)
    if not (rotation := number(as_dict(entry.get("attributes")).get("rotation") or 0)):
        return shape
    # CVAT gives the box as it was before it was turned, and may repeat that as a polygon.
    if area is None or _is_upright_rectangle(entry["segmentation"]):
        return shape.turned(rotation)
    return shape._replace(edges=area.edges)


def _is_upright_rectangle(polygons: object) -> bool:
    values = [as_text(value) for ring in as_list(polygons) for value in as_list(ring)]
    return len({*values[::2]}) == len({*values[1::2]}) == 2


def _image_entry(export: Export, image: ExportImage, page_name: str) -> dict[str, object]:
    """Readers of COCO open a file's first page, so a later one is saved as a picture of its own."""
    name, copy = image.path, None
    if image.page:
        copy = export.add_picture(image, export.folder / f"{page_name}.png")
        name = link_to(copy, image.file.parents[image.path.count("/")])
    stamp = export.stamp(image, export.out, copy)._asdict()
    return {"file_name": name, "width": image.width, "height": image.height, STAMP_KEY: stamp}


def write(export: Export) -> Files:
    """The one file that holds all of `export`."""
    image_ids = {image: position for position, image in enumerate(export.by_image, 1)}
    names = export.names() if any(image.page for image in image_ids) else {}
    images = [
        {"id": image_id, **_image_entry(export, image, names.get(image, ""))}
        for image, image_id in paced(image_ids.items(), WRITING, export.progress)
    ]
    annotations = [
        {
            "id": position,
            "image_id": image_ids[region.image],
            "category_id": export.classes[region.label],
            "bbox": list(region.box),
            "area": int(region.outline.mask.sum()) if region.outline else region.box.w * region.box.h,
            "iscrowd": int(Traits.CROWD in region.traits),
            "segmentation": segmentation(region),
            "region_id": region.id,
            **measurements(region),
        }
        for position, region in paced(enumerate(export.regions, 1), WRITING, export.progress)
    ]
    categories = [{"id": key, "name": label, "supercategory": ""} for label, key in export.classes.items()]
    tree = {"info": {"description": "Exported by gdl-gui"}, "licenses": [], "categories": categories}
    return {export.out: json_bytes({**tree, "images": images, "annotations": annotations})}
