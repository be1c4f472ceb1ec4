import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.formats import tiff_layout
from gdl_gui.formats.images import encode_image, looks_like_image, read_headers, read_image
from tests.scenes import scene

RGB = scene("a.png")[30:126, 20:148]


def noise(*shape, dtype="uint16"):
    top = 256 if dtype == "uint8" else 30_000
    return np.random.default_rng(0).integers(0, top, shape).astype(dtype)


def assert_pages(path, *expected, within=0):
    """Both the pixels and the headers, which are read without decoding."""
    headers = read_headers(path)
    assert len(headers) == len(expected)
    for page, (header, wanted) in enumerate(zip(headers, expected, strict=True)):
        pixels = read_image(path, page)
        assert pixels.shape == np.atleast_3d(wanted).shape == (header.height, header.width, header.channels)
        assert pixels.dtype.name == header.sample_type
        assert np.abs(pixels.astype(float) - np.atleast_3d(wanted)).mean() <= within


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM"])
def test_a_format_is_known_by_its_content(format, tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "picture.dat", format)
    assert looks_like_image(path)
    assert_pages(path, RGB, within=10 if format in ("JPEG", "WEBP", "AVIF", "GIF") else 0)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF", "PPM"])
def test_a_truncated_file_is_refused(format, tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "picture", format)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="Cannot read picture: "):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_orientation_is_undone(format, orientation, tmp_path):
    stored = Image.fromarray(RGB)
    stored.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    options = {} if format == "TIFF" else {"quality": 95}
    stored.save(path := tmp_path / "picture", format, exif=stored.getexif(), **options)
    assert_pages(path, expected, within=0 if format in ("PNG", "TIFF") else 6)
    assert read_headers(path)[0].orientation == orientation


def test_damaged_exif_does_not_cost_the_picture(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert_pages(path, RGB)


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3)])
def test_sixteen_bit_png_keeps_every_bit(shape, tmp_path):
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(noise(*shape)))
    assert_pages(path, noise(*shape))


@pytest.mark.parametrize("top", [4095, 65535])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_deep_pnm_keeps_its_samples(magic, top, tmp_path):
    pixels = noise(20, 30, 3 if magic in ("P3", "P6") else 1) % top
    is_binary = magic in ("P5", "P6")
    body = pixels.astype(">u2").tobytes() if is_binary else "".join(f"{n}\n" for n in pixels.flat).encode()
    (path := tmp_path / "a.pnm").write_bytes(f"{magic}\n# note\n30 20\n{top}\n".encode() + body)
    assert_pages(path, pixels)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "uint32", "float32", "float64"])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tile": (16, 16)},
        {"compression": "lzw", "rowsperstrip": 7},
        {"compression": "zlib", "predictor": True, "tile": (16, 32)},
        {"compression": "zstd", "bigtiff": True},
        {"byteorder": ">"},
    ],
    ids=str,
)
def test_tiff_layouts(dtype, planar, options, tmp_path):
    pixels = noise(40, 50, 3, dtype=dtype)
    stored, layout = (np.moveaxis(pixels, 2, 0), "separate") if planar else (pixels, "contig")
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout, **options)
    assert_pages(path, pixels)


@pytest.mark.parametrize(
    ("mode", "compression", "within"),
    [
        ("RGB", "jpeg", 8),
        ("YCbCr", "raw", 2),
        ("CMYK", "tiff_lzw", 0),
        ("P", "packbits", 0),
        ("1", "group4", 0),
        ("L", "raw", 0),
    ],
)
def test_tiff_colour_models_agree_with_pillow(mode, compression, within, tmp_path):
    image = Image.fromarray(RGB).convert(mode)
    image.save(path := tmp_path / "a.tif", compression=compression)
    assert_pages(path, np.asarray(image.convert("L" if mode in "1L" else "RGB")), within=within)


def test_jpeg_in_tiff_is_converted_once(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression="jpeg", tile=(32, 32))
    assert_pages(path, RGB, within=8)


def test_white_is_zero_and_black_ink(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(8, 9), photometric="miniswhite")
    assert_pages(path, 65535 - noise(8, 9))
    tifffile.imwrite(path, np.full((8, 9, 4), (255, 0, 0, 51), np.uint8), photometric="separated")
    assert_pages(path, np.full((8, 9, 3), (0, 204, 204)))


@pytest.mark.parametrize("dialect", [{"ome": True}, {"imagej": True}, {"imagej": True, "truncate": True}, {}])
def test_channels_are_gathered_and_other_axes_are_pages(dialect, tmp_path):
    stack = noise(2, 3, 5, 12, 14)
    options = {"photometric": "minisblack", "metadata": {"axes": "TZCYX"}} | dialect
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **options)
    assert_pages(path, *np.moveaxis(stack, 2, -1).reshape(6, 12, 14, 5))


def test_channels_may_be_the_outermost_axis(tmp_path):
    stack = noise(2, 5, 12, 14)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, ome=True, metadata={"axes": "CZYX"})
    assert_pages(path, *np.moveaxis(stack, 0, -1))


