"""The command line under test, in a folder that holds a copy of the samples."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

SAMPLES = Path(__file__).with_name("samples")
Tensors = dict[str, npt.NDArray[Any]]


class Broken(Exception):
    """Something that used to work does not."""


@dataclass(frozen=True)
class Workbench:
    program: Path
    folder: Path

    def call(self, *words: str | Path, status: int = 0) -> str:
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=300)
        if done.returncode != status:
            raise Broken(f"{shlex.join(map(str, words))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def quantiler(self, arguments: str, status: int = 0) -> str:
        return self.call(self.program, *shlex.split(arguments), status=status)

    def report(self, arguments: str, status: int = 0) -> Any:
        command, _, rest = arguments.partition(" ")
        self.quantiler(f"{command} --report report.json {rest}", status)
        return json.loads((self.folder / "report.json").read_text())

    def tensors(self, name: str) -> Tensors:
        with np.load(self.folder / name) as arrays:
            return dict(arrays)
