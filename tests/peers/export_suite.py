"""What the export suites share: finding models and data, compiling, the wanted bits, the counts and the exit status.

A suite is `sys.exit(run_suite(make_parser(__doc__).parse_args(), {"name": check}))`. A check takes a Compiled and gives
its verdict, such as "exact", with details after a colon. It raises Wrong, or lets Refused through from `export`.
"""

import argparse
import json
import re
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from export_models import RECIPES, generate

Array = npt.NDArray[Any]
Tensors = dict[str, Array]
Shapes = dict[str, list[int]]

CALIBRATION_SAMPLES = 8
# For a symbolic extent, other than the batch, that no data file settles.
DEFAULT_EXTENT = 32


class Refused(Exception):
    """Quantiler exited with status 2 and a message."""


class Wrong(Exception):
    """An export gave other results, or a tool broke on it."""


@dataclass
class Source:
    name: str
    path: Path
    options: tuple[str, ...] = ()
    is_generated: bool = False


@dataclass
class Compiled:
    name: str
    is_generated: bool
    quantiler: Path
    folder: Path  # For this model's files alone.
    program: Path
    report: dict[str, Any]  # Of `compile`. Its `inputs` and `outputs` have name, dtype and shape.
    samples: list[Tensors]  # Sample k is run k.
    wanted: list[Tensors]

    def export(self, file_name: str, *options: str) -> Path:
        call(self.quantiler, "export", self.program, "-o", self.folder / file_name, *options)
        return self.folder / file_name

    def run(self, samples: list[Tensors]) -> list[Tensors]:
        inputs, results = self.folder / "inputs.npz", self.folder / "wanted.npz"
        feed = ["--input", str(save_samples(inputs, samples))] if samples[0] else ["--runs", str(len(samples))]
        call(self.quantiler, "run", self.program, *feed, "-o", results)
        with np.load(results) as archive:
            return split(dict(archive), {entry["name"]: entry["shape"] for entry in self.report["outputs"]})


