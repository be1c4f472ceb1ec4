"""Names a caller's slip where it is made, before it can fail somewhere deep inside."""

import inspect
import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex

from gdl_gui.base.errors import InputError

_MOST_LISTED = 20


class Kind(NamedTuple):
    wording: str
    types: Any


PATH = Kind("a path", str | os.PathLike)
TEXT = Kind("text", str)
WHOLE_NUMBER = Kind("a whole number", SupportsIndex)
NUMBER = Kind("a number", SupportsFloat)
FUNCTION = Kind("a function", Callable)
SEVERAL = Kind("a list or tuple", Iterable)


def require(kind: Kind, **arguments: Any) -> None:
    """Raises InputError unless each argument, given under the name that the caller knows, is of that kind."""
    for name, value in arguments.items():
        if not isinstance(value, kind.types):
            raise InputError(f"{name} must be {kind.wording}, not {type(value).__name__}.")


def require_or_none(kind: Kind, **arguments: Any) -> None:
    require(kind, **{name: value for name, value in arguments.items() if value is not None})


def require_count(**arguments: Any) -> None:
    require(WHOLE_NUMBER, **arguments)
    for name, value in arguments.items():
        if value < 1:
            raise InputError(f"{name} must be at least 1, not {value}.")


def require_range(intensity_range: Any) -> None:
    # An array of any shape passes for a collection and for a number, until it is used as one.
    with suppress(TypeError, OverflowError):
        if len(intensity_range) == 2 and all(math.isfinite(end) for end in intensity_range):
            return
    raise InputError("intensity_range must be two numbers: (low, high).")


def refuse_unknown(options: Mapping[str, Any], *takers: Callable[..., Any]) -> None:
    """For open options, which must be parameters of one of the functions or classes."""
    known = {
        name
        for taker in takers
        for name, one in inspect.signature(taker).parameters.items()
        if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
    }
    for name in options:
        if name not in known:
            raise InputError(f"There is no option {name!r}; {choices_for(name, known)}")


def choices_for(wanted: str, known: Collection[str]) -> str:
    """The end of a sentence that names what there is; of a long list, what is most like `wanted`."""
    if not known:
        return "there are none."
    if len(known) <= _MOST_LISTED:
        return f"choose from {', '.join(map(repr, sorted(known)))}."
    alike = get_close_matches(wanted, known, n=5, cutoff=0)
    return f"the closest of {len(known):,} are {', '.join(map(repr, alike))}."


def paths_among(arguments: Iterable[Any]) -> list[str | os.PathLike[str]]:
    """Each argument is a path, or a list of them."""
    paths: list[Any] = []
    for argument in arguments:
        is_several = isinstance(argument, Iterable) and not isinstance(argument, str)
        paths += argument if is_several else [argument]
    for path in paths:
        require(PATH, folder=path)
    return paths
