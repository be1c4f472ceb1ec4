"""GeoJSON as QuPath imports it: pixel coordinates, with y pointing down. Written only."""

from gdl_gui.base.errors import InputError
from gdl_gui.formats.annotations.output import json_bytes
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.formats.annotations.writing import Export, Files, measurements
from gdl_gui.formats.images import stack_position
from gdl_gui.formats.tiff import Position


def write(export: Export) -> Files:
    """A file for each image of `export`."""
    files = {}
    for target, image, regions in export.sidecars(".geojson"):
        plane = _plane(export, image)
        features = [_feature(region, plane) for region in regions]
        files[target] = json_bytes({"type": "FeatureCollection", "features": features})
    return files


def _plane(export: Export, image: ExportImage) -> dict[str, object]:
    """Without it, QuPath puts a shape on the first slice and time point. Channel −1 is all of them."""
    if not image.page:
        return {}
    try:
        position = stack_position(image.file, image.page)
    except InputError as error:
        position = Position(0, 0, image.page)
        export.notes.append(f"{image.title} is taken for a time point, though it may be a slice. {error}")
    if position.series:
        export.notes.append(f"{image.title} is in series {position.series + 1} of its file; import it there.")
    return {"plane": {"c": -1, "z": position.z, "t": position.t}}


def _feature(region: ExportRegion, plane: dict[str, object]) -> dict[str, object]:
    x, y, w, h = region.box
    ring = [[x, y], [x + w, y], [x + w, y + h], [x, y + h], [x, y]]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [ring], **plane},
        "properties": {
            "objectType": "annotation",
            **({"classification": {"name": region.label}} if region.label else {}),
            "measurements": measurements(region),
            # QuPath keeps a feature's own "id" only if it is a UUID.
            "metadata": {"region": region.id},
        },
    }
