"""A table of objects and their measurements."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from gdl_gui.base.errors import InputError
from gdl_gui.base.progress import Progress
from gdl_gui.exporting.measuring import Measuring
from gdl_gui.exporting.pictures import export_images, require_unchanged, within_step
from gdl_gui.exporting.selection import Selection
from gdl_gui.finding.outlines.measurements import Measurement
from gdl_gui.regions.calibration import PIXELS, Calibration, checked_unit
from gdl_gui.regions.records import Image
from gdl_gui.storage.calibrations import calibration_of
from gdl_gui.storage.store import Store

_IDENTITY = ("image", "page", "object", "id", "class", "confidence", "box_x", "box_y", "box_w", "box_h")


class Measurements(list[dict[str, Any]]):
    """A row for each object, as `pandas.DataFrame` takes them. A value that is not known is None.

    Every row has all of `columns`. `notes` has a sentence for each thing that could not be measured.
    """

    def __init__(self, rows: Iterable[dict[str, Any]], columns: Sequence[str], notes: Iterable[str]) -> None:
        super().__init__({column: row.get(column) for column in columns} for row in rows)
        self.columns, self.notes = tuple(columns), tuple(notes)


def measurements_of(
    store: Store, measuring: Measuring, selection: Selection, unit: str | None, progress: Progress
) -> Measurements:
    """Lengths are in `unit`, or else in the commonest; for pictures with no pixel size, in other columns."""
    if store.matrix_side:
        raise InputError("A library of matrices has no objects to measure.")
    by_image = {image: own for image, own in selection.by_image().items() if own}
    names, calibrations = export_images(store.images.all()), dict[Image, Calibration]()
    for image in by_image:
        within_step(progress, len(calibrations), len(by_image))
        calibrations[image] = calibration_of(store, image) if image.is_usable else Calibration()
    units = Counter(one.unit for one in calibrations.values() if one.pixel_size)
    unit = checked_unit(unit) if unit is not None else max(units, key=units.__getitem__, default=PIXELS)
    rows, notes, shapes, intensities = [], [], dict[str, None](), dict[str, None]()
    for done, (image, own) in enumerate(by_image.items()):
        calibration, measured = calibrations[image].in_unit(unit), dict[int, Measurement]()
        places = [place for place, one in enumerate(own) if image.contains(one.region.box)]
        regions, watch = [own[place].region for place in places], within_step(progress, done, len(by_image))
        try:
            require_unchanged(image, names[image.id], own[0].region.image)
            outlines = measuring.outlines(image, regions, watch, selection.channels)
            values = measuring.measure(image, regions, outlines, watch, calibration)
            measured.update(zip(places, values, strict=True))
            if len(places) < len(own):
                notes.append(f"{image.title} has shrunk, so the objects that no longer fit are not measured.")
        except InputError as error:
            notes.append(f"{image.title} is not measured. {error}")
        shape, intensity = _shape_columns(calibration.unit), _intensity_columns(calibration.channel_names)
        if measured:
            shapes |= dict.fromkeys(shape)
            intensities |= dict.fromkeys(intensity)
        for place, (region, confidence, _) in enumerate(own):
            identity = names[image.id].path, image.page, place + 1, region.id, region.label, confidence
            rows.append(row := dict(zip(_IDENTITY, (*identity, *map(int, region.box)), strict=True)))
            if one := measured.get(place):
                numbers = zip((*shape, *intensity), (*one[:-2], *one.means, *one.totals), strict=True)
                row |= {name: number for name, number in numbers if not math.isnan(number)}
    if len(shapes) > len(_shape_columns(PIXELS)) or (unit != PIXELS and not units and rows):
        notes.append(
            "Pictures with no pixel size are measured in pixels, in the columns that end in px and px2."
        )
    return Measurements(rows, [*_IDENTITY, *(shapes or _shape_columns(unit)), *intensities], notes)


def _shape_columns(unit: str) -> list[str]:
    plain = unit.replace("µ", "u")
    return [f"{name}_{plain}{'2' * (name == 'area')}" for name in Measurement._fields[:-2]]


def _intensity_columns(channel_names: Sequence[str]) -> list[str]:
    return [f"{kind}_{name}" for kind in ("mean", "total") for name in channel_names]
