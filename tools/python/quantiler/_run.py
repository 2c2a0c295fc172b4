"""Running a program or a model: on a data set, on one sample at a time, or against the clock."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any, NoReturn

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import FilePath, ProgressCallback, checked, native_path
from ._batches import as_array
from ._data import Data
from ._errors import Error
from ._model import ModelSource
from ._options import Engine, Initializer, RandomMode, Shapes, in_order, native_options
from ._program import Program, ProgramSource, as_program, model_or_program
from ._record import printable
from .reports import BenchReport, RunReport


class Outputs(dict[str, NDArray[Any]]):
    """What `run` gives: a dict of arrays in the model's order, with the run's `report`."""

    report: RunReport

    def __missing__(self, key: object) -> NoReturn:
        error = KeyError(key)
        error.add_note(f"The outputs go by name: {', '.join(map(repr, self))}.")
        raise error


@checked()
def run(
    source: ProgramSource | ModelSource,
    data: Data | None = None,
    *,
    engine: Engine | None = None,
    threads: int = 0,
    isa: str | None = None,
    runs: int | None = None,
    trace: FilePath | None = None,
    shapes: Shapes | None = None,
    seed: int | None = None,
    random: RandomMode | None = None,
    init_weights: Initializer | None = None,
    progress: ProgressCallback | None = None,
) -> Outputs:
    """Runs a program, or evaluates a model as written. Gives the outputs of all samples, concatenated along axis 0.

    Args:
        source: A program or a model, in any form.
        data: A path, an array, a dict of arrays, or an iterable of batches. Each batch starts with its state at zero.
        engine: For a program, "cpu" by default. All give the same bits.
        threads: At most this many, or 0 for one on each core.
        isa: "portable", "avx2", "avx512-vnni" or "neon-dot". The default is the best that this CPU has.
        runs: How often to run a graph that has no inputs.
        trace: For "sim", the file that takes a Chrome trace of one run.
        shapes: For a model, as in `compile`. Extents that it leaves open come from the data.
        seed: For a model, as in `compile`.
        random: Likewise.
        init_weights: Likewise.
        progress: Gets a Progress between steps. To cancel, raise an exception from it.
    """
    arguments = dict(locals())
    arguments["trace"] = None if trace is None else native_path("trace", trace)
    loaded = model_or_program(source)
    graph = loaded._handle.graph()
    if isinstance(loaded, Program):
        for name in ("shapes", "seed", "random", "init_weights"):
            if arguments[name] is not None:
                raise Error(f"a program's shapes and draws are settled; give {name} to compile")
        with native_options(arguments | {"engine": "cpu" if engine is None else engine}, graph) as options:
            arrays, report = _native.run_program(loaded._handle, options)
    else:
        if isa is not None or engine not in (None, "reference"):
            raise Error("a model runs only on the engine 'reference'; compile it for the others")
        defaults = {"seed": seed or 0, "random": "fresh" if random is None else random}
        with native_options(arguments | defaults, graph) as options:
            arrays, report = _native.run_model(loaded._handle, options)
    outputs = Outputs(in_order(arrays, graph))
    outputs.report = RunReport._of(report)
    return outputs


class Runner:
    """A program made ready to run one sample at a time, with weights packed and memory planned.

    It keeps the program's state from call to call, and random nodes draw anew in each. Threads that share one take
    turns, so give each its own to run them side by side. The options are as in `run`.
    """

    @checked()
    def __init__(
        self, program: ProgramSource, *, engine: Engine = "cpu", threads: int = 0, isa: str | None = None
    ) -> None:
        loaded = as_program(program)
        self._inputs = [spec.name for spec in loaded.inputs]
        self._outputs = [spec.name for spec in loaded.outputs]
        self._handle = _native.Runner.make(loaded._handle, {"engine": engine, "threads": threads, "isa": isa})
        self._turn = threading.Lock()
        self._is_torn = False
        _runners.add(self)

    def run(self, *inputs: ArrayLike | Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Runs one sample, given as an array for each input or as one dict. Gives the outputs by name."""
        given: list[object] = list(inputs)
        if len(inputs) == 1 and isinstance(named := inputs[0], Mapping):
            if missing := [name for name in self._inputs if name not in named]:
                raise Error(f"the sample has no array named {missing[0]!r}; it has {list(named)}")
            given = [named[name] for name in self._inputs]
        if len(given) != len(self._inputs):
            raise TypeError(f"the program takes an array for each of {self._inputs}, and got {len(given)}")
        arrays = [as_array(repr(name), value) for name, value in zip(self._inputs, given, strict=True)]
        with self._take_turn():
            return dict(zip(self._outputs, self._handle.run(arrays), strict=True))

    def reset(self) -> None:
        """Starts a new stream: the state is zero again."""
        with self._take_turn():
            self._handle.reset()

    def _take_turn(self) -> threading.Lock:
        if self._is_torn:
            raise Error("another thread was using this Runner when the process forked; make a new one here")
        return self._turn

    def __repr__(self) -> str:
        return printable(f"<quantiler.Runner ({', '.join(self._inputs)}) -> ({', '.join(self._outputs)})>")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Runner cannot be pickled or copied; pass its Program, and make a Runner from that")


_runners: weakref.WeakSet[Runner] = weakref.WeakSet()


def _mark_torn_runners() -> None:
    """A fork copies a lock, but not the thread that would finish the run and release it."""
    for runner in _runners:
        runner._is_torn = runner._turn.locked()


os.register_at_fork(after_in_child=_mark_torn_runners)


@checked()
def bench(
    program: ProgramSource,
    *,
    threads: int = 0,
    isa: str | None = None,
    seconds: float = 0.5,
    progress: ProgressCallback | None = None,
) -> BenchReport:
    """Times the engine "cpu" on made-up inputs, for about `seconds`. The other options are as in `run`."""
    arguments = dict(locals())
    native = as_program(program)._handle
    with native_options(arguments, native.graph()) as options:
        return BenchReport._of(_native.bench(native, options))
