"""Holds `compile --ram --flash` against arm-none-eabi-gcc's linker, and runs self-tests on a Cortex-M under QEMU.

Each model is compiled for the least RAM that the compiler names, and linked for a part of exactly the reported size.
The models take turns with the cores and the levels of optimisation.
"""

import argparse
import itertools
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

from call_graph import deepest_stack
from compare_c import BOARD, CORES, gcc, tool
from export_models import Net
from export_suite import Compiled, Refused, Source, Wrong, call, compile_source, make_parser, save_samples, sources

BOUNDED_CORES = ("cortex-m4", "cortex-m55", "cortex-m7", "cortex-m3")
BOUNDED_LEVELS = ("2", "s")
QUICK_MODELS = "^(draws|stream)$"
# What the bound leaves for the frames of main and the reset handler.
CALLER_STACK = 128
# What self_test_main.c and its interrupt add, as in the example's script.
MAIN_RAM, MAIN_FLASH = 160, 512


@dataclass(frozen=True)
class Part:
    cpu: str
    level: str
    ram: int
    flash: int
    stack: int


def run_image(folder: Path, part: Part, *main: str | Path) -> str:
    """Links net.c for the part, and gives the log. The image exits with a fault if it reaches the end of its stack."""
    gcc(folder, part.cpu, f"-O{part.level}", "-fcallgraph-info=su", "-c", "net.c")
    memory = dict(setting.split("=") for setting in CORES[part.cpu].memory)
    sizes = {"RAM_BYTES": part.ram, "FLASH_BYTES": part.flash, "STACK_BYTES": part.stack, "HEAP_BYTES": 0}
    symbols = [f"-Wl,--defsym={name}={value}" for name, value in {**memory, **sizes}.items()]
    linking: tuple[str | Path, ...] = ("-nostartfiles", "--specs=nano.specs", *symbols, "-T", BOARD / "board.ld")
    gcc(folder, part.cpu, f"-O{part.level}", "-I.", *linking, BOARD / "startup.c", *main, "net.o", "-o", "net.elf")
    console = ("-chardev", "file,id=log,path=board.log", "-semihosting-config", "enable=on,chardev=log")
    tool(folder, "qemu-system-arm", "-M", CORES[part.cpu].machine, "-display", "none", *console, "-kernel", "net.elf")
    return (folder / "board.log").read_text()


def expect_stack_within(folder: Path, function: str, bound: int) -> int:
    """A run takes only some paths, so this goes by the compiler's call graph."""
    deepest = CALLER_STACK + deepest_stack(folder / "net.c", function)
    if deepest > bound:
        raise Wrong(f"{function} can take {deepest} bytes of stack, past the bound of {bound}")
    return deepest


def compile_for_least(source: Source, arguments: argparse.Namespace, folder: Path) -> Compiled:
    def compile_with(*options: str) -> Compiled:
        return compile_source(replace(source, options=(*source.options, *options)), arguments, folder)

    if arguments.ram:
        return compile_with("--ram", arguments.ram)
    try:
        compile_with("--ram", "1")
    except Refused as refusal:
        if not (least := re.search(r"--ram (\d+) --flash (\d+)", str(refusal))):
            raise
        return compile_with("--ram", least[1], "--flash", least[2])
    raise Wrong("it claims to fit in one byte")


def check_exact_part(compiled: Compiled, part: Part) -> str:
    folder = compiled.folder
    header = compiled.export("net.c").with_suffix(".h").read_text()
    words = [f"AT({port})" for port in re.findall(r"#define NET_(\w+)_OFFSET", header)]
    words += ["0"] if "uint64_t run_index" in header else []
    log = run_image(folder, part, f"-DARGUMENTS={','.join(words)}", Path(__file__).resolve().parent / "board/one_run.c")
    used, deepest = re.findall(r"stack: (\d+)", log)[0], expect_stack_within(folder, "net_run", part.stack)
    flash = tool(folder, "arm-none-eabi-size", "net.elf").splitlines()[1].split()[0]
    return f"RAM {part.ram}, stack {used} (deepest path {deepest}) of {part.stack}, flash {flash} of {part.flash} bytes"


