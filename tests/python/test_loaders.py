"""What training code gives as data is read rightly or refused: no sample is dropped or gets another's label."""

import itertools
import shutil
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import quantiler
import quantiler._data
from python_support import DIGITS, TWO_PORTS, same_bits, uniform


class RandomSampler:
    """Named as PyTorch's is."""


class Loader:
    def __init__(self, batches: list[Any], **samplers: object) -> None:
        self.batches = batches
        vars(self).update(samplers)

    def __iter__(self) -> Any:
        return iter(self.batches)


class Wrapping:
    """A data set that has a length, but an item for every index."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        assert index < 2 * len(self.rows), "read past its length"
        return self.rows[index % len(self.rows)], 7


class BrainFloats:
    """Like a PyTorch tensor of bfloat16, which NumPy cannot take."""

    dtype = "torch.bfloat16"

    def __init__(self, array: Any) -> None:
        self.array = array

    def detach(self) -> "BrainFloats":
        return self

    cpu = detach

    def float(self) -> Any:
        return self.array

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise TypeError("unsupported type")


def test_more_forms_of_one_input(digits: quantiler.Program, images: Any) -> None:
    wanted = quantiler.run(digits, images)["probabilities"]
    forms: list[Any] = [
        Wrapping(images),
        BrainFloats(images),
        [(tuple(map(BrainFloats, images)), tuple(range(24)))],
        [(row.tolist(), 7) for row in images],
        [[images, images + 1]],
    ]
    for data in forms:
        assert same_bits(quantiler.run(digits, data)["probabilities"], wanted)


def test_inputs_may_come_together_before_the_labels() -> None:
    y, x = uniform(2, 3, seed=1), uniform(2, 3, seed=2)
    for batch in ([[y, x], np.array([0, 1])], [(y, x)], [tuple(y), tuple(x)], [y, x, x, x]):
        assert same_bits(quantiler.run(TWO_PORTS, [batch])["difference"], y - x)


def test_samples_that_are_not_collated_are_refused(digits: quantiler.Program, images: Any) -> None:
    rows = list(images[:3])
    for batch in (rows, [(row,) for row in rows], [(row, 7) for row in rows], [{"image": row} for row in rows[:2]]):
        with pytest.raises(quantiler.Error, match="batch 0 of data has . items that look alike"):
            quantiler.run(digits, [batch])
    with pytest.raises(quantiler.Error, match="4 items that look alike"):
        quantiler.run(TWO_PORTS, [list(zip(uniform(4, 3), uniform(4, 3), strict=True))])


@pytest.mark.parametrize(
    "samplers",
    [
        {"sampler": RandomSampler()},
        {"sampler": SimpleNamespace(shuffle=True)},
        {"batch_sampler": SimpleNamespace(sampler=RandomSampler())},
    ],
)
def test_shuffling_is_refused_where_order_matters(
    samplers: dict[str, object], digits: quantiler.Program, images: Any, labels: Any
) -> None:
    loader = Loader([[images, labels]], **samplers)
    for call in (
        lambda: quantiler.verify(DIGITS, digits, loader, labels=labels),
        lambda: quantiler.verify(DIGITS, digits, images, labels=Loader([labels], **samplers)),
        lambda: quantiler.verify(DIGITS, digits, loader, metric=len),
        lambda: quantiler.compile(DIGITS, loader, metric=len, target_metric=1),
        lambda: quantiler.compile(DIGITS, images, metric=len, target_metric=1, metric_data=loader),
    ):
        with pytest.raises(quantiler.Error, match="a loader that shuffles"):
            call()
    assert quantiler.verify(DIGITS, digits, loader, labels=True).samples == 24
    assert quantiler.compile(DIGITS, loader, metric=len, target_metric=1, metric_data=images).target == "host"


def test_the_right_labels_are_taken(digits: quantiler.Program, images: Any, labels: Any) -> None:
    wanted = quantiler.verify(DIGITS, digits, images, labels=labels).top1
    loader = Loader([[images, labels]], sampler=SimpleNamespace(shuffle=False))
    with_indices = [({"image": images, "labels": labels}, np.arange(24) % 10)]
    cases: list[tuple[Any, Any]] = [(loader, loader), (loader, labels), (loader, np.True_), (with_indices, True)]
    for data, given in cases:
        assert quantiler.verify(DIGITS, digits, data, labels=given).top1 == wanted


def test_an_input_named_labels_is_not_replaced() -> None:
    model, x = b"graph(%labels: i32[1,2]) {\n  %y = add %labels, %labels\n  return %y\n}", np.array([[0, 1]])
    program = quantiler.compile(model)
    with pytest.raises(quantiler.Error, match="an input named 'labels'"):
        quantiler.verify(model, program, [(x, [1])], labels=True)
    assert quantiler.verify(model, program, x, labels=[1]).top1 == quantiler.reports.Scores(source=1, program=1)


def test_an_endless_iterator_is_refused(images: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(quantiler.Error, match="data has no end"):
        quantiler.calibrate(DIGITS, itertools.cycle([images]))
    monkeypatch.setattr(quantiler._data, "MOST_BATCHES", 50)
    assert quantiler.calibrate(DIGITS, itertools.repeat(images[0], 50)).samples == 50
    with pytest.raises(quantiler.Error, match="more than 50 batches.*islice"):
        quantiler.calibrate(DIGITS, itertools.repeat(images[0]))
    monkeypatch.setattr(quantiler._data, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=40_000))
    with pytest.raises(quantiler.Error, match="more than 20000 bytes, half of what is free.*islice"):
        quantiler.calibrate(DIGITS, itertools.repeat(images))


def test_progress_counts_the_batches_read(images: Any) -> None:
    steps: list[quantiler.Progress] = []
    quantiler.calibrate(DIGITS, iter(images[:3]), progress=steps.append)
    assert steps[:3] == [quantiler.Progress("reading", done, 0) for done in (1, 2, 3)]


def test_an_option_may_be_a_tensor(images: Any) -> None:
    tensor: Any = SimpleNamespace(tolist=lambda: [1 / 16])
    camera = quantiler.load(DIGITS, sensor=quantiler.SensorInput(scale=tensor))
    wanted = quantiler.run(DIGITS, images)["probabilities"]
    assert same_bits(quantiler.run(camera, (images * 16).astype(np.uint8))["probabilities"], wanted)
