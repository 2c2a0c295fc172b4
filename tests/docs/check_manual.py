"""Runs the commands and snippets of the manual, and checks its links and its list of flags."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from blocks import Options, check_blocks
from flags import REFERENCE, flag_faults
from links import link_faults
from pages import ROOT, Fault, manual, read_page
from scratch import Product


def check_page(path: Path, options: Options) -> tuple[list[Fault], Counter[str]]:
    faults: list[Fault] = []
    try:
        page = read_page(path)
        faults += link_faults(page)
        if path == REFERENCE:
            faults += flag_faults(page, options.product.program)
        return faults, check_blocks(page, options)
    except Fault as fault:
        return [*faults, fault], Counter()


def main() -> int:
    build = ROOT / "build" / "release"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="the pages to check (default: all)")
    parser.add_argument("--rewrite", action="store_true", help="put what was printed in place of the shown output")
    parser.add_argument("--torch", type=Path, metavar="VENV", help="run the PyTorch steps too, in this environment")
    parser.add_argument("--quantiler", type=Path, default=build / "bin" / "quantiler", metavar="PROGRAM")
    parser.add_argument("--python-path", type=Path, default=build / "python", metavar="DIR", help="holds the package")
    arguments = parser.parse_args()
    product = Product(arguments.quantiler.resolve(), arguments.python_path.resolve())
    options = Options(product, arguments.rewrite, arguments.torch and arguments.torch.resolve())
    paths = [path.resolve() for path in arguments.pages] or manual()

    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, (faults, done) in zip(paths, pool.map(lambda path: check_page(path, options), paths), strict=True):
            name = os.path.relpath(path)
            for fault in faults:
                print(f"{name}:{fault}", flush=True)
            if done and not faults:
                print(f"{name}: " + ", ".join(f"{count} {what}" for what, count in done.items()), flush=True)
            failed += bool(faults)
    print(f"manual: {len(paths) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
