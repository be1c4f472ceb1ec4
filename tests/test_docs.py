import re
import runpy
from pathlib import Path

from gdl_gui.cli.main import app

ROOT = Path(__file__).parent.parent


def run_examples(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S):
        exec(example, names)
    return names


def test_the_examples_on_matrices_and_learning_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("matrices.md")
    assert names["accuracy"] > 0.9 and names["search"].best_score_ > 0.9 and names["clusters"].max() > 0
    assert run_examples("learning.md")["learner"].metric_.side == 4


def test_the_python_examples_run(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    names = run_examples("python.md")
    assert len(names["hits"]) == 10 and Path("balls.json").exists()


def test_the_examples_on_inspecting_run(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert "“stripes”" in run_examples("inspecting.md")["match"].sentence()


def test_the_example_on_curating_runs(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert run_examples("curating.md")["exported"] == 5


def test_the_examples_on_measuring_run(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    names = run_examples("measuring.md")
    assert names["ball"]["area_um2"] == names["masks"][0].sum() / 4


def test_the_example_of_a_recipe_runs(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert run_examples("recipes.md")["count"].totals()["ball"] > 1 and Path("counts.csv").exists()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name} links to {link}")
    assert not broken


def test_every_command_has_a_row():
    rows = re.findall(r"^\| `([a-z-]+)", prose(ROOT / "docs" / "command-line.md").split("## JSON")[0], re.M)
    assert sorted(rows) == sorted(command.name for command in app.registered_commands)


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    is_current = script["PAGE"].read_text("utf-8") == script["reference"]()
    assert is_current, "Run python docs/reference.py"
