"""Finds the stack of matrices among a file's variables, and the labels and names that go with it."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gdl_gui.base.errors import InputError
from gdl_gui.formats.variables import Unread, Variables, read_variables
from gdl_gui.spd.factors import as_stack

_STACK_WORDS = ("matrices", "s", "x", "covs", "covariances")
_LABEL_WORDS = ("labels", "label", "y", "classes", "class", "targets", "target")
_TITLE_WORDS = ("names", "name", "ids")
_CHANNELS = re.compile(
    r"(.*\.)?((ch|chan|channel|chanloc|electrode|feature|roi|row|sensor|region|column|variable|band)s?"
    r"[._]?((name|label)s?)?|clab|names|labels?)"
)
_LIKE_LABELS = re.compile(r"cond|group|event|label|class|target|categor|diagnos|state", re.IGNORECASE)
_CLASS_NAMES = re.compile(r"(.*\.)?(classes|(class|label|target)_?names)")
_GARBLED = "Some labels or names are bytes that are not UTF-8, and lost letters; save them as a str array."


class Stack(NamedTuple):
    matrices: np.ndarray
    labels: list[str] | None = None
    names: list[str] | None = None
    # One for each row of a matrix.
    channel_names: list[str] | None = None
    # Where they lay in a field of matrices, as (n, axes); None for a plain stack.
    places: np.ndarray | None = None
    # What could not be used, by what it was meant for: "matrices", "labels", "channel names" and so on.
    notes: tuple[tuple[str, str], ...] = ()


class _Field(NamedTuple):
    """Matrices along any number of axes."""

    matrices: np.ndarray
    shape: tuple[int, ...]
    # In which the axes were flattened: "F" where the matrices' own come first, as in MATLAB.
    order: Any


def read_stack(path: Path, variable: str | None = None, labels: Any = None, names: Any = None) -> Stack:
    """The matrices in the file `path`, with whatever it says of them. Letter case does not matter.

    variable: the name of the stack, if several could be.
    labels, names: in place of the file's own.
    """
    variables = read_variables(path)
    name = _stack_name(variables, variable, path.name)
    if isinstance(array := variables.pop(name), Unread):
        raise InputError(f"Cannot read {name} in {path.name}: {array.reason}.")
    field = _field_of(array, path.name)
    count, side = field.matrices.shape[:2]
    channels, about_channels = _channel_names(variables, count, side)
    about_labels = about_names = ""
    if labels is None:
        labels, about_labels = _entries(variables, name, _LABEL_WORDS, field)
    if names is None:
        names, about_names = _entries(variables, name, _TITLE_WORDS, field)
    if labels is None and not about_labels:
        about_labels = _unclaimed(variables, count)
    notes = {"labels": about_labels, "names": about_names, "channel names": about_channels}
    said = tuple((what, f"No {what} were taken: {note}.") for what, note in notes.items() if note)
    stack = _with_entries(Stack(field.matrices, channel_names=channels), field, labels, names)
    if any(
        "\N{REPLACEMENT CHARACTER}" in "".join(one or ()) for one in (stack.labels, stack.names, channels)
    ):
        said += (("text", _GARBLED),)
    return _without_background(stack._replace(notes=said), field)


def stack_of(values: Any, name: str, labels: Any = None, names: Any = None) -> Stack:
    """As `read_stack`, for the array `values`, which messages call `name`."""
    field = _field_of(values, name)
    return _without_background(_with_entries(Stack(field.matrices), field, labels, names), field)


def with_channel_names(stack: Stack, names: Any) -> Stack:
    """`names` in place of its own."""
    if np.size(names) != (side := stack.matrices.shape[1]):
        raise InputError(f"The matrices have {side} rows, but there are {np.size(names)} channel names.")
    notes = tuple(note for note in stack.notes if note[0] != "channel names")
    return stack._replace(channel_names=_texts(names, side, "channel names"), notes=notes)


def _with_entries(stack: Stack, field: _Field, labels: Any, names: Any) -> Stack:
    count = len(stack.matrices)
    if labels is not None:
        labels = _one_hot(labels, count) or _texts(labels, count, "labels", field.order)
    return stack._replace(
        labels=labels, names=None if names is None else _texts(names, count, "names", field.order)
    )


def _stack_name(variables: Variables, wanted: str | None, file: str) -> str:
    if wanted in variables:
        return str(wanted)
    arrays = {name: one for name, one in variables.items() if isinstance(one, np.ndarray)}
    if wanted is not None:
        arrays = {name: one for name, one in arrays.items() if f".{wanted}." in f".{name}."}
        if not arrays:
            raise InputError(f"{file} has no variable {wanted!r}; it has {', '.join(variables)}.")
    stacks = [name for name, one in arrays.items() if one.ndim >= 3 and one.dtype.kind in "fiuc"]
    square = [name for name in stacks if _layouts(arrays[name])]
    # Recordings and eigenvectors may be square too. What is plainly meant is refused if it is not symmetric.
    likely = [
        name
        for name in square
        if min(map(_asymmetry, _layouts(arrays[name]).values())) < 1e-4
        or _words(name) & (set(_STACK_WORDS) - {"x"})
    ]
    choices = likely or square or stacks or list(arrays or variables)
    if len(choices) > 1:
        choices = [name for name in choices if name.lower().rpartition(".")[2] in _STACK_WORDS]
    if len(choices) != 1:
        held = ", ".join(f"{name} {getattr(one, 'shape', '(not read)')}" for name, one in variables.items())
        raise InputError(
            f"{file} holds {held or 'nothing'}; name the one variable that is a stack of matrices."
        )
    return choices[0]


def _layouts(array: np.ndarray) -> dict[str, np.ndarray]:
    """The views of `array` whose last two axes are equal, by the order that flattens the others."""
    views = {"C": array, "F": np.moveaxis(array, (0, 1), (-2, -1))}
    square = {order: view for order, view in views.items() if view.shape[-1] == view.shape[-2]}
    return {order: view for order, view in square.items() if view.shape[-1] > 1} or square


def _asymmetry(matrices: np.ndarray) -> float:
    """Of the typical one among some from all over the array, so that a few bad ones are refused by row."""
    if not matrices.size:
        return 0.0
    count = matrices[..., 0, 0].size
    some = matrices[
        np.unravel_index(np.linspace(0, count - 1, min(count, 99), dtype=int), matrices.shape[:-2])
    ]
    some = np.nan_to_num(some.real.astype(np.float64), posinf=0, neginf=0)
    some = some[some.any(axis=(1, 2))]
    shares = np.abs(some - some.swapaxes(1, 2)).max(axis=(1, 2)) / np.abs(some).max(axis=(1, 2))
    return float(np.median(shares)) if len(shares) else 0.0


def _field_of(values: Any, name: str) -> _Field:
    is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "fiuc"
    if not is_numeric or values.ndim < 3 or not (layouts := _layouts(values)):
        matrices = as_stack(_real(values) if is_numeric else values, name)
        return _Field(matrices, matrices.shape[:1], "C")
    order: Any = min(layouts, key=lambda one: _asymmetry(layouts[one]))
    view = layouts[order]
    flat = view.reshape(view[..., 0, 0].size, *view.shape[-2:], order=order)
    return _Field(as_stack(_real(flat), name), view.shape[:-2], order)


def _real(array: np.ndarray) -> np.ndarray:
    """A square root or a Fourier transform leaves imaginary parts that are only rounding."""
    if array.dtype.kind != "c" or array.ndim < 2 or not array.size:
        return array
    real, imaginary = (np.abs(part).max(axis=(-2, -1)) for part in (array.real, array.imag))
    return array if (imaginary > np.finfo(real.dtype).eps ** 0.6 * real).any() else array.real


def _without_background(stack: Stack, field: _Field) -> Stack:
    """Outside its mask, a field of tensors holds zeros or NaN."""
    if sum(length > 1 for length in field.shape) < 2:
        return stack
    kept = np.flatnonzero(np.nan_to_num(stack.matrices).any(axis=(1, 2)))
    places = np.transpose(np.unravel_index(kept, field.shape, field.order))
    if not (empty := len(stack.matrices) - len(kept)):
        return stack._replace(places=places)
    labels, names = (texts and [texts[row] for row in kept] for texts in (stack.labels, stack.names))
    note = "matrices", f"{empty:,} places of the field hold only zeros or NaN, and were left out."
    return Stack(stack.matrices[kept], labels, names, stack.channel_names, places, (*stack.notes, note))


def _words(name: str) -> set[str]:
    return set(re.split("[._]", re.sub("(?<=[a-z]{2})(?=[A-Z])", "_", name).lower())) - {
        "onehot",
        "one",
        "hot",
        "oh",
    }


def _named(variables: Variables, stack: str, words: Collection[str]) -> list[str]:
    """Those called one of `words`, perhaps with more of the stack's own name: `y_train` for `X_train`."""
    own = _words(stack)
    found = [name for word in words for name in variables if word in _words(name) <= own | {word}]
    return sorted(found, key=lambda name: -len(_words(name)))


