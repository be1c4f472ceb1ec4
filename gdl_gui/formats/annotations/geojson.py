"""GeoJSON as QuPath imports it: pixel coordinates, with y pointing down. Written only."""

from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.records import ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files, measurements


def write(export: Export) -> Files:
    """A file for each image of `export`."""
    return {
        target: json_bytes({"type": "FeatureCollection", "features": list(map(_feature, regions))})
        for target, _, regions in export.sidecars(".geojson")
    }


def _feature(region: ExportRegion) -> dict[str, object]:
    x, y, w, h = region.box
    ring = [[x, y], [x + w, y], [x + w, y + h], [x, y + h], [x, y]]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": {
            "objectType": "annotation",
            **({"classification": {"name": region.label}} if region.label else {}),
            "measurements": measurements(region),
            # QuPath keeps a feature's own "id" only if it is a UUID.
            "metadata": {"region": region.id},
        },
    }
