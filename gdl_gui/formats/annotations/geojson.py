"""GeoJSON as QuPath writes and imports it: a file for each image, in pixels, with y pointing down."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gdl_gui.formats.annotations.areas import Polygons, ring_of_pairs
from gdl_gui.formats.annotations.document import STAMP_KEY, Document, Plane, Shape, Sheet, first_stamp
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.pacing import READING, WRITING, paced
from gdl_gui.formats.annotations.parsing import Fault, SourceFile, as_dict, as_list, as_text, whole_number
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files, measurements

TELLING_CONTENT = re.compile(rb'"(objectType|object_type|isLocked)"')

_QUPATH_PROPERTIES = {"objectType", "object_type", "isLocked"}
_LABEL_PROPERTIES = ("label", "class", "class_name", "category", "name")
_REGION_ID = re.compile(r"[0-9a-f]{12}(-\d+){4}")
_ON_A_MAP = "its coordinates are those of a map; save them as pixels of the picture, with y pointing down"
_UNSIGNED = (
    "it is not read, since an earlier gdl-gui exported it and its regions may be mere search results; "
    'to have it read, delete its "metadata" entries'
)


def read(file: SourceFile) -> Document | None:
    """The polygons in `file`, or None if it is not GeoJSON."""
    tree = as_dict(file.json)
    features = list(_features(file.json))
    if not features and tree.get("type") != "FeatureCollection":
        return None
    properties = [as_dict(feature.get("properties")) for feature in features]
    metadata = [as_dict(one.get("metadata")) for one in properties]
    stamp = first_stamp(one.get(STAMP_KEY) for one in (tree, *metadata))
    is_qupath = any(_QUPATH_PROPERTIES & one.keys() for one in properties)
    # A map that happens to lie among the pictures is none of our business.
    document = Document(is_sidecar=True, is_doubtful=not (is_qupath or stamp))
    if not stamp and any(_REGION_ID.fullmatch(as_text(one.get("region"))) for one in metadata):
        return Document(faults=[_UNSIGNED])
    sheets: dict[Plane, Sheet] = {}

    def read_feature(feature: dict[str, Any], place: str) -> None:
        geometry = as_dict(feature.get("geometry"))
        if not (parts := list(_parts(geometry))):
            raise Fault("is a point or a line, which has no area")
        z, t = (whole_number(as_dict(geometry.get("plane")).get(axis)) or 0 for axis in "zt")
        sheet = sheets.setdefault(plane := Plane(z=z, t=t), Sheet(stamp=stamp, plane=plane, is_nameless=True))
        sheet.shapes.append(Shape.of(Polygons(parts), _label(as_dict(feature.get("properties"))), place))

    document.read_each("feature", paced(enumerate(features, 1), READING, file.progress), read_feature)
    document.sheets = list(sheets.values()) or [Sheet(stamp=stamp, is_nameless=True)]
    if stamp and len(sheets) == 1:
        document.sheets[0].plane = None
    edges = [shape.edges for sheet in sheets.values() for shape in sheet.shapes]
    # In degrees, anything that a picture shows is smaller than 1.
    is_tiny = edges and all(right - left < 1 and bottom - top < 1 for left, top, right, bottom in edges)
    if document.is_doubtful and (is_tiny or tree.get("crs")):
        document.sheets, document.faults = [Sheet(is_nameless=True)], [_ON_A_MAP]
    return document


def _features(tree: Any) -> Iterator[dict[str, Any]]:
    """QuPath writes a collection, a plain list or a single feature, and may nest objects in their parents."""
    for one in map(as_dict, tree if isinstance(tree, list) else [tree]):
        properties = as_dict(one.get("properties"))
        if "features" in one and "type" in one:
            yield from _features(as_list(one.get("features")))
        elif "geometry" in one and ("type" in one or properties):
            if properties.get("objectType") != "root":
                yield one
            yield from _features(as_list(properties.get("childObjects")))
        elif one.get("type") in ("Polygon", "MultiPolygon") and "coordinates" in one:
            yield {"geometry": one}


def _parts(geometry: dict[str, Any]) -> Iterator[list[Any]]:
    kind, coordinates = geometry.get("type"), as_list(geometry.get("coordinates"))
    for part in [coordinates] if kind == "Polygon" else coordinates if kind == "MultiPolygon" else []:
        # A third number is the altitude.
        yield [ring_of_pairs([as_list(point)[:2] for point in as_list(ring)]) for ring in as_list(part)]
    for member in as_list(geometry.get("geometries")):
        yield from _parts(as_dict(member))


def _label(properties: dict[str, Any]) -> str:
    given = properties.get("classification")
    # QuPath shows a derived class as "Tumor: Positive".
    derived = ": ".join(map(as_text, as_list(as_dict(given).get("names"))))
    choices = (given, as_dict(given).get("name"), derived, *map(properties.get, _LABEL_PROPERTIES))
    return next(filter(None, map(as_text, choices)), "")


def write(export: Export) -> Files:
    """A file for each image of `export`."""
    files = {}
    for target, image, regions in export.sidecars(".geojson"):
        # Without a plane, QuPath puts a shape on the first slice and time point. Channel −1 is all of them.
        position = export.position(image)
        plane = {"plane": {"c": -1, "z": position.z, "t": position.t}} if image.page else {}
        stamp = export.stamp(image, target)._asdict()
        text = json.dumps(stamp)
        features = [_feature(one, plane, text) for one in paced(regions, WRITING, export.progress)]
        files[target] = json_bytes({"type": "FeatureCollection", "features": features, STAMP_KEY: stamp})
    return files


def _feature(region: ExportRegion, plane: dict[str, Any], stamp: str) -> dict[str, object]:
    parts = [[[*ring.tolist(), ring[0].tolist()] for ring in part] for part in region.parts()]
    kind, coordinates = ("Polygon", parts[0]) if len(parts) == 1 else ("MultiPolygon", parts)
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates, **plane},
        "properties": {
            "objectType": "annotation",
            **({"classification": {"name": region.label}} if region.label else {}),
            "measurements": measurements(region),
            # QuPath saves a feature's metadata again, but its "id" only if that is a UUID.
            "metadata": {"region": region.id, STAMP_KEY: stamp},
        },
    }
