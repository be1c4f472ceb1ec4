import numpy as np
from pyriemann.geometry.distance import distance_riemann
from PySide6.QtTest import QTest

import gdl_gui as gdl
from gdl_gui.regions.boxes import intersection_over_union, same_place
from tests.driving import LEFT
from tests.scenes import BALLS


def test_from_the_welcome_page_through_a_drag_to_pyriemanns_distances(app, folder):
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    QTest.mouseClick(app.window.welcome.open, LEFT)
    app.choose_path(folder)
    app.show("a.png")
    app.draw(BALLS["a.png"])

    hits, (asked,) = app.grid.hits, app.finder.query.origins
    assert np.abs(np.subtract(asked.box, BALLS["a.png"])).max() <= 1
    assert {hit.region.image.path for hit in hits[:5]} == set(BALLS) - {"a.png"}
    assert all(
        intersection_over_union(hit.region.box, BALLS[hit.region.image.path]) > 0.7 for hit in hits[:5]
    )
    query = gdl.describe(folder / "a.png", [asked.box])[0]
    expected = [
        distance_riemann(query, gdl.describe(hit.region.image.file, [hit.region.box])[0]) for hit in hits
    ]
    np.testing.assert_allclose([hit.distance for hit in hits], expected, rtol=1e-4)
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
    assert len(hits) == 50 and all(hit.sct for hit in hits)
    places = [asked, *(hit.region for hit in hits)]
    for number, one in enumerate(places):
        assert not any(
            one.image.id == other.image.id and same_place(one.box, other.box) for other in places[:number]
        )
    assert "exact over" in app.status.message.text()

    app.click_card(app.grid, 0)
    app.settle()
    assert app.session.image.id == hits[0].region.image.id and app.canvas.active == hits[0].region.box
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before
