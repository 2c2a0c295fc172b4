"""Makes the samples that have a recipe and do not exist yet. It never replaces a file."""

import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from recipes import CASES, GRAPHS, PROGRAMS, GraphRecipe, ProgramRecipe
from workbench import SAMPLES, Broken, Workbench

LEAST_SQNR_DB = 15
SELF_TEST_MAIN = """#include <stdio.h>
#include "net.h"
static void print(const char* line) { fputs(line, stdout); }
int main(void) {
  static net_whole_arena arena;
  net_self_test(&arena, print, 0);
  return 0;
}
"""


def _save_inputs(path: Path, inputs: dict[str, tuple[str, tuple[int, ...]]]) -> None:
    random = np.random.default_rng(zlib.crc32(path.name.encode()))
    arrays = {
        name: (random.normal(size=shape) if dtype == "float32" else random.integers(256, size=shape)).astype(dtype)
        for name, (dtype, shape) in inputs.items()
    }
    np.savez(path, allow_pickle=False, **arrays)


def _graph(bench: Workbench, stem: str, recipe: GraphRecipe) -> list[str]:
    random = np.random.default_rng(0)

    def seeded(match: re.Match[str]) -> str:
        values = random.integers(-8, 9, np.prod([int(extent) for extent in match[1].split(",")])) / 16
        return f"constant f32[{match[1]}] {values.tolist()}"

    (bench.folder / "recipe.qir").write_text(re.sub(r"seeded\[(.*?)\]", seeded, recipe.text))
    files = [f"{stem}.{extension}" for extension in recipe.formats]
    for file in files:
        bench.quantiler(f"opt recipe.qir --passes none -o {file}")
    _save_inputs(bench.folder / f"{stem}.input.npz", recipe.inputs)
    bench.quantiler(f"run recipe.qir --input {stem}.input.npz -o {stem}.output.npz")
    return [*files, f"{stem}.input.npz", f"{stem}.output.npz"]


def _program(bench: Workbench, stem: str, recipe: ProgramRecipe) -> list[str]:
    source, data = f"graphs/{recipe.graph}.qir", f"{stem}.input.npz"
    if recipe.inputs:
        _save_inputs(bench.folder / data, recipe.inputs)
    else:
        shutil.copy(bench.folder / f"graphs/{recipe.graph}.input.npz", bench.folder / data)
    bench.quantiler(f"compile {source} --calibrate {data} {recipe.options} -o {stem}.qtp")
    listing = bench.quantiler(f"inspect {stem}.qtp --graph --schedule")
    if missing := [pattern for pattern in recipe.shows if not re.search(pattern, listing)]:
        raise Broken(f"{stem}.qtp does not show {missing}:\n{listing}")
    # Its outputs are about to become the truth, so they had better be near the source's.
    for output in bench.report(f"verify {source} {stem}.qtp --input {data}")["outputs"]:
        if output["sqnr_db"] is not None and output["sqnr_db"] < LEAST_SQNR_DB:
            raise Broken(f"{stem}.qtp is far from its source: {output}")
    bench.quantiler(f"run {stem}.qtp --engine reference --input {data} -o {stem}.output.npz")
    return [f"{stem}.qtp", data, f"{stem}.output.npz"]


def _logs(bench: Workbench) -> list[str]:
    bench.quantiler("export programs/fused.qtp -o net.c --self-test programs/fused.input.npz")
    (bench.folder / "main.c").write_text(SELF_TEST_MAIN)
    source = (bench.folder / "net.c").read_text()
    # The last layer with weights gets a wrong first row of them.
    start = [*re.finditer(r"int8_t constant_\d+\[\] = \{\n(?=.{100})", source)][-1].end()
    damaged = source[:start] + re.sub(r"-?\d+", "127", source[start:], count=20)
    for log, text in {"passed.log": source, "failed.log": damaged}.items():
        (bench.folder / "net.c").write_text(text)
        bench.call("cc", "net.c", "main.c", "-o", "net")
        (bench.folder / log).write_text(bench.call("./net"))
    return ["passed.log", "failed.log"]


def _case(bench: Workbench, name: str) -> list[str]:
    op, kind, rounding, *_ = name.replace("-none-", "-single-").split("-")
    bench.quantiler(f"test -o suite --ops {op} --types {kind} --rounding {rounding} --repeats 1 --graphs none")
    folder = shutil.copytree(bench.folder / "suite" / name, bench.folder / "cases" / name)
    return [f"cases/{name}/{file.name}" for file in folder.iterdir()]


def _new_files(bench: Workbench) -> Iterator[str]:
    for folder in ("graphs", "programs"):
        (bench.folder / folder).mkdir(exist_ok=True)
    for name, graph in GRAPHS.items():
        if not (SAMPLES / f"graphs/{name}.qir").exists():
            yield from _graph(bench, f"graphs/{name}", graph)
    for name, program in PROGRAMS.items():
        if not (SAMPLES / f"programs/{name}.qtp").exists():
            yield from _program(bench, f"programs/{name}", program)
    for name in CASES:
        if not (SAMPLES / "cases" / name).exists():
            yield from _case(bench, name)
    if not (SAMPLES / "passed.log").exists():
        yield from _logs(bench)
    if not (SAMPLES / "images.qstats").exists():
        bench.quantiler("calibrate graphs/images.qir --input graphs/images.input.npz -o images.qstats")
        yield "images.qstats"


def record_samples(bench: Workbench) -> None:
    for name in list(_new_files(bench)):
        (SAMPLES / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(bench.folder / name, SAMPLES / name)
