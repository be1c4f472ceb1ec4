import numpy as np

from gdl_gui.counting.objects import Corrections, Detected, candidates_on
from gdl_gui.finding.cache import Found
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.records import Image
from gdl_gui.storage.labels import Saved
from gdl_gui.storage.rejections import Rejection


def test_a_correction_moves_its_look_alikes_and_nothing_else():
    """Forty objects, ten pieces of dirt that pass, and ten faint objects that do not."""
    kinds = np.repeat([0, 1, 2], [40, 10, 10])
    looks = 3 * np.eye(45)[kinds] + np.random.default_rng(0).normal(0, 0.03, (60, 45))
    boxes = np.array([(20 * number, 5, 12, 12) for number in range(60)])
    found = Detected(
        ("cell",), Found(boxes, np.array([0.6, 0.4, -0.4])[kinds], 0 * kinds, looks, looks, -9, False)
    )
    image = Image._make([0] * len(Image._fields))._replace(width=1300, height=30)

    def counted(**corrections):
        own = candidates_on(image, found, Corrections(**corrections), ("cell",))
        return np.bincount(kinds[own.boxes[own.confidences >= 0.5, 0] // 20], minlength=3).tolist()

    assert counted() == [40, 10, 0]
    assert counted(rejected=(Rejection(0, Box(*boxes[45]), "cell"),)) == [40, 0, 0]
    assert counted(saved=(Saved(0, Box(*boxes[55]), "cell", "drawn"),)) == [40, 10, 10]
