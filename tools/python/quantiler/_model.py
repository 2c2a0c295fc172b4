"""Source models, and the ways to give one."""

from __future__ import annotations

import contextlib
import os
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, TypeAlias

from . import _native
from ._arguments import ArrayOfNumbers, Bytes, FilePath, checked, conform, native_path, wrong_type
from ._errors import Error
from ._record import printable
from .reports import OptimizeReport, Port


class ModelProto(Protocol):
    """An `onnx.ModelProto`, so that the package need not import onnx."""

    def SerializeToString(self) -> bytes:
        """The bytes of its file."""


@dataclass(frozen=True, kw_only=True)
class SensorInput:
    """An input that takes a sensor's bytes. The model's channel c is (byte[channel_order[c]] - mean[c]) * scale[c].

    `name` may be left out if the model has one input. With `interleaved`, the bytes are NHWC where the model has NCHW.
    """

    name: str | None = None
    mean: float | Sequence[float] | ArrayOfNumbers = ()
    scale: float | Sequence[float] | ArrayOfNumbers = ()
    channel_order: Sequence[int] | ArrayOfNumbers = ()
    interleaved: bool = False


class Model:
    """A source model, from `load` or `optimize`. Immutable, picklable, and safe to share between threads."""

    __slots__ = ("_handle", "_report")
    _handle: _native.Model
    _report: OptimizeReport | None

    def __init__(self, *_: object) -> None:
        raise TypeError("a Model comes from quantiler.load")

    @classmethod
    def _of(cls, native: _native.Model, report: OptimizeReport | None = None) -> Self:
        model = cls.__new__(cls)
        model._handle, model._report = native, report
        return model

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs that data must feed, in order. State is not among them."""
        return tuple(Port(name=name, type=text) for name, text in self._handle.graph().inputs())

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs, in order."""
        return tuple(Port(name=name, type=text) for name, text in self._handle.graph().outputs())

    @property
    def state(self) -> tuple[Port, ...]:
        """The inputs that the model feeds by itself, from one run to the next."""
        return tuple(Port(name=name, type=text) for name, text in self._handle.graph().state())

    @property
    def report(self) -> OptimizeReport:
        """What `optimize` changed. A model from `load` has no such attribute."""
        if self._report is None:
            raise AttributeError("only a model from quantiler.optimize has a report; quantiler.inspect describes any")
        return self._report

    def save(self, path: FilePath) -> None:
        """Writes the format that the extension names, atomically: .onnx, .qir or .json."""
        self._handle.save(native_path("path", path))

    def to_bytes(self, format: Literal["onnx", "qir", "json"] = "onnx") -> bytes:
        """What `save` would write. ONNX has its weights inside, so `onnx.load_from_string` reads it."""
        return self._handle.to_bytes(conform("format", format, str))

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(f"{p.name}: {p.type}" for p in ports) for ports in (self.inputs, self.outputs))
        return printable(f"<quantiler.Model ({inputs}) -> ({outputs})>")

    def __getstate__(self) -> tuple[bytes, str, OptimizeReport | None]:
        return self._handle.pack(), self._handle.name(), self._report

    def __setstate__(self, state: tuple[bytes, str, OptimizeReport | None]) -> None:
        packed, name, self._report = state
        self._handle = _native.Model.unpack(packed, name)


ModelSource: TypeAlias = Model | FilePath | Bytes | ModelProto

# What to give in place of an object with this attribute.
_NEAR_MODELS = {
    "model_proto": "its model_proto",
    "state_dict": "the file that torch.onnx.export writes of it",
    "getvalue": "its getvalue()",
    "read": "its path, or the bytes of its read()",
}


def name_and_bytes(source: object) -> tuple[bytes, bytes | None]:
    """A model's path, or else a name for messages and its bytes."""
    if isinstance(source, str | os.PathLike):
        return native_path("model", source), None
    if isinstance(source, Bytes):
        return b"<model>", bytes(source)
    if hasattr(source, "SerializeToString") and hasattr(source, "graph"):
        return b"<model>", source.SerializeToString()
    instead = next((advice for trait, advice in _NEAR_MODELS.items() if hasattr(source, trait)), None)
    raise wrong_type("model", "a path, bytes, an onnx.ModelProto or a quantiler.Model", source, instead)


@contextlib.contextmanager
def about_external_data() -> Iterator[None]:
    """PyTorch's default exporter keeps the weights in a second file, which bytes cannot lead to."""
    try:
        yield
    except Error as error:
        if "must be read from its folder" in str(error):
            error.add_note("Give the model's path, or what onnx.load(path) gives, which has the data inside.")
        raise


def _sensor_options(sensor: SensorInput) -> dict[str, Any]:
    fields = typing.get_type_hints(SensorInput)
    options = {name: conform(f"sensor.{name}", getattr(sensor, name), kind) for name, kind in fields.items()}
    return {name: [value] if isinstance(value, float) else value for name, value in options.items()}


@checked()
def load(
    model: ModelSource,
    *,
    cut_at: str | Sequence[str] = (),
    sensor: SensorInput | None = None,
    state: Mapping[str, str] | None = None,
    keep_variables: bool = False,
) -> Model:
    """Reads an ONNX, TFLite, .qir or JSON model, and changes what it takes and gives.

    Args:
        model: A path, the bytes of a file, an `onnx.ModelProto`, or a Model that has not been changed yet.
        cut_at: Tensors that take the place of the outputs.
        sensor: Makes an input uint8, with the preprocessing inside the model.
        state: `{tensor: input}`. In each run the input takes what the tensor was in the run before, and zeros at first.
        keep_variables: Keeps the state of TFLite's LSTM and SVDF between runs.
    """
    edits = {
        "cut_at": [cut_at] if isinstance(cut_at, str) else cut_at,
        "sensor": sensor and _sensor_options(sensor),
        "state": list((state or {}).items()),
        "keep_variables": keep_variables,
    }
    if isinstance(model, Model):
        return Model._of(model._handle.edited(edits))
    with about_external_data():
        return Model._of(_native.Model.read(*name_and_bytes(model), edits))


def as_model(source: ModelSource) -> Model:
    """The model, read if need be."""
    return source if isinstance(source, Model) else load(source)
