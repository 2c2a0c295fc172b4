"""Compiled programs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from . import _native
from ._affine import TensorAffineType
from ._arguments import Bytes, FilePath, native_path, wrong_type
from ._errors import Error
from ._model import Model, ModelSource, load
from ._record import printable
from .reports import CompileReport


@dataclass(frozen=True)
class TensorSpec:
    """An input, an output or a state of a program. `affine` says what its integers stand for, if they are codes."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    affine: TensorAffineType | None


def _specs(described: Iterable[tuple[str, str, list[int], _native.Affine | None]]) -> tuple[TensorSpec, ...]:
    return tuple(
        TensorSpec(name, np.dtype(dtype), tuple(shape), None if affine is None else TensorAffineType._of(affine))
        for name, dtype, shape, affine in described
    )


class Program:
    """A compiled program, from `compile` or `Program.load`. Immutable, picklable, and safe to share between threads."""

    __slots__ = ("_handle", "_report")
    _handle: _native.Program
    _report: CompileReport | None

    def __init__(self, *_: object) -> None:
        raise TypeError("a Program comes from quantiler.compile or quantiler.Program.load")

    @classmethod
    def _of(cls, native: _native.Program, report: CompileReport | None = None) -> Self:
        program = cls.__new__(cls)
        program._handle, program._report = native, report
        return program

    @classmethod
    def load(cls, source: FilePath | Bytes) -> Self:
        """Reads a .qtp file, or its bytes."""
        if isinstance(source, Bytes):
            return cls._of(_native.Program.from_bytes(bytes(source)))
        return cls._of(_native.Program.load(native_path("source", source)))

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        """What one run takes, in order. State is not among them."""
        return _specs(self._handle.inputs())

    @property
    def outputs(self) -> tuple[TensorSpec, ...]:
        """What one run gives, in order."""
        return _specs(self._handle.outputs())

    @property
    def state(self) -> tuple[TensorSpec, ...]:
        """What the program keeps from one run to the next."""
        return _specs(self._handle.state())

    @property
    def target(self) -> str:
        """The name of the target that it was tiled for."""
        return self._handle.target()

    @property
    def report(self) -> CompileReport:
        """What `compile` found. A .qtp file does not hold it, so a loaded program has no such attribute."""
        if self._report is None:
            raise AttributeError("only a program from quantiler.compile has a report; quantiler.inspect describes any")
        return self._report

    def save(self, path: FilePath) -> None:
        """Writes a .qtp file atomically."""
        encoded = native_path("path", path)
        if encoded.lower().endswith((b".c", b".onnx", b".tflite", b".tosa")):
            raise Error(f"{os.fsdecode(encoded)}: save writes a .qtp file; quantiler.export writes this format")
        self._handle.save(encoded)

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return self._handle.to_bytes()

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{spec.name}: {spec.dtype}{list(spec.shape)}" for spec in specs)
            for specs in (self.inputs, self.outputs)
        )
        return printable(f"<quantiler.Program for {self.target} ({inputs}) -> ({outputs})>")

    def _repr_html_(self) -> str | None:
        return None if self._report is None else self._report._repr_html_()

    def __getstate__(self) -> tuple[bytes, CompileReport | None]:
        return self.to_bytes(), self._report

    def __setstate__(self, state: tuple[bytes, CompileReport | None]) -> None:
        stored, self._report = state
        self._handle = _native.Program.from_bytes(stored)


ProgramSource: TypeAlias = Program | FilePath | Bytes


def as_program(source: object) -> Program:
    """The program, read if need be."""
    if isinstance(source, Program):
        return source
    if isinstance(source, str | os.PathLike | Bytes):
        return Program.load(source)
    raise wrong_type("program", "a quantiler.Program, or the path or the bytes of a .qtp file", source)


def model_or_program(source: ModelSource | ProgramSource) -> Model | Program:
    """A file is told by its extension, and bytes by how they start."""
    if isinstance(source, Model | Program):
        return source
    if isinstance(source, str | os.PathLike) and os.fsdecode(source).lower().endswith(".qtp"):
        return Program.load(source)
    if isinstance(source, Bytes) and _native.is_program(bytes(source)):
        return Program.load(source)
    return load(source)
