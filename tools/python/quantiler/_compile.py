"""From a model to a program, to statistics, or to another model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from . import _native
from ._arguments import FilePath, ProgressCallback, checked, wrong_type
from ._data import Data
from ._errors import CheckFailed, Error
from ._model import Model, ModelSource, as_model
from ._options import Initializer, Metric, RandomMode, Shapes, native_options
from ._program import Program
from ._statistics import Statistics, StatisticsSource, as_statistics
from .reports import CompileReport, OptimizeReport

CalibrationMethod: TypeAlias = Literal["minmax", "percentile", "mse", "entropy"]
Arithmetic: TypeAlias = Literal["native", "tflite"]
EdgeType: TypeAlias = Literal["int8", "uint8", "int16"]


def _check_quantization(arguments: Mapping[str, Any]) -> None:
    """Refuses options that would otherwise be ignored."""
    if arguments["percentile"] is not None and arguments["calibration_method"] != "percentile":
        raise Error("percentile needs calibration_method='percentile'")
    if (arguments["metric"] is None) != (arguments["target_metric"] is None):
        raise Error("the search needs both metric, a function of the outputs, and target_metric, the value to reach")
    if arguments["metric_data"] is not None and arguments["metric"] is None:
        raise Error("metric_data needs metric and target_metric")


@checked("statistics", "metric_data")
def compile(
    model: ModelSource,
    data: Data | None = None,
    *,
    statistics: StatisticsSource | Sequence[StatisticsSource] | None = None,
    target: FilePath | Mapping[str, Any] = "host",
    scratchpad: int | str | None = None,
    ram: int | str | None = None,
    flash: int | str | None = None,
    tile: int | None = None,
    shapes: Shapes | None = None,
    seed: int = 0,
    random: RandomMode = "fresh",
    init_weights: Initializer | None = None,
    arithmetic: Arithmetic = "native",
    calibration_method: CalibrationMethod = "minmax",
    percentile: float | None = None,
    activations: Literal["int8", "int16"] = "int8",
    equalize: bool = True,
    bias_correction: bool = True,
    overrides: FilePath | Mapping[str, Any] | None = None,
    input_type: EdgeType | None = None,
    output_type: EdgeType | None = None,
    target_sqnr: float | None = None,
    metric: Metric | None = None,
    target_metric: float | None = None,
    metric_data: Data | None = None,
    require_integer: bool = False,
    histograms: bool = False,
    trace: Callable[[str], object] | None = None,
    progress: ProgressCallback | None = None,
) -> Program:
    """Turns a model into an integer-only, tiled program. Its `report` says what was found.

    Args:
        model: A path, bytes, an `onnx.ModelProto`, or a Model. `load` adds state, a sensor input or a cut.
        data: Typical inputs to calibrate on: a path, an array, a dict of arrays, or an iterable of batches.
        statistics: From `calibrate`, in place of `data`, which then serves only a search. Several are merged.
        target: The name of a built-in one, the path of a JSON file, or a dict.
        scratchpad: The on-chip memory to fit: bytes, a size such as "32KiB", or "smallest" with nothing spilled.
        ram: Fits the C export's inputs, outputs, arena and stack in this size.
        flash: Fits its code and constants in this size.
        tile: The length of the tiles of every draw, in elements.
        shapes: Shapes of inputs by name. A symbolic batch that is left out is 1.
        seed: The seed of the model's random nodes.
        random: "fresh" draws anew in each run, "fixed" draws the same, and "folded" stores those values.
        init_weights: Replaces the weights with draws.
        arithmetic: With "tflite" the program computes what TFLite Micro does, and can be exported as .tflite.
        calibration_method: How the range of an 8-bit activation follows from the values seen.
        percentile: For the method "percentile". The default is 99.99.
        activations: Their type.
        equalize: Gives the channels before a convolution or dense layer scales of their own.
        bias_correction: Makes each bias cancel the mean error of rounding the weights.
        overrides: Types, scales, zero points and ranges by tensor: the path of a JSON file, or its content as a dict.
        input_type: The program takes such codes for each float input.
        output_type: It gives such codes for each float output.
        target_sqnr: Widens few tensors to 16 bits, until each output reaches this many dB on `data`.
        metric: Your own measure, where higher is better. It gets a dict of the outputs of all samples, in order.
        target_metric: Widens few tensors to 16 bits, until `metric` reaches this.
        metric_data: What `metric` is measured on. The default is `data`.
        require_integer: Raises CheckFailed if an op stays in float.
        histograms: Adds them to the report's page, which makes calibration slower.
        trace: Gets a line for each rule that fired or declined.
        progress: Gets a Progress between steps. To cancel, raise an exception from it.

    Raises:
        Error: On bad input, or a budget that nothing fits.
        CheckFailed: If `require_integer`, `target_sqnr` or `target_metric` is not met.
    """
    arguments = dict(locals())
    _check_quantization(arguments)
    if isinstance(data, Statistics):
        raise wrong_type("data", "samples", data, "the argument statistics")
    source = as_model(model)._handle
    if statistics is not None:
        merged = Statistics.merge(statistics) if isinstance(statistics, list | tuple) else as_statistics(statistics)
        arguments["statistics"] = merged._handle
    with native_options(arguments, source.graph()) as options:
        program, outcome = _native.compile(source, options)
    report = CompileReport._of_outcome(outcome)
    if outcome.failure:
        raise CheckFailed(f"{source.name()}: {outcome.failure}", report)
    return Program._of(program, report)


@checked()
def calibrate(
    model: ModelSource,
    data: Data,
    *,
    shapes: Shapes | None = None,
    seed: int = 0,
    random: RandomMode = "fresh",
    init_weights: Initializer | None = None,
    arithmetic: Arithmetic = "native",
    first_sample: int = 0,
    progress: ProgressCallback | None = None,
) -> Statistics:
    """Collects the statistics that `compile` needs, so that they can be kept, or merged with those of other data.

    `first_sample` is the number of samples before this part of the data, on which only random nodes depend. The other
    arguments are as in `compile`.
    """
    arguments = dict(locals())
    source = as_model(model)._handle
    with native_options(arguments, source.graph()) as options:
        return Statistics._of(_native.calibrate(source, options))


@checked("metric_data")
def optimize(
    model: ModelSource,
    data: Data | None = None,
    *,
    passes: str | Sequence[str] = "clean-up",
    shapes: Shapes | None = None,
    init_weights: Initializer | None = None,
    calibration_method: CalibrationMethod = "minmax",
    percentile: float | None = None,
    activations: Literal["int8", "int16"] = "int8",
    equalize: bool = True,
    bias_correction: bool = True,
    overrides: FilePath | Mapping[str, Any] | None = None,
    input_type: EdgeType | None = None,
    output_type: EdgeType | None = None,
    target_sqnr: float | None = None,
    metric: Metric | None = None,
    target_metric: float | None = None,
    metric_data: Data | None = None,
    trace: Callable[[str], object] | None = None,
    progress: ProgressCallback | None = None,
) -> Model:
    """Gives the model after one pass or a list of them. Its `report` counts the ops before and after.

    "clean-up" takes every lossless step. "quantize" calibrates on `data`, and alone reads the arguments from
    `calibration_method` to `metric_data`, which are as in `compile`. If `shapes` is given, all shapes become static.
    """
    arguments = dict(locals())
    _check_quantization(arguments)
    arguments["passes"] = [passes] if isinstance(passes, str) else passes
    if data is not None and "quantize" not in arguments["passes"]:
        raise Error("only the pass 'quantize' reads data; add passes='quantize'")
    source = as_model(model)._handle
    with native_options(arguments, source.graph()) as options:
        optimized, outcome = _native.optimize(source, options)
    report = OptimizeReport._of(outcome.json, outcome.infinite)
    if outcome.failure:
        raise CheckFailed(f"{source.name()}: {outcome.failure}", report)
    return Model._of(optimized, report)
