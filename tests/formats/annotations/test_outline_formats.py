"""Outlines out and in again, with other libraries as the judges of what is written."""

import json

import numpy as np
import pytest
import roifile
import tifffile
from PIL import ExifTags, Image, ImageOps
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from skimage.measure import points_in_poly

from gdl_gui.formats.annotations import ExportImage, ExportRegion, ImageInfo, Terms, write_annotations
from gdl_gui.formats.annotations.table import WRITABLE
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.traits import Traits
from tests.formats.annotations.folders import coco, read_folder

FORMATS = [name for name, row in WRITABLE.items() if row.wants_outlines]
PICTURE = Box(0, 0, 200, 100)
CENTRES = np.dstack(np.meshgrid(np.arange(200), np.arange(100))).reshape(-1, 2) + 0.5

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def whole(one):
    return one.outline.reframed(one.box, PICTURE).mask


def inside(rings):
    return np.logical_xor.reduce([points_in_poly(CENTRES, ring) for ring in rings]).reshape(100, 200)


@pytest.fixture
def regions(tmp_path):
    """A wedge, one pixel, a block, two parts, a ring with an island, and noise from edge to edge."""
    distance = np.hypot(*np.mgrid[-12:13, -12:13])
    masks = {
        (0, 0): np.tri(9),
        (30, 5): np.ones((1, 1)),
        (40, 5): np.ones((6, 8)),
        (60, 5): np.kron(np.eye(2), np.ones((4, 5))),
        (90, 40): (abs(distance - 9) < 2) | (distance < 3),
        (194, 0): np.random.default_rng(0).random((100, 6)) < 0.6,
    }
    image = ExportImage("a.jpg", 0, 200, 100, tmp_path / "a.jpg")
    return [
        ExportRegion(image, "id", Box(*at, *mask.shape[::-1]), f"c-{at[0] % 4}", outline=Outline.of(mask))
        for at, mask in masks.items()
    ]


def export(format, root, regions, terms=None):
    out = root / f"out{WRITABLE[format].suffix}"
    return write_annotations(format, out, [], regions, {}, terms or Terms("mine"))


def read(root, **options):
    return read_folder(root, masks={"out/a_masks.tif": []} if any(root.rglob("*.tif")) else {}, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_every_pixel_comes_back(format, regions, tmp_path):
    export(format, tmp_path, regions)
    reading = read(tmp_path)
    assert not reading.problems
    assert [one.label for one in reading.annotations] == [one.label for one in regions]
    np.testing.assert_array_equal(list(map(whole, reading.annotations)), list(map(whole, regions)))
    own = read(tmp_path, library_id="mine")
    assert (own.annotations, own.problems) == ([], [])


@pytest.mark.parametrize("format", sorted({*FORMATS} - {"masks"}))
def test_a_box_among_outlines_comes_back_as_a_box(format, regions, tmp_path):
    export(format, tmp_path, [regions[0], regions[4]._replace(outline=None)])
    assert [one.outline for one in read(tmp_path).annotations] == [regions[0].outline, None]


@pytest.mark.parametrize("traits", [Traits.NONE, Traits.CROWD])
def test_pycocotools_sees_the_same_pixels(traits, regions, tmp_path):
    dataset = COCO(*export("coco", tmp_path, [one._replace(traits=traits) for one in regions]))
    for entry, region in zip(dataset.anns.values(), regions, strict=True):
        np.testing.assert_array_equal(dataset.annToMask(entry), whole(region))
        assert (entry["area"], entry["bbox"]) == (whole(region).sum(), list(region.box))
    assert isinstance(dataset.anns[1]["segmentation"], dict) == bool(traits)


def test_roifile_sees_the_same_pixels(regions, tmp_path):
    rois = roifile.roiread(*export("imagej", tmp_path, regions))
    for serial, (roi, region) in enumerate(zip(rois, regions, strict=True), 1):
        np.testing.assert_array_equal(inside(roi.coordinates(multi=True)), whole(region))
        assert roi.name == f"{region.label}-000{serial}"


def test_a_yolo_row_is_one_polygon_of_the_same_pixels(regions, tmp_path):
    rows = export("yolo-seg", tmp_path, regions)[-1].read_text().splitlines()
    for row, region in zip(rows, regions, strict=True):
        ring = np.array(row.split()[1:], float).reshape(-1, 2) * (200, 100)
        np.testing.assert_array_equal(inside([ring]), whole(region))


def test_a_label_image_puts_small_objects_on_top_and_says_so(regions, tmp_path):
    cell = regions[0]._replace(box=Box(20, 0, 19, 20), label="cell", outline=None)
    tiff, table = export("masks", tmp_path, [regions[1], cell], terms := Terms("mine"))
    assert np.bincount(tifffile.imread(tiff).ravel())[1:].tolist() == [1, 19 * 20 - 1]
    assert table.read_text("utf-8-sig").split()[1:] == ["1,c-2,id", "2,cell,id"]
    assert "1 region lost pixels" in terms.notes[0]


def test_masks_that_pycocotools_packed_are_read_exactly(regions, tmp_path):
    for region in regions:
        runs = coco_mask.encode(np.asfortranarray(whole(region), np.uint8))
        text = coco("a.jpg", bbox=None, segmentation=runs | {"counts": runs["counts"].decode()})
        [found] = read_folder(tmp_path, {"c.json": text}).annotations
        np.testing.assert_array_equal(whole(found), whole(region))


def test_overlapping_coco_polygons_are_one_area_as_in_pycocotools(tmp_path):
    parts = [[10.2, 20.7, 49.1, 25.3, 30.4, 59.6], [12, 40, 50, 35, 45, 60]]
    [found] = read_folder(tmp_path, {"c.json": coco("a.jpg", segmentation=parts)}).annotations
    theirs = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(parts, 100, 200))) > 0
    assert (whole(found) ^ theirs).sum() < 0.03 * theirs.sum()


