"""Checks arguments against their annotations, so that a slip is a TypeError that names the argument."""

import functools
import inspect
import json
import numbers
import operator
import os
import reprlib
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec, Protocol, TypeAlias, TypeVar

import numpy as np

from ._errors import Error

FilePath: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_NAMES = {
    bool: "True or False",
    int: "an int",
    float: "a number",
    str: "a str",
    bytes: "bytes",
    type(None): "None",
    os.PathLike: "a path",
    Callable: "a function",
}


@dataclass(frozen=True)
class Progress:
    """How far a long call has come: `done` of `total` steps in `stage`. `total` is 0 if the stage is not counted."""

    stage: str
    done: int
    total: int


ProgressCallback: TypeAlias = Callable[[Progress], object]


class ArrayOfNumbers(Protocol):
    """NumPy's or PyTorch's, which `conform` turns into a list."""

    def tolist(self) -> Any:
        """Its elements."""


class _Mismatch(Exception):
    """A value is not of its annotation's type."""


def wrong_type(name: str, expected: str, value: object, instead: str | None = None) -> TypeError:
    """The error for an argument that is not what `expected` describes. `instead` names what would work."""
    simple = isinstance(value, str | numbers.Number | list | tuple | dict | type | None)
    given = reprlib.repr(value) if simple else type(value).__name__
    return TypeError(f"{name} must be {expected}, not {given}" + (f"; {instead} would work" if instead else ""))


def _is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


def _describe(annotation: Any) -> str:
    kind, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if _is_union(annotation):
        # After "a list, each an int", a last None would read as if an item might be None.
        if any(typing.get_origin(part) in (Sequence, Mapping) for part in parts):
            parts = tuple(part for part in parts if part is not type(None))
        return " or ".join(_describe(part) for part in parts)
    if kind is ArrayOfNumbers:
        return "an array of those"
    if kind is Literal:
        return " or ".join(repr(part) for part in parts)
    if kind is Sequence:
        return f"a list, each {_describe(parts[0])}"
    if kind is Mapping:
        return "a dict" if parts[1] is Any else f"a dict from names to values, each {_describe(parts[1])}"
    return _NAMES.get(kind, f"a {kind.__name__}")


def _plain(value: Any, annotation: Any) -> Any:
    """The value in Python's own types: arrays and tensors become lists, int, float and bool."""
    kind, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation is Any:
        return value
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    is_bool = isinstance(value, bool)
    if _is_union(annotation):
        for part in parts:
            try:
                return _plain(value, part)
            except _Mismatch:
                continue
    elif kind is Literal:
        # The library refuses an unknown word itself, and lists those that would work.
        return _plain(value, type(parts[0]))
    elif kind is bool:
        if is_bool:
            return value
    elif kind is int:
        if isinstance(value, numbers.Integral) and not is_bool:
            return operator.index(value)
    elif kind is float:
        if isinstance(value, numbers.Real) and not is_bool:
            return float(value)
    elif kind is Sequence:
        if isinstance(value, list | tuple | range):
            return [_plain(item, parts[0]) for item in value]
    elif kind is Mapping and parts[1] is not Any:
        if isinstance(value, Mapping):
            return {_plain(key, parts[0]): _plain(item, parts[1]) for key, item in value.items()}
    elif kind is not ArrayOfNumbers and isinstance(value, kind):
        return value
    raise _Mismatch


def _integers_in(value: object) -> Iterable[int]:
    if isinstance(value, int):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _integers_in(item)


def conform(name: str, value: object, annotation: Any) -> Any:
    """The value in plain types, or a TypeError. An int must fit the library's own type."""
    try:
        plain = _plain(value, annotation)
    except _Mismatch:
        raise wrong_type(name, _describe(annotation), value) from None
    least, most = {"seed": (0, 2**64 - 1), "threads": (0, 2**31 - 1), "axis": (0, 2**31 - 1)}.get(
        name, (-(2**63), 2**63 - 1)
    )
    if plain is not value or isinstance(plain, int):
        for number in _integers_in(plain):
            if not least <= number <= most:
                raise Error(f"{name} is {number}; a whole number from {least} to {most} would work")
    return plain


def checked(*unchecked: str) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Makes a function conform its keyword-only arguments, except those named, which it converts itself."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        annotations = {
            name: parameter.annotation
            for name, parameter in inspect.signature(function, eval_str=True).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY and name not in unchecked
        }

        @functools.wraps(function)
        def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            for name in kwargs.keys() & annotations.keys():
                kwargs[name] = conform(name, kwargs[name], annotations[name])
            return function(*args, **kwargs)

        return call

    return decorate


def native_path(name: str, path: object) -> bytes:
    """A path as the system takes it."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, "a path", path)
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise Error(f"{name} is {os.fspath(path)!r}, which is not a path")
    return encoded


def json_text(name: str, value: Mapping[str, Any]) -> str:
    """A dict as JSON. It may hold NumPy's numbers and arrays."""

    def plain(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        if isinstance(item, Mapping):
            return dict(item)
        raise wrong_type(f"each value in {name}", "one that JSON can hold", item)

    try:
        return json.dumps(value, default=plain, allow_nan=False)
    except ValueError as error:
        raise Error(f"{name}: {error}") from None


def path_or_json(name: str, value: object) -> bytes | str:
    """For the options that the library takes as either."""
    if isinstance(value, Mapping):
        return json_text(name, value)
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a str, a path or a dict", value)
    return native_path(name, value)
