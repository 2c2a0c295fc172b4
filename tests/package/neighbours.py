"""Uses the installed wheel in one process with other runtimes, in each order of import.

Usage: neighbours.py FOLDER_OF_THE_DIGITS_EXAMPLE
"""

import hashlib
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
from main_job import main_job


def use_quantiler(digits: Path, image: np.ndarray) -> int:
    return int(main_job(digits)[0].argmax())


def use_openvino(digits: Path, image: np.ndarray) -> int:
    import openvino

    return int(openvino.Core().compile_model(digits / "digits.onnx", "CPU")(image)[0].argmax())


def use_onnxruntime(digits: Path, image: np.ndarray) -> int:
    import onnxruntime

    session = onnxruntime.InferenceSession(digits / "digits.onnx")
    return int(session.run(None, {"image": image})[0].argmax())


USES = {"quantiler": use_quantiler, "openvino": use_openvino, "onnxruntime": use_onnxruntime}


def use_in_order(digits: Path, names: list[str]) -> None:
    test = np.load(digits / "test.npz")
    # Twice, so that each also runs after the others have been loaded.
    for name in names * 2:
        assert USES[name](digits, test["image"][:1]) == test["labels"][0], name
        # Python's own OpenSSL.
        assert hashlib.sha256(b"").hexdigest().startswith("e3b0c442")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        use_in_order(Path(sys.argv[1]), sys.argv[2:])
    else:
        for order in itertools.permutations(USES):
            subprocess.run([sys.executable, __file__, sys.argv[1], *order], check=True)
            print("works in the order", ", ".join(order))
