"""Exporting regions in one of the annotation formats."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress, silent
from gdl_gui.base.threads import map_watched
from gdl_gui.formats.annotations import coco, csv_table, geojson, labelme_json, voc, yolo
from gdl_gui.formats.annotations.export import Export
from gdl_gui.formats.annotations.output import refuse_existing, write_file
from gdl_gui.formats.annotations.pacing import WRITING, paced
from gdl_gui.formats.annotations.records import ExportImage, ExportRegion
from gdl_gui.regions.boxes import Box

_WRITERS = {
    "coco": coco.write,
    "yolo": yolo.write,
    "voc": voc.write,
    "labelme": labelme_json.write,
    "csv": csv_table.write,
    "geojson": geojson.write,
}
FORMATS = tuple(_WRITERS)
_WRITERS["counts"] = csv_table.write_counts


def write_annotations(
    format: str,
    out: Path,
    images: Sequence[ExportImage],
    regions: Sequence[ExportRegion],
    classes: Mapping[str, int],
    library_id: str,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Writes the file (coco, csv) or folder `out` and returns every file written."""
    if format not in _WRITERS:
        raise InputError(f"There is no annotation format {format!r}; choose from {', '.join(FORMATS)}.")
    # NumPy's integers, which a box may hold, cannot be written as JSON.
    regions = [
        region._replace(box=Box(*map(int, region.box))) for region in paced(regions, WRITING, progress)
    ]
    by_image: dict[ExportImage, list[ExportRegion]] = {image: [] for image in images}
    for region in regions:
        by_image.setdefault(region.image, []).append(region)
    # Detectors trained on COCO keep 0 for the background.
    numbers = _class_numbers(classes, (region.label for region in regions), first=int(format == "coco"))
    files = _WRITERS[format](Export(out, regions, by_image, numbers, library_id, progress))
    if not overwrite:
        refuse_existing(files)
    targets = list(files)
    # The first may be a manifest, which must be there before the rest. They mostly wait for the disk.
    for some in (targets[:1], targets[1:]):
        map_watched(lambda target, _: write_file(target, files[target]), some, "Saving files", progress)
    return targets


def _class_numbers(given: Mapping[str, int], labels: Iterable[str], first: int) -> dict[str, int]:
    """In order of number. Of two labels that came with one number, the first keeps it."""
    owners: dict[int, str] = {}
    for label, number in given.items():
        owners.setdefault(number, label)
    unnumbered = sorted({*given, *labels} - set(owners.values()), key=lambda label: (not label, label))
    owners.update(enumerate(unnumbered, max(owners, default=first - 1) + 1))
    return {label: number for number, label in sorted(owners.items())}
