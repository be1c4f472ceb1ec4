from html.parser import HTMLParser
from pathlib import Path

import pytest

from gdl_gui.base.errors import Cancelled
from gdl_gui.formats.annotations import ExportImage, ExportRegion, WouldOverwrite
from gdl_gui.formats.report import write_report
from gdl_gui.regions.boxes import Box


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.sources, self.texts = [], [], []
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def region(id, path="a.jpg", label="cat", distance=None):
    return ExportRegion(ExportImage(path, 0, 99, 99, Path(path)), id, Box(1, 2, 30, 40), label, distance)


def thumbnail(region):
    return b"jpeg"


def test_report_shows_the_search_and_needs_no_other_file(tmp_path):
    hits = [region("1", distance=0.125), region("2", "b.jpg"), region("3", "b.jpg")]
    write_report(tmp_path / "r.html", [region("q")], hits, {"q": [3], "1": [3, 17]}, {"k": "50"}, thumbnail)
    page = Page(tmp_path / "r.html")
    assert page.sources == ["data:image/jpeg;base64,anBlZw=="] * 4
    assert {"Query", "cat", "distance 0.125", "box 1,2,30,40", ", 17⟩"} <= set(page.texts)
    assert [text for text in page.texts if text.strip()][-8:] == [
        *("Counts per image", "b.jpg", "2", "a.jpg", "1"),
        *("Settings", "k", "50"),
    ]


def test_labels_names_and_settings_stay_text(tmp_path):
    hit = region("1", '"><script>\udcff.jpg', "<b>\0")
    write_report(tmp_path / "r.html", [], [hit], {}, {"<i>": "</table>"}, thumbnail)
    page = Page(tmp_path / "r.html")
    assert not {"script", "b", "i"} & set(page.tags)
    assert {'"><script>\\udcff.jpg', "<b>\\u0000", "<i>", "</table>"} <= set(page.texts)
    assert "Query" not in page.texts


def test_an_earlier_report_outlives_a_refusal_and_a_cancel(tmp_path):
    def cancel(step):
        raise Cancelled

    out = tmp_path / "r.html"
    out.write_text("earlier")
    with pytest.raises(WouldOverwrite):
        write_report(out, [], [region("1")], {}, {}, thumbnail)
    with pytest.raises(Cancelled):
        write_report(out, [], [region("1")], {}, {}, thumbnail, overwrite=True, progress=cancel)
    assert out.read_text() == "earlier"
