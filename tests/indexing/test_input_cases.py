import json
from pathlib import Path

import pytest

import gdl_gui as gdl
from gdl_gui.formats.images import read_image
from tests.storage.contents import file_contents

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "input-cases").glob("*/expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_from_the_command_line(case, cli, tmp_path):
    expected, folder = json.loads((case / "expected.json").read_bytes()), case / "folder"
    before = file_contents(folder)
    code, out, _ = cli("index", folder, "--library", tmp_path / "L", "--density", "sparse", "--json")
    assert code == 0
    assert sorted(one["path"] for one in json.loads(out)["problems"]) == sorted(expected["problems"])
    listed = json.loads(cli("list", "--library", tmp_path / "L", "--json")[1])
    firsts = [one for one in listed["images"] if not one["page"]]
    assert {one["path"]: [one["width"], one["height"]] for one in firsts} == expected["images"]
    for path, count in expected.get("pages", {}).items():
        assert sum(one["path"] == path for one in listed["images"]) == count
    for path, count in expected.get("channels", {}).items():
        assert read_image(folder / path).shape[2] == count
    annotated = [one for one in listed["regions"] if one["source"] == "annotation"]
    found, wanted = (
        sorted((one["image"], one.get("page", 0), one["box"], one["label"]) for one in regions)
        for regions in (annotated, expected["regions"] or ())
    )
    assert found == wanted if expected["regions"] is not None else found
    assert file_contents(folder) == before
    for first, second in expected.get("same_pixels", ()):
        one, other = gdl.describe(folder / first), gdl.describe(folder / second)
        unlike = gdl.geodesic_distance(one, gdl.describe(folder / first, (0, 0, 24, 24)))
        assert gdl.geodesic_distance(one, other) < unlike / 3, (first, second)
