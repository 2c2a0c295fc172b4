"""Models and helpers that several tests use."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples/digits/digits.onnx"
CALIBRATION = ROOT / "examples/digits/calibration.npz"
TEST = ROOT / "examples/digits/test.npz"

# The names are out of alphabetical order, so that a mix-up of the two orders shows.
TWO_PORTS = b"""graph(%y: f32[1,3], %x: f32[1,3]) {
  %sum = add %y, %x
  %difference = sub %y, %x
  return %sum, %difference
}"""
ACCUMULATOR = b"""graph(%x: i32[1,2], %before: i32[1,2]) {
  %total = add %x, %before
  return %total
}"""
DRAW = b"""graph() {
  %noise = random_uniform shape=[1,16]
  return %noise
}"""


def command(*arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs the package's own command line."""
    words = [sys.executable, "-m", "quantiler", *map(str, arguments)]
    result = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result


def same_bits(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


def uniform(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)
