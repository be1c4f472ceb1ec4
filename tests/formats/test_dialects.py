"""Files whose tags say one thing while their writer meant another."""

import io
import subprocess
import sys

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import gdl_gui as gdl
from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.picture import Picture
from gdl_gui.formats import profiles
from gdl_gui.formats.images import looks_like_image, read_headers, read_image
from tests.formats.test_images import RGB, assert_pages, noise, png_chunk

GREY = RGB[:, :, 1]
RAMP = np.arange(256)
GEOTIFF = [(34735, "H", 4, (1, 1, 0, 0))]
AUX = """<PAMDataset><PAMRasterBand band="1"><NoDataValue>{}</NoDataValue></PAMRasterBand></PAMDataset>"""
# ProPhoto's white and primaries, as x, y and Y.
WIDE = imagecodecs.cms_profile(
    "rgb",
    whitepoint=[0.3457, 0.3585, 1],
    primaries=[0.7347, 0.2653, 1, 0.1596, 0.8404, 1, 0.0366, 0.0001, 1],
    gamma=1.8,
)


def stains(dtype, top):
    return (np.dstack([RGB, GREY[::-1]]) / RGB.max() * top).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "top"), [("uint8", 255), ("uint16", 4095), ("float32", 1), ("float32", 900)]
)
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"ome": True, "tile": (16, 16)}, {"metadata": None, "software": False, "extratags": GEOTIFF}],
)
def test_a_fourth_stain_or_band_is_not_alpha(dtype, top, planar, options, tmp_path):
    pixels = stains(dtype, top)
    stored, layout = (np.moveaxis(pixels, 2, 0), "separate") if planar else (pixels, "contig")
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout, **options)
    assert_pages(path, pixels)


@pytest.mark.parametrize("rows", [slice(None), slice(70, 72)])
def test_a_cut_out_from_the_same_writer_still_shows_white(rows, tmp_path):
    alpha = np.zeros_like(GREY)
    alpha[rows] = 255
    tifffile.imwrite(path := tmp_path / "a.tif", np.dstack([RGB, alpha]), photometric="rgb", rowsperstrip=1)
    assert_pages(path, np.where(alpha[:, :, None], RGB, 255))


@pytest.mark.parametrize("channels", [2, 5, 8])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"metadata": None}, {"ome": True}, {"imagej": True}], ids=str
)
def test_channels_stored_last(channels, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(70, 20, channels), **options)
    assert_pages(path, noise(70, 20, channels))


