"""What every section is given: the program under test, the models, and a folder to work in."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 1800


class Failed(Exception):
    """A measurement could not be made. The message says why."""


@dataclass(frozen=True)
class Setting:
    quantiler: Path
    models: Path | None
    only: str
    scratch: Path
    cache: Path  # Outlives the run.

    def find_models(self, suffix: str) -> list[Path]:
        paths = self.models.rglob(f"*{suffix}") if self.models else []
        return sorted(path for path in paths if self.only in path.name)

    def cached(self, name: str, source: Path, make: Callable[[Path], object]) -> Path:
        """A file that `make` writes once for each content of `source` and each version of the peers."""
        pins = Path(__file__).with_name("requirements.txt")
        folder = self.cache / hashlib.sha256(source.read_bytes() + pins.read_bytes()).hexdigest()[:16]
        if not (folder / name).exists():
            folder.mkdir(exist_ok=True)
            make(folder / f"partial-{name}")
            (folder / f"partial-{name}").rename(folder / name)
        return folder / name

    def call(self, *command: object) -> str:
        """Runs a program in the scratch folder, and gives all that it printed."""
        words = [str(word) for word in command]
        try:
            done = subprocess.run(words, cwd=self.scratch, capture_output=True, timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failed(f"{words[0]} did not finish in {PATIENCE_SECONDS} s") from None
        except FileNotFoundError:
            raise Failed(f"{words[0]} is not installed") from None
        printed = (done.stdout + done.stderr).decode(errors="replace").strip()
        if done.returncode != 0:
            raise Failed(printed.splitlines()[-1] if printed else f"{words[0]} ended with status {done.returncode}")
        return printed

    def report(self, *arguments: object) -> dict[str, Any]:
        """Runs a command of Quantiler, and gives its JSON report."""
        self.call(self.quantiler, *arguments, "--report", "report.json")
        return json.loads((self.scratch / "report.json").read_text(encoding="utf-8"))


def say(text: str) -> None:
    """Progress goes to stderr, so that stdout is only the tables."""
    print(text, file=sys.stderr, flush=True)
