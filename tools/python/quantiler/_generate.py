"""Test data from a TOSA generator config."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from . import _native
from ._arguments import Bytes, FilePath, checked, conform, path_or_json

Config: TypeAlias = FilePath | Bytes | Mapping[str, Any]
Dialect: TypeAlias = Literal[2024, 2025, 2026]


def _generate(config: Config, tensor: str, dialect: int | None, as_bytes: bool) -> Any:
    given = bytes(config) if isinstance(config, Bytes) else path_or_json("config", config)
    name, text = ("the config", given) if isinstance(config, Bytes | Mapping) else (given, None)
    year = "" if dialect is None else str(dialect)
    return _native.generate(name, text, conform("tensor", tensor, str), year, as_bytes)


@checked()
def generate(config: Config, tensor: str, *, dialect: Dialect | None = None) -> NDArray[Any]:
    """Makes one tensor of a config, which is a path, a dict, or the bytes of its JSON.

    The default dialect goes by the config's version. BF16 and the FP8 types come as their bit patterns.
    """
    return _generate(config, tensor, dialect, as_bytes=False)


@checked()
def generate_bytes(config: Config, tensor: str, *, dialect: Dialect | None = None) -> bytes:
    """The values of `generate` as Arm's library gives them: little-endian, with INT4 and INT48 packed."""
    return _generate(config, tensor, dialect, as_bytes=True)
