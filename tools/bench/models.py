"""The models of the speed sections, their seeded inputs, and how outputs are compared."""

import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from . import networks
from .setting import Failed, Setting

Array = NDArray[Any]
Sample = dict[str, Array]

CALIBRATION_SAMPLES = 16
QUANTIZED_OPS = ("DequantizeLinear", "DynamicQuantizeLinear", "QLinear", "ConvInteger", "MatMulInteger")


def numpy_type(port: dict[str, Any]) -> np.dtype[Any]:
    """The report says i8 where NumPy, which counts bytes, says i1."""
    name = port["dtype"]
    return np.dtype(bool if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def onnx_models(setting: Setting) -> list[Path]:
    def save(build: Callable[[], onnx.ModelProto], path: Path) -> None:
        onnx.save(build(), path)

    chosen = {name: build for name, build in networks.NETWORKS.items() if setting.only in name}
    built = [setting.cached(name, Path(networks.__file__), partial(save, build)) for name, build in chosen.items()]
    return setting.find_models(".onnx") + built


def quantized_tflite_models(setting: Setting) -> list[Path]:
    def has_integer_layers(model: Path) -> bool:
        try:
            return any(op in ("qconv", "qmatmul") for op in setting.report("inspect", model)["ops"])
        except Failed:
            return True  # So that it is tried, and gets a note.

    return list(filter(has_integer_layers, setting.find_models(".tflite")))


def is_quantized(model: Path) -> bool:
    return any(node.op_type.startswith(QUANTIZED_OPS) for node in onnx.load(model, load_external_data=False).graph.node)


def seeded(shape: list[int], dtype: np.dtype[Any], random: np.random.Generator) -> Array:
    """Floats lie in [0, 1) and 8-bit codes cover their range. Wider integers may be indices, so they are 1."""
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize == 1:
        return random.integers(0, 256, shape).astype(dtype)
    return np.ones(shape, dtype)


def seeded_samples(ports: dict[str, tuple[list[int], np.dtype[Any]]], count: int) -> list[Sample]:
    random = np.random.default_rng(0)
    return [{name: seeded(shape, dtype, random) for name, (shape, dtype) in ports.items()} for _ in range(count)]


def true_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list their weights as inputs too."""
    weights = {tensor.name for tensor in graph.initializer}
    return [port for port in graph.input if port.name not in weights]


def onnx_samples(model: Path, count: int) -> list[Sample]:
    ports = {}
    for port in true_inputs(onnx.load(model, load_external_data=False).graph):
        shape = [extent.dim_value for extent in port.type.tensor_type.shape.dim]
        if any(extent <= 0 for extent in shape[1:]):
            raise Failed(f"input '{port.name}' has a symbolic extent other than its batch")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        ports[port.name] = [max(extent, 1) for extent in shape], dtype
    return seeded_samples(ports, count)


def save_samples(path: Path, samples: list[Sample]) -> Path:
    joined: dict[str, Any] = {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}
    np.savez(path, **joined)
    return path


def with_per_channel_scales(model: onnx.ModelProto) -> onnx.ModelProto:
    """They came with opset 13."""
    if max(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) >= 13:
        return model
    raised = onnx.version_converter.convert_version(model, 13)
    inputs = true_inputs(raised.graph)
    del raised.graph.input[:]
    raised.graph.input.extend(inputs)
    raised.ir_version = max(raised.ir_version, 7)
    return raised


def quantizable(setting: Setting, model: Path) -> Path:
    """The model as ONNX Runtime's quantizer wants it: with batch norms and biases folded, which it does not do."""

    def prepare(path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path)
        raised = with_per_channel_scales(onnx.load(model)).SerializeToString()
        # That fusion may give a Gemm a bias of rank 2, on which the quantizer fails.
        onnxruntime.InferenceSession(raised, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"])

    return setting.cached("prepared.onnx", model, prepare)


def quantize_with_onnx_runtime(model: Path, samples: list[Sample], result: Path) -> None:
    """QDQ with uint8 activations and per-channel int8 weights, which is its fastest form on x86."""
    remaining = iter(samples)

    class Reader:
        def get_next(self) -> Sample | None:
            return next(remaining, None)

    logging.disable(logging.WARNING)
    quantization.quantize_static(
        model, result, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def flat(outputs: list[Array]) -> Array:
    return np.concatenate([np.ravel(output).astype(np.float64) for output in outputs])


def agreement_db(got: list[Array], wanted: list[Array]) -> float:
    """The variance of what is wanted over the mean square of the difference, so that a zero point is no signal."""
    ours, theirs = flat(got), flat(wanted)
    if ours.shape != theirs.shape or not np.isfinite(ours).all():
        return -math.inf
    noise, signal = np.mean((ours - theirs) ** 2), np.var(theirs)
    return math.inf if noise == 0 else -math.inf if signal == 0 else 10 * math.log10(signal / noise)
