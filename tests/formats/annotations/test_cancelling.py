import pytest

from gdl_gui.base.errors import Cancelled
from gdl_gui.formats.annotations import (
    ExportImage,
    ExportRegion,
    ImageInfo,
    Terms,
    read_annotations,
    write_annotations,
)
from gdl_gui.formats.annotations.pacing import ITEMS_PER_REPORT
from gdl_gui.formats.annotations.table import WRITABLE
from gdl_gui.regions.boxes import Box


def cancel(_):
    raise Cancelled


def write(format, root, count, **options):
    image = ExportImage("a.jpg", 0, 200, 100, root / "a.jpg")
    regions = [ExportRegion(image, "id", Box(1, 2, 30, 40), "cat")] * count
    write_annotations(
        format,
        root / f"out.{'json' if format == 'coco' else format}",
        [image],
        regions,
        {},
        Terms("mine"),
        **options,
    )


@pytest.mark.parametrize("format", WRITABLE)
def test_a_large_export_stops_before_it_writes(tmp_path, format):
    with pytest.raises(Cancelled):
        write(format, tmp_path, ITEMS_PER_REPORT, progress=cancel)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["coco", "csv"])
def test_one_large_file_reports_while_it_is_read(tmp_path, format):
    write(format, tmp_path, 5 * ITEMS_PER_REPORT)
    files, steps = [file.name for file in tmp_path.iterdir()], []
    reading = read_annotations(tmp_path, files, [ImageInfo("a.jpg", 200, 100, 1)], progress=steps.append)
    assert len(reading.annotations) == 5 * ITEMS_PER_REPORT and len(steps) >= 10
