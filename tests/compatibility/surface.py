"""The names that users rely on, one to a line. surface.txt has those of every release so far."""

import importlib
import inspect
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flags import offered_flags
from stored_files import COMPILE_IMAGES
from workbench import Broken, Workbench

ROOT = Path(__file__).resolve().parents[2]
RECORDED = Path(__file__).with_name("surface.txt")
JSON_TYPES = {bool: "flag", int: "number", float: "number", str: "string", dict: "object"}

_RUN = "run programs/fused.qtp --input programs/fused.input.npz -o out.npz"
_VERIFY = "verify graphs/images.qir programs/fused.qtp"
# Between them, these write every key. Each has its exit status.
REPORTS = {
    f"{COMPILE_IMAGES} --target-sqnr 50 --input-type int8 --output-type int8 --ram 1MiB -o new.qtp": 0,
    "compile graphs/island.qir --calibrate graphs/island.input.npz -o new.qtp": 0,
    "compile graphs/cell.qir --state next=h --calibrate programs/state.input.npz --ram 1MiB -o new.qtp": 0,
    "compile channels.qir -o new.qtp": 0,
    _RUN: 0,
    f"{_RUN} --engine sim": 0,
    f"{_VERIFY} --input programs/fused.input.npz --labels labels.npy": 0,
    f"{_VERIFY} --log failed.log": 1,
    "bench programs/fused.qtp --seconds 0.01": 0,
    "opt graphs/images.qir -o new.qir": 0,
    "inspect programs/fused.qtp": 0,
    """test -o suite --replay cases/conv-int8-single-padding-0 -- sh -c 'echo no >"$0/error.txt"'""": 1,
}
# Its operands have to be rescaled.
CHANNELS = """graph(%x: i8[1,2,4]{scale=[1,2], axis=1}) {
  %real = dequantize %x
  %y = reduce_max %real, axes=[1]
  return %y
}"""
# Each flag that takes one of some words, with a command in which they all work.
CHOICES = {
    "--target": "inspect",
    "--passes": "opt channels.qir -o new.qir",
    "--init-weights": "opt graphs/cell.qir -o new.qir",
    "--calibration-method": f"{COMPILE_IMAGES} -o new.qtp",
    "--activations": f"{COMPILE_IMAGES} -o new.qtp",
    "--arithmetic": f"{COMPILE_IMAGES} -o new.qtp",
    "--input-type": f"{COMPILE_IMAGES} -o new.qtp",
    "--output-type": f"{COMPILE_IMAGES} -o new.qtp",
    "--scratchpad": f"{COMPILE_IMAGES} -o new.qtp",
    "--random": "run graphs/draws.qir --input graphs/draws.input.npz -o out.npz",
    "--form": "export programs/fused.qtp -o new.onnx",
}


def _flags(bench: Workbench) -> Iterator[str]:
    for command, flags in offered_flags(bench.program).items():
        yield f"command {command}"
        yield from (f"flag {command} {flag}" for flag in flags)


def _keys(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict) and not path.endswith(".ops"):  # Its keys are the names of ops.
        for key, item in value.items():
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif value is not None:
        yield f"{path[1:]}: {JSON_TYPES[type(value)]}"


def _json_keys(bench: Workbench) -> Iterator[str]:
    (bench.folder / "channels.qir").write_text(CHANNELS)
    bench.call(sys.executable, "-c", "import numpy; numpy.save('labels.npy', [0, 1, 2])")
    for arguments, status in REPORTS.items():
        yield from (f"report {arguments.split()[0]} {key}" for key in _keys(bench.report(arguments, status)))
    bench.quantiler("export programs/fused.qtp -o new.tosa")
    bench.quantiler("test -o all --repeats 1 --graphs none --rounding single,float")
    for kind, pattern in {"tosa": "new.tosa.json", "suite": "all/suite.json", "case": "all/*/case.json"}.items():
        for path in bench.folder.glob(pattern):
            yield from (f"{kind} {key}" for key in _keys(json.loads(path.read_text())))


def _generated_c(bench: Workbench) -> Iterator[str]:
    for name, options in {"fused": "--self-test programs/fused.input.npz", "state": "", "fresh_draws": ""}.items():
        bench.quantiler(f"export programs/{name}.qtp -o net.c {options}")
        header = re.sub(r"/\*.*?\*/", "", (bench.folder / "net.h").read_text(), flags=re.DOTALL)
        yield from (f"c {word}" for word in re.findall(r"\b(?:NET|net)_\w+", header))
        settings = re.findall(r"#if.*\b(NET_\w+)", (bench.folder / "net.c").read_text())
        yield from (f"c {macro}" for macro in settings)
        for declaration in re.findall(r"\w+ net_\w+\([^;{]*\)", header):
            yield f"c {name}: {' '.join(declaration.split())}"


def _ops() -> Iterator[str]:
    """Stored graphs name these. A test generates the page from the registry."""
    table = (ROOT / "docs" / "ops.md").read_text().rpartition("|---|\n")[2]
    for row in re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|", table, re.MULTILINE):
        yield f"op {row[0]}"
        yield from (f"op {row[0]} {attribute}" for attribute in re.findall(r"\w+", row[1]))


def _public_members(owner: type) -> set[str]:
    ours = [base for base in owner.__mro__ if base.__module__.startswith("quantiler")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    return {name for name in names if not name.startswith("_")}


def _python_names(owner: Any, path: str) -> Iterator[str]:
    for name in getattr(owner, "__all__", None) or _public_members(owner):
        member = getattr(owner, name, None)
        yield f"python {path}.{name}"
        if inspect.isclass(member) and inspect.ismodule(owner):
            yield from _python_names(member, f"{path}.{name}")
        function = member.__init__ if inspect.isclass(member) and not path.endswith("reports") else member
        if inspect.isfunction(function) or inspect.ismethod(function):
            names = inspect.signature(function).parameters.values()
            for position, parameter in enumerate(each for each in names if each.name != "self"):
                place = "" if parameter.kind == parameter.KEYWORD_ONLY else f"{position}: "
                yield f"python {path}.{name}({place}{parameter.name})"


def _headers(bench: Workbench, build: Path) -> Iterator[str]:
    bench.call("cmake", "--install", build, "--prefix", bench.folder / "installed")
    include = bench.folder / "installed" / "include"
    yield from (f"header {path.relative_to(include)}" for path in include.rglob("*.h"))


def check_surface(build: Path, record: bool, bench: Workbench) -> None:
    offered = {*_flags(bench), *_json_keys(bench), *_generated_c(bench), *_ops(), *_headers(bench, build)}
    for module in ("quantiler", "quantiler.dask", "quantiler.reports"):
        offered.update(_python_names(importlib.import_module(module), module))
    recorded = set(RECORDED.read_text().splitlines())
    for line in recorded:
        if line.startswith("choice "):
            _, flag, word = line.split()
            bench.quantiler(f"{CHOICES[flag]} {flag} {word}")
            offered.add(line)
    if gone := recorded - offered:
        raise Broken("these are gone:\n  " + "\n  ".join(sorted(gone)))
    if record:
        RECORDED.write_text("".join(f"{line}\n" for line in sorted(offered)))
    elif new := offered - recorded:
        raise Broken("these are new; if they are to stay for good, run with --record:\n  " + "\n  ".join(sorted(new)))
