import numpy as np

from gdl_gui.base.progress import silent
from gdl_gui.finding.cache import SearchCache
from gdl_gui.finding.detector.lesson import Detections
from gdl_gui.finding.looking import LookingTask, look_at
from gdl_gui.finding.query import TrainedClass


class OneBox:
    """A detector that finds the same box in every picture."""

    calls = 0

    def detect(self, picture, progress):
        self.calls += 1
        return Detections(np.array([[-2.0, 9.6, 30, 30]]), np.ones(1), np.zeros((1, 2)))


def test_detections_that_were_not_described_are_not_reused_where_matrices_are_needed(quick):
    store, detector = quick.store, OneBox()
    cache, trained = SearchCache(store), (TrainedClass("", detector, np.empty(0)),)
    widths = []
    for descriptor in (None, None, store.descriptor, store.descriptor, None):
        task = LookingTask(trained, 0.0, descriptor)
        ((_, found),) = look_at(store, cache, task, quick.images()[:1], silent)
        assert found.boxes.tolist() == [[0, 10, 28, 30]]
        widths.append(found.factors.shape[1])
    assert widths[2:4] == [136, 136] and detector.calls == 2
