"""Calibration on a Dask cluster, for data that is too much for one process. It needs `quantiler[dask]`.

statistics = quantiler.dask.calibrate("model.onnx", ["part0.npz", "part1.npz"], client=client)
program = quantiler.compile("model.onnx", statistics=statistics)
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

try:
    import dask
    import distributed
except ImportError as error:
    raise ImportError("quantiler.dask needs Dask; pip install 'quantiler[dask]' gives it") from error

from . import _compile
from ._arguments import Bytes, Progress, ProgressCallback, checked, wrong_type
from ._compile import Arithmetic
from ._errors import Error
from ._model import Model, ModelSource, as_model
from ._options import Initializer, RandomMode, Shapes
from ._statistics import Statistics

__all__ = ["calibrate"]

_PARTS_PER_MERGE = 8


def _is_dask_array(value: object) -> bool:
    return dask.is_dask_collection(value) and isinstance(getattr(type(value), "chunks", None), property)


def _files_in(folder: Path) -> list[Path]:
    """As `quantiler.calibrate` reads a folder: no hidden files, and "2.npy" before "10.npy"."""

    def natural(path: Path) -> tuple[list[tuple[int, int]], str]:
        pieces = re.findall(rb"[0-9]+|.", os.fsencode(path.name), re.DOTALL)
        return [(ord("0"), int(piece)) if piece.isdigit() else (piece[0], 0) for piece in pieces], path.name

    files = (path for path in folder.iterdir() if path.suffix.lower() in (".npy", ".npz") and not path.is_dir())
    return sorted((path for path in files if not path.name.startswith(".")), key=natural)


def _rows_per_sample(array: Any, declared: str, given: Sequence[int] | None) -> int | None:
    """How far along axis 0 each sample reaches, or None if that axis does not count samples."""
    extents = re.search(r"\[(.*?)\]", declared)
    shape = [str(extent) for extent in given] if given is not None else extents[1].split(",") if extents else []
    rank = len(shape) if shape != [""] else 0
    batch = max(int(shape[0]), 1) if rank and shape[0].isdigit() else 1
    if array.ndim == rank + 1:
        return batch if rank and array.shape[1] != batch else 1
    return batch if array.ndim == rank > 0 else None


def _split_arrays(model: Model, arrays: Mapping[str, Any], shapes: Shapes | None) -> list[Any]:
    """Cuts near the first Dask array's chunks, but only between samples."""
    if any(np.isnan(array.shape).any() for array in filter(_is_dask_array, arrays.values())):
        raise Error("the sizes of the Dask array's chunks are unknown; its compute_chunk_sizes() finds them")
    fed = [port for port in model.inputs if isinstance(getattr(arrays.get(port.name), "ndim", None), int)]
    steps = {port.name: _rows_per_sample(arrays[port.name], port.type, (shapes or {}).get(port.name)) for port in fed}
    rows = {name: step for name, step in steps.items() if step}
    counts = {arrays[name].shape[0] / step for name, step in rows.items()}
    lead = next((name for name in rows if _is_dask_array(arrays[name])), None)
    # With state the array is one stream. In the other cases a worker finds what is wrong, if anything, and says so.
    if model.state or lead is None or len(rows) < len(model.inputs) or len(counts) > 1 or min(counts) < 1:
        return [dict(arrays)]
    cuts = sorted({end // rows[lead] for end in itertools.accumulate(arrays[lead].chunks[0], initial=0)})
    return [
        {name: arrays[name][first * step : end * step] for name, step in rows.items()}
        for first, end in itertools.pairwise(cuts)
    ]


def _lazy_shard(item: object) -> object:
    """A loader's batches would all be held here, may share one buffer, and would have their labels read as data."""
    if isinstance(item, str | os.PathLike | distributed.Future) or dask.is_dask_collection(item):
        return item
    expected = "a path, a Delayed or a Future, unless data is a list"
    raise wrong_type("each shard", expected, item, "quantiler.calibrate, or [[batch] for batch in data],")


def _shards_of(model: Model, data: Any, shapes: Shapes | None) -> list[Any]:
    if _is_dask_array(data):
        if len(model.inputs) != 1:
            raise Error(f"a lone array feeds one input; give a dict with {[port.name for port in model.inputs]}")
        return _split_arrays(model, {model.inputs[0].name: data}, shapes)
    if isinstance(data, Mapping) and any(map(_is_dask_array, data.values())):
        return _split_arrays(model, data, shapes)
    if isinstance(data, str | os.PathLike):
        data = _files_in(Path(data)) if Path(data).is_dir() else [data]
    elif isinstance(data, Mapping | distributed.Future) or dask.is_dask_collection(data) or hasattr(data, "dtype"):
        # An array's to_delayed() gives its chunks in an array of objects.
        data = list(data.ravel()) if isinstance(data, np.ndarray) and data.dtype == object else [data]
    elif isinstance(data, Bytes) or not isinstance(data, Iterable):
        raise wrong_type("data", "a folder, a Dask array, a dict of those, or a list of shards", data)
    elif not isinstance(data, list | tuple):
        data = map(_lazy_shard, data)
    # A worker may have another working folder.
    return [os.path.abspath(shard) if isinstance(shard, str | os.PathLike) else shard for shard in data]


def _hold(model: Model) -> Model:
    """A task's result is made again if its worker is lost, which scattered data is not."""
    return model


def _collect(model: Model, shard: Any, index: int, first_sample: int, options: Mapping[str, Any]) -> Statistics:
    try:
        return _compile.calibrate(model, shard, first_sample=first_sample, **options)
    except Error as error:
        raise Error(f"shard {index}: {error}") from None


def _count(part: Statistics) -> int:
    return part.samples


def _merge(parts: Sequence[Statistics | None], shards: str, are_placed: bool) -> Statistics | None:
    """None if the model draws, and the shards did not know their places in the data."""
    usable = [part for part in parts if part and (are_placed or not part.is_positional)]
    try:
        return Statistics.merge(usable) if len(usable) == len(parts) else None
    except Error as error:
        raise Error(f"one of the shards {shards}: {error}") from None


def _merge_as_tree(parts: Sequence[Any], are_placed: bool) -> Any:
    """So that no worker holds more than a few parts."""
    merge = dask.delayed(_merge, pure=False)
    level, shards_per_part = list(parts), 1
    while len(level) > 1:
        merges = []
        for first in range(0, len(level), _PARTS_PER_MERGE):
            end = first + _PARTS_PER_MERGE
            shards = f"{first * shards_per_part} to {min(end * shards_per_part, len(parts)) - 1}"
            merges.append(merge(level[first:end], shards, are_placed))
        level, shards_per_part = merges, shards_per_part * _PARTS_PER_MERGE
    return level[0]


def _compute(
    client: Any, parts: Sequence[Any], are_placed: bool, progress: ProgressCallback | None
) -> tuple[Statistics | None, list[int]]:
    """The merged parts, and the samples in each. Stops at the first error."""
    count = dask.delayed(_count, pure=False)
    merged, *counts = client.compute([_merge_as_tree(parts, are_placed), *map(count, parts)])
    try:
        if progress:
            progress(Progress("calibrating", 0, len(counts)))
        for done, future in enumerate(distributed.as_completed(counts, loop=client.loop), 1):
            future.result()
            if progress:
                progress(Progress("calibrating", done, len(counts)))
        return merged.result(), client.gather(counts)
    finally:
        client.cancel([merged, *counts])


@checked("client")
def calibrate(
    model: ModelSource,
    data: Any,
    *,
    client: distributed.Client | None = None,
    shapes: Shapes | None = None,
    seed: int = 0,
    random: RandomMode = "fresh",
    init_weights: Initializer | None = None,
    arithmetic: Arithmetic = "native",
    progress: ProgressCallback | None = None,
) -> Statistics:
    """Collects statistics on the workers of a cluster, and gives the same bits as `quantiler.calibrate` would.

    Args:
        model: As for `quantiler.load`. It is read here, and sent to the workers.
        data: A folder, whose files are the shards; a Dask array or a dict of those, whose chunks are; or a list of
            shards. A shard is any data that `quantiler.calibrate` takes, or a Delayed or a Future that gives some.
            Workers open the files themselves.
        client: The default is the current one.
        progress: Called here, as each shard is done. An exception from it cancels the rest.

    The other arguments are as in `quantiler.compile`.
    """
    source = as_model(model)
    shards = _shards_of(source, data, shapes)
    if not shards:
        raise Error("the data has no shards")
    try:
        cluster = client or distributed.get_client()
    except ValueError:
        raise Error("there is no Dask client; distributed.Client() starts one on this machine") from None

    options = {"shapes": shapes, "seed": seed, "random": random, "init_weights": init_weights, "arithmetic": arithmetic}
    held = cluster.submit(_hold, source, pure=False)
    collect = dask.delayed(_collect, pure=False)

    def parts_from(first_samples: Iterable[int]) -> list[Any]:
        places = enumerate(zip(shards, first_samples, strict=False))
        return [collect(held, shard, index, first, options) for index, (shard, first) in places]

    merged, counts = _compute(cluster, parts_from(itertools.repeat(0)), False, progress)
    if merged is None:
        # Sample k takes the draws of run k, and only now is it known where each shard starts.
        merged, _ = _compute(cluster, parts_from(itertools.accumulate(counts, initial=0)), True, progress)
    assert merged is not None
    return merged
