"""What all reports share: being made from the library's JSON, and being shown."""

import dataclasses
import html
import json
import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from . import _native

_PAGE_HEIGHT = 720
_LONGEST_IN_REPR = 160


def _keys(kind: Any) -> dict[str, Any]:
    return {each.name: each.type for each in dataclasses.fields(kind) if not each.name.startswith("_")}


def _build(kind: Any, value: Any, path: str, infinite: Mapping[str, float]) -> Any:
    """The JSON value at a path such as "layers.3.", as the type `kind`."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return infinite.get(path[:-1], math.nan if kind is float else None)
    if type(None) in parts:
        return _build(parts[0], value, path, infinite)
    if origin is tuple:
        return tuple(_build(parts[0], item, f"{path}{index}.", infinite) for index, item in enumerate(value))
    if origin is dict:
        return {key: _build(parts[1], item, f"{path}{key}.", infinite) for key, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        keys = _keys(kind)
        return kind(**{key: _build(keys[key], value[key], f"{path}{key}.", infinite) for key in value if key in keys})
    return value


def _entries(record: Any) -> dict[str, Any]:
    entries = record if isinstance(record, dict) else {key: getattr(record, key) for key in _keys(type(record))}
    return {key: value for key, value in entries.items() if value is not None and key != "report_version"}


def _is_table(value: object) -> bool:
    return isinstance(value, tuple) and bool(value) and dataclasses.is_dataclass(value[0])


def printable(text: str) -> str:
    """A name from a model must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return "[" + ", ".join(_cell(item) for item in value) + "]"
    return printable(f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value))


def _table(rows: tuple[Any, ...], indent: str) -> Iterator[str]:
    keys = [key for key in _keys(type(rows[0])) if any(getattr(row, key) is not None for row in rows)]
    cells = [keys, *([_cell(getattr(row, key)) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield indent + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()


def _lines(record: Any, indent: str = "") -> Iterator[str]:
    for key, value in _entries(record).items():
        if _is_table(value):
            yield f"{indent}{_cell(key)}:"
            yield from _table(value, indent + "  ")
        elif isinstance(value, dict) or dataclasses.is_dataclass(value):
            yield f"{indent}{_cell(key)}:"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{_cell(key)}: {_cell(value)}"


def _brief(value: object) -> str:
    text = repr(value)
    if len(text) <= _LONGEST_IN_REPR:
        return text
    return f"<{len(value)} items>" if isinstance(value, tuple | dict) else f"<{type(value).__name__}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """The figures of one call. The keys of the command line's JSON report are its attributes."""

    report_version: int
    _json: str = field(default="", compare=False)

    @classmethod
    def _of(cls, text: str, infinite: Mapping[str, float] | None = None) -> Self:
        report = _build(cls, json.loads(text), "", infinite or {})
        return dataclasses.replace(report, _json=text)

    def to_json(self) -> str:
        """What the command line writes for `--report R.json`. An infinite figure is null there."""
        return self._json

    def to_dict(self) -> dict[str, Any]:
        """That JSON, parsed."""
        return json.loads(self._json)

    def __str__(self) -> str:
        return "\n".join(_lines(self))

    def __repr__(self) -> str:
        entries = ", ".join(f"{key}={_brief(value)}" for key, value in _entries(self).items())
        return f"{type(self).__name__}({entries})"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


class _LazyPage:
    """Gives its text to `str`, and becomes that text when it is pickled or copied."""

    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome

    def __str__(self) -> str:
        return self._outcome.page()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@dataclass(frozen=True, kw_only=True, repr=False)
class PageReport(Report):
    """A report that also has a page with charts, which is made when it is asked for."""

    _page: _LazyPage | str = field(default="", compare=False)

    @classmethod
    def _of_outcome(cls, outcome: _native.Outcome) -> Self:
        return dataclasses.replace(cls._of(outcome.json, outcome.infinite), _page=_LazyPage(outcome))

    def to_html(self) -> str:
        """What the command line writes for `--report R.html`: one page that needs no other file."""
        return str(self._page)

    def _repr_html_(self) -> str:
        # The sandbox keeps the page's styles and scripts away from the notebook.
        return (
            f'<iframe sandbox="allow-scripts" title="Quantiler report" srcdoc="{html.escape(self.to_html())}" '
            f'style="width: 100%; height: {_PAGE_HEIGHT}px; border: 0"></iframe>'
        )
