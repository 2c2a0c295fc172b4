"""What calibration saw, as a value that can be kept and merged."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Self, TypeAlias

from . import _native
from ._arguments import Bytes, FilePath, native_path, wrong_type


class Statistics:
    """From `calibrate`. They serve any `compile` with the same model, shapes and random options. Picklable."""

    __slots__ = ("_handle",)
    _handle: _native.Statistics

    def __init__(self, *_: object) -> None:
        raise TypeError("Statistics come from quantiler.calibrate or quantiler.Statistics.load")

    @classmethod
    def _of(cls, native: _native.Statistics) -> Self:
        statistics = cls.__new__(cls)
        statistics._handle = native
        return statistics

    @classmethod
    def load(cls, source: FilePath | Bytes) -> Self:
        """Reads a .qstats file, or its bytes."""
        if isinstance(source, Bytes):
            return cls._of(_native.Statistics.from_bytes(bytes(source)))
        return cls._of(_native.Statistics.load(native_path("source", source)))

    @classmethod
    def merge(cls, parts: Iterable[StatisticsSource]) -> Self:
        """Bit for bit what one calibration on all their data gives, in any order and grouping."""
        if isinstance(parts, str | Bytes) or not isinstance(parts, Iterable):
            raise wrong_type("parts", "a list of statistics", parts)
        return cls._of(_native.Statistics.merge([as_statistics(part)._handle for part in parts]))

    @property
    def samples(self) -> int:
        """How many samples went in."""
        return self._handle.samples()

    @property
    def is_positional(self) -> bool:
        """Whether the model draws anew in each run, so that each part of the data needs its own `first_sample`."""
        return self._handle.is_positional()

    def save(self, path: FilePath) -> None:
        """Writes a .qstats file atomically."""
        self._handle.save(native_path("path", path))

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return self._handle.to_bytes()

    def __repr__(self) -> str:
        return f"<quantiler.Statistics of {self.samples} samples>"

    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, stored: bytes) -> None:
        self._handle = _native.Statistics.from_bytes(stored)


StatisticsSource: TypeAlias = Statistics | FilePath | Bytes


def as_statistics(source: object) -> Statistics:
    """The statistics, read if need be."""
    if isinstance(source, Statistics):
        return source
    if isinstance(source, str | os.PathLike | Bytes):
        return Statistics.load(source)
    raise wrong_type("statistics", "a quantiler.Statistics, or the path or the bytes of a .qstats file", source)
