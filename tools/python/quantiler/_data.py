"""Data as the numbered batches that the library reads."""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import FilePath, Progress, ProgressCallback, native_path
from ._batches import Arrays, as_batch, batches_of, is_array, is_one_batch
from ._errors import Error


class Indexed(Protocol):
    """Such as PyTorch's Dataset, which has no `__iter__`."""

    def __getitem__(self, index: int, /) -> Any: ...


Data: TypeAlias = FilePath | ArrayLike | Mapping[str, Any] | Iterable[Any] | Indexed
NativeData: TypeAlias = bytes | tuple[int, Callable[[int], Arrays]] | None

# Batches that can be read only once wait in memory up to this size, and past it in a temporary file.
MEMORY_BYTES = 32 << 20
MOST_BATCHES = 1_000_000

_TAKE_SOME = "if it has no end, itertools.islice takes its first batches"


class _Spool:
    """Keeps batches, so that they can be counted and read again in the same order."""

    def __init__(self, name: str, cleanup: contextlib.ExitStack) -> None:
        self._name = name
        self._file = cleanup.enter_context(tempfile.SpooledTemporaryFile(MEMORY_BYTES))  # noqa: SIM115
        self._most_bytes: int | None = None
        self.places: list[dict[str, tuple[int, np.dtype[Any], tuple[int, ...]]]] = []

    def add(self, batch: Arrays) -> None:
        """Raises Error before an endless iterator fills the memory or the disk."""
        if len(self.places) == MOST_BATCHES:
            raise Error(f"{self._name} gives more than {MOST_BATCHES} batches; {_TAKE_SOME}, or else make them larger")
        try:
            self.places.append({key: self._write(array) for key, array in batch.items()})
        except OSError as error:
            raise Error(f"cannot keep {self._name} in a temporary file under TMPDIR: {error.strerror}") from None

    def _write(self, array: NDArray[Any]) -> tuple[int, np.dtype[Any], tuple[int, ...]]:
        offset = self._file.tell()
        if offset + array.nbytes > MEMORY_BYTES:
            folder = tempfile.gettempdir()
            self._most_bytes = self._most_bytes or shutil.disk_usage(folder).free // 2
            if offset + array.nbytes > self._most_bytes:
                raise Error(
                    f"{self._name} gives more than {self._most_bytes} bytes, half of what is free in {folder}; "
                    f"{_TAKE_SOME}, or else set TMPDIR to a larger disk"
                )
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


@contextlib.contextmanager
def _read_as_batches(name: str) -> Iterator[None]:
    """For arrays in a list, which may have been meant as one batch, as `next(iter(loader))` gives."""
    try:
        yield
    except Error as error:
        if re.search(r"\bbatch \d", str(error)):
            error.add_note(f"Each array in {name} is read as a batch. If they are the parts of one, give [{name}].")
        raise


def native_data(
    name: str,
    data: Data | None,
    inputs: Sequence[str],
    cleanup: contextlib.ExitStack,
    progress: ProgressCallback | None,
) -> NativeData:
    """What the native module takes. It is valid until `cleanup` closes."""
    if data is None:
        return None
    if isinstance(data, str | os.PathLike):
        return native_path(name, data)
    if is_one_batch(data, inputs):
        batch = as_batch(name, data, inputs)
        return 1, lambda _: batch
    if isinstance(data, list | tuple) and data:
        listed = tuple(data)
        if len(listed) > 1 and all(map(is_array, listed)):
            cleanup.enter_context(_read_as_batches(name))
        return len(listed), lambda index: as_batch(f"batch {index} of {name}", listed[index], inputs)
    if isinstance(data, itertools.cycle):
        raise Error(f"{name} has no end; give what it cycles over")
    spool = _Spool(name, cleanup)
    for batch in batches_of(name, data, inputs):
        spool.add(batch)
        if progress is not None:
            progress(Progress("reading", len(spool.places), 0))
    if not spool.places:
        raise Error(f"{name} holds no samples; an iterator gives its batches only once")
    return len(spool.places), spool.read
