"""Telling which format each file is in, and having that format's reader read it."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from gdl_gui.base.progress import Progress
from gdl_gui.formats.annotations import coco, csv_table, labelme_json, labelme_xml, voc, yolo, yolo_classes
from gdl_gui.formats.annotations.document import Document
from gdl_gui.formats.annotations.syntax import not_blank, read_json, read_text, read_xml, read_yaml
from gdl_gui.formats.annotations.values import Fault, as_dict

Result = TypeVar("Result")

_YAML_SUFFIXES = (".yaml", ".yml")
_TELLING_NAME = re.compile(r"annot|label|instances|coco|box|classes|^data\.|\.names$", re.IGNORECASE)
_TELLING_CONTENT = re.compile(
    rb'<annotation\b|"(shapes|imagePath|annotations|bbox|file_name|categories)"|^names *:|x.?min|filename[,;]'
    rb"|\.(jpe?g|png|tiff?)[,;\t]\d",
    re.IGNORECASE | re.MULTILINE,
)


class FolderParser:
    """Parses the annotation files under one root, which may depend on class lists and manifests there."""

    def __init__(self, root: Path, progress: Progress) -> None:
        self._root, self._progress = root, progress
        self._manifest_entries: dict[str, Any] = {}
        self._class_lists = yolo_classes.ClassLists({})
        self.failures: dict[str, str] = {}

    def documents(self, files: Sequence[str]) -> Iterator[tuple[str, Document | None]]:
        """Each file that may hold boxes, with None if it does not. Any that fails is noted in `failures`."""
        manifests = [file for file in files if posixpath.basename(file) == yolo.MANIFEST]
        for file in manifests:
            for name, entry in (self._attempt(file, self._manifest) or {}).items():
                self._manifest_entries[posixpath.join(posixpath.dirname(file), name)] = entry
        lists = {file: found for file in files if (found := self._attempt(file, self._class_list))}
        self._class_lists = yolo_classes.ClassLists(lists)
        done = {*manifests, *lists, *self.failures}
        for file in files:
            yield file, None if file in done else self._attempt(file, self._document)

    def seems_meant_as_annotations(self, file: str) -> bool:
        """For a file that cannot be parsed: whether its name or its start suggests that anyone will care."""
        path = self._root / file
        try:
            if _TELLING_NAME.search(path.name) or not path.is_file():
                return True
            with path.open("rb") as stream:
                start = stream.read(65536).replace(b"\0", b"")
        except OSError:
            return True
        # A crash while saving leaves a file empty or full of zeros.
        is_blank = not start.strip() and path.suffix.lower() not in _YAML_SUFFIXES
        return is_blank or _TELLING_CONTENT.search(start) is not None

    def _attempt(self, file: str, read: Callable[[str], Result]) -> Result | None:
        try:
            return read(file)
        except Fault as fault:
            self.failures[file] = f"the file {fault}"
        except OSError as error:
            self.failures[file] = f"the file cannot be read ({error.strerror})"
        return None

    def _manifest(self, file: str) -> dict[str, Any]:
        return yolo.read_manifest(self._root / file)

    def _class_list(self, file: str) -> yolo_classes.ClassList | None:
        if file.lower().endswith(_YAML_SUFFIXES):
            return yolo_classes.read_yaml_list(as_dict(read_yaml(self._root / file)))
        if yolo_classes.is_plain_list(file) and file not in self._manifest_entries:
            text = read_text(self._root / file)
            if not yolo.has_rows(text):
                return yolo_classes.read_plain_list(not_blank(text))
        return None

    def _document(self, file: str) -> Document | None:
        path = self._root / file
        match path.suffix.lower():
            case ".json":
                tree = as_dict(read_json(path, self._progress))
                return coco.read(tree, self._progress) or labelme_json.read(tree)
            case ".xml":
                root = read_xml(path)
                return labelme_xml.read(root) or voc.read(root)
            case ".csv" | ".tsv":
                return csv_table.read(not_blank(read_text(path)), self._progress)
            case ".txt":
                return self._text_document(file, read_text(path))
        return None

    def _text_document(self, file: str, text: str) -> Document | None:
        labels = self._yolo_document(file, text) if yolo.has_rows(text) or not text.strip() else None
        if labels and not labels.is_doubtful:
            return labels
        # Spreadsheets save tables as .txt, but a README may show one as an example.
        table = csv_table.read(text, self._progress)
        return replace(table, is_doubtful=True) if table else labels

    def _yolo_document(self, file: str, text: str) -> Document:
        entry = as_dict(self._manifest_entries.get(file))
        try:
            classes, faults = self._class_lists.serving(file, is_exported=bool(entry)), []
        except Fault as fault:
            classes, faults = yolo_classes.ClassList({}), [str(fault)]
        document = yolo.read(text, classes, entry)
        document.class_list = classes.names
        if document.sheets[0].shapes:
            document.faults += faults
        return document
