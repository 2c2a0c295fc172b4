"""Models, programs, statistics and affine types as values."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import pytest

import quantiler
from python_support import ACCUMULATOR, CALIBRATION, DIGITS, same_bits, uniform
from quantiler import TensorAffineType, TupleAffineType

Value = TypeVar("Value")


def pickled(value: Value) -> Value:
    return pickle.loads(pickle.dumps(value))


def test_a_model_in_every_form() -> None:
    stored, model = DIGITS.read_bytes(), quantiler.load(DIGITS)
    forms: list[Any] = [str(DIGITS), stored, bytearray(stored), memoryview(stored), onnx.load(DIGITS), model]
    forms += [model.to_bytes(), model.to_bytes("qir"), model.to_bytes("json")]
    assert {quantiler.structural_hash(form) for form in forms} == {quantiler.structural_hash(DIGITS)}
    assert repr(model) == "<quantiler.Model (image: f32[batch,1,8,8]) -> (probabilities: f32[batch,10])>"


def test_onnx_is_not_imported() -> None:
    script = f"import sys, quantiler; quantiler.load({str(DIGITS)!r}); print('onnx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_command_does_not_wait_for_numpy() -> None:
    script = "import sys, quantiler.__main__; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("first", ["from quantiler import *", "from quantiler import reports"])
def test_a_new_process_imports_in_any_order_and_unpickles(first: str, digits: quantiler.Program) -> None:
    load = "program = pickle.load(sys.stdin.buffer)"
    for steps in ([first, load], [load, first]):
        script = "; ".join(["import pickle, sys", *steps, "import quantiler; print(quantiler.inspect(program).macs)"])
        printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(digits))
        assert int(printed) == digits.report.macs


def test_values_outlive_files_that_are_overwritten(digits: quantiler.Program, images: Any, tmp_path: Path) -> None:
    onnx.save(onnx.load(DIGITS), tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    digits.save(tmp_path / "p.qtp")
    model, program = quantiler.load(tmp_path / "m.onnx"), quantiler.Program.load(tmp_path / "p.qtp")
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    assert quantiler.diff(model, DIGITS) is None
    assert same_bits(quantiler.run(program, images)["probabilities"], quantiler.run(digits, images)["probabilities"])


def test_a_path_need_not_be_utf8(digits: quantiler.Program, tmp_path: Path) -> None:
    path = tmp_path / os.fsdecode(b"caf\xe9 \xc3\xa9.onnx")
    quantiler.load(DIGITS).save(path)
    assert quantiler.diff(pickled(quantiler.load(path)), DIGITS) is None
    assert quantiler.export(digits, path).files == (path,)
    with pytest.raises(quantiler.Error, match=r"caf\\xe9 é.qir: cannot read"):
        quantiler.load(path.with_suffix(".qir"))


def test_models_pickle(digits: quantiler.Program) -> None:
    assert quantiler.compile(pickled(quantiler.load(DIGITS)), CALIBRATION).to_bytes() == digits.to_bytes()
    optimized = quantiler.optimize(DIGITS)
    assert (pickled(optimized).to_bytes(), copy.deepcopy(optimized).report) == (optimized.to_bytes(), optimized.report)
    stateful = pickled(quantiler.load(ACCUMULATOR, state={"total": "before"}))
    assert quantiler.run(stateful, np.ones((3, 2)))["total"][:, 0].tolist() == [1, 2, 3]


def test_a_tflite_model_stays_one_when_pickled(tmp_path: Path) -> None:
    quantiler.export(quantiler.compile(DIGITS, CALIBRATION, arithmetic="tflite"), tmp_path / "m.tflite")
    stored = (tmp_path / "m.tflite").read_bytes()
    for source in (stored, tmp_path / "m.tflite"):
        quantiler.export(quantiler.compile(pickled(quantiler.load(source))), tmp_path / "again.tflite")
        assert (tmp_path / "again.tflite").read_bytes() == stored


def test_programs_statistics_outputs_and_errors_pickle(digits: quantiler.Program, images: Any) -> None:
    program = pickled(digits)
    assert (program.to_bytes(), program.report) == (digits.to_bytes(), digits.report)
    assert program.report.to_html() == digits.report.to_html()
    statistics = quantiler.calibrate(DIGITS, images)
    assert pickled(statistics).to_bytes() == statistics.to_bytes()
    assert pickled(quantiler.run(digits, images)).report.runs == 24
    error = pickled(quantiler.CheckFailed("too far", digits.report))
    assert (str(error), error.report) == ("too far", digits.report)


def test_a_program_describes_its_codes() -> None:
    model = b"graph(%x: f32[1,4]) {\n  %y = relu %x\n  return %y\n}"
    samples = uniform(50, 4)
    program = quantiler.compile(model, samples, output_type="uint8")
    assert program.inputs == (quantiler.TensorSpec("x", np.dtype("float32"), (1, 4), None),)
    affine = pickled(program.outputs)[0].affine
    assert affine is not None
    real = (quantiler.run(program, samples)["y"].astype(int) - affine.zero_point) * affine.scale
    assert np.abs(real - samples.clip(0)).max() < 0.01
    assert not hasattr(quantiler.Program.load(program.to_bytes()), "report")


DISTINCT_TYPES = [
    TensorAffineType("int8", 0.5),
    TensorAffineType("uint8", 0.5),
    TensorAffineType("int4", 0.5),
    TensorAffineType("int8", 0.5, 1),
    TensorAffineType("int8", np.nextafter(np.float32(0.5), np.float32(1))),
    TensorAffineType("int8", [0.5], axis=0),
    TensorAffineType("int8", [0.5, 0.1], axis=0),
    TensorAffineType("int8", [0.5, 0.1], axis=1),
    TensorAffineType("int8", [0.5, 0.1], [0, 1], axis=1),
    TensorAffineType("int8", [[0.5, 0.1]], axis=1, block=4),
    TupleAffineType([]),
    TupleAffineType([TensorAffineType("int8", 0.5)]),
    TupleAffineType([TensorAffineType("int8", 0.5), TensorAffineType("uint8", 0.5)]),
    TupleAffineType([TensorAffineType("uint8", 0.5), TensorAffineType("int8", 0.5)]),
]


def test_types_compare_and_hash_by_structure() -> None:
    for copies in (pickled(DISTINCT_TYPES), eval(repr(DISTINCT_TYPES))):
        assert [[a == b for b in copies] for a in DISTINCT_TYPES] == np.eye(len(copies), dtype=bool).tolist()
        assert list(map(hash, copies)) == list(map(hash, DISTINCT_TYPES))
    assert len(set(map(hash, DISTINCT_TYPES))) == len(DISTINCT_TYPES)
    assert TensorAffineType("u8", 0.1, 3) == TensorAffineType(np.uint8, np.float32(0.1), np.int8(3))
    assert TensorAffineType("i8", [1, 2], 3, axis=0) == TensorAffineType("int8", [1, 2], [3, 3], axis=0)


def test_the_parts_of_a_type() -> None:
    channels = TensorAffineType("uint4", [0.5, 0.25], 3, axis=1)
    channels.scales[0] = 9
    assert (channels.dtype, channels.axis, channels.block, channels.zero_point) == ("uint4", 1, 0, 3)
    assert (channels.scales.tolist(), channels.zero_points.tolist()) == ([0.5, 0.25], [3, 3])
    assert str(channels) == "u4{scale=[0.5,0.25], zero_point=3, axis=1}"
    assert TupleAffineType([channels] * 3)[1:] == TupleAffineType([channels] * 2)
    with pytest.raises(quantiler.Error, match="needs one constant scale"):
        _ = channels.scale


def test_a_name_cannot_steer_the_terminal() -> None:
    proto = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (int32[1] x) => (int32[1] y) {y = Abs(x)}'
    )
    proto.graph.input[0].name = proto.graph.node[0].input[0] = "\x1b[2J"
    program = quantiler.compile(proto)
    for value in (quantiler.load(proto), program, quantiler.Runner(program)):
        assert "(?[2J" in repr(value)
