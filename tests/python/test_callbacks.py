"""Metrics, progress and traces, and what happens when they raise."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
import pytest

import quantiler
from python_support import CALIBRATION, DIGITS, TWO_PORTS, same_bits, uniform


def test_verify_gives_the_metric_all_outputs_of_both() -> None:
    data = (uniform(6, 3, seed=1), uniform(6, 3, seed=2))
    program = quantiler.compile(TWO_PORTS, data)
    seen = []

    def metric(outputs: dict[str, Any]) -> Any:
        seen.append(outputs)
        return outputs["sum"].max()

    report = quantiler.verify(TWO_PORTS, program, data, metric=metric)
    source, compiled = quantiler.run(TWO_PORTS, data), quantiler.run(program, data)
    assert report.metric == quantiler.reports.Scores(source=source["sum"].max(), program=compiled["sum"].max())
    assert [list(outputs) for outputs in seen] == [["sum", "difference"]] * 2
    assert same_bits(seen[0]["difference"], source["difference"])
    assert same_bits(seen[1]["difference"], compiled["difference"])


def test_the_search_reaches_a_metric(digits: quantiler.Program, images: Any) -> None:
    wanted = quantiler.run(DIGITS, images)["probabilities"]

    def closeness(outputs: dict[str, Any]) -> float:
        return -float(np.abs(outputs["probabilities"] - wanted).max())

    initial = closeness(quantiler.run(digits, images))
    search: dict[str, Any] = {"metric": closeness, "metric_data": iter([images])}
    program = quantiler.compile(DIGITS, CALIBRATION, target_metric=initial / 2, **search)
    precision = program.report.precision
    assert precision is not None and precision.metric is not None and precision.widened
    assert precision.metric.initial == initial
    assert precision.metric.program == closeness(quantiler.run(program, images)) >= initial / 2

    with pytest.raises(quantiler.CheckFailed, match="out of reach") as caught:
        quantiler.compile(DIGITS, images, metric=closeness, target_metric=1)
    assert caught.value.report.precision.metric.target == 1


def test_progress_counts_samples(images: Any) -> None:
    steps: list[quantiler.Progress] = []
    quantiler.run(DIGITS, images, progress=steps.append)
    counts = [step.done for step in steps if step.stage == "running"]
    assert sorted(counts) == counts and set(range(24)) <= set(counts)
    assert {step.total for step in steps if step.stage == "running"} == {24}


def test_a_trace_names_the_rules() -> None:
    lines: list[str] = []
    quantiler.optimize(DIGITS, trace=lines.append)
    assert any("stem_norm" in line for line in lines)


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), quantiler.Error("mine"), KeyboardInterrupt()], ids=repr)
def test_exceptions_pass_through(error: BaseException, digits: quantiler.Program, images: Any) -> None:
    def throw(*_: object, **__: object) -> NoReturn:
        raise error

    def batches() -> Iterator[Any]:
        yield images
        throw()

    class Unreadable:
        __array__ = throw

    for call in (
        lambda: quantiler.compile(DIGITS, images, progress=throw),
        lambda: quantiler.compile(DIGITS, images, trace=throw),
        lambda: quantiler.compile(DIGITS, images, metric=throw, target_metric=1),
        lambda: quantiler.compile(DIGITS, batches()),
        lambda: quantiler.compile(DIGITS, [images, Unreadable()]),
        lambda: quantiler.calibrate(DIGITS, images, progress=throw),
        lambda: quantiler.optimize(DIGITS, images, passes="quantize", progress=throw),
        lambda: quantiler.run(digits, images, progress=throw),
        lambda: quantiler.verify(DIGITS, digits, images, metric=throw),
        lambda: quantiler.verify(DIGITS, digits, images, progress=throw),
        lambda: quantiler.bench(digits, progress=throw),
    ):
        with pytest.raises(type(error)) as caught:
            call()
        assert caught.value is error


def test_a_callback_may_call_the_package(digits: quantiler.Program, images: Any) -> None:
    inner = []
    program = quantiler.compile(DIGITS, CALIBRATION, progress=lambda _: inner.append(quantiler.run(digits, images)))
    assert program.to_bytes() == digits.to_bytes()
    assert same_bits(inner[-1]["probabilities"], quantiler.run(digits, images)["probabilities"])
