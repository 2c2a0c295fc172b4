"""The time of one int8 inference, for every runtime that reads the same quantized file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from . import host, models, runtimes
from .models import Array, Sample, agreement_db
from .networks import Builder
from .race import Race, Time, figure
from .runtimes import Loaded
from .setting import Setting, say
from .table import Table
from .timing import in_turns

ORT, LITERT, OPENVINO = "ONNX Runtime", "LiteRT", "OpenVINO"
CHECKED_SAMPLES = 2
# Runtimes round differently, and a deep network amplifies that, so only a gross error can be told from it.
LEAST_AGREEMENT_DB = 12


@dataclass(frozen=True)
class Case:
    name: str
    quantized: Path
    source: Path | None  # The float model, if there is one.
    samples: list[Sample]


@dataclass(frozen=True)
class Variant:
    """A peer at one of its settings. The one with no remark is its default."""

    peer: str
    remark: str
    load: Callable[[], Loaded]


def variants(case: Case, threads: int) -> list[Variant]:
    vino = partial(runtimes.open_vino, threads=threads, sample=case.samples[0])
    found = [
        Variant(OPENVINO, "", partial(vino, case.quantized)),
        Variant(OPENVINO, "float", partial(vino, case.source or case.quantized, in_float=True)),
    ]
    if case.quantized.suffix == ".tflite":
        return [*found, Variant(LITERT, "", partial(runtimes.litert, case.quantized, threads))]
    ort = partial(runtimes.onnx_runtime, threads=threads)
    found.append(Variant(ORT, "", partial(ort, case.quantized)))
    found.append(Variant(ORT, "u8u8", partial(ort, case.quantized, precise=True)))
    return found + ([Variant(ORT, "float", partial(ort, case.source))] if case.source else [])


def saturating(setting: Setting) -> set[tuple[str, str]]:
    """The settings that get a convolution wrong in which each pair of products passes 16 bits."""
    net, channels = Builder(), 32
    shape = [1, channels, 8, 8]

    def on_grid(x: str, scale: float) -> str:
        grid = net.constant(scale), net.constant(0, np.uint8)
        return net.node("DequantizeLinear", net.node("QuantizeLinear", x, *grid), *grid)

    codes = net.constant(np.full((channels, channels, 1, 1), 127), np.int8)
    weights = net.node("DequantizeLinear", codes, net.constant(1 / 127), net.constant(0, np.int8))
    result = on_grid(net.node("Conv", on_grid("x", 1 / 255), weights), channels / 200)
    path = setting.scratch / "saturation.onnx"
    onnx.save(net.model({"x": shape}, result, shape, onnx.TensorProto.FLOAT), path)
    ones = {"x": np.ones(shape, np.float32)}
    return {
        (variant.peer, variant.remark)
        for variant in variants(Case("", path, None, [ones]), 1)
        if not np.allclose(variant.load().outputs(ones)[0], channels, rtol=0.01)
    }


def make_case(setting: Setting, model: Path) -> tuple[Case, dict[str, Any]]:
    """Also compiles it to model.qtp, and gives the report."""
    quantized, source = model, None
    if model.suffix == ".onnx" and not models.is_quantized(model):
        source = models.quantizable(setting, model)
        calibration = models.onnx_samples(model, CHECKED_SAMPLES)
        quantized = setting.cached("qdq.onnx", source, partial(models.quantize_with_onnx_runtime, source, calibration))
    compiled = setting.report("compile", quantized, "-o", "model.qtp")
    ports = {port["name"]: (port["shape"], models.numpy_type(port)) for port in compiled["inputs"]}
    return Case(model.name, quantized, source, models.seeded_samples(ports, CHECKED_SAMPLES)), compiled


def reference_outputs(model: Path, samples: list[Sample]) -> list[Array]:
    """LiteRT's reference kernels, or ONNX Runtime on the graph as written, in float between its QDQ nodes."""
    if model.suffix == ".tflite":
        return runtimes.litert(model, 1, reference=True).all_outputs(samples)
    # Its guard against saturation is an optimization, which integer operators need.
    has_integer_ops = any(node.op_type.startswith(("QLinear", "QGemm")) for node in onnx.load(model).graph.node)
    return runtimes.onnx_runtime(model, 0, precise=True, optimize=has_integer_ops).all_outputs(samples)


def columns(times: dict[Variant, Time]) -> dict[str, Time]:
    """For each peer, its fastest setting that is right, and its default."""
    found: dict[str, Time] = {}
    for variant, time in sorted(times.items(), key=lambda entry: entry[1].seconds):
        if time.right or variant.peer == LITERT:
            found.setdefault(variant.peer, time)
        if not variant.remark:
            found[f"{variant.peer}, default"] = time
    return found


def add_row(
    race: Race, setting: Setting, model: Path, threads: int, peak: float | None, inexact: set[tuple[str, str]]
) -> None:
    case, compiled = make_case(setting, model)
    wanted = reference_outputs(case.quantized, case.samples)
    wanted_in_float = reference_outputs(case.source, case.samples) if case.source else wanted
    ours = runtimes.quantiler(setting, "model.qtp", compiled, threads)
    agreement = agreement_db(ours.all_outputs(case.samples), wanted)
    say(f"{race.section}: {case.name}: Quantiler agrees to {agreement:.0f} dB")
    if agreement < LEAST_AGREEMENT_DB:
        race.notes.append(f"{case.name} is left out: Quantiler's outputs agree to only {agreement:.0f} dB.")
        return

    turns: dict[Variant | None, Callable[[], float]] = {None: partial(ours.turn, case.samples[0])}
    right: dict[Variant, bool] = {}

    def enter(variant: Variant) -> None:
        loaded = variant.load()
        db = agreement_db(loaded.all_outputs(case.samples), wanted_in_float if variant.remark == "float" else wanted)
        say(f"{race.section}: {case.name}: {variant.peer} ({variant.remark or 'default'}) agrees to {db:.0f} dB")
        right[variant] = db >= LEAST_AGREEMENT_DB and (variant.peer, variant.remark) not in inexact
        turns[variant] = partial(loaded.turn, case.samples[0])

    for variant in variants(case, threads):
        race.attempt(f"{variant.peer} ({variant.remark or 'default'}) cannot run {case.name}", partial(enter, variant))
    seconds = in_turns(turns)
    times = {variant: Time(seconds[variant], right[variant], variant.remark) for variant in right}
    share = f"{compiled['macs'] / seconds[None] / (peak * threads):.0%}" if peak else "-"
    race.add(case.name, seconds[None], columns(times), share)


def measure(setting: Setting, threads: int) -> Table:
    race = Race(f"run-{threads}", [ORT, f"{ORT}, default", LITERT, OPENVINO, f"{OPENVINO}, default"], ["Of the peak"])
    isa, inexact = host.isa(setting), saturating(setting)
    peak = host.peaks(setting).get(isa)
    if peak:
        race.notes.append(f"The peak of one core is {figure(peak / 1e9)} G exact multiply-accumulates a second.")
    for peer, remark in sorted(inexact):
        race.notes.append(f"{peer} ({remark or 'default'}) saturates at 16 bits on this CPU.")
    for model in models.onnx_models(setting) + models.quantized_tflite_models(setting):
        race.attempt(
            f"{model.name} could not be measured", partial(add_row, race, setting, model, threads, peak, inexact)
        )
    return race.table(isa, ["onnxruntime", "ai-edge-litert", "openvino"])