def _entries(
    variables: Variables, stack: str, words: tuple[str, ...], field: _Field
) -> tuple[list[str] | None, str]:
    """One text for each matrix, or else why a variable that seemed meant for it was not used."""
    count, reasons = len(field.matrices), []
    for name in _named(variables, stack, words):
        if isinstance(values := variables[name], Unread):
            reasons.append(f"{name} cannot be read, since {values.reason}")
        elif texts := _one_hot(values, count, variables):
            return texts, ""
        elif (spread := _spread(values, field)) is not None:
            return _texts(spread, count, name, field.order), ""
        elif values.size == count or (name.lower() == words[0] and count not in values.shape):
            del variables[name]
            # Only the first word is surely meant for us, so only that is refused for its length.
            return _texts(values, count, name, field.order), ""
        elif values.size > 1:
            reasons.append(
                f"{name} has the shape {values.shape}, not one entry for each of {count:,} matrices"
            )
    return None, "; ".join(reasons)


def _spread(values: np.ndarray, field: _Field) -> np.ndarray | None:
    """For (trials, bands, p, p) and the like: each trial's entry for all its matrices."""
    if len(field.shape) < 2 or field.shape.count(values.size) != 1 or values.size not in values.shape:
        return None
    along = [length if length == values.size else 1 for length in field.shape]
    return np.broadcast_to(values.reshape(along), field.shape) if values.size > 1 else None


