"""Figures follow the library, or go away."""

from PySide6.QtTest import QTest

from gdl_gui.search.evaluation import MethodScore
from gdl_gui.ui.search.keeping import MARKS_LANE
from tests.driving import LEFT


def test_the_bucket_button_gives_the_size_that_the_tree_opens_at_also_after_an_exclusion(searched, tab):
    panel, sizes = tab("Bucket"), []
    for _ in range(2):
        sizes.append(len(panel.tree.currentItem().branch.rows))
        assert searched.results.bucket.text() == f"Bucket: {sizes[-1]}"
        members = {card.region.image for card in panel.members.cards}
        assert not any(image.id in excluded(searched) for image in members)
        searched.session.set_excluded([next(iter(members))], True)
        searched.settle()
    assert sizes[0] != sizes[1]


def excluded(app):
    return {image.id for image in app.session.contents.images if image.excluded}


def test_the_map_does_not_cancel_the_saving_of_marks(searched, tab):
    panel = tab("Map")
    job = searched.session.jobs.start(MARKS_LANE, lambda _: None)
    panel.refresh()
    assert not job.cancelled


def test_an_evaluation_and_a_verdict_go_when_the_dictionary_changes(searched, tab, monkeypatch):
    library = searched.session.library
    monkeypatch.setattr(library, "evaluate", lambda progress: [MethodScore("exact", 1, 1, 1, 1, 0)] * 2)
    monkeypatch.setattr(library, "learn_metric", lambda progress: None)
    monkeypatch.setattr("gdl_gui.ui.inspect.metric.verdict", lambda _: "It helps.")
    evaluation = tab("Learning", "Evaluation")
    QTest.mouseClick(evaluation.methods, LEFT)
    metric = tab("Learning", "Metric")
    QTest.mouseClick(metric.button, LEFT)
    searched.settle()
    assert evaluation.table.count == 2 and metric.summary.text() == "It helps."
    searched.panels.training.train(n_atoms=20, n_iter=5)
    searched.settle()
    assert evaluation.table.count == 1 and metric.summary.text() != "It helps."
