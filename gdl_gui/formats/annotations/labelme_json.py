"""labelme: a JSON file of shapes for each image."""

import math
import re
from typing import Any

from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Edges,
    Shape,
    Sheet,
    edges_around,
    edges_from_centre,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_list, as_text, number
from gdl_gui.formats.annotations.writing import Export, Files, measurements
from gdl_gui.regions.traits import Traits

TELLING_CONTENT = re.compile(rb'"(shapes|imagePath)"', re.IGNORECASE)


def read(file: SourceFile) -> Document | None:
    """The shapes in `file`, or None if it is not labelme's."""
    tree = as_dict(file.json)
    shapes = list(map(as_dict, as_list(tree.get("shapes"))))
    if not ("imagePath" in tree or any("label" in shape and "points" in shape for shape in shapes)):
        return None
    path = as_text(tree.get("imagePath"))
    size = recorded_size(tree.get("imageWidth"), tree.get("imageHeight"))
    sheet = Sheet(name=path, link=path, size=size, stamp=read_stamp(tree.get(STAMP_KEY)))
    document = Document([sheet], is_sidecar=True)

    def read_shape(shape: dict[str, Any], place: str) -> None:
        label = as_text(shape.get("label"))
        document.number_class(label, shape.get("class_id"))
        is_box = as_text(shape.get("shape_type")).strip().lower() == "rectangle"
        sheet.shapes.append(Shape(_edges(shape), label, place, Traits.NONE if is_box else Traits.SHAPED))

    document.read_each("shape", enumerate(shapes, 1), read_shape)
    return document


def _edges(shape: dict[str, Any]) -> Edges:
    points = as_list(shape.get("points"))
    if any(len(as_list(point)) != 2 for point in points):
        raise Fault("has a point that is not two numbers")
    xs, ys = [number(x) for x, _ in points], [number(y) for _, y in points]
    if as_text(shape.get("shape_type")).strip().lower() == "circle" and len(points) == 2:
        diameter = 2 * math.hypot(xs[1] - xs[0], ys[1] - ys[0])
        return edges_from_centre(xs[0], ys[0], diameter, diameter)
    return edges_around(xs, ys)


def write(export: Export) -> Files:
    """A file for each image of `export`."""
    files = {}
    for target, image, regions in export.sidecars(".json"):
        # labelme cannot open one page of a stack.
        is_page = image.page or image.is_in_stack
        stamp = export.stamp(
            image, target, export.add_picture(image, target.with_suffix(".png")) if is_page else None
        )
        shapes: list[dict[str, object]] = [
            {
                "label": region.label,
                "points": [[x, y], [x + w, y + h]],
                "group_id": None,
                "shape_type": "rectangle",
                "flags": {},
                "class_id": export.classes[region.label],
                **measurements(region),
            }
            for region in regions
            for x, y, w, h in [region.box]
        ]
        tree = {
            "version": "5.0.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": stamp.copy or stamp.link,
            "imageData": None,
            "imageHeight": image.height,
            "imageWidth": image.width,
            STAMP_KEY: stamp._asdict(),
        }
        files[target] = json_bytes(tree, indent=2)
    return files
