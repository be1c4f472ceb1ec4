"""Pascal VOC: an XML file for each image. Corners count from 1 and both belong to the box."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gdl_gui.formats.annotations.areas import Polygons, polygon, ring_of
from gdl_gui.formats.annotations.document import (
    STAMP_KEY,
    Document,
    Shape,
    Sheet,
    edges_around,
    read_stamp,
    recorded_size,
)
from gdl_gui.formats.annotations.output import escaped, unescaped
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, number, text_at
from gdl_gui.formats.annotations.writing import Export, Files, measurements
from gdl_gui.regions.traits import Traits

TELLING_CONTENT = re.compile(rb"<annotation\b", re.IGNORECASE)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: SourceFile) -> Document | None:
    """The objects in `file`, or None if it is not VOC."""
    root = file.xml
    if root.tag != "annotation":
        return None
    stamp = read_stamp({field.tag: unescaped(field.text or "") for field in root.findall(f"{STAMP_KEY}/*")})
    sheet = Sheet(
        name=text_at(root, "filename") or text_at(root, "path"),
        link=text_at(root, "path"),
        folder=text_at(root, "folder"),
        size=recorded_size(text_at(root, "size/width"), text_at(root, "size/height")),
        stamp=stamp,
    )
    document = Document([sheet], is_sidecar=True)

    def read_object(element: Element, place: str) -> None:
        label = unescaped(text_at(element, "name")) if stamp else text_at(element, "name")
        document.number_class(label, text_at(element, "class_id"))
        x1, y1, x2, y2 = (number(text_at(element, f"bndbox/{corner}")) for corner in _CORNERS)
        # Equal corners are a stray click in other tools' files, but a single pixel in ours.
        if not stamp and {x2 - x1, y2 - y1} & {0, -1}:
            raise Fault("has no area")
        left, top, right, bottom = edges_around((x1, x2), (y1, y2))
        traits = Traits.DIFFICULT if text_at(element, "difficult") == "1" else Traits.NONE
        shape = Shape((left - 1, top - 1, right, bottom), label, place, traits, _polygon(element))
        attributes = {text_at(one, "name"): text_at(one, "value") for one in element.findall("attributes/*")}
        sheet.shapes.append(shape.turned(number(attributes.get("rotation") or 0)))

    document.read_each("object", enumerate(root.findall("object"), 1), read_object)
    return document


def _polygon(element: Element) -> Polygons | None:
    """Tools that add one write x1, y1, x2 and so on, or a `pt` for each corner."""
    values = [one.text for one in element.findall("polygon//*") if re.fullmatch(r"[xy]\d*", one.tag)]
    with suppress(Fault):
        return polygon(ring_of(values)) if values else None
    return None


def write(export: Export) -> Files:
    """A file for each image of `export`."""
    files = {}
    for target, image, regions in export.sidecars(".xml"):
        folder, name = posixpath.split(image.path)
        # Other tools open a file's first page.
        copy = export.add_picture(image, target.with_suffix(".png")) if image.page else None
        size = {"width": image.width, "height": image.height, "depth": 3}
        root = Element("annotation")
        _fill(root, {"folder": folder, "filename": copy.name if copy else name, "size": size, "segmented": 0})
        for region in regions:
            x, y, w, h = region.box
            fields = {
                "name": region.label,
                "pose": "Unspecified",
                "truncated": 0,
                "difficult": int(Traits.DIFFICULT in region.traits),
                "bndbox": dict(zip(_CORNERS, (x + 1, y + 1, x + w, y + h), strict=True)),
                "class_id": export.classes[region.label],
            }
            _fill(root, {"object": fields | measurements(region)})
        _fill(root, {STAMP_KEY: export.stamp(image, target, copy)._asdict()})
        indent(root)
        files[target] = tostring(root, encoding="utf-8") + b"\n"
    return files


def _fill(parent: Element, fields: Mapping[str, object]) -> None:
    for tag, value in fields.items():
        child = SubElement(parent, tag)
        if isinstance(value, dict):
            _fill(child, value)
        else:
            child.text = escaped(str(value))
