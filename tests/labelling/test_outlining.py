"""An outline follows its box through every edit, and comes back with every undo."""

import numpy as np
import pytest

from gdl_gui.base.errors import InputError
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.edits import Edit
from gdl_gui.regions.outlines import Outline
from gdl_gui.storage.labels import Annotated

BOX = Box(10, 10, 8, 8)
WEDGE, CROSS = Outline.of(np.tri(8)), Outline.of(np.eye(8) + np.eye(8)[::-1])


@pytest.fixture(params=["imported", "drawn"])
def region(request, quick):
    image = quick.images()[0]
    if request.param == "imported":
        quick.store.labels.replace_annotations([], [Annotated(image.id, BOX, "cell", "f", outline=WEDGE)])
    else:
        quick.boxes.apply([Edit(image.id, BOX, "cell", "drawn", outline=WEDGE)])
    return quick.boxes.on(image)[0]


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (lambda boxes, one: boxes.labelling([one], "other"), {BOX: WEDGE}),
        (lambda boxes, one: [Edit.deleting(one)], {}),
        (lambda boxes, one: boxes.outlining(one, BOX, CROSS), {BOX: CROSS}),
        (lambda boxes, one: boxes.outlining(one, Box(9, 9, 8, 8), CROSS), {(9, 9, 8, 8): CROSS}),
        (lambda boxes, one: boxes.moving(one, Box(30, 9, 8, 8)), {(30, 9, 8, 8): WEDGE}),
        (lambda boxes, one: boxes.moving(one, Box(10, 10, 5, 8)), {(10, 10, 5, 8): Outline.of(np.tri(8, 5))}),
        (lambda boxes, one: boxes.moving(one, Box(10, 10, 12, 8)), {}),
    ],
)
def test_an_edit_and_its_undoing(action, expected, quick, region):
    boxes = quick.boxes
    undoing = boxes.apply(action(boxes, region))
    assert boxes.outlines(region.image) == expected
    redoing = boxes.apply(undoing)
    assert (boxes.on(region.image), boxes.outlines(region.image)) == ([region], {BOX: WEDGE})
    boxes.apply(redoing)
    assert boxes.outlines(region.image) == expected


def test_undoing_a_first_outline_leaves_the_box_without_one(quick):
    drawn = quick.draw("a.png", BOX, "cell")
    quick.boxes.apply(quick.boxes.apply(quick.boxes.outlining(drawn, BOX, CROSS)))
    assert (quick.boxes.on(drawn.image), quick.boxes.outlines(drawn.image)) == ([drawn], {})


def test_an_outline_of_another_size_is_refused(quick, region):
    with pytest.raises(InputError, match="does not fit"):
        quick.boxes.apply(quick.boxes.outlining(region, Box(0, 0, 3, 3), CROSS))
    assert quick.boxes.outlines(region.image) == {BOX: WEDGE}


@pytest.mark.parametrize("region", ["imported"], indirect=True)
def test_a_corrected_outline_outlasts_a_change_to_its_file(quick, region):
    quick.boxes.apply(quick.boxes.outlining(region, BOX, CROSS))
    id = region.image.id
    quick.store.labels.replace_annotations([(id, "f")], [Annotated(id, Box(10, 10, 9, 9), "cell", "f")])
    assert (quick.boxes.on(region.image), quick.boxes.outlines(region.image)) == ([region], {BOX: CROSS})


@pytest.mark.parametrize("region", ["imported"], indirect=True)
def test_a_relabelled_box_keeps_its_outline_when_its_file_goes(quick, region):
    quick.label([region], "other")
    quick.store.labels.replace_annotations([(region.image.id, "f")], [])
    assert quick.boxes.outlines(region.image) == {BOX: WEDGE}