def test_channels_last_in_a_stack_and_stacks_that_only_look_so(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", stack := noise(2, 40, 50, 12))
    assert_pages(path, *stack)
    for shape, metadata in [((40, 28, 28), {}), ((40, 32, 16), {}), ((40, 30, 5), {"axes": "TYX"})]:
        tifffile.imwrite(path, noise(*shape), metadata=metadata)
        assert_pages(path, *noise(*shape))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((65, 12, 14), {"imagej": True}),
        ((2, 65, 12, 14), {"ome": True}),
        ((5, 12, 14, 3), {"imagej": True}),
        ((4, 12, 14), {"photometric": "rgb", "planarconfig": "separate", "metadata": {"axes": "ZYX"}}),
    ],
)
def test_slices_recorded_as_channels(shape, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", stack := noise(*shape, dtype="uint8"), **options)
    assert_pages(path, *stack.reshape(-1, *shape[shape.index(12) :]))


def test_a_display_table_is_ignored_and_a_palette_is_not(tmp_path):
    path, green = tmp_path / "a.tif", np.uint16([0 * RAMP, 257 * RAMP, 0 * RAMP])
    fire = np.uint16([np.clip(3 * RAMP - start, 0, 255) * 257 for start in (0, 255, 510)])
    for table, options in [(green, {}), (fire, {"imagej": True}), (fire // 4096 * 4096, {"imagej": True})]:
        tifffile.imwrite(path, GREY, colormap=table, **options)
        assert_pages(path, GREY)
    tifffile.imwrite(path, GREY, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None)
    assert_pages(path, GREY)
    for count in (8, 256):
        photo = Image.fromarray(RGB).quantize(count)
        table = np.zeros((256, 3), np.uint16)
        table[: len(photo.getpalette()) // 3] = np.reshape(photo.getpalette(), (-1, 3)) * 257
        tifffile.imwrite(path, np.asarray(photo), colormap=table.T, imagej=True)
        assert_pages(path, np.asarray(photo.convert("RGB")))


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("float32", np.finfo("f4").min, "-3.4e+38"),
        ("float32", np.finfo("f4").max, None),
        ("float64", np.finfo("f8").min, "-1.79769313486232e+308"),
        ("float32", -9999.9, " -9999,9 "),
        ("float32", -2147483648, "-2.14748e+09"),
        ("float32", np.nan, "-1.#IND"),
        ("int16", -32768, "-32768.0"),
        ("uint16", 65535, b"65535"),
        ("int32", -2147483647, "-2147483647"),
        ("uint8", 255, "255"),
    ],
)
def test_no_data_counts_for_nothing_and_zero_counts(dtype, value, text, tmp_path):
    holed = np.minimum(GREY, 254).astype(dtype)
    holed[:5], holed[40:60, 50:90] = 0, value
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        holed,
        extratags=[(42113, "s" if isinstance(text, str) else "B", len(text), text)] if text else [],
    )
    picture = Picture(pixels := read_image(path))
    assert pixels.dtype.name == read_headers(path)[0].sample_type
    assert picture.range == (0, 255)
    assert np.array_equal(picture.valid_crop(0, slice(None), slice(None)), np.isin(holed, RAMP[:255]))
    expected = gdl.describe(np.where(np.isin(holed, RAMP[:255]), holed, np.nan))
    assert gdl.geodesic_distance(gdl.describe(path), expected) < 0.2


def test_a_colour_that_lacks_one_band_is_data(tmp_path):
    pixels = np.uint8([[[0, 0, 0], [200, 0, 0]]])
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, photometric="rgb", extratags=[(42113, "s", 0, "0")])
    assert read_image(path).mask.all(axis=2).tolist() == [[True, False]]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF", "deep TIFF", "JPEG2000"])
def test_a_colour_profile_is_applied(format, tmp_path):
    path, srgb = tmp_path / "a", ImageCms.createProfile("sRGB")
    wide = ImageCms.profileToProfile(Image.fromarray(RGB), srgb, io.BytesIO(WIDE))
    assert np.abs(np.asarray(wide, float) - RGB).mean() > 10
    if format == "deep TIFF":
        tifffile.imwrite(path, np.asarray(wide, np.uint16) * 257, iccprofile=WIDE)
        assert_pages(path, RGB * 257.0, within=257)
    elif format == "JPEG2000":
        path.write_bytes(
            with_jp2_profile(imagecodecs.jpeg2k_encode(np.asarray(wide), codecformat="jp2"), WIDE)
        )
        assert_pages(path, RGB, within=1)
    else:
        wide.save(path, format, icc_profile=WIDE, **{} if format == "TIFF" else {"quality": 100})
        assert_pages(path, RGB, within=1 if format in ("PNG", "TIFF") else 6)


def with_jp2_profile(content, profile):
    header, colour = content.index(b"jp2h") - 4, content.index(b"colr") - 4
    box = (11 + len(profile)).to_bytes(4) + b"colr\2\0\0" + profile
    length = int.from_bytes(content[header : header + 4]) + len(box) - 15
    return content[:header] + length.to_bytes(4) + content[header + 4 : colour] + box + content[colour + 15 :]


def test_a_grey_profile_is_applied_and_a_useless_one_changes_nothing(tmp_path):
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    Image.fromarray(GREY).save(path := tmp_path / "a.png", icc_profile=linear)
    assert_pages(path, 255 * (1.055 * (GREY / 255) ** (1 / 2.4) - 0.055), within=1)
    for profile in (imagecodecs.cms_profile("srgb"), WIDE[:140], b"nonsense", linear):
        Image.fromarray(RGB).save(path, icc_profile=profile)
        assert_pages(path, RGB)


