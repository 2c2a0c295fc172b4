"""Exports programs as TFLite files. TFLite Micro must give our exact bits, and Arm's Vela must compile them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from export_models import RECIPES, Net, Recipe
from export_suite import Compiled, Wrong, call, expect_same_bits, make_parser, run_suite, save_samples
from interpreters import run_isolated

# Generated models with norms, draws or 16 bits, which are rightly refused.
LEFT_OUT = "attention|draws|.*-16"
LEAST_SQNR_DB = 20
VELA_SECONDS = 300


def activations(net: Net) -> list[str]:
    x = net.conv(net.input(1, 3, 6, 6), 3, 4, 1, 1)
    return [
        net.op("PRelu", x, net.weights(4, 1, 1)),
        net.op("HardSigmoid", x),
        net.op("Clip", x, net.constant(0.25), net.constant(1)),
        net.op("Softmax", x, axis=2),
        net.op("LogSoftmax", x, axis=1),
        net.op("Max", net.op("Relu", x), net.op("Div", x, net.constant(-3))),
        net.op("ReduceSum", x, net.constant([3], np.int64)),
        net.op("MatMul", x, net.op("Tanh", x)),
    ]


def copies(net: Net) -> list[str]:
    def integers(*values: int) -> str:
        return net.constant(values, np.int64)

    x = net.conv(net.input(1, 3, 7, 8), 3, 4, 1, 1)
    rows = [net.op("Slice", x, integers(row % 7), integers(row % 7 + 1), integers(2)) for row in range(12)]
    return [
        net.op("Concat", *rows, axis=3),
        net.op("Slice", x, integers(-1, 1), integers(-99, 7), integers(2, 3), integers(-2, 3)),
        net.op("Pad", x, integers(0, 1, 2, -1, 0, 0, 1, 2), net.constant(1.5)),
        net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        net.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
        net.op("ConvTranspose", x, net.weights(4, 2, 3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]),
    ]


def functions(net: Net) -> list[str]:
    x = net.conv(net.input(1, 3, 6, 6), 3, 4, 1, 1)
    return [
        *(net.op(name, x) for name in ("Gelu", "Abs", "Neg", "Softplus")),
        *(net.op("Pow", net.op("Sigmoid", x), net.constant(exponent)) for exponent in (2, 0.3)),
        net.op("ReduceMin", x, net.constant([1], np.int64)),
        net.op("Softmax", net.reshape(x, 1, 2, 2, 6, 6), axis=2),
        net.op("Mul", net.reshape(x, 1, 2, 2, 6, 6), net.weights(2, 1, 6)),
        net.op("Transpose", net.reshape(x, 1, 2, 2, 6, 3, 2), perm=[5, 3, 0, 1, 4, 2]),
    ]


def picks(net: Net) -> list[str]:
    def integers(*values: int) -> str:
        return net.constant(values, np.int64)

    x = net.conv(net.input(1, 3, 4, 6), 3, 8, 1, 1)
    return [
        net.op("Gather", x, net.constant(-1, np.int64), axis=2),
        net.op("Gather", x, integers(*net.rng.integers(-8, 8, 20)), axis=1),
        net.op("Tile", x, integers(1, 1, 2, 3)),
        net.op("Expand", net.op("GlobalMaxPool", x), integers(1, 8, 2, 12)),
        *(net.op("Pad", x, integers(0, 0, 2, 1, 0, 0, 1, 3), mode=mode) for mode in ("reflect", "edge")),
        *(net.op("DepthToSpace", x, blocksize=2, mode=mode) for mode in ("DCR", "CRD")),
        net.op("SpaceToDepth", x, blocksize=2),
    ]


def check_bits(compiled: Compiled) -> str:
    names = [entry["name"] for entry in compiled.report["outputs"]]
    samples = [list(sample.values()) for sample in compiled.samples]
    results = run_isolated("Micro", compiled.export("model.tflite").read_bytes(), samples, len(names))
    if isinstance(results, str):
        raise Wrong(results)
    for got, wanted in zip(results, compiled.wanted, strict=True):
        expect_same_bits(dict(zip(names, got, strict=True)), wanted)
    return "exact"


def check_meaning(compiled: Compiled) -> str:
    """The program is compiled from the file, so equal bits alone would not show a wrongly written op."""
    source, data = compiled.folder.parent / f"{compiled.name}.onnx", compiled.folder / "seen.npz"
    if not data.exists():
        save_samples(data, compiled.samples)
    report = compiled.folder / "verify.json"
    call(compiled.quantiler, "verify", source, compiled.program, "--input", data, "--report", report)
    figures = {entry["name"]: entry["sqnr_db"] for entry in json.loads(report.read_text())["outputs"]}
    if poor := {name: db for name, db in figures.items() if db is not None and float(db) < LEAST_SQNR_DB}:
        raise Wrong(f"too far from the source, in dB: {poor}")
    return "close"


def run_vela(model: Path) -> str:
    command = [sys.executable, "-m", "ethosu.vela", str(model)]
    command += ["--accelerator-config", "ethos-u55-128", "--output-dir", str(model.parent / "vela")]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=VELA_SECONDS)
    counts = dict(re.findall(r"(CPU|NPU) operators = (\d+)", done.stdout))
    if done.returncode != 0 or not counts:
        raise Wrong(f"Vela exited with {done.returncode}: {(done.stdout + done.stderr).strip()[-300:]}")
    return f"compiled: {counts['NPU']} operators on the NPU, {counts['CPU']} on the CPU"


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--no-vela", action="store_true", help="only TFLite Micro")
    arguments = parser.parse_args()
    checks = {"micro": check_bits}
    if not arguments.models:
        RECIPES.update(
            {build.__name__: Recipe(build, is_quick=True) for build in (activations, copies, functions, picks)}
        )
        arguments.only = f"^(?!({LEFT_OUT})$).*(?:{arguments.only})"
        checks["source"] = check_meaning
    if not arguments.no_vela:
        checks["vela"] = lambda compiled: run_vela(compiled.export("model.tflite"))
    return run_suite(arguments, checks, options=("--arithmetic", "tflite"))


if __name__ == "__main__":
    sys.exit(main())
