"""Checks that the reference of the command line has the commands and flags that --help prints, and no others."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, Fault, Page

REFERENCE = ROOT / "docs" / "cli.md"
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")


def _help(program: Path, *command: str) -> str:
    return subprocess.run([program, *command, "--help"], check=True, capture_output=True, text=True).stdout


def offered_flags(program: Path) -> dict[str, set[str]]:
    """Each command's flags, without --help, which all have."""
    listing = _help(program).partition("Subcommands:\n")[2].partition("\n\n")[0]
    offered = {}
    for command in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        spellings = re.findall(r"^  (-[a-z,-]+)", _help(program, command), re.MULTILINE)
        offered[command] = {flag for spelling in spellings for flag in spelling.split(",")} - {"-h", "--help"}
    return offered


def documented_flags(page: Page) -> dict[str, set[str]]:
    """A heading names commands in backticks. The first column of each table below it has flags of all of those."""
    documented: dict[str, set[str]] = {}
    commands: list[str] = []
    for line in page.prose.values():
        if line.startswith("#"):
            commands = re.findall(r"`(\w+)`", line)
        flags = FLAG.findall(line.split(" | ")[0]) if line.startswith("| `-") else []
        for command in commands:
            documented.setdefault(command, set()).update(flags)
    return documented


def flag_faults(page: Page, program: Path) -> Iterator[Fault]:
    offered, documented = offered_flags(program), documented_flags(page)
    for command in sorted(offered.keys() - documented.keys()):
        yield Fault(1, f"the command {command} has no heading")
    for command in sorted(documented.keys() - offered.keys()):
        yield Fault(1, f"there is no command {command}")
    for command in sorted(offered.keys() & documented.keys()):
        for flag in sorted(offered[command] - documented[command]):
            yield Fault(1, f"{command} {flag} has no row")
        for flag in sorted(documented[command] - offered[command]):
            yield Fault(1, f"{command} has no flag {flag}")
