import csv
import json
import re
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import pytest
import roifile
import tifffile
from pycocotools.coco import COCO

import gdl_gui as gdl
from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES
from gdl_gui.regions.outlines import Outline
from tests.crowds import DISC, PURPLE, write_crowds
from tests.scenes import BALLS

CHANNELS = ["DAPI", "=GFP", "actin", "Cy5"]
# Each nucleus's centre and radius, and its marker's level.
NUCLEI = [(30, 40, 10, 1200), (80, 30, 14, 30000), (70, 75, 8, 65000)]


def rows_of(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def write_nuclei(file, **metadata):
    """Returns each one's box and mask."""
    planes = np.random.default_rng(0).integers(100, 140, (4, 100, 120), np.uint16)
    ys, xs = np.mgrid[:100, :120]
    masks = [np.hypot(xs - x, ys - y) <= radius for x, y, radius, _ in NUCLEI]
    for mask, (*_, level) in zip(masks, NUCLEI, strict=True):
        planes[0][mask] += 3000
        planes[1][mask] = level
    tifffile.imwrite(file, planes, ome=True, photometric="minisblack", metadata={"axes": "CYX", **metadata})
    return [(x - r, y - r, 2 * r + 1, 2 * r + 1) for x, y, r, _ in NUCLEI], masks


def sized(width, height, unit="µm"):
    return {"PhysicalSizeX": width, "PhysicalSizeY": height} | {
        f"PhysicalSize{axis}Unit": unit for axis in "XY"
    }


def test_a_marker_is_measured_in_a_four_channel_ome_tiff(tmp_path, cli):
    (folder := tmp_path / "slides").mkdir()
    boxes, masks = write_nuclei(folder / "a.ome.tif", Channel={"Name": CHANNELS}, **sized(0.5, 0.25))
    with gdl.Library(tmp_path / "library") as library:
        library.index(folder, regions="annotations")
        for box in boxes:
            library.draw("a.ome.tif", box, "@nucleus")
        table = library.measure()
        assert library.measure(unit="nm")[0]["area_nm2"] == pytest.approx(1e6 * table[0]["area_um2"])
    assert cli("export", folder / "objects.csv", "-l", library.path, "--format", "objects")[0] == 0
    exported = rows_of(folder / "objects.csv")
    assert (len(table), table.notes, list(exported[0])) == (3, (), list(table.columns))
    for box, mask, (x, y, _, level) in zip(boxes, masks, NUCLEI, strict=True):
        ((row, written),) = [pair for pair in zip(table, exported, strict=True) if pair[0]["box_x"] == box[0]]
        assert (row["mean_=GFP"], row["total_=GFP"]) == (level, level * mask.sum())
        assert (row["centre_x_um"], row["centre_y_um"], row["area_um2"]) == (x / 2, y / 4, mask.sum() / 8)
        assert row["major_axis_um"] == pytest.approx(2 * row["minor_axis_um"])
        assert row["mean_DAPI"] == pytest.approx(3120, abs=3)
        assert (written["class"], float(written["perimeter_um"])) == ("'@nucleus", row["perimeter_um"])


def test_columns_stay_right_when_pictures_differ(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    boxes, masks = write_nuclei(folder / "a.ome.tif", Channel={"Name": CHANNELS}, **sized(2, 2))
    write_nuclei(folder / "b.ome.tif", Channel={"Name": ["=GFP", "DAPI", "x", "y"]}, **sized(500, 500, "nm"))
    write_nuclei(folder / "c.ome.tif")
    write_nuclei(folder / "d.ome.tif")
    with gdl.Library(tmp_path / "library") as library:
        for image in library.index(folder, regions="annotations").images():
            library.draw(image.path, boxes[0], "nucleus")
        (folder / "d.ome.tif").write_bytes(b"spoilt")
        a, b, c, d = table = library.measure(unit="um")
    area = masks[0].sum()
    assert [(row["area_um2"], row["area_px2"]) for row in table] == [
        *((4 * area, None), (area / 4, None), (None, area), (None, None))
    ]
    assert (a["mean_=GFP"], b["mean_DAPI"], c["mean_channel 2"], c["mean_DAPI"]) == (1200, 1200, 1200, None)
    assert d["class"] == "nucleus" and "d.ome.tif is not measured" in table.notes[0]


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """Discs in three pictures, one with none and one that is spoilt after indexing."""
    root = tmp_path_factory.mktemp("counted")
    kinds = [[(DISC, PURPLE, count)] for count in (9, 6, 4, 0, 3)]
    (truth,) = write_crowds(root / "pictures", kinds, size=(200, 150), spacing=1.4)
    with gdl.Library(root / "library") as library:
        library.index(root / "pictures")
        for box in truth["0.png"]:
            library.draw("0.png", box, "=disc")
        library.check("0.png")
    (root / "pictures" / "4.png").write_bytes(b"spoilt")
    with gdl.Library(root / "library") as library:
        yield library, library.count(["=disc"], accuracy=False), root / "pictures"


def test_every_export_of_a_count_agrees_and_an_unread_picture_gets_no_zero(counted, tmp_path):
    library, count, _ = counted
    written = {format: library.export(tmp_path / format, format, count) for format in EXPORTS}
    assert set(written.values()) == {19} and "4.png could not be read" in written["counts"].notes[0]
    assert [(row["image"], row["count"], row["'=disc"]) for row in rows_of(tmp_path / "counts")] == [
        (f"{number}.png", total, total) for number, total in enumerate("9640")
    ]
    objects = rows_of(tmp_path / "objects")
    assert [float(row["confidence"]) for row in objects] == [one.confidence for one in count]
    assert [float(row["area_px2"]) for row in objects] == pytest.approx([np.pi * 11.5**2] * 19, rel=0.1)

    drawn = np.array(PIL.Image.open(tmp_path / "overlays" / "1-outlines.png"))
    ys, xs = np.nonzero((drawn == (0, 196, 140)).all(axis=2))
    centres = [(float(row["centre_x_px"]), float(row["centre_y_px"])) for row in objects[9:15]]
    radii = np.linalg.norm(np.column_stack([xs, ys])[:, None] - centres, axis=2)
    assert (abs(radii.min(axis=1) - 11) < 2).all() and np.bincount(
        radii.argmin(axis=1), minlength=6
    ).min() > 55

    page = (tmp_path / "html").read_text("utf-8")
    assert "19 objects in 4 pictures" in page and "too few checked pictures" in page
    assert all(heading in page for heading in count.method())
    assert re.findall(r"<h2>(\w+)", page)[:4] == ["Counts", "Accuracy", "Pictures", "How"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_format_holds_the_outlines_that_were_measured(counted, tmp_path):
    library, count, _ = counted
    for format in ("masks", "coco", "geojson", "imagej", "yolo-seg"):
        library.export(tmp_path / format, format, count)
    rows = [row for row in library.measure(count) if row["image"] == "1.png"]
    areas, numbers = [row["area_px2"] for row in rows], tifffile.imread(tmp_path / "masks" / "1_masks.tif")
    assert [(numbers == row["object"]).sum() for row in rows] == areas
    assert not tifffile.imread(tmp_path / "masks" / "3_masks.tif").any()
    coco = COCO(str(tmp_path / "coco"))
    own = [one for one in coco.anns.values() if coco.imgs[one["image_id"]]["file_name"] == "1.png"]
    assert np.array_equal(sum(n * coco.annToMask(one) for n, one in enumerate(own, 1)), numbers)
    features = json.loads((tmp_path / "geojson" / "1.geojson").read_bytes())["features"]
    lines = next((tmp_path / "yolo-seg").glob("labels/*/1.txt")).read_text().splitlines()
    for rings in (
        [one["geometry"]["coordinates"][0] for one in features],
        [one.coordinates() for one in roifile.roiread(tmp_path / "imagej" / "1.zip")],
        [np.array(line.split()[1:], float).reshape(-1, 2) * (200, 150) for line in lines],
    ):
        assert [cv2.contourArea(np.float32(ring)) for ring in rings] == pytest.approx(areas, abs=0.1)


def test_saved_boxes_stay_boxes_in_coco_unless_outlines_are_asked_for(quick, cli, tmp_path):
    box = quick.draw("a.png", BALLS["a.png"], "ball").box
    for options, share in (((), 1), (("--outlines",), np.pi * 0.45**2)):
        out = tmp_path / f"{share}.json"
        assert cli("export", out, "-l", quick.path, "--format", "coco", *options)[0] == 0
        (one,) = json.loads(out.read_bytes())["annotations"]
        assert (one["bbox"], one["area"]) == (list(box), pytest.approx(share * box.w * box.h, rel=0.02))


def test_an_outline_made_by_hand_is_what_is_measured(quick):
    region = quick.draw("a.png", BALLS["a.png"], "ball")
    mask = np.tri(region.box.h, region.box.w, dtype=bool)
    quick.boxes.apply(quick.boxes.outlining(region, region.box, Outline.of(mask)))
    assert [row["area_px2"] for row in quick.measure()] == [mask.sum()]


def test_a_colour_profile_changes_no_intensity(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    picture = PIL.Image.fromarray(np.full((40, 40), 60, np.uint8))
    for name in ("a.png", "b.tif"):
        picture.save(folder / name, icc_profile=imagecodecs.cms_profile("gray", gamma=1.0))
    with gdl.Library(tmp_path / "library") as library:
        for image in library.index(folder, regions="annotations").images():
            assert library.pictures.read(image).level(0).min() > 100
            library.draw(image.path, (10, 10, 20, 20), "spot")
        assert [row["mean_grey"] for row in library.measure()] == [60, 60]


def test_an_unfinished_count_is_refused(counted, tmp_path):
    library, count, _ = counted
    unseen = {id: picture._replace(found=None) for id, picture in count.pictures.items()}
    with pytest.raises(gdl.InputError, match="not finished"):
        library.export(tmp_path / "counts.csv", "counts", replace(count, pictures=unseen))
    assert not (tmp_path / "counts.csv").exists()


def test_saved_boxes_are_counted_by_class_where_someone_has_looked(quick, tmp_path):
    quick.draw("a.png", BALLS["a.png"], "ball")
    quick.draw("b.png", BALLS["b.png"], "count")
    quick.check("more/d.png")
    written = quick.export(tmp_path / "counts.csv", "counts")
    assert (tmp_path / "counts.csv").read_text("utf-8-sig").splitlines() == [
        *("image,page,count,ball,count (class)", "a.png,0,1,1,0", "b.png,0,1,0,1", "more/d.png,0,0,0,0")
    ]
    assert "3 pictures neither labelled nor checked" in written.notes[0]


def test_a_picture_that_a_search_left_out_gets_no_zero(library, tmp_path):
    found = library.search("a.png", BALLS["a.png"], cutoff=0.0, folder="more")
    library.export(tmp_path / "counts.csv", "counts", found)
    assert {(row["image"], row["count"]) for row in rows_of(tmp_path / "counts.csv")} == {
        (name, "0") for name in BALLS if name.startswith("more/")
    }


def test_exports_among_the_pictures_are_not_taken_for_the_users(quick, folder):
    quick.draw("a.png", BALLS["a.png"], "ball")
    before = [image.path for image in quick.images()]
    for format in EXPORTS:
        quick.export(folder / (format + FILE_SUFFIXES.get(format, "")), format)
    assert [image.path for image in quick.index().images()] == before
    assert (len(quick.regions(windows=False)), quick.problems()) == (1, [])


def test_find_gives_no_row_for_an_unread_picture_nor_a_zero_for_one_beyond_its_top_k(counted, tmp_path):
    library, count, _ = counted
    query = library.queries.of_labels(["=disc"])
    query = replace(query, trained=(count.taught[0].trained._replace(factor=query.factor),))

    def table(results, name):
        written = library.export(tmp_path / name, "counts", results)
        return {row["image"][0]: int(row["count"]) for row in rows_of(tmp_path / name)}, written

    found = library.find(query)
    # A saved box is a hit, whether or not its picture can be read.
    found.append(found[0]._replace(region=found[0].region._replace(image=library.images()[4])))
    rows, written = table(found, "all")
    assert (rows, written) == ({"0": 9, "1": 6, "2": 4, "3": 0}, 19)
    assert written.notes == ("4.png could not be read, so its count is not known.",)
    assert library.export(tmp_path / "page", "html", found) == 20
    assert "19 objects in 4 pictures" in (tmp_path / "page").read_text("utf-8")
    assert table(library.find(query, k=9), "best")[0] == {"0": 9}


def test_a_count_names_a_picture_that_could_not_be_indexed(quick, folder, tmp_path):
    quick.draw("a.png", BALLS["a.png"], "ball")
    (folder / "b.png").write_bytes(b"spoilt")
    quick.index().check(quick.images())
    notes = quick.export(tmp_path / "counts.csv", "counts").notes
    assert notes == ("b.png could not be read, so its count is not known.",)
