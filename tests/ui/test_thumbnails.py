"""The cache of thumbnails is bounded, and never drops one that is on show."""

import numpy as np
from PySide6.QtCore import QObject

from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Region
from gdl_gui.ui.shell.jobs import Jobs
from gdl_gui.ui.widgets import thumbnails


def test_only_those_in_use_may_exceed_the_limit(qtbot, quick, monkeypatch):
    monkeypatch.setattr(thumbnails, "_KEPT_BYTES", 5 * (40 * 40 * 4 + 1000))
    monkeypatch.setattr(thumbnails, "_IN_USE_SECONDS", np.inf)
    jobs = Jobs(parent := QObject())
    cache = thumbnails.Thumbnails(jobs, quick.pictures)
    *regions, last = (Region(quick.images()[0], Box(x, 0, 40, 40)) for x in range(21))
    qtbot.waitUntil(lambda: None not in [cache.get(region) for region in regions])

    monkeypatch.setattr(thumbnails, "_IN_USE_SECONDS", 0)
    qtbot.waitUntil(lambda: cache.get(last) is not None)
    assert [cache.get(region) is not None for region in regions] == [False] * 16 + [True] * 4
    jobs.close()
    parent.deleteLater()
