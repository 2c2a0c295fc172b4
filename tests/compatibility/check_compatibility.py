"""Holds this build to the files that earlier releases made, and to the names that they offered."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from record import record_samples
from stored_files import checks
from surface import check_surface
from workbench import SAMPLES, Broken, Workbench


def attempt(program: Path, work: Callable[[Workbench], None]) -> str:
    """Gives what is broken, if anything."""
    with TemporaryDirectory() as folder:
        shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
        try:
            work(Workbench(program, Path(folder)))
        except (Broken, FileNotFoundError) as error:
            return str(error)
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="first store new samples and new names")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build" / "release", metavar="DIR")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    program = build / "bin" / "quantiler"
    if arguments.record and (fault := attempt(program, record_samples)):
        sys.exit(fault)

    named = {"public names": partial(check_surface, build, arguments.record), **dict(checks())}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = dict(zip(named, pool.map(partial(attempt, program), named.values()), strict=True))
    failed = {name: fault for name, fault in faults.items() if fault}
    for name, fault in failed.items():
        print(f"{name}: {fault}")
    print(f"compatibility: {len(faults) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
