"""The exceptions of the package."""

import re
from typing import Any

# The flags that messages name. Other words with two dashes may be the user's own.
_SAME_NAME = (
    "arithmetic calibration-method first-sample flash form engine main overrides passes prefix ram random "
    "require-integer runs samples scratchpad self-test statistics target tolerance"
)
_ARGUMENTS = {flag: f"the argument {flag.replace('-', '_')}" for flag in _SAME_NAME.split()} | {
    "calibrate": "the argument data",
    "input": "the argument data",
    "shape": "shapes={name: shape}",
    "cut-at": "quantiler.load(model, cut_at=...)",
    "state": "quantiler.load(model, state={tensor: input})",
    "sensor": "SensorInput(name=...)",
    "mean": "SensorInput(mean=...)",
    "scale": "SensorInput(scale=...)",
    "channel-order": "SensorInput(channel_order=...)",
    "interleaved": "SensorInput(interleaved=True)",
}


class Error(Exception):
    """Bad input or an impossible request. The message is the one that the command line prints.

    A note, which the traceback shows, gives the argument for each flag that the message names.
    """

    __module__ = "quantiler"

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        flags = dict.fromkeys(re.findall(r"[ (]--([a-z-]+)", str(self)))
        if known := [f"--{flag} is {_ARGUMENTS[flag]}" for flag in flags if flag in _ARGUMENTS]:
            self.add_note(f"In Python, {' and '.join(known)}.")


class CheckFailed(Error):
    """A check that was asked for failed, where the command line exits 1. `report` is what the call measured."""

    __module__ = "quantiler"

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report
