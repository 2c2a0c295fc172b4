"""Demands TFLite Micro's bits, frame by frame, from models with state.

They are TFLite files with an LSTM, an SVDF or resource variables, and ONNX models that are exported to TFLite.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from compare_tflite import TARGET_OF_ENGINE, Case, Mismatch, compare, generated_cases, make_case
from compare_tflite_export import LEAST_SQNR_DB, run_vela
from export_models import Net
from export_suite import Refused, Wrong, call
from interpreters import Sample, run_isolated
from model_builder import Model
from stream_models import LOOPED_RECIPES, VARIABLE_RECIPES

RECURRENT = "^(UNIDIRECTIONAL_SEQUENCE_LSTM|SVDF)-"
CALIBRATION_FRAMES = 200

Check = Callable[[Path, Path], None]


def micro_stream(case: Case) -> list[Sample]:
    results = run_isolated("Micro stream", case.contents, case.samples, case.output_count)
    if isinstance(results, str):
        raise Mismatch(results)
    return results


def check_file(case: Case, options: list[str], program: Path, folder: Path) -> None:
    quantiler = partial(call, program)
    expected = micro_stream(case)
    model, data, compiled, results = (folder / name for name in ("m.tflite", "x.npy", "m.qtp", "y.npz"))
    model.write_bytes(case.contents)
    np.save(data, np.concatenate([frame for (frame,) in case.samples]))
    quantiler("run", model, *options, "--input", data, "-o", results)
    compare("as read", results, expected, case)
    if case.is_float:
        return
    for engine, target in TARGET_OF_ENGINE.items():
        quantiler("compile", model, *options, "-o", compiled, "--target", target, "--require-integer")
        quantiler("run", compiled, "--input", data, "-o", results, "--engine", engine)
        compare(engine, results, expected, case)
    quantiler("verify", model, compiled, "--input", data)
    quantiler("export", compiled, "-o", folder / "again.tflite")
    if (folder / "again.tflite").read_bytes() != case.contents:
        raise Mismatch("the exported file is not the source")


def check_export(name: str, program: Path, folder: Path) -> None:
    quantiler = partial(call, program)
    net = Net(name)
    outputs, state = LOOPED_RECIPES[name](net)
    model, data, compiled, results = (folder / name for name in ("m.onnx", "x.npy", "m.qtp", "y.npz"))
    onnx.save(net.model([*outputs, *state.values()]), model)
    (given,) = (entry for entry in net.inputs if entry.name not in state)
    shape = [axis.dim_value for axis in given.type.tensor_type.shape.dim]
    frames = net.rng.normal(size=(CALIBRATION_FRAMES, *shape)).astype(np.float32)
    np.save(data, frames)
    pairs = [word for first, last in state.items() for word in ("--state", f"{last}={first}")]
    quantiler("compile", model, *pairs, "--calibrate", data, "--arithmetic", "tflite", "-o", compiled)
    quantiler("export", compiled, "-o", folder / "m.tflite")
    quantiler("run", compiled, "--input", data, "-o", results)
    contents = (folder / "m.tflite").read_bytes()
    case = Case(name, contents, [given.name], len(outputs), [[frame] for frame in frames], False, False)
    compare("exported", results, micro_stream(case), case)
    quantiler("verify", model, compiled, "--input", data, "--report", folder / "verify.json")
    worst = min(entry["sqnr_db"] for entry in json.loads((folder / "verify.json").read_text())["outputs"])
    if worst < LEAST_SQNR_DB:
        raise Mismatch(f"only {worst:.1f} dB from the source")
    print(f"{name}: {worst:.1f} dB from the source; Vela {run_vela(folder / 'm.tflite')}", flush=True)


def checks(arguments: argparse.Namespace) -> Iterator[tuple[str, Check]]:
    for path in arguments.models:
        yield path.stem, partial(check_file, make_case(path.stem, path.read_bytes(), arguments.samples, {}), [])
    if arguments.models:
        return
    for case in generated_cases(arguments):
        yield case.name, partial(check_file, case, ["--keep-variables"])
    for build, dtype in VARIABLE_RECIPES:
        for seed in range(arguments.seed, arguments.seed + arguments.cases):
            name = f"{build.__name__}-{dtype}-{seed}"
            build(model := Model(dtype, np.random.default_rng(list(name.encode()))))
            yield name, partial(check_file, make_case(name, model.contents(), arguments.samples, {}), [])
    for name in LOOPED_RECIPES:
        yield name, partial(check_export, name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, help="files with resource variables, in place of generated ones"
    )
    parser.add_argument("--quantiler", type=Path, required=True, help="the program under test")
    parser.add_argument("--cases", type=int, default=20, help="models for each kind and type")
    parser.add_argument("--quick", dest="cases", action="store_const", const=3, help="the same as --cases 3")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first of them")
    parser.add_argument("--samples", type=int, default=12, help="frames for each model")
    parser.set_defaults(only=RECURRENT)
    arguments = parser.parse_args()
    streams = list(checks(arguments))
    failures = 0
    for name, check in streams:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(arguments.quantiler, Path(scratch))
            except (Mismatch, Refused, Wrong) as failure:
                failures += 1
                print(f"{name}: {failure}", flush=True)
    print(f"{len(streams) - failures} of {len(streams)} streams agree with TFLite Micro")
    return 1 if failures or not streams else 0


if __name__ == "__main__":
    sys.exit(main())
