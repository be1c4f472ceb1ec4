"""Writes docs/reference.md from the docstrings: python docs/reference.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import gdl_gui as gdl
from gdl_gui.counting.count import Count
from gdl_gui.counting.counter import Counter
from gdl_gui.counting.rules import Rules
from gdl_gui.finding.results import Results
from gdl_gui.inspection.atlas import Atoms

PAGE = Path(__file__).with_suffix(".md")
_OPENING = """# Python reference

Every public name, with its parameters. Start with [Python](python.md) for pictures, or with
[SPD matrices](matrices.md). This page is made from the docstrings by `python docs/reference.py`.
"""
# What a library's methods return, and the attributes that the manual uses.
_HANDED_OUT = {
    "Results": Results,
    "Count": Count,
    "Rules": Rules,
    "library.counter": Counter,
    "library.atoms": Atoms,
}
_PARAMETER = re.compile(r"^([a-z_A-Z]\w*(?:, \w+)*): ")


def _signature(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "cls")
    ]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def _described(thing: Any) -> str:
    """Lines that name parameters become a list."""
    lines = []
    for line in (inspect.getdoc(thing) or "").splitlines():
        text = line.lstrip()
        if match := _PARAMETER.match(text):
            lines.append(f"{' ' * ((len(line) - len(text)) // 2)}- `{match[1]}`: {text[match.end() :]}")
        else:
            lines.append(f"  {text}" if text != line else line)
    return "\n".join(lines)


def _members(kind: type) -> Iterator[str]:
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("gdl_gui")]
    for name in dict.fromkeys(name for base in own for name in vars(base) if not name.startswith("_")):
        member = getattr(kind, name)
        if isinstance(member, property | cached_property) and member.__doc__:
            yield f"**`{name}`**\n\n{_described(member)}\n"
        elif inspect.isroutine(member) and inspect.getdoc(member):
            yield f"**`{_signature(name, member)}`**\n\n{_described(member)}\n"


def reference() -> str:
    names = sorted(gdl.__all__, key=lambda name: (name != "Library", name.lower()))
    things = {f"gdl.{name}": getattr(gdl, name) for name in names}
    parts = [_OPENING]
    for title, thing in {"gdl.Library": gdl.Library, **_HANDED_OUT, **things}.items():
        parts.append(f"## {title}\n")
        is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
        if title.startswith("gdl.") and not is_error:
            parts.append(f"`{_signature(title, thing)}`\n")
        parts.append(f"{_described(thing)}\n")
        parts += _members(thing) if inspect.isclass(thing) else ()
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
