"""Writes docs/reference.md from the docstrings: python docs/reference.py"""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import gdl_gui as gdl
from gdl_gui.base.progress import Step
from gdl_gui.counting.accuracy import Accuracy
from gdl_gui.counting.count import Count
from gdl_gui.counting.counter import Counter
from gdl_gui.counting.objects import CountedObject
from gdl_gui.counting.rules import Rules
from gdl_gui.dictionary.learner import TrainingReport
from gdl_gui.exporting.export import Exported
from gdl_gui.finding.hits import Hit
from gdl_gui.finding.query import Query
from gdl_gui.finding.results import Results
from gdl_gui.indexing.state import IndexState
from gdl_gui.inspection.atlas import Atoms
from gdl_gui.inspection.atoms import ClassUsage
from gdl_gui.inspection.comparing import Comparison
from gdl_gui.labelling.boxes import Boxes
from gdl_gui.labelling.doubled import Doubled
from gdl_gui.labelling.duplicates import Duplicate
from gdl_gui.labelling.suggestions import Suggestion
from gdl_gui.learning.supervised import LearningReport
from gdl_gui.regions.boxes import Box
from gdl_gui.regions.calibration import Calibration
from gdl_gui.regions.outlines import Outline
from gdl_gui.regions.records import Image, Problem, Region
from gdl_gui.search.evaluation import MethodScore

PAGE = Path(__file__).with_suffix(".md")
_OPENING = """# Python reference

Every public name, with its parameters. Start with [Python](python.md) for pictures, or with
[SPD matrices](matrices.md). This page is made from the docstrings by `python docs/reference.py`.

Read a record's fields by name, since later versions may add more. The estimators also have scikit-learn's
`get_params`, `set_params` and, if they transform, `fit_transform`.
"""
_ESTIMATOR_PROTOCOL = ("get_params", "set_params", "fit_transform")
# Each has its class, and the members that are public. With none named, all that have a docstring are.
_ATTRIBUTES = {
    "library.counter": (Counter, ""),
    "library.atoms": (Atoms, ""),
    "library.boxes": (Boxes, "on labelled label_counts outlines outside labelling outlining apply"),
    "library.state": (IndexState, "is_read_only holds_matrices row_names proposed_refit why_empty"),
}
# Each has what gives it, and its public members.
_RECORDS = {
    Results: ("`search` and `find`", "query sct is_partial counts summary"),
    Hit: ("`Results`", "region label distance score confidence sct"),
    Query: ("`query`, `saved_search` and `results.query`", "descriptor method measure labels"),
    Region: ("`regions`, `draw`, hits and counted objects", "image box label source id"),
    Image: ("`images` and regions", "root path page file title width height channels missing excluded"),
    Box: ("regions, in whole pixels from the top left", "x y w h"),
    Outline: ("`library.boxes.outlines`", "of mask polygons"),
    Count: (
        "`count`",
        "rules classes images objects table totals summary accuracy method confidences is_checked is_partial "
        "next_to_check",
    ),
    CountedObject: ("`count.objects`", "region label confidence is_saved"),
    Accuracy: ("`count.accuracy`", "precision recall count_error pictures objects"),
    Rules: ("`count.rules`", ""),
    Exported: ("`export`", "notes"),
    Calibration: ("`calibrations`", "pixel_size unit channel_names"),
    Problem: ("`problems`", "root path reason"),
    Suggestion: ("`suggest_label` and `likely_mislabels`", "region label share neighbours distances id"),
    Doubled: ("`doubled_boxes`", "region other overlap id"),
    Duplicate: ("`near_duplicates`", "image original difference kind id"),
    Comparison: (
        "`atoms.compare`",
        "distance closeness overlap shared more_in_query more_in_result sentence",
    ),
    ClassUsage: ("`atoms.by_class`", "labels sizes shares elsewhere atoms_of"),
    TrainingReport: ("`train` and `report_`", "iterations converged mean_tuple_size atoms_used summary"),
    LearningReport: ("`learn_metric` and `report_`", "precision_before precision_after helped held_out"),
    MethodScore: ("`evaluate`", " ".join(MethodScore._fields)),
    Step: ("long work, to its `progress`", "stage done total objective"),
}
# For members that have no docstring or comment of their own, or share one with their neighbour.
_MEANINGS = {
    "Boxes.on": "The saved boxes of `image`, as regions.",
    "Boxes.label_counts": "How many saved boxes each label has.",
    "Boxes.labelling": "The edits that save `regions` under `label`.",
    "Results.query": "What was asked, with its marks. `search` and `find` take it, to ask again.",
    "Hit.sct": "Its tuple: the atoms that it is built from.",
    "Region.label": "Empty if it has none.",
    "Region.source": '"annotation", "drawn", "window", "whole" or "refined".',
    "Image.root": "The indexed folder that it lies in.",
    "Image.path": "Relative to `root`.",
    "Image.page": "From 0.",
    "Image.file": "`root` and `path` together.",
    "Image.title": "Its path, with the page if that is not the first.",
    "Image.missing": "Whether its file has gone.",
    "Count.summary": "The totals, and which pictures were looked at, in one line.",
    "CountedObject.is_saved": "Whether it is a saved box, and not only a detection.",
    "Accuracy.precision": "The share of the detections that are objects.",
    "Accuracy.recall": "The share of the objects that are detected.",
    "Accuracy.pictures": "How many checked pictures it was measured on.",
    "Accuracy.objects": "How many objects those hold.",
    "Calibration.unit": 'Such as "µm", or "px" without a pixel size.',
    "Suggestion.label": "The label that its neighbours suggest.",
    "Suggestion.neighbours": "The labelled boxes that voted.",
    "Comparison.more_in_result": "The same for the result.",
    "ClassUsage.shares": "(labels, atoms): the share of a label's boxes that have the atom in their tuple.",
    "ClassUsage.elsewhere": "The same share among the library's other regions.",
    "TrainingReport.summary": "How training ended, in one sentence.",
}
_PARAMETER = re.compile(r"^([a-z_A-Z]\w*(?:, \w+)*): ")


