"""Whatever a library exports into its own folder, it neither reads back nor complains of."""

import numpy as np

from gdl_gui.formats.annotations.table import EXPORTS, FILE_SUFFIXES
from gdl_gui.regions.outlines import Outline
from tests.scenes import BALLS
from tests.storage.contents import saved


def test_no_export_becomes_a_picture_a_region_or_a_problem(quick, folder):
    quick.draw("a.png", BALLS["a.png"], "ball")
    before = saved(quick), quick.images()
    for format in EXPORTS:
        quick.export(folder / f"out-{format}{FILE_SUFFIXES.get(format, '')}", format)
    assert (saved(quick.index()), quick.images(), quick.problems()) == (*before, [])


def test_a_format_without_outlines_says_that_it_dropped_one_made_by_hand(quick, tmp_path):
    drawn = quick.draw("a.png", (5, 5, 9, 9), "wedge")
    quick.boxes.apply(quick.boxes.outlining(drawn, drawn.box, Outline.of(np.tri(9))))
    assert quick.export(tmp_path / "out.json", "coco").notes == ()
    assert "holds no outlines" in quick.export(tmp_path / "out", "voc").notes[0]
