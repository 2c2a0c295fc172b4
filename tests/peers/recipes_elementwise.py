"""Unary and binary ops, and those that normalize a row."""

import numpy as np

from model_builder import EIGHT_BIT, NO_UINT8, QUANTIZED, Model, Tensor, recipe

NO_INT16 = (*EIGHT_BIT, "float32")


def many_codes(m: Model) -> list[int]:
    return [m.number(1, 3), 8192 if m.dtype == "int16" else 256]


def operand_pair(m: Model, alike: bool = False) -> tuple[Tensor, Tensor, list[int]]:
    """Two operands that broadcast, of which the second may be a constant, and the result's shape."""
    shape = m.shape()
    other = m.pick(shape, [m.pick(1, extent) for extent in shape][m.number(0, len(shape) - 1) :])
    a = m.input(shape)
    b = m.like(a, other) if alike else m.activation(other)
    return a, m.pick(m.feed, m.feed, m.fill)(b), shape


@recipe("ADD", "SUB", "MUL")
def arithmetic(m: Model, name: str) -> None:
    a, b, shape = operand_pair(m)
    y = m.activation(shape, m.factor(4, 64))
    m.op(name, [a, b], [y], name.title(), fusedActivationFunction=m.fused_activation())


@recipe("SQUARED_DIFFERENCE", types=NO_UINT8)
def squared_difference(m: Model, name: str) -> None:
    a, b, shape = operand_pair(m)
    m.op(name, [a, b], [m.activation(shape, m.factor(16, 256))])


@recipe("MAXIMUM", "MINIMUM")
def extremum(m: Model, name: str) -> None:
    a, b, shape = operand_pair(m, alike=True)
    m.op(name, [a, b], [m.like(a, shape)])


@recipe("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", types=NO_INT16)
def comparison(m: Model, name: str) -> None:
    a, b, shape = operand_pair(m, alike=m.pick(False, True))
    m.op(name, [a, b], [m.tensor(shape, "bool")])


@recipe("DIV", types=NO_INT16)
def div(m: Model, name: str) -> None:
    shape = [*m.shape(m.number(1, 2)), 256]
    a, b = m.input(shape), m.input([m.pick(1, extent) for extent in shape])
    # TFLite's result is undefined for a zero divisor, and for a factor under 64, where it shifts by more than 31.
    # A whole factor gives ties, which show how it was rounded.
    y = m.activation(shape, 128 * a.scale / b.scale / m.number(65, 256))
    m.restrictions[1] = lambda codes: np.where(codes == b.zero_point, b.zero_point ^ 1, codes)
    m.op(name, [a, b], [y], "Div", fusedActivationFunction=m.fused_activation())


@recipe("RELU", "RELU6")
@recipe("RELU_N1_TO_1", "RELU_0_TO_1", types=NO_INT16)
def clamp(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    m.op(name, [x], [m.activation(x.shape) if name == "RELU" and m.pick(False, True) else m.like(x)])


@recipe("ABS", "EXP", types=NO_UINT8)
@recipe("ELU", "GELU", types=("int8", "float32"))
@recipe("HARD_SWISH", types=NO_INT16)
def unary(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    m.op(name, [x], [m.activation(x.shape)])


@recipe("NEG", "SQUARE", "SIN", "COS", "FLOOR", "CEIL", "ROUND", types=("float32",))
def real_function(m: Model, name: str) -> None:
    x = m.input()
    m.op(name, [x], [m.like(x)])


@recipe("ADD_N", types=("float32",))
def add_n(m: Model, name: str) -> None:
    x = m.input()
    m.op(name, [x, *(m.feed(m.like(x)) for _ in range(m.number(1, 4)))], [m.like(x)])


@recipe("SELECT_V2")
def select(m: Model, name: str) -> None:
    a, b, shape = operand_pair(m, alike=True)
    m.op(name, [m.feed(m.tensor(shape, "bool")), a, b], [m.like(a)])


@recipe("LEAKY_RELU")
def leaky_relu(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    m.op(name, [x], [m.activation(x.shape)], "LeakyRelu", alpha=m.factor(0.01, 1.5))


@recipe("PRELU", types=NO_INT16)
def prelu(m: Model, name: str) -> None:
    x = m.input(m.shape(4))
    m.op(name, [x, m.fill(m.activation([1, 1, x.shape[3]], 0.5))], [m.activation(x.shape)])


@recipe("RSQRT", "SQRT", "LOG", types=("int8", "float32"))
def of_positive(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    m.restrictions[0] = lambda codes: np.abs(codes) if m.dtype == "float32" else np.maximum(codes, x.zero_point)
    m.op(name, [x], [m.activation(x.shape)])


@recipe("LOGISTIC", "TANH")
def sigmoid(m: Model, name: str) -> None:
    x = m.input(many_codes(m), m.pick(4, 8, 16, m.factor(0.1, 64), m.factor(0.1, 64)))
    parameters = (2**-15, 0) if m.dtype == "int16" else (2**-7, 0) if name == "TANH" else (2**-8, -128)
    m.op(name, [x], [m.fixed(x.shape, *parameters)])


@recipe("SOFTMAX")
def softmax(m: Model, name: str) -> None:
    x = m.input([*m.shape(m.number(1, 3)), m.pick(m.number(1, 12), m.number(12, 500))], m.factor(0.1, 64))
    if m.dtype == "int8" and m.number(0, 3) == 0:
        y = m.tensor(x.shape, "int16", 2**-16, -32768)
    else:
        y = m.fixed(x.shape, *((2**-15, 0) if m.dtype == "int16" else (2**-8, -128)))
    m.op(name, [x], [y], "Softmax", beta=m.pick(1.0, m.factor(0.25, 4)))


@recipe("LOG_SOFTMAX", "L2_NORMALIZATION", types=NO_INT16)
def normalize(m: Model, name: str) -> None:
    x = m.input([m.number(1, 40), m.pick(m.number(1, 12), m.number(12, 500))], m.factor(0.1, 64))
    if name == "LOG_SOFTMAX":
        m.op(name, [x], [m.fixed(x.shape, 1 / 16, 127)])
    else:
        m.op(name, [x], [m.fixed(x.shape, 1 / 128, 0)], "L2Norm")


@recipe("QUANTIZE")
def quantize(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    targets = {"uint8": EIGHT_BIT, "int16": ("int8", "int16")}.get(m.dtype, QUANTIZED)
    m.op(name, [x], [m.activation(x.shape, dtype=m.pick(*targets))])


@recipe("DEQUANTIZE", types=QUANTIZED)
def dequantize(m: Model, name: str) -> None:
    x = m.input(many_codes(m))
    m.op(name, [x], [m.tensor(x.shape, "float32")])
