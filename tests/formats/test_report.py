from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest

from gdl_gui.base.colours import Palette
from gdl_gui.base.errors import Cancelled
from gdl_gui.formats.annotations import ExportImage, ExportRegion
from gdl_gui.formats.report import Cards, Overview, write_report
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


def write(out, queries, hits, tuples, method, **options):
    images = dict.fromkeys(hit.image for hit in hits)
    counts = {image: Counter(hit.label for hit in hits if hit.image == image) for image in images}
    classes = sorted({hit.label for hit in hits})
    accuracy = dict.fromkeys(classes, "recall 90%")
    overview = Overview(
        Palette().colours(classes), counts, list(images)[:2], lambda _: b"whole", method, accuracy, classes
    )
    write_report(out, overview, Cards("Results", queries, hits, tuples, lambda _: b"jpeg"), **options)
    return Page(out)


def test_report_begins_with_the_counts_and_needs_no_other_file(tmp_path):
    hits = [region("1", distance=0.125), region("2", "b.jpg"), region("3", "b.jpg", "dog")]
    page = write(tmp_path / "r.html", [region("q")], hits, {"q": [3], "1": [3, 17]}, {"k": "50"})
    assert [source.removeprefix("data:image/jpeg;base64,") for source in page.sources] == [
        *["d2hvbGU="] * 2,
        *["anBlZw=="] * 4,
    ]
    assert {"Query", "cat", "distance 0.125", "box 1,2,30,40", ", 17⟩", "recall 90%"} <= set(page.texts)
    texts = [text for text in page.texts if text.strip()]
    assert texts[texts.index("All pictures") :][:12] == [
        *("All pictures", "2", "1", "3"),
        *("a.jpg", "1", "0", "1"),
        *("b.jpg", "1", "1", "2"),
    ]
    assert page.tags.index("table") < page.tags.index("svg") < page.tags.index("img")


def test_many_pictures_are_plotted_as_a_histogram(tmp_path):
    hits = [region(str(n), f"{n % 70}.jpg") for n in range(100)]
    assert {"0: 0", "1: 40", "2: 30"} <= set(write(tmp_path / "r.html", [], hits, {}, {}).texts)


def test_labels_names_and_settings_stay_text(tmp_path):
    hit = region("1", '"><script>\udcff.jpg', "<b>\0")
    page = write(tmp_path / "r.html", [], [hit], {}, {"<i>": "</table>"})
    assert not {"script", "b", "i"} & set(page.tags)
    assert {'"><script>\\udcff.jpg', "<b>\\u0000", "<i>", "</table>"} <= set(page.texts)
    assert "Query" not in page.texts


def test_an_earlier_report_outlives_a_cancel(tmp_path):
    def cancel(step):
        raise Cancelled

    out = tmp_path / "r.html"
    out.write_text("earlier")
    with pytest.raises(Cancelled):
        write(out, [], [region("1")], {}, {}, progress=cancel)
    assert out.read_text() == "earlier"
