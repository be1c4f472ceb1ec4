"""labelme: a JSON file of shapes for each image."""

import base64
import io
import math
import re
from typing import Any

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from gdl_gui.formats.annotations.areas import bitmap_of, check_outline_size, ellipse, polygon, ring_of_pairs
from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Shape,
    Sheet,
    edges_from_centre,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_list, as_text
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
        sheet.shapes.append(_shape(shape, label, place))

    document.read_each("shape", enumerate(shapes, 1), read_shape)
    return document


def _shape(shape: dict[str, Any], label: str, place: str) -> Shape:
    ring, kind = ring_of_pairs(shape.get("points")), as_text(shape.get("shape_type")).strip().lower()
    edges = polygon(ring).edges
    if kind == "circle" and len(ring) == 2:
        (x, y), diameter = ring[0].tolist(), 2 * math.dist(*ring)
        edges = edges_from_centre(x, y, diameter, diameter)
        return Shape(edges, label, place, area=polygon(ellipse(edges)))
    if kind == "mask" and shape.get("mask"):
        return Shape.of(
            bitmap_of(_decoded(as_text(shape["mask"])), int(edges[0]), int(edges[1])), label, place
        )
    if kind in ("line", "linestrip", "point", "points"):
        return Shape(edges, label, place, Traits.POINTS)
    return Shape(edges, label, place, area=None if kind == "rectangle" else polygon(ring))


def _decoded(text: str) -> np.ndarray:
    """A mask is a PNG of its box, in base 64."""
    try:
        with PngImageFile(io.BytesIO(base64.b64decode(text))) as image:
            check_outline_size(*image.size)
            return np.asarray(image.convert("L")) > 0
    except (OSError, SyntaxError, ValueError) as error:
        raise Fault("has a damaged mask") from error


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
