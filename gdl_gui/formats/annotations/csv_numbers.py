"""Numbers as spreadsheets write them, where 1,234 has two readings."""

import re
from collections.abc import Iterable

from gdl_gui.formats.annotations.values import Fault, number, quoted

_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LAST_MARK = re.compile(r"([.,])\d+$")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that the table's unambiguous numbers use, or "" if that does not settle it."""
    marks = {found[1] for cell in cells if (found := _LAST_MARK.search(cell)) and not _is_ambiguous(cell)}
    if not marks and separator == ",":
        return "."
    return marks.pop() if len(marks) == 1 else ""


def _is_ambiguous(cell: str) -> bool:
    return _TWO_READINGS.fullmatch(cell) is not None


def cell_number(cell: str, mark: str) -> float:
    if cell.isdecimal():
        return number(cell)
    if _is_ambiguous(cell):
        if not mark:
            raise Fault(f"has {quoted(cell)}, which may be thousands or decimals; write it without grouping")
        return number(cell if mark in cell else cell.replace(",", "").replace(".", ""))
    if "," in cell and "." in cell:
        cell = cell.replace(min(",.", key=cell.index), "")
    return number(_SPACED_THOUSANDS.sub("", cell))
