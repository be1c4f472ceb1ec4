from unittest import mock

import numpy as np
import PIL.Image

import gdl_gui as gdl
from gdl_gui.formats.images import read_image


def test_a_large_picture_is_decoded_once_for_all_its_thumbnails(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    PIL.Image.fromarray(np.tile(np.arange(250, dtype=np.uint8), (1300, 5))).save(folder / "a.png")
    with gdl.Library(tmp_path / "library") as library:
        library.index(folder, regions="annotations")
        for x in range(5):
            library.draw("a.png", (40 * x, 0, 30, 30), "stripe")
        reading = mock.Mock(wraps=read_image)
        with (
            mock.patch("gdl_gui.storage.store.read_image", reading),
            mock.patch("gdl_gui.storage.pictures.read_image", reading),
        ):
            library.export(tmp_path / "report.html", "html")
    images = {
        line.split("base64,")[1].split('"')[0]
        for line in (tmp_path / "report.html").read_text("utf-8").splitlines()
        if "<img" in line
    }
    assert (reading.call_count, len(images)) == (1, 1 + 5)
