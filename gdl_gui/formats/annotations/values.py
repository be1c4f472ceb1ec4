"""Single values of a file, which may be of any type or missing."""

from typing import Any

# Far beyond any image, and small enough that sums and products of coordinates stay finite.
_LARGEST = 1e15
_PLAIN_SIGNS = str.maketrans(",，．−－", "...--")


class Fault(Exception):
    """Something wrong in a file. The message continues a sentence: "line 3" + "has no points"."""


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
