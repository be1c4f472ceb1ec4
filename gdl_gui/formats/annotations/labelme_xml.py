"""MIT LabelMe: an XML file of polygons and masks for each image. Read only."""

import re
from xml.etree.ElementTree import Element

from gdl_gui.formats.annotations.document import Document, Shape, Sheet, edges_around, recorded_size
from gdl_gui.formats.annotations.parsing import SourceFile, number, text_at
from gdl_gui.regions.traits import Traits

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
        points = [(text_at(point, "x"), text_at(point, "y")) for point in element.findall("polygon/pt")]
        for box in element.findall("segm/box"):
            points += [(text_at(box, f"x{end}"), text_at(box, f"y{end}")) for end in ("min", "max")]
        edges = edges_around([number(x) for x, _ in points], [number(y) for _, y in points])
        sheet.shapes.append(Shape(edges, text_at(element, "name"), place, Traits.SHAPED))

    document.read_each("object", enumerate(root.findall("object"), 1), read_object)
    return document
