"""Peak RAM for one inference of each quantized .tflite model, with inputs and outputs counted for every tool."""

import csv
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import vela
from .models import numpy_type
from .setting import Failed, Setting, say
from .table import Table

ALIGNMENT = 16  # Of tensors, in all three tools.
# In a process of its own, since the interpreter prints from C++ and may abort.
MICRO_SCRIPT = """
import sys
from tflite_micro.python.tflite_micro import runtime
runtime.Interpreter.from_file(sys.argv[1], arena_size=256 << 20).print_allocations()
"""


@dataclass(frozen=True)
class Ours:
    scratchpad: int
    edges: int  # Inputs and outputs, which lie outside the scratchpad.
    traffic: float  # Over its floor.

    @property
    def total(self) -> int:
        return self.scratchpad + self.edges


def port_bytes(port: dict[str, Any]) -> int:
    return math.ceil(math.prod(port["shape"]) * numpy_type(port).itemsize / ALIGNMENT) * ALIGNMENT


def simulate(setting: Setting, compiled: dict[str, Any]) -> None:
    """A figure counts only if the schedule runs within it, and gives the bits of an engine that has no schedule."""
    random = np.random.default_rng(0)
    inputs: dict[str, Any] = {
        port["name"]: random.integers(0, 128, port["shape"]).astype(numpy_type(port)) for port in compiled["inputs"]
    }
    np.savez(setting.scratch / "inputs.npz", **inputs)
    run = ["run", "model.qtp", "--input", "inputs.npz", "--engine"]
    counted = setting.report(*run, "sim", "-o", "sim.npz")
    setting.report(*run, "cpu", "-o", "cpu.npz")
    with np.load(setting.scratch / "sim.npz") as got, np.load(setting.scratch / "cpu.npz") as wanted:
        if not all(np.array_equal(got[name], wanted[name]) for name in wanted.files):
            raise Failed("the simulator and the cpu engine give different bits")
    if counted["external_traffic_bytes"] != compiled["external_traffic_bytes"]:
        raise Failed("the simulator counts other traffic than the compiler reports")


def compile_for(setting: Setting, model: Path, scratchpad: int | str) -> dict[str, Any]:
    options = ["--target", "ethos-u55", "--scratchpad", scratchpad, "--require-integer"]
    return setting.report("compile", model, *options, "-o", "model.qtp")


def traffic_ratio(compiled: dict[str, Any]) -> float:
    return compiled["external_traffic_bytes"] / max(compiled["compulsory_traffic_bytes"], 1)


def traffic_within(setting: Setting, model: Path, ours: Ours, total: int) -> str:
    """What the traffic comes to if we are given as much memory as another tool takes."""
    if total < ours.total:
        return "-"
    compiled = compile_for(setting, model, total - ours.edges)
    return "spills" if compiled["external_arena_bytes"] else f"{traffic_ratio(compiled):.2f}"


def measure_ours(setting: Setting, compiled: dict[str, Any]) -> Ours:
    simulate(setting, compiled)
    return Ours(
        scratchpad=compiled["scratchpad_bytes"],
        edges=sum(map(port_bytes, compiled["inputs"] + compiled["outputs"])),
        traffic=traffic_ratio(compiled),
    )


def vela_sram(setting: Setting, model: Path) -> int:
    printed = vela.compile_for(setting, model, "Size")
    if not re.search(r"CPU operators = 0\b", printed):
        raise Failed("it leaves operators to the CPU, whose memory it does not count")
    with vela.summary_of(setting, model).open(newline="") as file:
        return round(float(next(csv.DictReader(file))["sram_memory_used"]) * 1024)


def micro_arena(setting: Setting, model: Path) -> tuple[int, int]:
    """The head, which holds tensors and scratch, and the whole arena."""
    printed = setting.call(sys.executable, "-c", MICRO_SCRIPT, model)
    sizes = dict(re.findall(r"Arena allocation (\w+) (\d+) bytes", printed))
    return int(sizes["head"]), int(sizes["total"])


def row(setting: Setting, model: Path, ours: Ours, notes: list[str]) -> list[str]:
    def attempt(peer: str, measure: Callable[[], tuple[int, ...]]) -> tuple[int, ...]:
        try:
            return measure()
        except Failed as failure:
            notes.append(f"{model.stem}: no figure from {peer}: {failure}")
            return ()

    def cell(size: int) -> str:
        return f"{size:,}"

    sram = attempt("Vela", lambda: (vela_sram(setting, model),))
    micro = attempt("TFLite Micro", lambda: micro_arena(setting, model))
    rivals = [*sram, *micro]
    return [
        model.stem,
        *map(cell, (ours.scratchpad, ours.edges, ours.total)),
        *(map(cell, sram) if sram else ["-"]),
        *(map(cell, micro) if micro else ["-", "-"]),
        f"{ours.total / min(rivals):.2f}" if rivals else "-",
        f"{ours.traffic:.2f}",
        traffic_within(setting, model, ours, min(rivals)) if rivals else "-",
    ]


def measure(setting: Setting) -> Table:
    table = Table(
        ["Model", "Scratchpad", "Input and output", "Quantiler", "Vela", "TFLM head", "TFLM arena"]
        + ["Quantiler over the best", "Traffic", "Traffic at the best's size"]
    )
    models = setting.find_models(".tflite")
    if not models:
        raise Failed(f"it needs --models with a file that matches *{setting.only}*.tflite")
    for model in models:
        say(f"memory: {model.name}")
        # A float model is refused here, for want of calibration data.
        try:
            compiled = compile_for(setting, model, "smallest")
        except Failed as failure:
            table.notes.append(f"{model.stem} is left out: {str(failure).replace(str(model), model.name)}")
            continue
        table.rows.append(row(setting, model, measure_ours(setting, compiled), table.notes))
    return table
