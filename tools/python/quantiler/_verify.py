"""Measuring a program against its source."""

from __future__ import annotations

import os
from typing import Literal

import numpy as np

from . import _native
from ._arguments import FilePath, ProgressCallback, checked, native_path, wrong_type
from ._batches import LABELS, is_array, refuse_shuffled
from ._data import Data
from ._errors import CheckFailed, Error
from ._model import Model, ModelSource, about_external_data, name_and_bytes
from ._options import Metric, input_names, native_options
from ._program import Program, ProgramSource, as_program
from .reports import SelfTestReport, VerifyReport


def _source_of(program: _native.Program, model: ModelSource) -> _native.Model:
    """The model with the cut, the sensor input and the state that the program records."""
    if isinstance(model, Model):
        return model._handle.as_source(program)
    with about_external_data():
        return _native.Model.read_as_source(*name_and_bytes(model), program)


def _settled_labels(labels: Data | None, data: Data | None, inputs: list[str]) -> Data | None:
    """True if they come with the data, None for none, or else data of their own."""
    if labels is None or (isinstance(labels, bool | np.bool_) and not labels):
        return None
    # Read twice, a loader would give its inputs as the labels.
    if isinstance(labels, bool | np.bool_) or (labels is data and not is_array(data)):
        if LABELS in inputs:
            raise Error(f"the model has an input named {LABELS!r}, so give the class numbers apart from the data")
        return True
    for name, given in (("data", data), ("labels", labels)):
        refuse_shuffled(name, given, "labels go with the samples by position, unless labels=True")
    return labels


@checked("labels")
def verify(
    model: ModelSource,
    program: ProgramSource,
    data: Data | None = None,
    *,
    labels: Data | Literal[True] | None = None,
    metric: Metric | None = None,
    tolerance: float | None = None,
    seed: int | None = None,
    histograms: bool = False,
    progress: ProgressCallback | None = None,
) -> VerifyReport:
    """Evaluates a model and its program on the same samples, and gives the error of each output and layer.

    Args:
        model: The source, in any form. It gets the cut, the sensor input and the state that the program records.
        program: A Program, or the path or the bytes of a .qtp file.
        data: A path, an array, a dict of arrays, or an iterable of batches.
        labels: A class number for each row of the first output, to measure top-1. True takes them from `data`: the
            entry "labels" of a file or a dict, or the item after the inputs in a tuple.
        metric: Your own measure. It gets a dict of the outputs of all samples, in order and as real values, once for
            the model and once for the program.
        tolerance: Raises CheckFailed if an element of an output is further off than this.
        seed: For the model's random nodes, in place of the program's.
        histograms: Adds them to the report's page, which takes time.
        progress: Gets a Progress between steps. To cancel, raise an exception from it.
    """
    arguments = dict(locals())
    if isinstance(model, Program):
        raise wrong_type("model", "the source, before the program", model)
    compiled = as_program(program)._handle
    source = _source_of(compiled, model)
    arguments["labels"] = _settled_labels(labels, data, input_names(compiled.graph()))
    with native_options(arguments, compiled.graph()) as options:
        outcome = _native.verify(source, compiled, options)
    report = VerifyReport._of_outcome(outcome)
    if outcome.failure:
        name = f"{os.fsdecode(program)}: " if isinstance(program, str | os.PathLike) else ""
        raise CheckFailed(name + outcome.failure, report)
    return report


def verify_log(model: ModelSource, program: ProgramSource, log: FilePath) -> SelfTestReport:
    """Reads what a C export's self-test printed, and finds the first layer that differs on the board."""
    compiled = as_program(program)._handle
    return SelfTestReport._of(_native.verify_log(_source_of(compiled, model), compiled, native_path("log", log)))
