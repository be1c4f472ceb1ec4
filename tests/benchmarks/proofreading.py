"""How the count improves as a simulated user corrects and checks the pictures that it is sent to."""

import importlib
import sys
import tempfile
from pathlib import Path

import gdl_gui as gdl
from gdl_gui.counting.rules import Rules
from gdl_gui.regions.boxes import Box, clipped_boxes
from gdl_gui.regions.overlaps import one_to_one
from gdl_gui.regions.records import Region
from tests.benchmarks.measuring import Table

CHECKS = 4


def _corrected(counter, count, image, truth, label):
    """Clicks away each false object and drags round each missed one. Returns the count and the actions."""
    truth = clipped_boxes(truth, image.width, image.height)
    for actions in range(10_000):
        objects = count.objects(image)
        pairs = one_to_one([one.region.box for one in objects], truth, 0.3)
        false = [one for number, one in enumerate(objects) if number not in pairs]
        missed = [Box(*box) for number, box in enumerate(truth.tolist()) if number not in pairs.values()]
        if not false and not missed:
            return count, actions
        counter.apply(
            counter.removing(false[0]) if false else counter.drawing(Region(image, missed[0], label))
        )
        count = counter.refreshed(count)
    raise AssertionError("The corrections never ended.")


def _job(score, library, one, table):
    counter, actions, (name, box) = library.counter, 1, one.examples[0]
    library.draw(name, box, one.label)
    counter.set_rules(Rules((one.label,)))
    for checks in range(CHECKS + 1):
        count = library.count(accuracy=checks == CHECKS)
        hits = [(own.region.image.path, own.region.box) for own in count]
        rest = one.without(*(image.path for image in library.checked()))
        errors = score.count_error(hits, one.truth), score.count_error(hits, rest), score.f1(hits, rest)
        stated = count.accuracy().get(one.label)
        table.row(one.name, checks, actions, *errors, stated.count_error if stated else "")
        image = count.next_to_check()
        count, more = _corrected(counter, count, image, one.truth[image.path], one.label)
        counter.apply(counter.checking(count, image))
        actions += more + 1


def run(data, parts):
    """`parts` are the names of counting sets."""
    sys.path.append(str(data.parent / "counting"))
    score = importlib.import_module("score")
    table = Table("Set", "checks", "actions", "count error", "on the unchecked", "their F1", "stated error")
    with tempfile.TemporaryDirectory() as scratch:
        for one in score.counting_sets():
            if not parts or one.name in parts:
                with gdl.Library(Path(scratch, one.name)).index(one.images) as library:
                    _job(score, library, one, table)
