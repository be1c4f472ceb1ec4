"""A recipe goes on finding what it found when it was saved."""

import json
from pathlib import Path

import pytest

import gdl_gui as gdl
from gdl_gui.finding.detecting import logit_of

STORED = Path(__file__).parent / "recipe-1"


def test_format_1_gives_the_objects_that_it_gave(tmp_path):
    with gdl.Library(tmp_path / "library").index(STORED / "pictures", regions="whole") as library:
        count = library.count(recipe=STORED / "stars.recipe")
    expected = json.loads((STORED / "expected.json").read_text())
    assert (count.rules.threshold("star"), count.rules.edges) == (0.4, "half")
    found = sorted([*one.region.box, logit_of(one.confidence)] for one in count)
    assert len(found) == len(expected) > 10
    for own, other in zip(found, expected, strict=True):
        assert own[:4] == pytest.approx(other[:4], abs=1) and own[4] == pytest.approx(other[4], abs=0.05)