@pytest.mark.parametrize("counts", ["~~", "o" * 99, [5, 5], [-1, 20001], [1.5], [20000], [10**30, 1]])
def test_a_bad_mask_costs_only_the_outline(counts, tmp_path):
    text = coco("a.jpg", segmentation={"size": [100, 200], "counts": counts})
    reading = read_folder(tmp_path, {"c.json": text})
    assert [one.outline for one in reading.annotations] == [None]
    assert "only its box is kept" in dict(reading.problems)["c.json"]


def test_an_outline_grows_with_its_picture(regions, tmp_path):
    export("coco", tmp_path, regions)
    found = read_folder(tmp_path, images=[ImageInfo("a.jpg", 400, 200, 1)]).annotations
    assert [one.outline for one in found] == [
        Outline.of(np.kron(one.outline.mask, np.ones((2, 2)))) for one in regions
    ]


def test_a_polygon_that_repeats_its_box_is_no_outline(tmp_path):
    text = coco("a.jpg", segmentation=[[10, 20, 50, 20, 50, 60, 10, 60]])
    assert [one[-2:] for one in read_folder(tmp_path, {"c.json": text}).annotations] == [(Traits.NONE, None)]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_an_outline_on_the_stored_image_turns_with_its_pixels(orientation, tmp_path):
    ring = [[10, 20], [51, 20], [10, 60]]
    stored = Image.fromarray(inside([ring]))
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    tree = {"imageWidth": 200, "imageHeight": 100, "shapes": [{"label": "cat", "points": ring}]}
    image = ImageInfo("a.jpg", 100, 200, orientation)
    [found] = read_folder(tmp_path, {"a.json": json.dumps(tree)}, [image]).annotations
    turned = found.outline.reframed(found.box, Box(0, 0, 100, 200)).mask
    np.testing.assert_array_equal(turned, ImageOps.exif_transpose(stored))


def as_qupath_saves(file, change, keeps_metadata):
    features = json.loads(file.read_bytes())["features"]
    for feature in features if not keeps_metadata else ():
        del feature["properties"]["metadata"]
    change(features)
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}, indent=2))


def dent(features):
    features[2]["geometry"]["coordinates"][0][1][1] += 3


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        list.pop,
        list.clear,
        dent,
        lambda features: features[0]["properties"].update(classification={"name": "Tumor"}),
        lambda features: features.append(features[0] | {"properties": {}}),
        lambda features: features.append({"type": "Feature", "geometry": {"type": "Point"}}),
    ],
)
def test_what_qupath_changed_is_reported(change, keeps_metadata, regions, tmp_path):
    as_qupath_saves(*export("geojson", tmp_path, regions), change, keeps_metadata)
    reading = read(tmp_path, library_id="mine")
    assert not reading.annotations and "another program" in dict(reading.problems)["out/a.geojson"]


def test_what_qupath_only_saved_again_is_still_ours_under_any_name(regions, tmp_path):
    [file] = export("geojson", tmp_path, regions)
    as_qupath_saves(file.rename(tmp_path / "a.geojson"), list.reverse, keeps_metadata=True)
    reading = read(tmp_path, library_id="mine")
    assert (reading.annotations, reading.problems) == ([], [])


def test_geojson_from_before_stamps_is_not_taken_for_annotations(regions, tmp_path):
    geometry = {"type": "Polygon", "coordinates": [[[1, 1], [9, 1], [9, 9]]]}
    properties = {"objectType": "annotation", "metadata": {"region": "0123456789ab-1-1-8-8"}}
    text = json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})
    reading = read_folder(tmp_path, {"a.geojson": text})
    assert not reading.annotations and "earlier gdl-gui" in dict(reading.problems)["a.geojson"]


@pytest.mark.parametrize("format", ["coco", "yolo-seg", "imagej", "masks"])
def test_a_change_within_a_box_is_reported(format, regions, tmp_path):
    files = export(format, tmp_path, regions[2:3])
    file = files[-1 if format == "yolo-seg" else 0]
    if format == "imagej":
        [roi] = roifile.roiread(file)
        roi.integer_coordinates[1, 1] += 3
        roifile.roiwrite(file, [roi], mode="w")
    elif format == "masks":
        values = tifffile.imread(file)
        values[7, 43] = 0
        tifffile.imwrite(file, values)
    else:
        old, new = ("48, 5,", "48, 8,") if format == "coco" else ("0.24000000 0.05", "0.24000000 0.08")
        file.write_text(file.read_text().replace(old, new))
    [(name, reason)] = read(tmp_path, library_id="mine").problems
    assert tmp_path / name == file and "another program" in reason
