"""Arm's compiler for the Ethos-U55."""

import sys
from pathlib import Path

from .setting import Setting

SYSTEM = "Ethos_U55_High_End_Embedded"
OPTIONS = ("--accelerator-config", "ethos-u55-128", "--config", "Arm/vela.ini", "--memory-mode", "Shared_Sram")


def compile_for(setting: Setting, model: Path, goal: str) -> str:
    """The goal is Size or Performance. Gives what it printed."""
    program = Path(sys.executable).with_name("vela")
    return setting.call(program, model, *OPTIONS, "--system-config", SYSTEM, "--optimise", goal, "--output-dir", "vela")


def summary_of(setting: Setting, model: Path) -> Path:
    return setting.scratch / "vela" / f"{model.stem}_summary_{SYSTEM}.csv"
