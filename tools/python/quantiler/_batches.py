"""Tells arrays, batches and iterables of batches apart, in the forms that Python has them."""

import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arguments import Bytes, wrong_type
from ._errors import Error

Arrays: TypeAlias = dict[str, NDArray[Any]]

LABELS = "labels"

_READY_TYPES = frozenset(np.dtype(code) for code in "?bBhHiIqQefd")
_DATA_FORMS = "a path, an array, a dict of arrays, or an iterable of batches"
_BATCH_FORMS = "an array, a dict of arrays, or a tuple of arrays"


def _off_device(tensor: Any) -> Any:
    """PyTorch gives NumPy no tensor that has a gradient, is on a device, or has a type that NumPy lacks."""
    tensor = tensor.detach().cpu()
    return tensor.float() if str(getattr(tensor, "dtype", "")).startswith(("torch.bfloat", "torch.float8")) else tensor


def as_array(name: str, value: Any) -> NDArray[Any]:
    """Contiguous and in the host's byte order. It is copied only if it has to be."""
    if type(value) is np.ndarray and value.dtype in _READY_TYPES and value.flags.c_contiguous and value.flags.aligned:
        return value
    if isinstance(value, list | tuple) and value and all(hasattr(row, "__array__") for row in value):
        value = [as_array(name, row) for row in value]
    elif hasattr(value, "detach") and hasattr(value, "cpu"):
        value = _off_device(value)
    try:
        array = np.asarray(value)
    except ValueError:
        if not isinstance(value, list | tuple):
            raise
        raise Error(f"{name} is not one array, as its items differ in shape") from None
    if array.dtype.name.startswith(("bfloat", "float8")):
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        expected = "an array of bool, integers, or float16 to float64"
        if isinstance(value, np.ndarray):
            raise TypeError(f"{name} must be {expected}, not one of {array.dtype}")
        raise wrong_type(name, expected, value)
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def is_array(value: object) -> bool:
    """Nested lists of numbers are one array. A list of arrays is not, nor a row beside its label."""
    if hasattr(value, "__array__"):
        return True
    while isinstance(value, list | tuple) and value:
        if isinstance(value[0], list | tuple) and not isinstance(value[-1], list | tuple):
            return False
        value = value[0]
    return isinstance(value, numbers.Number | np.bool_)


def _holds_arrays(value: object) -> bool:
    return isinstance(value, list | tuple) and all(hasattr(item, "__array__") for item in value)


def _from_dict(name: str, batch: Mapping[Any, Any], inputs: Sequence[str]) -> Arrays:
    wanted = [key for key in batch if key in inputs or len(batch) == 1]
    # The library lists the other names if it misses one.
    others = {str(key): np.empty(0) for key in batch}
    return others | {str(key): as_array(f"{name}[{key!r}]", batch[key]) for key in wanted}


def _layout(item: Any) -> object:
    """What the samples of one data set have in common."""
    if isinstance(item, Mapping):
        return set(item)
    parts = item if isinstance(item, list | tuple) else [item]
    return type(item), [(getattr(part, "shape", None), getattr(part, "dtype", type(part))) for part in parts]


def _refuse_loose_samples(name: str, items: Sequence[Any], fed: int) -> None:
    """A loader that does not collate gives a list of samples, of which all but the first would pass for labels."""
    if items and isinstance(items[0], Mapping):
        most = 1
    elif items and (fed == 1 or _holds_arrays(items[0])):
        most = fed + 1  # An autoencoder's target is like its input.
    else:
        return
    if len(items) > most and all(_layout(item) == _layout(items[0]) for item in items):
        raise Error(
            f"{name} has {len(items)} items that look alike, and most would be ignored as labels; "
            "stack the samples into one array for each input, or give the inputs alone"
        )


def _from_items(name: str, items: Sequence[Any], inputs: Sequence[str]) -> Arrays:
    """Inputs in order, or all in the first item, and then labels or whatever else."""
    fed = len(inputs) - (len(inputs) > 1 and inputs[-1] == LABELS)
    _refuse_loose_samples(name, items, fed)
    if items and isinstance(items[0], Mapping):
        return _from_dict(name, {**dict(zip([LABELS], items[1:], strict=False)), **items[0]}, inputs)
    is_grouped = fed > 1 and bool(items) and _holds_arrays(items[0]) and len(items[0]) == fed
    # If each item holds arrays, those are the rows of one input.
    if is_grouped and (len(items) < fed or not all(map(_holds_arrays, items[:fed]))):
        items = [*items[0], *items[1:]]
    if len(items) < len(inputs):
        raise Error(f"{name} has {len(items)} of the {len(inputs)} arrays needed: {', '.join(map(repr, inputs))}")
    return {key: as_array(f"{key!r} in {name}", item) for key, item in zip(inputs, items, strict=False)}


def as_batch(name: str, batch: object, inputs: Sequence[str]) -> Arrays:
    """One batch by input name. What else it holds, such as labels, is not converted."""
    if isinstance(batch, Mapping):
        return _from_dict(name, batch, inputs)
    if is_array(batch) and not (isinstance(batch, tuple) and len(inputs) > 1):
        return _from_items(name, [batch], inputs)
    if not isinstance(batch, list | tuple):
        raise wrong_type(name, _BATCH_FORMS, batch, "the path of their folder" if _is_path(batch) else None)
    return _from_items(name, batch, inputs)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.fsdecode(value).lower().endswith((".npy", ".npz"))


def is_one_batch(data: object, inputs: Sequence[str]) -> bool:
    """Otherwise it is an iterable of batches, or no data at all."""
    if isinstance(data, Mapping) or is_array(data):
        return True
    # Any other tuple holds batches, of which none may be dropped as a label would be.
    return isinstance(data, tuple) and len(data) == len(inputs) and all(is_array(item) for item in data)


def batches_of(name: str, data: Any, inputs: Sequence[str]) -> Iterator[Arrays]:
    """The batches of an iterable. Each is valid only until the next is taken."""
    if isinstance(data, Bytes) or not (hasattr(data, "__iter__") or hasattr(data, "__getitem__")):
        raise wrong_type(name, _DATA_FORMS, data, "the result of calling it" if callable(data) else None)
    if hasattr(data, "__len__") and not hasattr(data, "__iter__"):
        # A data set need not raise IndexError past its end.
        data = map(data.__getitem__, range(len(data)))
    return (as_batch(f"batch {index} of {name}", batch, inputs) for index, batch in enumerate(data))


def refuse_shuffled(name: str, data: object, reason: str) -> None:
    """Raises Error for a loader like PyTorch's that shuffles, where `reason` says why the order matters."""
    for holder in (data, getattr(data, "batch_sampler", None)):
        sampler = getattr(holder, "sampler", None)
        is_random = any(kind.__name__.endswith("RandomSampler") for kind in type(sampler).__mro__)
        if is_random or getattr(sampler, "shuffle", None) is True:
            raise Error(f"{name} is a loader that shuffles, but {reason}; shuffle=False would work")
