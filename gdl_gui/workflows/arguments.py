"""Names a caller's slip where it is made, before it can fail somewhere deep inside."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import wraps
from types import NoneType, UnionType
from typing import Any, SupportsFloat, SupportsIndex, TypeVar, Union, cast, get_args, get_origin

from gdl_gui.base.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_MOST_LISTED = 20
# A parameter's name means the same throughout the API.
_KINDS: list[tuple[str, Any, str]] = [
    ("a path", str | os.PathLike, "path out folder new old name"),
    ("text", str, "label format method measure descriptor density variable"),
    ("a whole number", SupportsIndex, "k page n_atoms n_iter batch_size"),
    ("a number", SupportsFloat, "cutoff coverage shrinkage beta epsilon tuple_size"),
    ("a function", Callable, "progress confirm"),
    ("a list or tuple", Iterable, "relevant irrelevant methods"),
]
_KIND_OF = {name: (wording, kind) for wording, kind, names in _KINDS for name in names.split()}


def checked(function: Function) -> Function:
    """Refuses arguments of the wrong type. None passes where it is annotated, and among open options."""
    parameters = inspect.signature(function).parameters
    positional = [name for name, one in parameters.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
    never_none = {name for name, one in parameters.items() if not _allows_none(one.annotation)}

    @wraps(function)
    def checking(*values: Any, **options: Any) -> Any:
        for name, value in (*zip(positional, values, strict=False), *options.items()):
            if value is not None or name in never_none:
                _check(name, value)
        return function(*values, **options)

    return cast(Function, checking)


def _allows_none(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation)


def with_checked_methods(cls: Class) -> Class:
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, checked(member))
    return cls


def _check(name: str, value: Any) -> None:
    if name in _KIND_OF and not isinstance(value, _KIND_OF[name][1]):
        raise InputError(f"{name} must be {_KIND_OF[name][0]}, not {type(value).__name__}.")
    if name == "intensity_range" and not (isinstance(value, Collection) and len(value) == 2):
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
        _check("folder", path)
    return paths
