import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_python_examples_run(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.S):
        exec(example, names)
    assert len(names["hits"]) == 10 and Path("balls.json").exists()


def test_every_link_leads_to_a_file():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
