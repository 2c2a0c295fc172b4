"""Looking at, fingerprinting and comparing models and programs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from . import _native
from ._arguments import conform
from ._errors import Error
from ._model import ModelSource
from ._program import Program, ProgramSource, model_or_program
from .reports import InspectReport


@dataclass(frozen=True)
class Difference:
    """Where two graphs first differ, what each has there, and the nodes that the path leads to, if any."""

    path: str
    first: str
    second: str
    first_node: str
    second_node: str

    def __str__(self) -> str:
        return f"{self.path}: {self.first} against {self.second}"


def _graph(source: ModelSource | ProgramSource) -> _native.Graph:
    return model_or_program(source)._handle.graph()


def inspect(source: ModelSource | ProgramSource) -> InspectReport:
    """The inputs, outputs and ops of a model or a program, and what a run of a program costs."""
    return InspectReport._of(model_or_program(source)._handle.inspect())


def listing(source: ModelSource | ProgramSource, kind: Literal["types", "graph", "dot", "schedule"] = "types") -> str:
    """Text for people, whose form may change in any release.

    "types" gives each value's type, "graph" every node, "dot" a picture for Graphviz, and "schedule" a program's loops,
    transfers, kernel calls and draws.
    """
    loaded = model_or_program(source)
    if conform("kind", kind, str) != "schedule":
        return loaded._handle.graph().listing(kind)
    if not isinstance(loaded, Program):
        raise Error("a model has no schedule; compile it first")
    return loaded._handle.schedule()


def scale_history(source: ModelSource | ProgramSource, value: str) -> str:
    """Text for people: the steps from the value of this name to the node that states its scale."""
    return _graph(source).scale_history(conform("value", value, str))


def structural_hash(source: ModelSource | ProgramSource) -> str:
    """32 hexadecimal digits that depend on the computation, but not on names, node order or the file's format."""
    return _graph(source).digest()


def diff(first: ModelSource | ProgramSource, second: ModelSource | ProgramSource) -> Difference | None:
    """The first structural difference between two graphs, or None if they are equal."""
    found = _graph(first).difference(_graph(second))
    return None if found is None else Difference(*found)
