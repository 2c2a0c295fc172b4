"""Samples in the forms that Python has them, as the numbered batches that the library reads."""

import numbers
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Bytes, FilePath, native_path, wrong_type
from ._errors import Error

Arrays: TypeAlias = dict[str, NDArray[Any]]
Data: TypeAlias = FilePath | ArrayLike | Mapping[str, Any] | Iterable[Any]
NativeData: TypeAlias = bytes | tuple[int, Callable[[int], Arrays]] | None

# Batches that can be read only once wait in memory up to this size, and past it in a temporary file.
MEMORY_BYTES = 32 << 20

_READY_TYPES = frozenset(np.dtype(code) for code in "?bBhHiIqQefd")
_DATA_FORMS = "a path, an array, a dict of arrays, or an iterable of batches"
_BATCH_FORMS = "an array, a dict of arrays, or a tuple of arrays"


def as_array(name: str, value: Any) -> NDArray[Any]:
    """Contiguous and in the host's byte order. It is copied only if it has to be."""
    if type(value) is np.ndarray and value.dtype in _READY_TYPES and value.flags.c_contiguous and value.flags.aligned:
        return value
    if hasattr(value, "detach") and hasattr(value, "cpu"):
        value = value.detach().cpu()  # PyTorch gives NumPy no tensor that has a gradient or is on a device.
    array = np.asarray(value)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        expected = "an array of bool, integers, or float16 to float64"
        if isinstance(value, np.ndarray):
            raise TypeError(f"{name} must be {expected}, not one of {array.dtype}")
        raise wrong_type(name, expected, value)
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def _is_array(value: object) -> bool:
    """Nested lists of numbers are one array. A list of arrays is not."""
    if hasattr(value, "__array__"):
        return True
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, numbers.Number | np.bool_)


def as_batch(name: str, batch: object, inputs: Sequence[str]) -> Arrays:
    """One batch by input name. What else it holds, such as labels, is not converted."""
    if isinstance(batch, Mapping):
        wanted = [key for key in batch if key in inputs or len(batch) == 1]
        # The library lists the other names if it misses one.
        others = {str(key): np.empty(0) for key in batch}
        return others | {str(key): as_array(f"{name}[{key!r}]", batch[key]) for key in wanted}
    if isinstance(batch, tuple) and len(inputs) > 1:
        items: Sequence[object] = batch
    elif _is_array(batch):
        items = [batch]
    elif isinstance(batch, list | tuple):
        items = batch
    else:
        raise wrong_type(name, _BATCH_FORMS, batch)
    if items and isinstance(items[0], Mapping):
        return as_batch(name, {**items[0], **dict(zip(["labels"], items[1:], strict=False))}, inputs)
    if len(items) < len(inputs):
        raise Error(f"{name} has {len(items)} of the {len(inputs)} arrays needed: {', '.join(map(repr, inputs))}")
    return {key: as_array(name, item) for key, item in zip(inputs, items, strict=False)}


def _is_one_batch(data: object, inputs: Sequence[str]) -> bool:
    if isinstance(data, Mapping) or _is_array(data):
        return True
    # Any other tuple holds batches, of which none may be dropped as a label would be.
    return isinstance(data, tuple) and len(data) == len(inputs) and all(_is_array(item) for item in data)


def batches_of(data: Any, inputs: Sequence[str], name: str = "data") -> Iterator[Arrays]:
    """The batches of any data but a path. Each is valid only until the next is taken."""
    if _is_one_batch(data, inputs):
        return iter([as_batch(name, data, inputs)])
    if isinstance(data, str | Bytes) or not (isinstance(data, Iterable) or hasattr(data, "__getitem__")):
        raise wrong_type(name, _DATA_FORMS, data)
    return (as_batch(f"batch {index} of {name}", batch, inputs) for index, batch in enumerate(data))


class _Spool:
    """Keeps batches, so that they can be counted and read again in the same order."""

    def __init__(self, batches: Iterable[Arrays], cleanup: ExitStack) -> None:
        self._file = cleanup.enter_context(tempfile.SpooledTemporaryFile(MEMORY_BYTES))  # noqa: SIM115
        self.places = [{key: self._write(array) for key, array in batch.items()} for batch in batches]

    def _write(self, array: NDArray[Any]) -> tuple[int, np.dtype[Any], tuple[int, ...]]:
        offset = self._file.tell()
        self._file.write(array.reshape(-1).view(np.uint8).data)
        return offset, array.dtype, array.shape

    def read(self, index: int) -> Arrays:
        """A copy of one batch."""
        batch = {}
        for key, (offset, dtype, shape) in self.places[index].items():
            batch[key] = np.empty(shape, dtype)
            self._file.seek(offset)
            self._file.readinto(batch[key].reshape(-1).view(np.uint8).data)
        return batch


def native_data(name: str, data: Data | None, inputs: Sequence[str], cleanup: ExitStack) -> NativeData:
    """What the native module takes. It is valid until `cleanup` closes."""
    if data is None:
        return None
    if isinstance(data, str | os.PathLike):
        return native_path(name, data)
    if _is_one_batch(data, inputs):
        batch = as_batch(name, data, inputs)
        return 1, lambda _: batch
    if isinstance(data, list | tuple) and data:
        listed = tuple(data)
        return len(listed), lambda index: as_batch(f"batch {index} of {name}", listed[index], inputs)
    spool = _Spool(batches_of(data, inputs, name), cleanup)
    if not spool.places:
        raise Error(f"{name} holds no samples; an iterator gives its batches only once")
    return len(spool.places), spool.read