def write_pages(path, *pages, **options):
    with tifffile.TiffWriter(path) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)


@pytest.mark.parametrize("step", [2, 3, 4])
@pytest.mark.parametrize("options", [{}, {"tile": (16, 16)}])
def test_a_small_page_is_a_level_only_if_it_shows_the_same(step, options, tmp_path):
    other = RGB[::-step, ::-step]
    write_pages(path := tmp_path / "a.tif", RGB, other, RGB[::-1], **options)
    assert_pages(path, RGB, other, RGB[::-1])
    write_pages(path, RGB, np.asarray(Image.fromarray(RGB).reduce(step)), **options)
    assert_pages(path, RGB)


def test_a_slides_small_pictures_are_left_out(tmp_path):
    for tile in ((32, 32), None):
        with tifffile.TiffWriter(path := tmp_path / "a.svs") as writer:
            for page, tiles in ((RGB, tile), (RGB[::5, ::5], None), (RGB[:20, :20], None)):
                writer.write(page, tile=tiles, description="Aperio Image Library\n", metadata=None)
        assert_pages(path, RGB)
    with tifffile.TiffWriter(path, ome=True) as writer:
        for name, page in (("label image", RGB[:20, :20]), ("scan", RGB), ("macro image", RGB[:30])):
            writer.write(page, metadata={"Name": name})
    assert_pages(path, RGB)


def test_pages_that_were_cut_off_are_not_lost_in_silence(tmp_path):
    write_pages(path := tmp_path / "a.tif", RGB, RGB[::-1], RGB, contiguous=False)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[2].offset
    path.write_bytes(path.read_bytes()[:end])
    assert np.array_equal(read_image(path, 1), RGB[::-1])
    with pytest.raises(InputError, match="truncated"):
        read_image(path, 2)


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize(
    "pixels",
    [RGB, GREY, noise(40, 50, 3), noise(40, 50, 6), noise(40, 50, dtype="int16") - 99, stains("uint8", 200)],
    ids=lambda pixels: f"{pixels.shape} {pixels.dtype}",
)
def test_jpeg_2000_keeps_every_bit_unless_it_is_cut_short(container, pixels, tmp_path):
    content = imagecodecs.jpeg2k_encode(pixels, codecformat=container, reversible=True)
    (path := tmp_path / "a").write_bytes(content)
    assert looks_like_image(path)
    assert_pages(path, pixels)
    path.write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_jpeg_2000_in_inks_or_cut_out(tmp_path):
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "inks.jp2")
    assert_pages(tmp_path / "inks.jp2", RGB)
    Image.fromarray(np.dstack([RGB, 255 * (GREY > 99).astype(np.uint8)])).save(path := tmp_path / "a.jp2")
    assert_pages(path, np.where(GREY[:, :, None] > 99, RGB, 255))


def test_decoders_keep_their_remarks_off_the_terminal(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype("f4"), extratags=[(42113, "s", 0, "-3.4e+38")])
    png = imagecodecs.png_encode(noise(9, 9, 3))
    (tmp_path / "b.png").write_bytes(png[:33] + png_chunk(b"sBIT", b"") + png[33:])
    (tmp_path / "c.ppm").write_bytes(b"P6\n9 9\n4095\n\0\0")
    Image.fromarray(RGB).save(path := tmp_path / "d.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0")
    (tmp_path / "e.jpg").write_bytes(path.read_bytes()[:-300] + b"\xff\xd9")
    (tmp_path / "f.jp2").write_bytes(imagecodecs.jpeg2k_encode(RGB)[:-300])
    script = (
        "import contextlib, pathlib, sys; from gdl_gui.formats import images\n"
        "for path in pathlib.Path(sys.argv[1]).glob('*.*'):\n"
        "    with contextlib.suppress(images.InputError): images.read_image(path)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert done.stdout + done.stderr == ""


def test_a_drawn_fade_and_opencv_s_untagged_alpha_are_transparency(tmp_path):
    fade = np.broadcast_to(np.linspace(0, 255, RGB.shape[1]).astype(np.uint8), GREY.shape)
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([RGB, fade]), photometric="rgb")
    pixels = read_image(tmp_path / "a.tif")
    assert (pixels[:, 0] == 255).all() and np.array_equal(pixels[:, -1], RGB[:, -1])
    cv2.imwrite(str(tmp_path / "b.tif"), np.dstack([RGB[:, :, ::-1], np.full_like(GREY, 255)]))
    assert_pages(tmp_path / "b.tif", RGB)


