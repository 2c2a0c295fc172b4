"""The options that several calls share, and their way to the native module."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, SupportsFloat, TypeAlias

from . import _native
from ._arguments import Progress, path_or_json, wrong_type
from ._data import Arrays, native_data

Shapes: TypeAlias = Mapping[str, Sequence[int]]
RandomMode: TypeAlias = Literal["fresh", "fixed", "folded"]
Initializer: TypeAlias = Literal["uniform", "xavier", "he"]
Engine: TypeAlias = Literal["cpu", "sim", "reference"]
Metric: TypeAlias = Callable[[Arrays], SupportsFloat]
ProgressCallback: TypeAlias = Callable[[Progress], object]


def input_names(graph: _native.Graph) -> list[str]:
    """Those that data must feed."""
    return [name for name, _ in graph.inputs()]


def in_order(outputs: Arrays, graph: _native.Graph) -> Arrays:
    """The library sorts outputs by name. This gives them in the graph's order."""
    return {name: outputs[name] for name, _ in graph.outputs()}


def _scoring(metric: Metric, graph: _native.Graph) -> Callable[[Arrays], float]:
    def score(outputs: Arrays) -> float:
        value = metric(in_order(outputs, graph))
        if not isinstance(value, SupportsFloat):
            raise wrong_type("what the metric returns", "a number", value)
        return float(value)

    return score


@contextlib.contextmanager
def native_options(arguments: Mapping[str, Any], graph: _native.Graph) -> Iterator[dict[str, Any]]:
    """A call's checked arguments by name, with data, documents and callbacks as the native module takes them."""
    options = dict(arguments)
    if (progress := options.get("progress")) is not None:
        options["progress"] = lambda *step: progress(Progress(*step))
    if options.get("metric") is not None:
        options["metric"] = _scoring(options["metric"], graph)
    for name in ("target", "overrides"):
        if options.get(name) is not None:
            options[name] = path_or_json(name, options[name])
    for name in ("scratchpad", "ram", "flash"):
        if options.get(name) is not None:
            options[name] = str(options[name])
    with contextlib.ExitStack() as cleanup:
        for name in ("data", "metric_data", "self_test"):
            if name in options:
                options[name] = native_data(name, options[name], input_names(graph), cleanup)
        yield options