def _unclaimed(variables: Variables, count: int) -> str:
    """Variables under other names that could be labels."""

    def could_be(name: str, one: np.ndarray | Unread) -> bool:
        if isinstance(one, Unread):
            return bool(_LIKE_LABELS.search(name) and not _CHANNELS.fullmatch(name.lower()))
        is_list = one.size == count == max(one.shape, default=0)
        return 1 < len(set(map(_text, one.flat))) <= count // 2 if is_list else bool(_one_hot(one, count))

    alike = [name for name, one in variables.items() if could_be(name, one)]
    return f"if {' or '.join(alike)} holds them, save it as labels, in numbers or plain text" if alike else ""


def _channel_names(variables: Variables, count: int, side: int) -> tuple[list[str] | None, str]:
    """It takes the variable out, since FieldTrip calls it `label`."""
    reason = ""
    for name in [name for name in variables if _CHANNELS.fullmatch(name.lower())]:
        values, is_plain = variables[name], name.lower().rpartition(".")[2] in _LABEL_WORDS + _TITLE_WORDS
        is_plain &= "chanlocs" not in name
        if isinstance(values, Unread):
            reason = reason if is_plain else f"{name} cannot be read, since {values.reason}"
        elif values.size == side and values.dtype.kind in "USO" and not (is_plain and side == count):
            del variables[name]
            return _texts(values, side, name), ""
        elif not is_plain and values.size > 1 and values.size != count and values.dtype.kind in "USO":
            reason = f"{name} has {values.size} entries, and the matrices have {side} rows"
    return None, reason


def _one_hot(values: Any, count: int, variables: Variables | None = None) -> list[str] | None:
    """The number of each row's 1, from 0, or its name if `variables` has one for each column."""
    if not isinstance(values, np.ndarray) or values.ndim != 2 or values.dtype.kind not in "fiub":
        return None
    for rows in (values, values.T) if values.size > count else ():
        if len(rows) == count and np.isin(rows, (0, 1)).all() and rows.sum(axis=1).max() == 1:
            named = (one for name, one in (variables or {}).items() if _CLASS_NAMES.fullmatch(name.lower()))
            fitting = (one for one in named if isinstance(one, np.ndarray) and one.size == rows.shape[1])
            classes = _texts(next(fitting, range(rows.shape[1])), rows.shape[1], "classes")
            return [classes[row.argmax()] if row.any() else "" for row in rows]
    return None


def _texts(values: Any, count: int, what: str, order: Any = "C") -> list[str]:
    flat = np.ravel(values, order)
    if len(flat) != count:
        raise InputError(f"There are {count} matrices but {len(flat)} entries in {what}; give one for each.")
    return [_text(value) for value in flat]


def _text(value: Any) -> str:
    """MATLAB's numbers are floats, its strings are padded, and its cells are arrays."""
    if isinstance(value, np.ndarray):
        return _text(value.flat[0]) if value.size else ""
    if isinstance(value, complex | np.complexfloating) and not value.imag:
        return _text(value.real)
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).strip()
