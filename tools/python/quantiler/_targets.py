"""Descriptions of the machines that programs are tiled for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from . import _native
from ._arguments import FilePath, path_or_json


def target_names() -> list[str]:
    """The names of the built-in targets."""
    return _native.target_names()


def load_target(target: FilePath | Mapping[str, Any]) -> dict[str, Any]:
    """A built-in target, a JSON file or a dict, checked and with every key. Change it, and give it to `compile`."""
    return json.loads(_native.target_json(path_or_json("target", target)))