def _signature(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty, default=tuple(one.default))
        if isinstance(one.default, Mapping)
        else one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "cls")
    ]
    text = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))
    return name + text.replace("slice(None, None, None)", "slice(None)")


def _described(thing: Any) -> str:
    """Lines that name parameters become a list."""
    text = inspect.getdoc(thing) or ""
    if inspect.isclass(thing) and text.startswith(f"{thing.__name__}("):
        return ""  # Python made it up from the fields.
    lines, is_in_list = [], False
    for line in text.splitlines():
        text = line.lstrip()
        if match := _PARAMETER.match(text):
            lines.append(f"- `{match[1]}`: {text[match.end() :]}")
        elif text != line:
            lines.append(f"  {text}")
        else:
            lines.append(f"\n{line}\n" if is_in_list and line else line)
        is_in_list = bool(match) or (is_in_list and text != line)
    return "\n".join(lines)


def _field(kind: type, name: str) -> str:
    """A field is described by the comment above it, and a property by its docstring."""
    if isinstance(member := getattr(kind, name, None), property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        declared = re.search(r"-> (.+):\n", inspect.getsource(getter))
        annotation, text = declared[1], _described(member)
    elif declared := re.search(rf"((?:^    #.*\n)*)^    {name}: ([^=\n]+)", inspect.getsource(kind), re.M):
        annotation, text = declared[2].strip(), declared[1].replace("#", "")
    else:
        raise LookupError(f"{kind.__name__} has no {name}.")
    text = _MEANINGS.get(f"{kind.__name__}.{name}", " ".join(text.split()))
    return f"- `{name}` (`{annotation}`){': ' * bool(text)}{text}"


def _documented(kind: type) -> list[str]:
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("gdl_gui")]
    names = dict.fromkeys(name for base in own for name in vars(base) if not name.startswith("_"))
    members = {name: getattr(kind, name) for name in names if name not in _ESTIMATOR_PROTOCOL}
    return [
        name
        for name, member in members.items()
        if (inspect.isroutine(member) or isinstance(member, property)) and inspect.getdoc(member)
    ]


def _members(kind: type, names: Iterable[str]) -> Iterator[str]:
    fields, methods = [], []
    for name in names:
        member = getattr(kind, name, None)
        (methods if inspect.isfunction(member) or inspect.ismethod(member) else fields).append(name)
    yield "\n".join(_field(kind, name) for name in fields)
    for name in methods:
        is_static = isinstance(inspect.getattr_static(kind, name), classmethod | staticmethod)
        yield f"**`{_signature(f'{kind.__name__}.{name}' if is_static else name, getattr(kind, name))}`**"
        yield _described(getattr(kind, name)) or _MEANINGS[f"{kind.__name__}.{name}"]


def _section(title: str, thing: Any, opening: str = "", members: str = "") -> Iterator[str]:
    yield from (f"### {title}", opening, _described(thing))
    if inspect.isclass(thing):
        yield from _members(thing, members.split() or _documented(thing))


def _public(name: str) -> Iterator[str]:
    thing, title = getattr(gdl, name), f"gdl.{name}"
    is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
    return _section(title, thing, "" if is_error else f"`{_signature(title, thing)}`")


def reference() -> str:
    others = sorted(set(gdl.__all__) - {"Library"}, key=str.lower)
    chapters = {
        "A library": [
            _public("Library"),
            *(_section(title, kind, "", members) for title, (kind, members) in _ATTRIBUTES.items()),
        ],
        "Records": [
            _section(kind.__name__, kind, f"From {source}.", members)
            for kind, (source, members) in _RECORDS.items()
        ],
        "Functions and estimators": list(map(_public, others)),
    }
    contents, parts = [], []
    for chapter, generators in chapters.items():
        sections = list(map(list, generators))
        titles = [section[0].removeprefix("### ") for section in sections]
        links = ", ".join(f"[{title}](#{title.replace('.', '').lower()})" for title in titles)
        contents.append(f"- **{chapter}:** {links}")
        parts += [f"## {chapter}", *(part for section in sections for part in section)]
    return "\n\n".join(filter(None, [_OPENING.strip(), "\n".join(contents), *parts])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
