"""The folder in which a page's blocks run. To them it looks like the root of a checkout, with Quantiler installed."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pages import ROOT

SECONDS_FOR_A_BLOCK = 300
TIMED_OUT = 124


@dataclass(frozen=True)
class Product:
    program: Path
    python_path: Path  # The folder that holds the package.


@dataclass(frozen=True)
class Outcome:
    status: int
    printed: str  # Both streams.


class Scratch:
    def __init__(self, product: Product, cleanup: ExitStack) -> None:
        home = Path(cleanup.enter_context(TemporaryDirectory()))
        self.folder = home / "work"
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (home / "bin").mkdir()
        for folder in (self.folder, home / "bin"):
            (folder / "quantiler").symlink_to(product.program)
        self._cleanup = cleanup
        self._log = cleanup.enter_context((home / "log").open("a+", errors="replace"))
        self._interpreter: subprocess.Popen[str] | None = None
        self._environment = os.environ | {
            "PATH": f"{home / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(product.python_path),
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "LC_ALL": "C.UTF-8",
        }

    def run_shell(self, script: str) -> Outcome:
        shell = self._start(["bash", "-e", "-o", "pipefail", "-c", script], subprocess.DEVNULL, self._log.fileno())
        try:
            return self._outcome(shell.wait(SECONDS_FOR_A_BLOCK))
        except subprocess.TimeoutExpired:
            return self._outcome(TIMED_OUT)

    def run_python(self, code: str) -> Outcome:
        if self._interpreter is None:
            command = [sys.executable, str(Path(__file__).with_name("interpreter.py"))]
            self._interpreter = self._start(command, subprocess.PIPE, subprocess.PIPE)
        requests, statuses = self._interpreter.stdin, self._interpreter.stdout
        assert requests and statuses
        print(json.dumps(code), file=requests, flush=True)
        if not select.select([statuses], [], [], SECONDS_FOR_A_BLOCK)[0]:
            return self._outcome(TIMED_OUT)
        return self._outcome(int(statuses.readline() or 1))

    def _start(self, command: list[str], stdin: int, stdout: int) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self._environment,
            stdin=stdin,
            stdout=stdout,
            stderr=self._log,
            text=True,
            process_group=0,
        )
        self._cleanup.callback(_stop, process)
        return process

    def _outcome(self, status: int) -> Outcome:
        self._log.seek(0)
        printed = self._log.read()
        self._log.truncate(0)
        return Outcome(status, printed)


def _stop(process: subprocess.Popen[str]) -> None:
    with process, suppress(ProcessLookupError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def open_scratch(product: Product) -> Iterator[Scratch]:
    with ExitStack() as cleanup:
        yield Scratch(product, cleanup)
