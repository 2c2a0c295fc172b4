"""Compiles, verifies and runs the digit classifier with an installed wheel, and checks what that wheel holds.

Usage: main_job.py FOLDER_OF_THE_DIGITS_EXAMPLE
"""

import re
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def main_job(digits: Path) -> np.ndarray:
    """Gives the probabilities for the test images."""
    # Late, so that neighbours.py decides the order of imports.
    import quantiler

    test = np.load(digits / "test.npz")
    model = quantiler.load(digits / "digits.onnx")
    program = quantiler.compile(model, digits / "calibration.npz", target="npu", require_integer=True)
    report = quantiler.verify(model, program, test["image"], labels=test["labels"])
    probabilities = quantiler.run(program, test["image"])["probabilities"]
    assert report.outputs[0].sqnr_db > 30, report
    assert (probabilities.argmax(axis=1) == test["labels"]).mean() > 0.95
    return probabilities


def check_contents() -> None:
    import quantiler

    package = Path(quantiler.__file__).resolve().parent
    assert package.is_relative_to(Path(sys.prefix).resolve()), f"{package} is not the installed package"
    installed = distribution("quantiler")
    assert installed.version == quantiler.__version__
    files = installed.files or []
    assert not [file for file in files if file.suffix in (".h", ".a", ".cmake", ".cpp")]
    assert {"py.typed", "_native.pyi", "LICENSE", "nanobind.txt"} <= {file.name for file in files}

    notices = [file.name for file in files if file.parent.name == "third-party"]
    for library in (package / "lib").iterdir():
        stem = library.name.removeprefix("lib").split("-")[0].replace("crypto", "ssl")
        assert any(stem in notice for notice in notices), f"{library.name} has no license"

    for binary in (package / "bin" / "quantiler", *package.glob("_native*.so")):
        for name, path in re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", linked_libraries(binary), re.MULTILINE):
            assert SYSTEM_LIBRARY.match(name) or Path(path).resolve().is_relative_to(package), f"{name} is {path}"
    print(f"the wheel carries {', '.join(sorted(library.name for library in (package / 'lib').iterdir()))}")


def linked_libraries(binary: Path) -> str:
    return subprocess.check_output(["ldd", binary], text=True)


if __name__ == "__main__":
    main_job(Path(sys.argv[1]))
    check_contents()
