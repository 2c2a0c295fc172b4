"""Models with state: TFLite files with resource variables, and ONNX models whose outputs are fed back."""

from collections.abc import Callable

from export_models import Net
from model_builder import Model, Tensor

VALID = 1


def delay_lines(model: Model) -> None:
    """Causal convolutions, each on a variable that holds the last frames, as in a wake-word model."""
    x = model.input([1, model.number(1, 3), 1, model.number(1, 5)])
    for _ in range(3):
        _, frames, _, channels = x.shape
        kept, outputs = model.number(1, 6), model.number(1, 5)
        past = model.like(x, [1, kept, 1, channels])
        handle = model.variable(model.fill(model.like(past)) if model.pick(True, True, False) else None)
        model.op("READ_VARIABLE", [handle], [past])
        joined, last = model.like(x, [1, kept + frames, 1, channels]), model.like(past)
        model.op("CONCATENATION", [past, x], [joined], "Concatenation", axis=1)
        model.op("SLICE", [joined, model.integers([0, frames, 0, 0]), model.integers(last.shape)], [last], "Slice")
        model.op("ASSIGN_VARIABLE", [handle, last], [])
        weights = model.weights([outputs, kept + 1, 1, channels], axis=0, reach=0.3)
        y = model.activation([1, frames, 1, outputs], 128 * x.scale if model.dtype == "int8" else 8)
        operands = [joined, weights, model.bias(outputs, x, weights)]
        model.op("CONV_2D", operands, [y], "Conv2D", padding=VALID, strideW=1, strideH=1)
        x = y


def registers(model: Model) -> None:
    """Variables that are swapped, never assigned, assigned twice, and read under another scale than they were given."""
    x = model.input()

    def fresh() -> Tensor:
        return model.activation(x.shape)

    def read(handle: Tensor) -> Tensor:
        model.op("READ_VARIABLE", [handle], [value := fresh()])
        return value

    def added(a: Tensor, b: Tensor) -> Tensor:
        model.op("ADD", [a, b], [total := fresh()], "Add")
        return total

    first, second, fixed = (model.variable(model.fill(fresh())) for _ in range(3))
    a, b = read(first), read(second)
    model.op("ASSIGN_VARIABLE", [second, a], [])
    model.op("ASSIGN_VARIABLE", [first, added(x, read(fixed))], [])
    model.op("ASSIGN_VARIABLE", [first, added(read(first), b)], [])


def float_variables(model: Model) -> None:
    """Older converters leave the variables of a quantized model in float."""
    x = model.input()
    real = model.tensor(x.shape, "float32")
    handle = model.variable(model.fill(model.like(real)))
    past, kept = model.activation(x.shape), model.like(real)
    total = model.pick(model.like(past), model.activation(x.shape), model.tensor(x.shape, "int8", past.scale / 2))
    model.op("READ_VARIABLE", [handle], [real])
    model.op("QUANTIZE", [model.hide(real)], [past])
    model.op("ADD", [x, past], [total], "Add")
    model.op("DEQUANTIZE", [total], [kept])
    model.op("ASSIGN_VARIABLE", [handle, model.hide(kept)], [])


VARIABLE_RECIPES: list[tuple[Callable[[Model], None], str]] = [
    *((build, dtype) for build in (delay_lines, registers) for dtype in ("int8", "float32")),
    (registers, "int16"),
    (float_variables, "int8"),
]

# The outputs, and by the name of each state's input the tensor that feeds it.
Looped = tuple[list[str], dict[str, str]]


def causal_convolutions(net: Net) -> Looped:
    x, state = net.input(1, 4, 2), {}
    for channels, kept in ((4, 2), (6, 4)):
        past = net.input(1, channels, kept)
        joined = net.op("Concat", past, x, axis=2)
        state[past] = net.op("Slice", joined, *(net.constant([bound], "int64") for bound in (-kept, 99, 2)))
        x = net.op("Relu", net.conv(joined, channels, 6, 3, dilations=[kept // 2]))
    return [net.dense(net.reshape(x, 1, 12), 12, 3)], state


def recurrent_layer(net: Net, op_type: str, gates: int, states: int) -> Looped:
    first = [net.input(1, 1, 8) for _ in range(states)]
    parameters = net.weights(1, 8 * gates, 5, fan_in=5), net.weights(1, 8 * gates, 8), net.weights(1, 16 * gates)
    net.op(op_type, net.input(1, 1, 5), *parameters, "", *first, hidden_size=8)
    last = [f"last{index}" for index in range(states)]
    net.nodes[-1].output.extend(last)
    return [net.dense(net.reshape(last[0], 1, 8), 8, 3)], dict(zip(first, last, strict=True))


LOOPED_RECIPES: dict[str, Callable[[Net], Looped]] = {
    "causal_convolutions": causal_convolutions,
    "gru": lambda net: recurrent_layer(net, "GRU", 3, 1),
    "lstm": lambda net: recurrent_layer(net, "LSTM", 4, 2),
}
