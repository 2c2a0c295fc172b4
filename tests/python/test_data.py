"""Data in every form gives the bits that a plain array gives."""

import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import quantiler
from python_support import ACCUMULATOR, CALIBRATION, DIGITS, TEST, TWO_PORTS, command, same_bits, uniform

IDENTITY = b"graph(%%x: %b) {\n  return %%x\n}"


class ForeignTensor:
    """Like a PyTorch tensor that has a gradient: iterable, and an array only once it is detached."""

    def __init__(self, array: Any, is_detached: bool = False) -> None:
        self.array, self.is_detached = array, is_detached

    def detach(self) -> "ForeignTensor":
        return ForeignTensor(self.array, is_detached=True)

    def cpu(self) -> "ForeignTensor":
        return self

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        assert self.is_detached
        return self.array

    def __iter__(self) -> Iterator[Any]:
        raise AssertionError("an array must not be taken row by row")


class DataSet:
    """Like PyTorch's: it has no __iter__, and gives one row and its label."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.rows[index], 7


def read_only(array: Any) -> Any:
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array: Any) -> Any:
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def reusing_one_buffer(images: Any) -> Iterator[Any]:
    buffer = np.empty_like(images[:4])
    for first in range(0, len(images), 4):
        buffer[:] = images[first : first + 4]
        yield buffer


FORMS: dict[str, Callable[[Any], Any]] = {
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "big-endian": lambda x: x.astype(">f4"),
    "Fortran order": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=3)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": read_only,
    "misaligned": misaligned,
    "stacked": lambda x: x[:, None],
    "nested lists": lambda x: x.tolist(),
    "dict": lambda x: {"image": x, "files": ["a.png"], 3: object()},
    "tuple of one": lambda x: (x,),
    "list of batches": lambda x: [x[:5], x[5:5], x[5:]],
    "tuple of batches": lambda x: (x[:12], x[12:]),
    "list of rows": list,
    "generator": lambda x: (x[i : i + 5] for i in range(0, len(x), 5)),
    "generator with an empty batch": lambda x: iter([x[:0], x]),
    "generator with one buffer": reusing_one_buffer,
    "loader of lists": lambda x: iter([[ForeignTensor(x[:9]), ("a", "b")], [ForeignTensor(x[9:]), ("c",)]]),
    "loader of dicts": lambda x: iter([{"image": ForeignTensor(x[:9]), "name": "a"}, {"image": x[9:]}]),
    "loader of dicts with labels": lambda x: iter([({"image": x}, [1, 2])]),
    "foreign tensor": ForeignTensor,
    "data set": DataSet,
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form: str, digits: quantiler.Program, images: Any) -> None:
    wanted = quantiler.run(digits, images)["probabilities"]
    assert same_bits(quantiler.run(digits, FORMS[form](images))["probabilities"], wanted)


def test_a_generator_serves_the_passes_of_a_search() -> None:
    images = np.load(TEST)["image"][:120]
    wanted = quantiler.compile(DIGITS, images, target_sqnr=55)
    assert wanted.report.precision is not None and wanted.report.precision.widened
    assert quantiler.compile(DIGITS, reusing_one_buffer(images), target_sqnr=55).to_bytes() == wanted.to_bytes()


def test_an_open_npz_file(digits: quantiler.Program) -> None:
    with np.load(CALIBRATION) as archive:
        assert quantiler.compile(DIGITS, archive).to_bytes() == digits.to_bytes()


def test_several_inputs_go_by_position_or_by_name() -> None:
    y, x = uniform(4, 3, seed=1), uniform(4, 3, seed=2)
    forms: list[Any] = [(y, x), (y.tolist(), x.tolist()), {"x": x, "y": y}, zip(y, x, strict=True)]
    for data in [*forms, [(y[:1], x[:1], "label"), [y[1:], x[1:]]]]:
        outputs = quantiler.run(TWO_PORTS, data)
        assert list(outputs) == ["sum", "difference"]
        assert same_bits(outputs["difference"], y - x)


@pytest.mark.parametrize(
    ("type_text", "array"),
    [
        (b"bool[3]", np.array([True, False, True])),
        (b"u64[2]", np.array([2**64 - 1, 0], np.uint64)),
        (b"i8[2]", np.array([-128, 127], np.int8)),
        (b"f16[2]", np.array([0.1, -np.inf], np.float16)),
        (b"f64[]", np.array(0.1)),
        (b"f32[0,3]", np.empty((0, 3), np.float32)),
    ],
)
def test_each_type_and_rank_comes_back(type_text: bytes, array: Any) -> None:
    for data in (array, iter([array])):
        assert same_bits(quantiler.run(IDENTITY % type_text, data)["x"], array)


def test_float64_is_converted_as_in_a_file(tmp_path: Path) -> None:
    (tmp_path / "m.qir").write_bytes(IDENTITY % b"f32[2]")
    values = np.array([0.1, 1 + 2**-24 + 2**-50])
    np.save(tmp_path / "x.npy", values)
    command("run", tmp_path / "m.qir", "--input", tmp_path / "x.npy", "-o", tmp_path / "out.npz")
    assert same_bits(quantiler.run(tmp_path / "m.qir", values)["x"], np.load(tmp_path / "out.npz")["x"])
    with pytest.raises(quantiler.Error, match="too large for f32"):
        quantiler.run(tmp_path / "m.qir", np.array([1e300, 0]))


def test_outputs_own_their_memory() -> None:
    given = uniform(2)
    kept = given.copy()
    output = quantiler.run(IDENTITY % b"f32[2]", given)["x"]
    assert output.flags.owndata and output.flags.writeable
    given[:] = 0
    assert same_bits(output, kept)


def test_each_batch_is_a_stream() -> None:
    model = quantiler.load(ACCUMULATOR, state={"total": "before"})
    assert [port.name for port in model.inputs + model.state] == ["x", "before"]
    (totals,) = quantiler.run(model, iter([np.ones((3, 2)), np.ones((2, 2))])).values()
    assert totals[:, 0].tolist() == [1, 2, 3, 1, 2]


def test_a_large_generator_is_not_held_in_memory() -> None:
    model = b"graph(%x: f32[1,262144]) {\n  %y = slice %x, axes=[1], starts=[0], ends=[1], steps=[1]\n  return %y\n}"
    tracemalloc.start()
    try:
        outputs = quantiler.run(model, (np.full((1, 262144), index, np.float32) for index in range(160)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert outputs["y"].ravel().tolist() == list(range(160))
    assert peak < 80 << 20


def test_an_array_past_the_size_limit(digits: quantiler.Program, tmp_path: Path) -> None:
    sparse = np.memmap(tmp_path / "zeros", np.float32, "w+", shape=(40_000_000, 1, 8, 8))
    (tmp_path / "zeros").unlink()
    with pytest.raises(quantiler.Error, match="a list of its slices"):
        quantiler.run(digits, sparse)


def test_labels_in_every_form(digits: quantiler.Program, images: Any, labels: Any) -> None:
    labels[:6] = (labels[:6] + 1) % 10
    right = np.mean(quantiler.run(digits, images)["probabilities"].argmax(1) == labels)
    assert 0.5 < right < 0.8
    cases: list[tuple[Any, Any]] = [
        (images, labels),
        (images, labels.tolist()),
        (images, iter([labels[:5], labels[5:]])),
        (images, {"classes": labels}),
        ({"image": images, "labels": labels}, True),
        ((images, labels), True),
        (zip(images, labels, strict=True), True),
        (iter([[images[:7], labels[:7]], [images[7:], labels[7:]]]), True),
    ]
    for data, given in cases:
        top1 = quantiler.verify(DIGITS, digits, data, labels=given).top1
        assert top1 is not None and top1.program == right
