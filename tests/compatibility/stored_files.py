"""What each file in samples/ must still mean."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from recipes import CASES, GRAPHS, PROGRAMS
from workbench import Broken, Tensors, Workbench

COMPILE_IMAGES = "compile graphs/images.qir --calibrate graphs/images.input.npz"


def _expect(found: Any, wanted: Any, what: str) -> None:
    if found != wanted:
        raise Broken(f"{what} is {found}, and was {wanted}")


def _expect_outputs(found: Tensors, wanted: Tensors, what: str, float_error: float = 0) -> None:
    _expect(list(found), list(wanted), f"the list of outputs of {what}")
    for name, array in wanted.items():
        _expect((found[name].dtype, found[name].shape), (array.dtype, array.shape), f"the type of '{name}' of {what}")
        if float_error and array.dtype.kind == "f":
            agrees = np.allclose(found[name], array, float_error, float_error)
        else:
            agrees = found[name].tobytes() == array.tobytes()
        if not agrees:
            raise Broken(f"'{name}' of {what} is {found[name]}, and was {array}")


def check_graph(name: str, bench: Workbench) -> None:
    stem = f"graphs/{name}"
    for file in (f"{stem}.{extension}" for extension in GRAPHS[name].formats):
        bench.quantiler(f"run {file} --input {stem}.input.npz -o found.npz")
        _expect_outputs(bench.tensors("found.npz"), bench.tensors(f"{stem}.output.npz"), file, float_error=1e-5)


def _run_in_c(bench: Workbench, stem: str, wanted: Tensors) -> Tensors:
    bench.quantiler(f"export {stem}.qtp -o net.c --main")
    bench.call("cc", "-std=c99", "net.c", "net_main.c", "-lm", "-o", "net")
    inputs = bench.tensors(f"{stem}.input.npz")
    for name, array in inputs.items():
        array.tofile(bench.folder / f"{name}.bin")
    bench.call("./net", *(f"{name}.bin" for name in [*inputs, *wanted]))
    return {
        name: np.fromfile(bench.folder / f"{name}.bin", array.dtype).reshape(array.shape)
        for name, array in wanted.items()
    }


def check_program(name: str, bench: Workbench) -> None:
    stem = f"programs/{name}"
    wanted = bench.tensors(f"{stem}.output.npz")
    for engine in ("reference", "sim", "cpu", "cpu --isa portable"):
        bench.quantiler(f"run {stem}.qtp --input {stem}.input.npz --engine {engine} -o found.npz")
        _expect_outputs(bench.tensors("found.npz"), wanted, engine)
    if PROGRAMS[name].has_c:
        _expect_outputs(_run_in_c(bench, stem, wanted), wanted, "the C export")
    # This needs the edits and the seed that the program records.
    bench.quantiler(f"verify graphs/{PROGRAMS[name].graph}.qir {stem}.qtp --input {stem}.input.npz --tolerance 1")


def check_tflite_copy(name: str, bench: Workbench) -> None:
    bench.quantiler(f"export programs/{name}.qtp -o copy.tflite")
    bench.quantiler(f"run copy.tflite --input programs/{name}.input.npz -o found.npz")
    _expect_outputs(bench.tensors("found.npz"), bench.tensors(f"programs/{name}.output.npz"), "the exported file")


def check_statistics(bench: Workbench) -> None:
    for method in ("minmax", "mse"):
        bench.quantiler(
            f"compile graphs/images.qir --statistics images.qstats --calibration-method {method} -o stored.qtp"
        )
        bench.quantiler(f"{COMPILE_IMAGES} --calibration-method {method} -o fresh.qtp")
        bench.quantiler("diff stored.qtp fresh.qtp")


def check_overrides(bench: Workbench) -> None:
    [port] = bench.report(f"{COMPILE_IMAGES} --overrides overrides.json --input-type int8 -o new.qtp")["inputs"]
    _expect((port["dtype"], port["scale"], port["zero_point"]), ("u8", 0.03125, 120), "the input")
    listing = bench.quantiler("inspect new.qtp --graph")
    # The largest weight of `stem` over the largest int4, its range over 255 steps, and the types of `wide`.
    for text in (f"scale={np.float32(0.5 / 7)!s}", f"scale={np.float32(6 / 255)!s}", "i16[12,1,1,8]", "i16[1,6,6,12]"):
        if text not in listing:
            raise Broken(f"the program has no {text}:\n{listing}")


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(_holds, whole, part))
    return whole == part


def check_target(bench: Workbench) -> None:
    printed = bench.quantiler("inspect --target target.json")
    if not _holds(json.loads(printed), json.loads((bench.folder / "target.json").read_text())):
        raise Broken(f"it is read as {printed}")
    _expect(bench.report(f"{COMPILE_IMAGES} --target target.json -o new.qtp")["scratchpad_bytes"], 3072, "the budget")


def check_logs(bench: Workbench) -> None:
    verify = "verify graphs/images.qir programs/fused.qtp --log"
    _expect(bench.report(f"{verify} passed.log")["samples"], 2, "the number of samples")
    _expect(bench.report(f"{verify} failed.log", status=1)["first_difference"]["name"], "logits", "the damaged layer")


def check_case(name: str, bench: Workbench) -> None:
    """The backend answers with the stored result, which the harness works out anew."""
    backend = f"""sh -c 'cp cases/{name}/expected.npy "$0/output.npy"'"""
    _expect(bench.report(f"test -o suite --replay cases/{name} -- {backend}")["passed"], 1, "the count that passed")


def checks() -> Iterator[tuple[str, Callable[[Workbench], None]]]:
    yield from ((f"graph {name}", partial(check_graph, name)) for name in GRAPHS)
    yield from ((f"program {name}", partial(check_program, name)) for name in PROGRAMS)
    yield from ((f"case {name}", partial(check_case, name)) for name in CASES)
    yield from ((f"file in {name}", partial(check_tflite_copy, name)) for name in ("tflite", "tflite_state"))
    yield "statistics", check_statistics
    yield "overrides", check_overrides
    yield "target", check_target
    yield "self-test logs", check_logs
