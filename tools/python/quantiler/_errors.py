"""The exceptions of the package."""

from typing import Any


class Error(Exception):
    """Bad input or an impossible request. The message is the one that the command line prints."""

    __module__ = "quantiler"


class CheckFailed(Error):
    """A check that was asked for failed, where the command line exits 1. `report` is what the call measured."""

    __module__ = "quantiler"

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report