def test_pages_keep_their_order_and_thumbnails_are_left_out(tmp_path):
    pages = [noise(40, 60), noise(20, 30), noise(40, 60)[::-1], RGB]
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        for page in pages:
            writer.write(page, metadata=None)
        writer.write(RGB[::7, ::7], subfiletype=1, metadata=None)
    assert_pages(path, *pages)
    with pytest.raises(InputError, match="no page 4"):
        read_image(path, 4)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_transparency_shows_white(format, tmp_path):
    image = Image.fromarray(np.dstack([RGB, noise(*RGB.shape[:2], dtype="uint8")]))
    image.save(path := tmp_path / "a", format, lossless=True)
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    assert_pages(path, np.asarray(expected), within=0.1)


def test_a_palette_with_a_transparent_entry(tmp_path):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([9, 9, 9, 200, 10, 20])
    image.save(path := tmp_path / "a.gif", transparency=0)
    assert_pages(path, np.array([[[255, 255, 255], [200, 10, 20]]]))


@pytest.mark.parametrize("marker", [np.nan, -9999.0])
def test_missing_pixels_do_not_spread(marker, tmp_path):
    whole = RGB.astype(np.float32) / 255
    holed = whole.copy()
    holed[80:84, 110:114] = marker
    tifffile.imwrite(
        path := tmp_path / "a.tif", holed, photometric="rgb", extratags=[(42113, "s", 0, "-9999")]
    )
    boxes = [(10, 10, 60, 60), (90, 60, 36, 34)]
    far, over = gdl.geodesic_distance(gdl.describe(path, boxes), gdl.describe(whole, boxes))
    assert far < 1e-3
    assert over < gdl.geodesic_distance(*gdl.describe(whole, [boxes[1], (54, 60, 36, 34)])) / 2


def test_twelve_bits_in_sixteen_describe_like_eight(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.rint(RGB * (4095 / 255)).astype(np.uint16))
    found, flattened = gdl.describe(path), gdl.describe(path, intensity_range=(0, 65535))
    near, far = gdl.geodesic_distance(np.concatenate([found, flattened]), gdl.describe(RGB))
    assert near < far / 10


def test_limits_are_refused_from_the_header_alone(tmp_path, monkeypatch):
    size = struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    (path := tmp_path / "a").write_bytes(
        b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", size) + png_chunk(b"IDAT", b"")
    )
    with pytest.raises(InputError, match="60000×60000 is past the limit"):
        read_image(path)
    tifffile.imwrite(path, noise(4, 4, 65), photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match="65 channels"):
        read_headers(path)
    monkeypatch.setattr(tiff_layout, "MAX_PLANES", 5)
    tifffile.imwrite(path, noise(6, 8, 8))
    with pytest.raises(InputError, match="limit of 5 planes"):
        read_headers(path)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM"])
def test_damage_gives_a_sentence_or_a_picture(format, tmp_path):
    Image.fromarray(RGB[:24, :24]).save(path := tmp_path / "a", format)
    sound, random, refusals = path.read_bytes(), np.random.default_rng(1), []
    for _ in range(40):
        damaged = bytearray(sound)
        damaged[random.integers(40)] = random.integers(256)
        path.write_bytes(damaged)
        try:
            assert read_image(path).ndim == 3
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(text.startswith("Cannot read a: ") and "\n" not in text for text in refusals)


def test_decoding_can_be_cancelled(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(600, 600))
    steps = []

    def cancel_midway(step):
        steps.append(step)
        if len(steps) > 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        read_image(path, progress=cancel_midway)


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 4), ("uint16", 3), ("float32", 2)])
def test_crops_are_written_losslessly(dtype, channels, tmp_path):
    content, suffix = encode_image(pixels := noise(9, 11, channels, dtype=dtype))
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    assert_pages(path, pixels)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}, {"restart_marker_rows": 1}]
)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_gives_pillows_pixels_unless_it_is_cut_short(mode, options, tmp_path):
    # A camera's thumbnail puts such an end marker among the headers.
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / "a.jpg", comment=b"\xff\xd9", **options)
    sound = path.read_bytes()
    path.write_bytes(sound + b"a phone's video follows")
    with Image.open(path) as reference:
        assert_pages(path, np.asarray(reference))
    path.write_bytes(sound[: len(sound) * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_a_phones_jpeg_of_several_pictures_is_its_first_unless_that_is_cut_short(tmp_path):
    first, second = Image.fromarray(RGB), Image.fromarray(RGB[:8, :8])
    first.save(path := tmp_path / "a.jpg", "MPO", save_all=True, append_images=[second], comment=b"\xff\xd9")
    assert_pages(path, RGB, within=10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_a_jpeg_whose_data_breaks_off_in_the_middle_is_refused(tmp_path):
    Image.fromarray(noise(96, 64, 3, dtype="uint8")).save(path := tmp_path / "a.jpg")
    content = path.read_bytes()
    middle = len(content) // 2
    for rest in (b"\xff\xd9" + content[middle + 2 :], content[-2:]):
        path.write_bytes(content[:middle] + rest)
        with pytest.raises(InputError, match="breaks off"):
            read_image(path)
    # The grey that a decoder makes up may be a picture's own.
    padded = np.vstack([noise(32, 64, 3, dtype="uint8"), np.full((64, 64, 3), 128, np.uint8)])
    for options in ({}, {"restart_marker_rows": 1}):
        Image.fromarray(padded).save(path, **options)
        assert (read_image(path)[-1] == 128).all()
