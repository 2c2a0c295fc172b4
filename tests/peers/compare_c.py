"""Builds exported C with arm-none-eabi-gcc, runs it on a Cortex-M under QEMU, and demands the program's exact bits."""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from export_suite import Compiled, Wrong, expect_same_bits, make_parser, run_suite

ROOT = Path(__file__).resolve().parents[2]
BOARD, KERNELS = ROOT / "examples/cortex-m", ROOT / "backends/kernels/c99"
STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
LINKING = ("-DHOST_FILES", "-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-T", BOARD / "board.ld")
# The compiler's helpers for integer division, shifts and switches are allowed. Those for floats are not.
ALLOWED_CALLS = re.compile(r"mem(cpy|move|set)|__aeabi_(u?[il]div(mod)?|lmul|llsl|llsr|lasr)|__gnu_thumb1_case_\w+")
TIME_LIMIT_SECONDS = 600
QUICK_ON_HELIUM = ("residual-cnn", "convolutions")


@dataclass(frozen=True)
class Core:
    machine: str
    memory: tuple[str, ...] = ()  # Where the board differs from the linker script's defaults.
    kernels: str = ""
    float_abi: str = "soft"


FAR_MEMORY = "EXTERNAL_START=0x60000000"
CORES = {
    # The M0 has no board with enough memory, but its code runs on an M3.
    "cortex-m0": Core("mps2-an385"),
    "cortex-m3": Core("mps2-an385"),
    "cortex-m4": Core("mps2-an386", kernels="DSP"),
    "cortex-m7": Core("mps2-an500", (FAR_MEMORY,), "DSP"),
    # The soft ABI turns Helium off.
    "cortex-m55": Core("mps3-an547", ("FLASH_BYTES=512K", "RAM_START=0x21000000", FAR_MEMORY), "Helium", "hard"),
}


def tool(folder: Path, *words: str | Path) -> str:
    try:
        done = subprocess.run(
            words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise Wrong(str(error)) from error
    if done.returncode != 0:
        raise Wrong(f"{words[0]} exited with {done.returncode}: {(done.stderr + done.stdout).strip()[:600]}")
    return done.stdout + done.stderr


def gcc(folder: Path, cpu: str, *words: str | Path) -> None:
    tool(folder, "arm-none-eabi-gcc", f"-mcpu={cpu}", f"-mfloat-abi={CORES[cpu].float_abi}", *STRICT, *words)


def link(folder: Path, cpu: str, *words: str | Path) -> None:
    memory = [f"-Wl,--defsym={setting}" for setting in CORES[cpu].memory]
    gcc(folder, cpu, *memory, *LINKING, BOARD / "startup.c", *words, "-lm", "-o", "net.elf")


def emulate(folder: Path, cpu: str, arguments: list[str]) -> str:
    emulator = ("qemu-system-arm", "-M", CORES[cpu].machine, "-display", "none", "-semihosting")
    return tool(folder, *emulator, "-kernel", "net.elf", "-append", " ".join(arguments))


def build(compiled: Compiled, cpu: str) -> int:
    """Makes net.elf, and gives the bytes of flash that the model takes."""
    folder = compiled.folder
    compiled.export("net.c", "--main")
    gcc(folder, cpu, "-O2", '-DNET_WEIGHTS_SECTION=__attribute__((section(".external")))', "-c", "net.c")
    calls = tool(folder, "arm-none-eabi-nm", "--undefined-only", "--format=just-symbols", "net.o").split()
    if forbidden := [name for name in calls if not ALLOWED_CALLS.fullmatch(name)]:
        raise Wrong(f"it calls {forbidden}")
    flash, initialised, zeroed = map(int, tool(folder, "arm-none-eabi-size", "net.o").splitlines()[1].split()[:3])
    if initialised + zeroed > 0:
        raise Wrong(f"it has {initialised + zeroed} bytes of static RAM")
    link(folder, cpu, "net_main.c", "net.o")
    return flash


def check(cpu: str, compiled: Compiled) -> str:
    folder, samples, wanted = compiled.folder, compiled.samples, compiled.wanted
    flash = build(compiled, cpu)

    arguments = [] if samples[0] else ["--runs", str(len(samples))]
    for index, name in enumerate(samples[0]):
        (folder / f"in{index}").write_bytes(b"".join(sample[name].tobytes() for sample in samples))
        arguments.append(f"in{index}")
    arguments += [f"out{index}" for index in range(len(wanted[0]))]
    log = emulate(folder, cpu, arguments)

    got, stacked = {}, {}
    for index, name in enumerate(wanted[0]):
        stacked[name] = np.stack([outputs[name] for outputs in wanted]).ravel()
        got[name] = np.fromfile(folder / f"out{index}", stacked[name].dtype)
    expect_same_bits(got, stacked)
    arena = re.findall(r"#define NET_ARENA_BYTES (\d+)", (folder / "net.h").read_text())[0]
    stack = re.findall(r"stack: (\d+)", log)[0]
    return f"exact: flash {flash}, arena {arena}, stack {stack} bytes"


def check_on_one_core(compiled: Compiled) -> str:
    cpu = "cortex-m55" if compiled.name in QUICK_ON_HELIUM else "cortex-m4"
    return f"{check(cpu, compiled)}, on the {cpu}"


def try_kernels(cpu: str, level: str) -> bool:
    """Sets the core's own kernels against the portable ones, on shapes and multipliers that models seldom have."""
    both = ("conv.c", "quantized.c")
    others = ("cortex_conv.c", "dsp.c", "helium.c", "quantized.c", "narrowing.c", "row.c", "sums.c", "walk.c")
    renaming = ("-DQT_PORTABLE", "-Dqt_conv=portable_conv", "-Dqt_qadd=portable_qadd")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            gcc(folder, cpu, "-O1", *renaming, "-c", *(KERNELS / name for name in both))
            sources = [Path(__file__).with_name("cortex") / "trials.c", *(KERNELS / name for name in others)]
            # The other kernels of quantized.c come twice.
            link(folder, cpu, level, f"-I{KERNELS}", "-Wl,--allow-multiple-definition", *sources, *folder.glob("*.o"))
            summary = emulate(folder, cpu, []).splitlines()[0]
            if not summary.endswith(CORES[cpu].kernels):
                raise Wrong(f"it ran {summary}")
        except Wrong as fault:
            print(f"{cpu}/kernels{level}: wrong: {fault}", flush=True)
            return False
    print(f"{cpu}/kernels{level}: exact: {summary}", flush=True)
    return True


def main() -> int:
    parser = make_parser(__doc__, target="mcu")
    parser.add_argument("--cpu", choices=CORES, action="append", help="may be repeated; by default the M4 and the M55")
    arguments = parser.parse_args()
    cpus = arguments.cpu or ["cortex-m4", "cortex-m55"]
    tries_kernels = not arguments.models and not arguments.only
    checks = {cpu: partial(check, cpu) for cpu in cpus}
    takes_one_core = arguments.quick and not arguments.cpu
    with ThreadPoolExecutor(1) as beside:
        levels = ("-O2",) if arguments.quick else ("-O2", "-Os", "-O3", "-O0")
        tried = [cpu for cpu in cpus if CORES[cpu].kernels and tries_kernels]
        trials = [beside.submit(try_kernels, cpu, level) for cpu in tried for level in levels]
        status = run_suite(arguments, {"cortex-m": check_on_one_core} if takes_one_core else checks)
        return status if all(trial.result() for trial in trials) else 1


if __name__ == "__main__":
    sys.exit(main())
