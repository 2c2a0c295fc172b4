"""Runs clang-tidy on each source of a build, except those that passed before with the same inputs.

Usage: tidy.py BUILD_FOLDER STAMP_FOLDER

A stamp covers the tool's version, its configuration, the compile command, the source, and every project header that
it includes. Paths in it are relative, so that checkouts in different folders share stamps.

Most of clang-tidy's time goes to the standard headers, so sources that the build compiles as one are checked as one.
Their texts are joined, since some checks skip included files.
Only a source that is checked alone, as it stands, can fail.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-19"
JOBS = 2
# Highway includes a file again through a macro, so any mention of a path after #include or #define counts.
INCLUDE = re.compile(rb'^\s*#\s*(?:include|define\s+\w+)\s*[<"]([^>"]+)[>"]', re.MULTILINE)
GROUP_MEMBER = re.compile(r'^#include "(.+)"$', re.MULTILINE)
FINDING = re.compile(r"^(.+?):(\d+):\d+: error: (.*)$", re.MULTILINE)


@dataclass
class Batch:
    flags: list[str]
    stamp_files: dict[Path, Path]  # By source.


@cache
def direct_includes(file: Path) -> list[Path]:
    names = [name.decode().removeprefix("quantiler/") for name in INCLUDE.findall(file.read_bytes())]
    candidates = [folder / name for name in names for folder in (file.parent, ROOT, ROOT / "tests")]
    return [path.resolve() for path in candidates if path.is_file() and path.resolve().is_relative_to(ROOT)]


def with_includes(source: Path) -> list[Path]:
    found, waiting = {source}, [source]
    while waiting:
        new = set(direct_includes(waiting.pop())) - found
        found |= new
        waiting += new
    return sorted(found)


def stamp(source: Path, command: str, version: str) -> str:
    digest = hashlib.sha256((version + command.replace(str(ROOT), "")).encode())
    for file in [*with_includes(source), ROOT / ".clang-tidy"]:
        digest.update(bytes(file.relative_to(ROOT)) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def stale_batch(file: Path, command: str, stamps: Path, version: str) -> Batch:
    """Those sources of a compile command that have no stamp."""
    is_group = file.parent.name == "Unity"
    sources = [Path(name).resolve() for name in GROUP_MEMBER.findall(file.read_text())] if is_group else [file]
    words = shlex.split(command)
    flags = words[1 : words.index("-o")] + [f"-iquote{source.parent}" for source in sources[:1]]
    stamp_files = {source: stamps / stamp(source, " ".join(flags), version) for source in sources}
    return Batch(flags, {source: path for source, path in stamp_files.items() if not path.exists()})


def tidy(source: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def suspects(sources: list[Path], flags: list[str]) -> list[list[Path]]:
    """Checks the sources as one, and gives the groups of them that need another look."""
    texts = [source.read_text() for source in sources]
    with tempfile.NamedTemporaryFile("w", suffix=sources[0].suffix) as joined:
        joined.write("".join(texts))
        joined.flush()
        result = tidy(Path(joined.name), flags)
    if result.returncode == 0:
        return []
    findings = FINDING.findall(result.stdout)
    if not findings or any(file != joined.name or "clang-diagnostic-error" in text for file, _, text in findings):
        return [sources[: len(sources) // 2], sources[len(sources) // 2 :]]
    last_lines = list(accumulate(text.count("\n") for text in texts))
    return [[source] for source in {sources[bisect_left(last_lines, int(line))] for _, line, _ in findings}]


def failures(sources: list[Path], flags: list[str]) -> list[Path]:
    if len(sources) > 1:
        return [source for group in suspects(sources, flags) for source in failures(group, flags)]
    result = tidy(sources[0], flags)
    if result.returncode == 0:
        return []
    print(result.stdout + result.stderr, flush=True)
    return sources


def passes(batch: Batch) -> bool:
    failed = failures(list(batch.stamp_files), batch.flags)
    for source in batch.stamp_files.keys() - failed:
        batch.stamp_files[source].touch()
    return not failed


def main(build: Path, stamps: Path) -> int:
    stamps.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    # The build also compiles nanobind's own sources.
    batches = [stale_batch(file, line, stamps, version) for file, line in commands.items() if file.is_relative_to(ROOT)]
    stale = [batch for batch in batches if batch.stamp_files]
    print(f"{TIDY}: checking {sum(len(b.stamp_files) for b in stale)} sources that have changed", flush=True)
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(passes, stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
