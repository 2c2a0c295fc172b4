"""Affine types: what stored integers stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arguments import checked, wrong_type
from ._batches import as_array
from ._errors import Error


def _storage_name(dtype: DTypeLike) -> str:
    """The library's name, such as "u8", for "uint8", "u8" or NumPy's type."""
    if isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.generic)):
        dtype = np.dtype(dtype).name
    if not isinstance(dtype, str):
        raise wrong_type("dtype", "a name such as 'int8', or a NumPy type", dtype)
    found = re.fullmatch(r"(i|u|int|uint)(4|8|16|32)|(i|int)48", dtype)
    if not found:
        raise Error(f"'{dtype}' cannot be the storage of an affine type; int4 to int32 and uint4 to uint32 would work")
    return re.sub(r"(?<=[iu])i?nt", "", dtype)


class TensorAffineType:
    """Says that a stored integer q stands for (q - zero_point) * scale. Immutable.

    With `axis`, `scale` has a value for each index along that axis, and `zero_point` has as many or one. With `block`
    too, that many neighbours along the axis share a scale, and `scale` has the tensor's rank.

    `==` and `hash` are structural. Scales are float32 and compare by their bits, and a type with an axis never equals
    one without.
    """

    __slots__ = ("_handle",)

    @checked()
    def __init__(
        self, dtype: DTypeLike, scale: ArrayLike, zero_point: ArrayLike = 0, *, axis: int | None = None, block: int = 0
    ) -> None:
        scales, zero_points = as_array("scale", scale), as_array("zero_point", zero_point)
        if scales.dtype.kind not in "fiu":
            raise wrong_type("scale", "a number or a list of them", scale)
        if zero_points.dtype.kind not in "iu":
            raise wrong_type("zero_point", "an int or a list of them", zero_point)
        if axis is None and (scales.ndim > 0 or zero_points.ndim > 0 or block != 0):
            raise Error("several scales or zero points, or a block, need the axis that they run along")
        if axis is not None and block == 0 and scales.ndim != 1:
            raise Error(f"an axis needs a list of scales, one for each index; the scale has the shape {scales.shape}")
        if zero_points.size != 1 and zero_points.shape != scales.shape:
            raise Error(f"zero_point has the shape {zero_points.shape}; one, or the scale's {scales.shape}, would work")
        if np.any(zero_points > np.iinfo(np.int64).max):
            raise Error(f"zero point {zero_points.max()} does not fit the storage")
        with np.errstate(over="ignore"):  # The library names an infinite scale.
            rounded = scales.astype(np.float32).ravel().tolist()
        self._handle = _native.Affine.make(
            _storage_name(dtype), rounded, zero_points.ravel().tolist(), axis, block, scales.shape
        )

    @classmethod
    def _of(cls, native: _native.Affine) -> Self:
        made = cls.__new__(cls)
        made._handle = native
        return made

    @property
    def dtype(self) -> str:
        """The type of the stored integers, such as "int8" or "uint4"."""
        storage = self._handle.storage()
        return ("int" if storage[0] == "i" else "uint") + storage[1:]

    @property
    def axis(self) -> int | None:
        """The axis along which the scales run, or None for one scale."""
        return self._handle.axis()

    @property
    def block(self) -> int:
        """How many neighbours along the axis share a scale, or 0 without blocks."""
        return self._handle.block()

    @property
    def scale(self) -> float:
        """The scale of all elements. Raises Error if they differ."""
        return self._handle.scale()

    @property
    def zero_point(self) -> int:
        """The zero point of all elements. Raises Error if they differ."""
        return self._handle.zero_point()

    @property
    def scales(self) -> NDArray[np.float32]:
        """A copy of every scale. It has rank 0 without an axis."""
        return np.array(self._handle.scales(), np.float32).reshape(self._handle.grid())

    @property
    def zero_points(self) -> NDArray[np.int64]:
        """A copy of every zero point, in the shape of `scales`."""
        return np.array(self._handle.zero_points(), np.int64).reshape(self._handle.grid())

    def __eq__(self, other: object) -> bool:
        return self._handle.equals(other._handle) if isinstance(other, TensorAffineType) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._handle.digest())

    def __str__(self) -> str:
        return self._handle.text()

    def __repr__(self) -> str:
        axis = "" if self.axis is None else f", axis={self.axis}"
        block = f", block={self.block}" if self.block else ""
        return f"TensorAffineType({self.dtype!r}, {self.scales.tolist()}, {self.zero_points.tolist()}{axis}{block})"

    def __getstate__(self) -> tuple[Any, ...]:
        native = self._handle
        return native.storage(), native.scales(), native.zero_points(), native.axis(), native.block(), native.grid()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._handle = _native.Affine.make(*state)


class TupleAffineType(Sequence[TensorAffineType]):
    """The affine types of a value with several results, in order. Immutable, with structural `==` and `hash`."""

    __slots__ = ("_types",)

    def __init__(self, types: Iterable[TensorAffineType]) -> None:
        if not isinstance(types, Iterable):
            raise wrong_type("types", "a list of TensorAffineType", types)
        self._types = tuple(types)
        for element in self._types:
            if not isinstance(element, TensorAffineType):
                raise wrong_type("each of types", "a TensorAffineType", element)

    @overload
    def __getitem__(self, index: int) -> TensorAffineType: ...
    @overload
    def __getitem__(self, index: slice) -> TupleAffineType: ...
    def __getitem__(self, index: int | slice) -> TensorAffineType | TupleAffineType:
        return TupleAffineType(self._types[index]) if isinstance(index, slice) else self._types[index]

    def __len__(self) -> int:
        return len(self._types)

    def __eq__(self, other: object) -> bool:
        return self._types == other._types if isinstance(other, TupleAffineType) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._types)

    def __repr__(self) -> str:
        return f"TupleAffineType({list(self._types)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return TupleAffineType, (self._types,)