def test_four_deep_bands_in_a_png_or_a_signed_tiff_are_channels(tmp_path):
    pixels = stains("uint16", 4095)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", software="Mapper", metadata=None)
    assert_pages(tmp_path / "a.png", pixels)
    assert_pages(tmp_path / "a.tif", pixels)


@pytest.mark.parametrize("place", ["aux.xml", "msk", "mask page", "metadata"])
def test_no_data_that_is_not_in_its_tag(place, tmp_path):
    pixels, is_valid = RGB | 1, GREY > 128
    pixels[~is_valid] = 0
    stated = '<GDALMetadata><Item name="NODATA_VALUES">0 0 0</Item></GDALMetadata>'
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(pixels, metadata=None, extratags=[(42112, "s", 0, stated)] * (place == "metadata"))
        if place == "mask page":
            tiff.write(is_valid, subfiletype=4, photometric="mask", metadata=None)
    if place == "msk":
        tifffile.imwrite(f"{path}.msk", is_valid * np.uint8(255))
    if place == "aux.xml":
        (tmp_path / "a.tif.aux.xml").write_text(AUX.format("0.00000000000000E+00"))
    np.testing.assert_array_equal(np.ma.getmaskarray(read_image(path))[:, :, 0], ~is_valid)


def test_nothing_that_was_made_of_a_picture_outlasts_its_no_data_value(tmp_path):
    (folder := tmp_path / "p").mkdir()
    tifffile.imwrite(folder / "a.tif", np.where(GREY > 60, GREY, 7).astype(np.uint8))
    with gdl.Library(tmp_path / "L") as library, gdl.Library(tmp_path / "L") as window:
        region = library.index(folder, regions="whole").draw("a.tif", (0, 0, *GREY.shape[::-1]), "all")
        before, work_on = window.store.describe(region), window._cache.for_work(region)
        work = work_on(region.image)
        window.store.keep_derived(region.image, {"preview": GREY})
        (folder / "a.tif.aux.xml").write_text(AUX.format(7))
        library.index()
        region = window.region(region.id)
        assert not np.allclose(window.store.factor(region), before, atol=1e-4)
        np.testing.assert_allclose(window.store.describe(region), window.store.factor(region), atol=1e-4)
        assert work_on(region.image) is not work and window.store.derived(region.image, "preview") is None


def test_a_no_data_value_that_is_set_later_is_followed(tmp_path):
    (folder := tmp_path / "p").mkdir()
    tifffile.imwrite(folder / "a.tif", np.where(GREY > 60, GREY / 255, -9999).astype(np.float32))
    with gdl.Library(tmp_path / "L") as library:
        assert library.index(folder, regions="whole").store.intensity_range("float32").low < -9000
        (folder / "a.tif.aux.xml").write_text(AUX.format(-9999))
        assert library.index().store.intensity_range("float32").low >= 0


def test_a_large_photograph_gets_the_colours_that_little_cms_gives():
    pixels = np.random.default_rng(0).integers(0, 256, (500, 1000, 3), np.uint8)
    srgb = imagecodecs.cms_profile("srgb")
    expected = imagecodecs.cms_transform(pixels, WIDE, srgb, colorspace="rgb", outcolorspace="rgb")
    assert profiles._quick_transform(WIDE)
    np.testing.assert_allclose(profiles.to_srgb(pixels, WIDE).astype(int), expected, atol=1)
