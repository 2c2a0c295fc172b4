"""Builds small TFLite files with random shapes, scales and weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import flatbuffers
import numpy as np
from numpy.typing import ArrayLike, NDArray
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

Array = NDArray[Any]
Shape = Sequence[int]
T = TypeVar("T")

EIGHT_BIT = ("int8", "uint8")
QUANTIZED = (*EIGHT_BIT, "int16")
EVERY_TYPE = (*QUANTIZED, "float32")
NO_UINT8 = ("int8", "int16", "float32")


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple[int, ...]
    dtype: str
    scales: Array
    zero_point: int

    @property
    def scale(self) -> float:
        return float(self.scales[0]) if self.scales.size else 1.0


def random_codes(rng: np.random.Generator, dtype: str, shape: Shape) -> Array:
    """Floats of about unit size, or codes from all of the type's range."""
    if dtype == "float32":
        return rng.normal(size=shape).astype(dtype)
    if dtype == "bool":
        return rng.integers(0, 2, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True).astype(dtype)


def empty_subgraph() -> schema.SubGraphT:
    graph = schema.SubGraphT()
    graph.tensors, graph.operators, graph.inputs, graph.outputs = [], [], [], []
    return graph


class Model:
    """One model in the making, whose activations have the type `dtype`."""

    def __init__(self, dtype: str, rng: np.random.Generator) -> None:
        self.dtype = dtype
        self.rng = rng
        # By input position: moves random data into the op's domain.
        self.restrictions: dict[int, Callable[[Array], Array]] = {}
        # The steps by which a result may differ.
        self.slack = 0
        # Set where Micro's kernel is known to be wrong.
        self.needs_litert = False
        self._graph = empty_subgraph()
        self._file = schema.ModelT()
        self._file.version, self._file.subgraphs, self._file.operatorCodes = 3, [self._graph], []
        self._file.buffers = [schema.BufferT()]

    def number(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices: T) -> T:
        return choices[self.number(0, len(choices) - 1)]

    def factor(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def shape(self, rank: int | None = None, largest: int = 6) -> list[int]:
        return [self.number(1, largest) for _ in range(rank or self.number(1, 4))]

    def fused_activation(self) -> int:
        return self.pick(0, 0, 1, 2, 3)

    def tensor(
        self,
        shape: Shape,
        dtype: str,
        scale: ArrayLike = (),
        zero_point: int = 0,
        axis: int = 0,
        variable: bool = False,
    ) -> Tensor:
        scales = np.atleast_1d(np.asarray(() if dtype == "float32" else scale, np.float32))
        entry = schema.TensorT()
        entry.name, entry.shape = f"t{len(self._graph.tensors)}", [int(extent) for extent in shape]
        entry.type, entry.isVariable = getattr(schema.TensorType, dtype.upper()), variable
        if scales.size:
            entry.quantization = schema.QuantizationParametersT()
            entry.quantization.scale, entry.quantization.zeroPoint = scales, [zero_point] * scales.size
            entry.quantization.quantizedDimension = axis
        self._graph.tensors.append(entry)
        return Tensor(len(self._graph.tensors) - 1, tuple(entry.shape), dtype, scales, zero_point)

    def activation(self, shape: Shape, reach: float | None = None, dtype: str | None = None) -> Tensor:
        """A tensor with a random zero point, whose codes span twice `reach`."""
        dtype = dtype or self.dtype
        scale = (reach or self.factor(0.5, 16)) / (32768 if dtype == "int16" else 128)
        zero_point = int(random_codes(self.rng, dtype, [1])[0]) if dtype in EIGHT_BIT else 0
        return self.tensor(shape, dtype, scale, zero_point)

    def like(self, other: Tensor, shape: Shape | None = None) -> Tensor:
        return self.tensor(other.shape if shape is None else shape, other.dtype, other.scales, other.zero_point)

    def fixed(self, shape: Shape, scale: float, zero_point: int) -> Tensor:
        """A tensor whose parameters the op dictates. The zero point is that of the signed type."""
        return self.tensor(shape, self.dtype, scale, zero_point + (128 if self.dtype == "uint8" else 0))

    def feed(self, tensor: Tensor) -> Tensor:
        self._graph.inputs.append(tensor.index)
        return tensor

    def input(self, shape: Shape | None = None, reach: float | None = None) -> Tensor:
        return self.feed(self.activation(shape or self.shape(), reach))

    def fill(self, tensor: Tensor, values: ArrayLike | None = None) -> Tensor:
        """Makes a tensor a constant, a random one by default."""
        data = random_codes(self.rng, tensor.dtype, tensor.shape) if values is None else np.asarray(values)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data.astype(tensor.dtype).tobytes(), np.uint8)
        self._graph.tensors[tensor.index].buffer = len(self._file.buffers)
        self._file.buffers.append(buffer)
        return tensor

    def integers(self, values: ArrayLike) -> Tensor:
        return self.fill(self.tensor(np.shape(values), "int32"), values)

    def weights(self, shape: Shape, axis: int | None = None, reach: float = 1) -> Tensor:
        """Symmetric int8, with a scale for each position on `axis`; or legacy uint8; or float."""
        if self.dtype in ("uint8", "float32"):
            return self.fill(self.activation(shape, reach))
        scales = [reach * self.factor(0.5, 1) / 127 for _ in range(1 if axis is None else shape[axis])]
        return self.fill(self.tensor(shape, "int8", scales, 0, axis or 0), self.rng.integers(-127, 128, shape))

    def bias(self, length: int, x: Tensor, weights: Tensor) -> Tensor:
        if self.dtype == "float32":
            return self.fill(self.activation([length]))
        dtype, largest = ("int64", 2**20) if self.dtype == "int16" else ("int32", 2**12)
        bias = self.tensor([length], dtype, np.float32(x.scale) * weights.scales)
        return self.fill(bias, self.rng.integers(-largest, largest, length))

    def op(
        self, name: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], options: str = "", **fields: Any
    ) -> None:
        """Adds an op whose outputs are the model's. `options` names a table of the schema, less its suffix."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        op = schema.OperatorT()
        op.opcodeIndex = len(self._file.operatorCodes)
        op.inputs = [tensor.index if tensor else -1 for tensor in inputs]
        op.outputs = [tensor.index for tensor in outputs]
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            op.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                if not hasattr(op.builtinOptions, field):
                    raise AttributeError(f"{options}Options has no field {field}")
                setattr(op.builtinOptions, field, value)
        self._file.operatorCodes.append(code)
        self._graph.operators.append(op)
        self._graph.outputs += op.outputs

    def hide(self, tensor: Tensor) -> Tensor:
        """Makes the result of an op no output of the model."""
        self._graph.outputs.remove(tensor.index)
        return tensor

    def variable(self, start: Tensor | None) -> Tensor:
        """The handle of a new resource variable, to which a subgraph that runs once gives the constant `start`."""
        main, name = self._graph, f"variable{len(self._graph.tensors)}"

        def handle() -> Tensor:
            tensor = self.tensor([], "resource")
            self.op("VAR_HANDLE", [], [tensor], "VarHandle", container="", sharedName=name)
            return self.hide(tensor)

        if start:
            if len(self._file.subgraphs) == 1:
                self._file.subgraphs.append(empty_subgraph())
                self.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
                main.operators.insert(0, main.operators.pop())
            self._graph = self._file.subgraphs[1]
            self._graph.tensors.append(main.tensors[start.index])
            moved = replace(start, index=len(self._graph.tensors) - 1)
            self.op("ASSIGN_VARIABLE", [handle(), moved], [])
            self._graph = main
        return handle()

    def contents(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self._file.Pack(builder), b"TFL3")
        return bytes(builder.Output())


# Adds the op of the given name to a model.
Recipe = Callable[[Model, str], None]
RECIPES: dict[str, tuple[Recipe, Sequence[str]]] = {}


def recipe(*names: str, types: Sequence[str] = EVERY_TYPE) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        RECIPES.update({name: (function, types) for name in names})
        return function

    return register