def call(quantiler: Path, *words: str | Path) -> str:
    done = subprocess.run([quantiler, *words], capture_output=True, text=True, check=False)
    if done.returncode == 2:
        raise Refused(done.stderr.strip())
    if done.returncode != 0:
        raise Wrong(f"{words[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def expect_same_bits(got: Tensors, wanted: Tensors) -> None:
    if list(got) != list(wanted):
        raise Wrong(f"the outputs are {list(got)}, not {list(wanted)}")
    for name, ours in wanted.items():
        theirs = got[name]
        if (theirs.dtype, theirs.shape) != (ours.dtype, ours.shape):
            raise Wrong(f"{name} is {theirs.dtype}{theirs.shape}, not {ours.dtype}{ours.shape}")
        if (wrong := np.flatnonzero(theirs != ours)).size:
            first = f"element {wrong[0]} is {theirs.flat[wrong[0]]}, not {ours.flat[wrong[0]]}"
            raise Wrong(f"{wrong.size} of {ours.size} elements of {name} differ; {first}")


def numpy_dtype(name: str) -> np.dtype[Any]:
    """For one of Quantiler's names, such as i8."""
    if name == "bool":
        return np.dtype(bool)
    if name not in ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"):
        raise Refused(f"NumPy has no {name}")
    return np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def random_tensor(rng: np.random.Generator, dtype: np.dtype[Any], shape: list[int]) -> Array:
    if dtype.kind == "f":
        return np.asarray(rng.normal(size=shape), dtype)
    # Wider integers tend to be indices or masks.
    is_code = dtype.kind != "b" and dtype.itemsize <= 2
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_code else (0, 1)
    return np.asarray(rng.integers(low, high, shape, endpoint=True), dtype)


def data_beside(model: Path, names: list[str]) -> dict[Path, Tensors]:
    """The .npz files in the model's folder that have all of its inputs."""
    found = {}
    for path in sorted(model.parent.glob("*.npz")):
        with np.load(path) as archive:
            if names and set(names) <= set(archive):
                found[path] = {name: archive[name] for name in names}
    return found


def input_types(quantiler: Path, model: Path, folder: Path) -> dict[str, tuple[str, list[str]]]:
    call(quantiler, "inspect", model, "--report", folder / "inspect.json")
    types = {}
    for entry in json.loads((folder / "inspect.json").read_text())["inputs"]:
        dtype, _, rest = entry["type"].partition("[")
        types[entry["name"]] = dtype, [extent for extent in rest.partition("]")[0].split(",") if extent]
    return types


def settle(extents: list[str], example: Array | None) -> list[int]:
    fits = example is not None and example.ndim >= len(extents)
    known = example.shape[-len(extents) :] if example is not None and fits else [DEFAULT_EXTENT] * len(extents)
    return [int(extent) if extent.isdigit() else known[axis] if axis else 1 for axis, extent in enumerate(extents)]


def split(data: Tensors, shapes: Shapes) -> list[Tensors]:
    stacks = {name: data[name].reshape(-1, *shape) for name, shape in shapes.items()}
    count = min(len(stack) for stack in stacks.values())
    return [{name: np.asarray(stack[index]) for name, stack in stacks.items()} for index in range(count)]


def save_samples(path: Path, samples: list[Tensors]) -> Path:
    stacks: dict[str, Any] = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    np.savez(path, **stacks)
    return path


def compile_source(source: Source, arguments: argparse.Namespace, folder: Path) -> Compiled:
    rng = np.random.default_rng(zlib.crc32(source.name.encode()))

    def made_up(dtypes: Mapping[str, str], shapes: Shapes, count: int) -> list[Tensors]:
        return [{k: random_tensor(rng, numpy_dtype(dtypes[k]), shapes[k]) for k in shapes} for _ in range(count)]

    quantiler, program = arguments.quantiler, folder / "program.qtp"
    types = input_types(quantiler, source.path, folder)
    found = {} if source.is_generated else data_beside(source.path, list(types))
    calibration = next((path for path in found if "calib" in path.name), next(iter(found), None))
    example = next((data for path, data in found.items() if path != calibration), next(iter(found.values()), {}))
    shapes = {name: settle(extents, example.get(name)) for name, (_, extents) in types.items()}
    dtypes = {name: dtype for name, (dtype, _) in types.items()}

    options: list[str | Path] = [*source.options, "--target", arguments.target, "--report", folder / "compile.json"]
    for name, (_, extents) in types.items():
        if not all(extent.isdigit() for extent in extents):
            options += ["--shape", f"{name}={'x'.join(map(str, shapes[name]))}"]
    if any(dtype.startswith("f") for dtype in dtypes.values()):
        calibration = calibration or save_samples(folder / "seen.npz", made_up(dtypes, shapes, CALIBRATION_SAMPLES))
        options += ["--calibrate", calibration]
    call(quantiler, "compile", source.path, "-o", program, *options)

    report = json.loads((folder / "compile.json").read_text())
    dtypes = {entry["name"]: entry["dtype"] for entry in report["inputs"]}
    shapes = {name: shapes[name] for name in dtypes}  # A state is no longer an input.
    samples = split(example, shapes)[: arguments.samples] if example else made_up(dtypes, shapes, arguments.samples)
    samples = [{name: value.astype(numpy_dtype(dtypes[name])) for name, value in sample.items()} for sample in samples]
    compiled = Compiled(source.name, source.is_generated, quantiler, folder, program, report, samples, [])
    compiled.wanted = compiled.run(samples)
    return compiled


def sources(arguments: argparse.Namespace, folder: Path) -> Iterator[Source]:
    for root in arguments.models:
        for path in sorted([*root.rglob("*.onnx"), *root.rglob("*.tflite")]):
            yield Source(str(path.relative_to(root)), path)
    for name, recipe in {} if arguments.models else RECIPES.items():
        if recipe.is_quick or not arguments.quick:
            onnx.save(generate(name), folder / f"{name}.onnx")
            yield Source(name, folder / f"{name}.onnx", recipe.options, is_generated=True)


def make_parser(description: str | None, target: str = "host") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quantiler", type=Path, required=True, help="the program under test")
    parser.add_argument("--quick", action="store_true", help="only some of the generated models")
    parser.add_argument(
        "--models",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="in place of generated models, every .onnx and .tflite under DIR, with .npz data beside it or random data",
    )
    parser.add_argument("--only", default="", help="a regular expression for the names of models")
    parser.add_argument("--samples", type=int, default=2, help="runs of each model")
    parser.add_argument("--target", default=target, help="what to compile for")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the models, exports and data")
    return parser


def attempt(check: Callable[[Compiled], str], compiled: Compiled, may_refuse: bool) -> str:
    try:
        return check(compiled)
    except Refused as refusal:
        return f"{'refused' if may_refuse else 'wrong'}: {refusal}"
    except Wrong as fault:
        return f"wrong: {fault}"


def run_suite(
    arguments: argparse.Namespace,
    checks: Mapping[str, Callable[[Compiled], str]],
    may_refuse: tuple[str, ...] = (),
    options: tuple[str, ...] = (),
) -> int:
    """The exit status. Refusing a generated model is wrong, unless `may_refuse` has "CHECK/MODEL".

    Each compile gets `options`.
    """
    counts: dict[str, Counter[str]] = {name: Counter() for name in checks}
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.keep or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        for source in sources(arguments, root):
            if not re.search(arguments.only, source.name):
                continue
            folder = root / re.sub(r"\W", "-", source.name)
            folder.mkdir(exist_ok=True)
            try:
                compiled = compile_source(replace(source, options=(*source.options, *options)), arguments, folder)
            except (Refused, Wrong) as error:
                is_excused = isinstance(error, Refused) and not source.is_generated
                results = dict.fromkeys(checks, f"{'not compiled' if is_excused else 'wrong'}: {error}")
            else:
                results = {
                    name: attempt(check, compiled, not source.is_generated or f"{name}/{source.name}" in may_refuse)
                    for name, check in checks.items()
                }
            for name, result in results.items():
                print(f"{name}/{source.name}: {result}", flush=True)
                counts[name][result.partition(":")[0]] += 1
    for name, verdicts in counts.items():
        print(f"{name}:", ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())) or "no models")
    total = sum(counts.values(), Counter[str]())
    return 1 if total["wrong"] or total.total() == total["refused"] + total["not compiled"] else 0
