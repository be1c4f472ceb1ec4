"""Label images beside their pictures are outlined regions. A picture is never taken for one."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

import gdl_gui as gdl
from gdl_gui.base.progress import silent
from gdl_gui.indexing import label_images
from gdl_gui.indexing.scanning import scan
from tests.storage.contents import saved, write_coco

PICTURE = np.random.default_rng(0).integers(20_000, 26_000, (48, 64), np.uint16)
CELLS = np.zeros((48, 64), np.uint16)
CELLS[4:14, 4:14], CELLS[4:14, 14:24], CELLS[30:40, 40:50] = 1, 2, 3 * np.tri(10)
TOUCHING, WEDGE = [(4, 4, 10, 10), (14, 4, 10, 10)], (40, 30, 10, 10)


@pytest.fixture
def library(tmp_path):
    (tmp_path / "p").mkdir()
    with gdl.Library(tmp_path / "L") as library:
        library.store.images.add_root(tmp_path / "p")
        yield library


def scanned(library, files):
    for name, pixels in files.items():
        (file := library.path.parent / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".tif"):
            tifffile.imwrite(file, pixels)
        else:
            (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file)
    scan(library.store, silent)
    return sorted({image.path for image in library.images()})


def boxes(library):
    return sorted((box, label) for _, box, label in saved(library))


@pytest.mark.parametrize(
    ("picture", "mask", "values"),
    [
        ("a.tif", "a_masks.tif", CELLS),
        ("a.tif", "a_cp_masks.png", CELLS),
        ("a_img.tif", "a_masks.tif", CELLS.astype(np.int32) * 70_000),
        ("a.tif", "results/a-labels.tif", CELLS.astype(np.float32)),
        ("images/val/a.tif", "masks/val/a.png", Image.fromarray(CELLS.astype(np.uint8)).convert("P")),
        ("a.tif", "a_nuclei_mask.tif", np.where(np.arange(64) > 60, -1, CELLS.astype(np.int32))),
        ("a.tif", "a_labels.tif", np.where(CELLS, CELLS, np.nan)),
        ("a.tif", "Mask of a.png", np.where(CELLS, CELLS, 255).astype(np.uint8)),
        ("01/t000.tif", "01_GT/SEG/man_seg000.tif", CELLS),
        ("labelled/a.tif", "labelled/a_masks.tif", CELLS),
        ("a.tif", "mask_a.png", np.uint8([(0, 0, 0), (9, 0, 0), (0, 9, 0), (0, 0, 9)])[CELLS]),
    ],
)
def test_each_value_is_an_outlined_region(library, picture, mask, values):
    assert scanned(library, {picture: PICTURE, mask: values}) == [picture]
    assert (boxes(library), library.problems()) == ([(box, "") for box in (*TOUCHING, WEDGE)], [])
    np.testing.assert_array_equal(library.boxes.outlines(library.images()[0])[WEDGE].mask, np.tri(10))
    assert library.store.intensity_range("uint16").low > 15_000


def test_values_that_stand_for_classes_are_split_into_objects(library):
    classes = np.zeros((48, 64), np.uint8)
    classes[:5, :5] = classes[10:15, :5] = classes[20:25, :5] = 1
    classes[:5, 20:25] = classes[10:15, 20:25] = 2
    binary = np.uint8(CELLS > 0) * 255
    scanned(
        library, {"x/a.tif": PICTURE, "x/a_mask.png": classes, "y/b.tif": PICTURE, "y/b_mask.png": binary}
    )
    assert [label for path, _, label in saved(library) if path == "x/a.tif"] == ["1", "1", "1", "2", "2"]
    assert [one[1:] for one in saved(library) if one[0] == "y/b.tif"] == [((4, 4, 20, 10), ""), (WEDGE, "")]


def test_tifffile_s_booleans_are_not_inverted(library):
    scanned(library, {"a.tif": PICTURE, "a_mask.tif": CELLS == 3})
    assert boxes(library) == [(WEDGE, "")]


def test_one_plane_of_labels_for_a_stack_is_reported(library):
    assert scanned(library, {"a.tif": np.stack([PICTURE] * 2), "a_masks.tif": CELLS}) == ["a.tif"]
    assert (boxes(library), [one.path for one in library.problems()]) == ([], ["a_masks.tif"])


def test_regions_inside_an_imagej_tiff_follow_the_file(library, tmp_path):
    for names, labels in ((["cell", "|SB|"], ["cell"]), ([], [])):
        rois = [ImagejRoi(roitype=ROI_TYPE.RECT, name=one, right=9, bottom=8).tobytes() for one in names]
        tifffile.imwrite(
            tmp_path / "p/a.tif", PICTURE, imagej=True, metadata={"Overlays": rois} if rois else {}
        )
        library.index(regions="whole")
        assert (boxes(library), library.problems()) == ([((0, 0, 9, 8), one) for one in labels], [])


def test_a_stack_of_labels_goes_page_by_page(library):
    scanned(library, {"a.tif": np.stack([PICTURE] * 2), "a_masks.tif": np.stack([0 * CELLS, CELLS])})
    assert [region.image.page for region in library.regions(windows=False)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a_mask.tif", PICTURE),
        ("a_masks.tif", PICTURE * (CELLS > 0)),
        ("a_label.png", np.tile(np.arange(64, dtype=np.uint8) // 2, (48, 1))),
        ("a_mask.png", np.random.default_rng(1).poisson(0.3, (48, 64)).astype(np.uint8)),
        ("a_mask.png", np.kron(PICTURE[:12, :16] % 50, np.ones((4, 4))).astype(np.uint8)),
        ("labels/a.png", np.full((48, 64), 200, np.uint8)),
        ("a_masks.tif", CELLS[:40]),
        ("b_masks.tif", CELLS),
        ("a_dapi.tif", CELLS),
        ("a_label.png", cv2.circle(np.zeros((48, 64), np.uint8), (30, 24), 22, 255, -1, cv2.LINE_AA)),
    ],
)
def test_a_picture_stays_one_unless_name_size_and_content_agree(library, name, pixels):
    assert (scanned(library, {"a.tif": PICTURE, name: pixels}), boxes(library)) == (["a.tif", name], [])


@pytest.mark.parametrize("is_drawn_on", [False, True])
def test_one_that_was_taken_for_a_picture_goes_unless_it_has_boxes(library, is_drawn_on):
    scanned(library, {"a_masks.tif": CELLS})
    if is_drawn_on:
        library.draw("a_masks.tif", (1, 1, 9, 9), "mine")
    assert scanned(library, {"a.tif": PICTURE}) == ["a.tif", *["a_masks.tif"] * is_drawn_on]


def test_a_range_that_a_label_image_had_set_is_chosen_again(library):
    scanned(library, {"a.tif": PICTURE, "b_masks.tif": CELLS})
    assert library.store.intensity_range("uint16").low < 15_000
    scanned(library, {"b.tif": PICTURE[::-1]})
    assert library.store.intensity_range("uint16").low > 15_000


def test_a_rescan_decodes_only_what_has_changed(library, monkeypatch):
    scanned(library, {"a.tif": PICTURE, "a_masks.tif": CELLS})
    with monkeypatch.context() as patched:
        patched.delattr(label_images, "fitting_pictures")
        assert scanned(library, {}) == ["a.tif"]
    scanned(library, {"a_masks.tif": CELLS * (CELLS < 3)})
    assert boxes(library) == [(box, "") for box in TOUCHING]


def test_an_object_that_another_file_labels_is_counted_once(library, tmp_path):
    write_coco(tmp_path / "p/boxes.json", ("a.tif", [39, 30, 11, 10], "cell"))
    scanned(library, {"a.tif": PICTURE, "a_masks.tif": CELLS * (CELLS == 3)})
    assert boxes(library) == [((39, 30, 11, 10), "cell")]
    assert [one.mask.sum() for one in library.boxes.outlines(library.images()[0]).values()] == [55]


def test_exported_label_images_are_neither_pictures_nor_regions_and_a_change_is_reported(library, tmp_path):
    scanned(library, {"a.tif": PICTURE, "a_masks.tif": CELLS})
    library.label(library.regions(windows=False), "cell")
    before = boxes(library)
    library.export(tmp_path / "p/out", "masks")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "p/out/a_masks.tif"), CELLS)
    assert (scanned(library, {}), boxes(library), library.problems()) == (["a.tif"], before, [])
    assert (scanned(library, {"out/a_masks.tif": CELLS[::-1]}), boxes(library)) == (["a.tif"], before)
    assert [problem.path for problem in library.problems()] == ["out/a_masks.tif"]
