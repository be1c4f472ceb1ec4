"""MIT LabelMe: an XML file of polygons and masks for each image. Read only."""

import re
from xml.etree.ElementTree import Element

from gdl_gui.formats.annotations.areas import Polygons, polygon, ring_of
from gdl_gui.formats.annotations.document import Document, Shape, Sheet, recorded_size
from gdl_gui.formats.annotations.parsing import SourceFile, number, text_at

TELLING_CONTENT = re.compile(rb"<annotation\b", re.IGNORECASE)


def read(file: SourceFile) -> Document | None:
    """The outlines in `file`, or None if it is not LabelMe's."""
    root = file.xml
    has_outlines = root.find("object/polygon") is not None or root.find("object/segm") is not None
    # VOC has the same root, and some tools add polygons to its boxes.
    if root.tag != "annotation" or not has_outlines or root.find("object/bndbox") is not None:
        return None
    size = recorded_size(text_at(root, "imagesize/ncols"), text_at(root, "imagesize/nrows"))
    sheet = Sheet(name=text_at(root, "filename"), folder=text_at(root, "folder"), size=size)
    document = Document([sheet], is_sidecar=True)

    def read_object(element: Element, place: str) -> None:
        if text_at(element, "deleted").lower() in ("1", "true", "yes"):
            return
        ring = ring_of(text_at(point, axis) for point in element.findall("polygon/pt") for axis in "xy")
        ends = [f"{axis}{end}" for end in ("min", "max") for axis in "xy"]
        box = ring_of(text_at(one, end) for one in element.findall("segm/box") for end in ends)
        area = polygon(ring) if len(ring) else None
        shape = Shape(Polygons([[ring, box]]).edges, text_at(element, "name"), place, area=area)
        # As CVAT writes a rotated box.
        rotation = re.search(r"\brotation=([-\d.]+)", text_at(element, "attributes"))
        is_box = text_at(element, "type") == "bounding_box"
        sheet.shapes.append(shape.turned(number(rotation[1])) if rotation and is_box else shape)

    document.read_each("object", enumerate(root.findall("object"), 1), read_object)
    return document
