"""From a file to text, trees and single values, within limits on size and nesting."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import errors

import numpy as np
import yaml
from charset_normalizer import from_bytes
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from gdl_gui.base.progress import Progress, silent
from gdl_gui.formats.annotations.pacing import ITEMS_PER_REPORT, READING
from gdl_gui.formats.annotations.table import MAX_MEGABYTES

Result = TypeVar("Result")

# Far beyond any image, and small enough that sums and products of coordinates stay finite.
_LARGEST = 1e15
_PLAIN_SIGNS = str.maketrans(",，．−－", "...--")

YAML_SUFFIXES = (".yaml", ".yml")
MAX_NESTING = 64

# Among all code pages, a few accented words are too little to choose by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_INVALID_TOKEN = errors.codes[errors.XML_ERROR_INVALID_TOKEN]
_NOT_BRACKETS_OR_QUOTES = bytes(set(range(256)) - set(b'[]{}"'))


class Fault(Exception):
    """Something wrong in a file. The message continues a sentence: "line 3" + "has no points"."""


class SourceFile:
    """A file on offer to the formats. Each view of it is parsed once, however many formats look at it."""

    def __init__(self, root: Path, name: str, progress: Progress) -> None:
        # The name is the path from the root, with "/".
        self.name, self.path, self.progress = name, root / name, progress
        self.suffix = self.path.suffix.lower()
        # Set once the text has been read, if it is not Unicode.
        self.assumed_encoding = ""

    @cached_property
    def text(self) -> str:
        # A sample of one character leaves validity to decide: rating how natural a table of labels looks
        # takes good UTF-8 for Windows-1252.
        content = read_bytes(self.path)
        text = from_bytes(content, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS).best()
        if text is None:
            raise Fault("is not text in a known encoding; save it as UTF-8")
        self.assumed_encoding = "Windows-1252" if text.encoding == "cp1252" else ""
        return str(text)

    def encoding_faults(self, names: Iterable[str]) -> list[str]:
        """What must be said if any of the labels and `names` that were read from it may be garbled."""
        accented = (name for name in names if not name.isascii()) if self.assumed_encoding else ()
        return [
            f"the file is not Unicode, so it was read as {self.assumed_encoding}, which gives "
            f"{quoted(name)}; save it as UTF-8"
            for name in islice(accented, 1)
        ]

    @cached_property
    def json(self) -> Any:
        return parse_json(self.text, self.progress)

    @cached_property
    def xml(self) -> Element:
        return read_xml(self.path)


@dataclass
class SourceFolder:
    """The files under one root that may hold annotations, and what has become of them."""

    root: Path
    files: Sequence[str]
    progress: Progress
    # Files that only serve others, such as class lists. No format is asked for their boxes.
    companions: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)
    # What is amiss with companions that were used all the same.
    faults: dict[str, list[str]] = field(default_factory=dict)

    def attempt(self, name: str, read: Callable[[SourceFile], Result]) -> Result | None:
        """What `read` makes of the file `name`, or None with the reason noted in `failures`."""
        try:
            return read(SourceFile(self.root, name, self.progress))
        except Fault as fault:
            self.failures[name] = f"the file {fault}"
        except OSError as error:
            self.failures[name] = f"the file cannot be read ({error.strerror})"
        return None


# Single values, which may be of any type or missing


def quoted(value: object) -> str:
    """A value as a message shows it: short, on one line and printable."""
    text = repr(value)
    return text if len(text) <= 120 else f"{text[:60]}…{text[-59:]}"


def number(value: Any) -> float:
    """A number, or text that spells one with a decimal point or comma."""
    if value is None or value == "":
        raise Fault("lacks a coordinate")
    try:
        result = float(value.translate(_PLAIN_SIGNS) if isinstance(value, str) else value)
        if abs(result) < _LARGEST and not isinstance(value, bool):
            return result
    except (TypeError, ValueError, OverflowError):
        pass
    raise Fault(f"has {quoted(value)} where a number belongs")


def whole_number(value: object) -> int | None:
    """0, 1, 2 and so on, however spelled; None for anything else."""
    try:
        result = number(value)
    except Fault:
        return None
    return int(result) if result >= 0 and result.is_integer() else None


def as_text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


# Whole files


def read_bytes(path: Path) -> bytes:
    limit = MAX_MEGABYTES[path.suffix.lower()]
    if path.stat().st_size > limit * 1_000_000:
        raise Fault(f"is larger than the limit of {limit} MB")
    if not path.is_file():
        raise Fault("is not an ordinary file")
    return path.read_bytes()


def not_blank(text: str) -> str:
    if not text.strip():
        raise Fault("is empty")
    return text


def _check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Fault(f"is nested deeper than the limit of {MAX_NESTING} levels")


def _json_depth(text: str) -> int:
    plain = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(plain.translate(None, _NOT_BRACKETS_OR_QUOTES), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


def parse_json(text: str, progress: Progress = silent) -> Any:
    _check_nesting(_json_depth(not_blank(text)))
    objects = count(1)

    # Without a hook in Python, the parser would keep every other thread waiting until it is done.
    def reporting(entries: dict[str, Any]) -> dict[str, Any]:
        if not next(objects) % ITEMS_PER_REPORT:
            progress(READING)
        return entries

    try:
        return json.loads(text, strict=False, object_hook=reporting)
    except ValueError as error:
        raise Fault(f"is not valid JSON ({error})") from error


class _PlainTreeBuilder(TreeBuilder):
    """Builds a tree of limited depth whose tags are in lower case and have no namespace."""

    depth = 0

    def start(self, tag: Any, attributes: Any, /) -> Element:
        self.depth += 1
        _check_nesting(self.depth)
        return super().start(tag.rpartition("}")[2].lower(), attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2].lower())


def read_xml(path: Path) -> Element:
    parser = DefusedXMLParser(target=_PlainTreeBuilder())
    try:
        parser.feed(read_bytes(path).lstrip())
        return parser.close()
    except DefusedXmlException as error:
        raise Fault("declares XML entities, which are not allowed") from error
    except (ParseError, ValueError, LookupError) as error:
        remedy = "; it is taken for UTF-8 unless it declares an encoding, so try saving it as UTF-8"
        is_about_markup = isinstance(error, ParseError) and error.code != _INVALID_TOKEN
        raise Fault(f"is not valid XML ({error}){'' if is_about_markup else remedy}") from error


def text_at(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def parse_yaml(text: str) -> Any:
    """Every scalar stays text, so that a class called "no" or "007" keeps its name."""
    not_blank(text)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _check_nesting(depth)
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Fault("is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from error
