"""Writing a program for another toolchain."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import _native
from ._arguments import FilePath, ProgressCallback, checked, native_path
from ._data import Data
from ._options import native_options
from ._program import ProgramSource, as_program


@dataclass(frozen=True)
class Exported:
    """The files that `export` wrote, and what you must know of them, such as an interface that differs."""

    files: tuple[Path, ...]
    notes: tuple[str, ...]


@checked("self_test")
def export(
    program: ProgramSource,
    path: FilePath,
    *,
    form: Literal["qdq", "integer"] | None = None,
    main: bool = False,
    prefix: str | None = None,
    self_test: Data | None = None,
    samples: int | None = None,
    progress: ProgressCallback | None = None,
) -> Exported:
    """Writes the format that the extension names: .c, .onnx, .tflite or .tosa. No file is in place until all are.

    Args:
        program: A Program, or the path or the bytes of a .qtp file.
        path: The main file. Others, such as a header, go beside it.
        form: For ONNX: "qdq" (the default), which runtimes accelerate, or "integer", which gives the exact bits.
        main: For C: adds a host program over raw tensor files.
        prefix: For C: what every symbol starts with. The default is the file's name.
        self_test: For C: embeds the first samples of this data, and each layer's checksum.
        samples: How many at most. The default is 2.
        progress: As in `compile`.
    """
    arguments = dict(locals())
    native = as_program(program)._handle
    main_file = native_path("path", path)
    with native_options(arguments, native.graph()) as options:
        names, notes = _native.export(native, main_file, options)
    folder = Path(os.fsdecode(main_file)).parent
    return Exported(tuple(folder / name for name in names), tuple(notes))