def check_self_test(source: Source, compiled: Compiled, part: Part) -> None:
    """On a part that is larger by just what the export says."""
    folder, samples = compiled.folder, compiled.samples
    options = ["--samples", str(len(samples))]
    options += ["--self-test", str(save_samples(folder / "test.npz", samples))] if samples[0] else []
    notes = call(compiled.quantiler, "export", compiled.program, "-o", folder / "net.c", *options)
    ram, flash = map(int, re.findall(r"adds at most (\d+) bytes of RAM and (\d+)", notes)[0])
    larger = replace(part, ram=part.ram + ram + MAIN_RAM, flash=part.flash + flash + MAIN_FLASH)
    run_image(folder, larger, BOARD / "self_test_main.c")
    call(compiled.quantiler, "verify", source.path, compiled.program, "--log", folder / "board.log")


def check_model(source: Source, arguments: argparse.Namespace, folder: Path, cpu: str, level: str) -> str:
    compiled = compile_for_least(source, arguments, folder)
    ram, flash = compiled.report["board"]["ram"], compiled.report["board"]["flash"]
    part = Part(cpu, level, ram["bytes"], flash["bytes"], ram["items"]["stack"]["bytes"])
    figures = check_exact_part(compiled, part)
    check_self_test(source, compiled, part)
    return f"{cpu} -O{level}: {figures}"


def stream(folder: Path) -> Source:
    """Two states of odd sizes and different widths, which come before the frame among the inputs."""
    net = Net("stream")
    hidden, history, frame = net.input(1, 7), net.input(1, 15), net.input(1, 5)
    window = net.op("Concat", history, frame, axis=1)
    latest = net.op("Slice", window, *(net.constant([value], "int64") for value in (5, 20, 1)))
    mixed = net.op("Tanh", net.op("Add", net.dense(window, 20, 7), net.dense(hidden, 7, 7)))
    onnx.save(net.model([net.dense(mixed, 7, 3), mixed, latest]), folder / "stream.onnx")
    overrides = {"format": "quantiler-overrides", "version": 1, "tensors": {hidden: {"type": "int16"}}}
    (folder / "wide.json").write_text(json.dumps(overrides))
    options = ("--state", f"{mixed}={hidden}", "--state", f"{latest}={history}", "--overrides", f"{folder}/wide.json")
    return Source("stream", folder / "stream.onnx", options, is_generated=True)


def builds(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    cpus, levels = arguments.cpu or BOUNDED_CORES, arguments.level or BOUNDED_LEVELS
    return itertools.cycle(itertools.product(cpus, levels))


def main() -> int:
    parser = make_parser(__doc__, target="mcu")
    parser.add_argument("--cpu", choices=BOUNDED_CORES, action="append", help="may be repeated; by default all")
    parser.add_argument("-O", dest="level", choices=BOUNDED_LEVELS, action="append", help="likewise")
    parser.add_argument("--ram", help="a budget, in place of each model's least")
    arguments = parser.parse_args()
    only = arguments.only or (QUICK_MODELS if arguments.quick and not arguments.models else "")
    verdicts, turns = [], builds(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(tempfile.mkdtemp(dir=arguments.keep or scratch)).resolve()
        for source in [*sources(arguments, root), *([] if arguments.models else [stream(root)])]:
            name = source.name
            if not re.search(only, name):
                continue
            folder = root / re.sub(r"\W", "-", name)
            folder.mkdir()
            try:
                verdict = f"fits: {check_model(source, arguments, folder, *next(turns))}"
            except (Refused, Wrong) as fault:
                is_excused = isinstance(fault, Refused) and not source.is_generated
                verdict = f"{'refused' if is_excused else 'wrong'}: {fault}"
            print(f"{name}: {verdict}", flush=True)
            verdicts.append(verdict.partition(":")[0])
    return 1 if "wrong" in verdicts or "fits" not in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
