"""Instructions in one inference of the exported C on emulated Cortex-M cores, with and without their own kernels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import models
from .setting import Failed, Setting, say
from .table import Table

BOARD = Path(__file__).parents[2] / "examples/cortex-m"
LINKING = ("-DHOST_FILES", "-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-T", BOARD / "board.ld")
WEIGHTS = '-DNET_WEIGHTS_SECTION=__attribute__((section(".external")))'


@dataclass(frozen=True)
class Core:
    name: str
    kernels: str
    machine: str
    options: tuple[str, ...]


AN547 = "-Wl,--defsym=FLASH_BYTES=512K,--defsym=RAM_START=0x21000000,--defsym=EXTERNAL_START=0x60000000"
CORES = (
    Core("M4", "DSP", "mps2-an386", ("-mcpu=cortex-m4",)),
    Core("M55", "Helium", "mps3-an547", ("-mcpu=cortex-m55", "-mfloat-abi=hard", AN547)),
)


def count(setting: Setting, core: Core, *defines: str) -> int:
    """Builds and runs net.c, and checks its output."""
    sources = (BOARD / "startup.c", Path(__file__).with_name("count.c"), "net.c", "net_main.c")
    options = (*core.options, *defines, "-O2", WEIGHTS, "-Wl,--wrap=net_run", *LINKING)
    setting.call("arm-none-eabi-gcc", *options, *sources, "-lm", "-o", "net.elf")
    emulator = ("qemu-system-arm", "-M", core.machine, "-display", "none", "-semihosting", "-icount", "shift=0")
    log = setting.call(*emulator, "-kernel", "net.elf", "-append", "input.bin got.bin")
    if (setting.scratch / "got.bin").read_bytes() != (setting.scratch / "wanted.bin").read_bytes():
        raise Failed(f"the {core.name} gives other bits than the cpu engine")
    return int(re.findall(r"instructions: (\d+)", log)[0])


def measure_model(setting: Setting, model: Path) -> list[str]:
    report = setting.report("compile", model, "--target", "mcu", "-o", "model.qtp")
    if len(report["inputs"]) != 1 or len(report["outputs"]) != 1:
        raise Failed("it must have one input and one output")
    setting.call(setting.quantiler, "export", "model.qtp", "-o", "net.c", "--main")
    if "NET_STATE_BYTES" in (setting.scratch / "net.h").read_text():
        raise Failed("it must have no state")
    port = report["inputs"][0]
    samples = models.seeded_samples({port["name"]: (port["shape"], models.numpy_type(port))}, 1)
    samples[0][port["name"]].tofile(setting.scratch / "input.bin")
    inputs = models.save_samples(setting.scratch / "input.npz", samples)
    setting.call(setting.quantiler, "run", "model.qtp", "--input", inputs, "-o", "wanted.npz")
    with np.load(setting.scratch / "wanted.npz") as wanted:
        wanted[report["outputs"][0]["name"]].tofile(setting.scratch / "wanted.bin")

    cells = [model.name]
    for core in CORES:
        portable, fast = count(setting, core, "-DNET_PORTABLE_KERNELS"), count(setting, core)
        cells += [f"{portable / 1e6:.2f}", f"{fast / 1e6:.2f}", f"{portable / fast:.1f}×"]
    return cells


def measure(setting: Setting) -> Table:
    compiler = setting.call("arm-none-eabi-gcc", "-dumpversion")
    columns = [title for core in CORES for title in (f"{core.name}, portable", f"{core.name}, {core.kernels}", "Fewer")]
    table = Table(["Model", *columns], notes=[f"Millions of instructions, not cycles. GCC {compiler} at `-O2`."])
    for model in models.quantized_tflite_models(setting):
        say(f"cortex: {model.name}")
        try:
            table.rows.append(measure_model(setting, model))
        except Failed as failure:
            table.notes.append(f"{model.name} could not be measured: {failure}")
    return table
