"""The options that several calls share, and their way to the native module."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, SupportsFloat, TypeAlias

import numpy as np

from . import _native
from ._arguments import Progress, path_or_json, wrong_type
from ._batches import LABELS, Arrays, refuse_shuffled
from ._data import native_data

Shapes: TypeAlias = Mapping[str, Sequence[int]]
RandomMode: TypeAlias = Literal["fresh", "fixed", "folded"]
Initializer: TypeAlias = Literal["uniform", "xavier", "he"]
Engine: TypeAlias = Literal["cpu", "sim", "reference"]
Metric: TypeAlias = Callable[[Arrays], SupportsFloat]


def input_names(graph: _native.Graph) -> list[str]:
    """Those that data must feed."""
    return [name for name, _ in graph.inputs()]


def in_order(outputs: Arrays, graph: _native.Graph) -> Arrays:
    """The library sorts outputs by name. This gives them in the graph's order."""
    return {name: outputs[name] for name, _ in graph.outputs()}


def _scoring(metric: Metric, graph: _native.Graph) -> Callable[[Arrays], float]:
    def score(outputs: Arrays) -> float:
        value = metric(in_order(outputs, graph))
        if not isinstance(value, SupportsFloat) or isinstance(value, str | complex | np.complexfloating):
            raise wrong_type("what the metric returns", "a number", value)
        if shape := tuple(getattr(value, "shape", ())):
            raise TypeError(f"what the metric returns must be a number, not an array of the shape {shape}")
        return float(value)

    return score


@contextlib.contextmanager
def native_options(arguments: Mapping[str, Any], graph: _native.Graph) -> Iterator[dict[str, Any]]:
    """A call's checked arguments by name, with data, documents and callbacks as the native module takes them."""
    options = dict(arguments)
    if (progress := options.get("progress")) is not None:
        options["progress"] = lambda *step: progress(Progress(*step))
    if options.get("metric") is not None:
        measured = "data" if options.get("metric_data") is None else "metric_data"
        refuse_shuffled(measured, options[measured], "the metric gets the outputs in the order of the samples")
        options["metric"] = _scoring(options["metric"], graph)
    for name in ("target", "overrides"):
        if options.get(name) is not None:
            options[name] = path_or_json(name, options[name])
    for name in ("scratchpad", "ram", "flash"):
        if options.get(name) is not None:
            options[name] = str(options[name])
    with contextlib.ExitStack() as cleanup:
        read = functools.partial(native_data, cleanup=cleanup, progress=progress)
        if options.get("labels") is True:
            options["data"] = options["labels"] = read("data", options["data"], [*input_names(graph), LABELS])
        else:
            for name in ("data", "metric_data", "self_test", "labels"):
                if name in options:
                    options[name] = read(name, options[name], [LABELS] if name == "labels" else input_names(graph))
        yield options
