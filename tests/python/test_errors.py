"""Bad input raises Error with the command line's words, and a wrong type raises a TypeError that names it."""

import inspect
import io
import pickle
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import pytest

import quantiler
from python_support import CALIBRATION, DIGITS, TEST, TWO_PORTS, command, uniform

# These tests break the annotations on purpose.
q: Any = quantiler
IMAGE = np.zeros((1, 1, 8, 8), np.float32)


def message_of(call: Callable[[], object], kind: type[Exception] = quantiler.Error) -> str:
    with pytest.raises(kind) as caught:
        call()
    assert type(caught.value) is kind
    return f"quantiler: {caught.value}\n"


def test_messages_are_those_of_the_command_line(tmp_path: Path) -> None:
    output, cut = tmp_path / "p.qtp", tmp_path / "cut.onnx"
    cut.write_bytes(DIGITS.read_bytes()[:1000])
    assert message_of(lambda: q.compile(cut)) == command("compile", cut, "-o", output, status=2).stderr
    assert message_of(lambda: q.compile(DIGITS)) == command("compile", DIGITS, "-o", output, status=2).stderr
    flags = ["--calibrate", CALIBRATION, "--target", "npu", "--scratchpad", 16, "-o", output]
    assert (
        message_of(lambda: q.compile(DIGITS, CALIBRATION, target="npu", scratchpad=16))
        == command("compile", DIGITS, *flags, status=2).stderr
    )


def test_failed_checks_are_those_of_the_command_line(digits: quantiler.Program, tmp_path: Path) -> None:
    model, data, program = tmp_path / "m.qir", tmp_path / "x.npy", tmp_path / "p.qtp"
    model.write_text("graph(%x: f32[1,4]) {\n  %y = reduce_prod %x, axes=[1]\n  return %y\n}")
    np.save(data, uniform(8, 4) + 2)
    assert q.compile(model, data).report.float_ops[0].node == "y"
    assert (
        message_of(lambda: q.compile(model, data, require_integer=True), q.CheckFailed)
        == command("compile", model, "--calibrate", data, "--require-integer", "-o", program, status=1).stderr
    )
    digits.save(program)
    assert (
        message_of(lambda: q.verify(DIGITS, program, CALIBRATION, tolerance=1e-6), q.CheckFailed)
        == command("verify", DIGITS, program, "--input", CALIBRATION, "--tolerance", 1e-6, status=1).stderr
    )
    assert q.verify(DIGITS, program, CALIBRATION, tolerance=0.5).samples == 100


REFUSED: list[tuple[Callable[[Any], object], str]] = [
    (lambda p: q.compile(DIGITS, IMAGE, scratchpad="lots"), "scratchpad: 'lots' is not a size"),
    (lambda p: q.compile(DIGITS, IMAGE, ram=-1), "ram: '-1' is not a size"),
    (lambda p: q.compile(DIGITS, IMAGE, seed=-1), "seed is -1; a whole number from 0"),
    (lambda p: q.compile(DIGITS, IMAGE, tile=2**63), "tile is 9223372036854775808"),
    (lambda p: q.compile(DIGITS, IMAGE, shapes={"image": [2**70, 1, 8, 8]}), "shapes is 11805"),
    (lambda p: q.compile(DIGITS, IMAGE, shapes={"image": [-1, 1, 8, 8]}), "-1"),
    (lambda p: q.compile(DIGITS, IMAGE, random="often"), "fresh"),
    (lambda p: q.compile(DIGITS, IMAGE, activations="int4"), "activations: "),
    (lambda p: q.compile(DIGITS, IMAGE, percentile=99), "percentile needs"),
    (lambda p: q.compile(DIGITS, IMAGE, metric=len), "needs both"),
    (lambda p: q.compile(DIGITS, IMAGE, target={"name": "bare"}), "version|spaces"),
    (lambda p: q.compile(DIGITS, IMAGE, overrides={"version": 1, "tensors": {"imag": {"type": "int16"}}}), "'image'"),
    (lambda p: q.compile(DIGITS, IMAGE, statistics=[]), "statistics"),
    (lambda p: q.compile(DIGITS, iter([])), "holds no samples"),
    (lambda p: q.compile(DIGITS, []), "holds no samples"),
    (lambda p: q.compile(DIGITS, IMAGE * np.nan), "NaN"),
    (lambda p: q.compile(b""), "<model>"),
    (lambda p: q.compile(p.to_bytes()), "compiled program"),
    (lambda p: q.load("a\0b.onnx"), "not a path"),
    (lambda p: q.optimize(DIGITS, IMAGE), "quantize"),
    (lambda p: q.optimize(DIGITS, passes="polish"), "clean-up"),
    (lambda p: q.run(p), "needs input data"),
    (lambda p: q.run(p, IMAGE[..., :7]), r"\[1,1,8,7\]"),
    (lambda p: q.run(p, {"picture": IMAGE, "labels": [1]}), "'image'.*'picture'|'picture'.*'image'"),
    (lambda p: q.run(p, IMAGE, seed=1), "give seed to compile"),
    (lambda p: q.run(p, IMAGE, engine="gpu"), "reference"),
    (lambda p: q.run(p, IMAGE, threads=2**40), "threads is"),
    (lambda p: q.run(DIGITS, IMAGE, engine="cpu"), "only on the engine 'reference'"),
    (lambda p: q.run(TWO_PORTS, uniform(1, 3)), "has 1 of the 2 arrays needed: 'y', 'x'"),
    (lambda p: q.verify(DIGITS, p, IMAGE, labels=True), "'image', 'labels'"),
    (lambda p: q.verify(DIGITS, p, TEST, tolerance=np.nan), "tolerance must be"),
    (lambda p: p.save("no such folder/model.onnx"), "quantiler.export"),
    (lambda p: q.listing(DIGITS, "schedule"), "no schedule"),
    (lambda p: q.Program.load(p.to_bytes()[:-1]), "damaged|cut short"),
    (lambda p: q.TensorAffineType("float32", 1), "cannot be the storage"),
    (lambda p: q.TensorAffineType("int8", 1e300), "finite"),
    (lambda p: q.TensorAffineType("int8", 1, 128), "does not fit"),
    (lambda p: q.TensorAffineType("int8", [1, 2]), "need the axis"),
    (lambda p: q.TensorAffineType("int8", [1, [2]], axis=0), "scale is not one array"),
    (lambda p: q.TensorAffineType("int8", np.ones((2, 3)), np.eye(3, 2, dtype=int), axis=0, block=2), r"\(3, 2\)"),
    (lambda p: q.run(p, [[1, 2], [3]]), "'image' in data is not one array"),
    (lambda p: q.TensorAffineType("int8", [], axis=0), "0 scales"),
]

WRONG_TYPES: list[tuple[Callable[[Any], object], str]] = [
    (lambda p: q.compile(None), "model must be a path, bytes, an onnx.ModelProto or a quantiler.Model, not None"),
    (lambda p: q.compile(p), "model must be .*, not Program"),
    (lambda p: q.compile(DIGITS, object()), "data must be a path, an array"),
    (lambda p: q.compile(DIGITS, b"bytes"), "data must be a path, an array"),
    (lambda p: q.compile(DIGITS, ["a.npz"]), "batch 0 of data must be an array"),
    (lambda p: q.compile(DIGITS, IMAGE.astype(complex)), "not one of complex128"),
    (lambda p: q.compile(DIGITS, {"image": None}), r"data\['image'\] must be an array"),
    (lambda p: q.compile(DIGITS, IMAGE, seed=1.5), "seed must be an int, not 1.5"),
    (lambda p: q.compile(DIGITS, IMAGE, scratchpad=True), "scratchpad must be an int or a str or None, not True"),
    (lambda p: q.compile(DIGITS, IMAGE, equalize="no"), "equalize must be True or False"),
    (lambda p: q.compile(DIGITS, IMAGE, shapes={"image": "1x1x8x8"}), "shapes must be a dict"),
    (lambda p: q.compile(DIGITS, IMAGE, overrides={"tensors": {1, 2}}), "each value in overrides"),
    (lambda p: q.load(DIGITS, sensor=q.SensorInput(mean="dark")), "sensor.mean must be a number or a list"),
    (lambda p: q.verify(p, p), "model must be"),
    (lambda p: q.verify(DIGITS, p, IMAGE, metric=lambda _: None), "what the metric returns must be a number"),
    (lambda p: q.Runner(q.load(DIGITS)), "program must be .*, not Model"),
    (lambda p: q.export(p, 3), "path must be a path, not 3"),
    (lambda p: q.Model(), "quantiler.load"),
    (lambda p: q.Model(DIGITS), "comes from quantiler.load"),
    (lambda p: q.Program("p.qtp"), "quantiler.Program.load"),
    (lambda p: q.Statistics("s.qstats"), "quantiler.Statistics.load"),
    (lambda p: q.load(io.BytesIO()), r"not BytesIO; its getvalue\(\) would work"),
    (lambda p: q.load(SimpleNamespace(state_dict=dict)), "torch.onnx.export"),
    (lambda p: q.load(SimpleNamespace(model_proto=None)), "its model_proto would work"),
    (lambda p: q.verify(p, DIGITS), "model must be the source, before the program"),
    (lambda p: q.compile(DIGITS, q.calibrate(DIGITS, IMAGE)), "the argument statistics would work"),
    (lambda p: q.compile(DIGITS, lambda: [IMAGE]), "the result of calling it would work"),
    (lambda p: q.compile(DIGITS, [CALIBRATION]), "the path of their folder would work"),
    (lambda p: q.compile(DIGITS, IMAGE, shapes={"image": (None, 1, 8, 8)}), "each an int, not"),
    (lambda p: q.verify(DIGITS, p, IMAGE, metric=lambda _: np.ones(1)), r"metric returns .* the shape \(1,\)"),
    (lambda p: q.verify(DIGITS, p, IMAGE, metric=lambda _: np.complex64(1j)), "metric returns must be a number"),
    (lambda p: pickle.dumps(q.Runner(p)), "pass its Program"),
    (lambda p: q.TensorAffineType("int8", 1, 0.5), "zero_point must be an int"),
    (lambda p: q.TupleAffineType([1]), "must be a TensorAffineType"),
]


@pytest.mark.parametrize(("call", "words"), REFUSED, ids=[words for _, words in REFUSED])
def test_bad_values(call: Callable[[Any], object], words: str, digits: quantiler.Program) -> None:
    with pytest.raises(quantiler.Error, match=words):
        call(digits)


@pytest.mark.parametrize(("call", "words"), WRONG_TYPES, ids=[words for _, words in WRONG_TYPES])
def test_wrong_types(call: Callable[[Any], object], words: str, digits: quantiler.Program) -> None:
    with pytest.raises(TypeError, match=words):
        call(digits)


NOTES: list[tuple[Callable[[Any], object], str]] = [
    (lambda p: q.compile(DIGITS), "In Python, --calibrate is the argument data."),
    (lambda p: q.compile(DIGITS, IMAGE, target="mcu", ram=9), "--ram is the argument ram and --flash is"),
    (lambda p: q.compile(q.load(DIGITS, sensor=q.SensorInput(scale=0)), IMAGE), "--scale is SensorInput(scale="),
    (lambda p: q.run(p, [IMAGE, np.array([7])]), "give [data]"),
    (lambda p: q.run(TWO_PORTS, [uniform(1, 3), uniform(1, 3)]), "give [data]"),
    (lambda p: q.run(p, IMAGE)[0], "The outputs go by name: 'probabilities'."),
]


@pytest.mark.parametrize(("call", "words"), NOTES, ids=[words for _, words in NOTES])
def test_a_note_gives_pythons_terms(call: Callable[[Any], object], words: str, digits: quantiler.Program) -> None:
    with pytest.raises((quantiler.Error, KeyError)) as caught:
        call(digits)
    (note,) = pickle.loads(pickle.dumps(caught.value)).__notes__
    assert words in note


def test_external_data_needs_the_path_or_its_content(digits: quantiler.Program, tmp_path: Path) -> None:
    path = tmp_path / "m.onnx"
    onnx.save(onnx.load(DIGITS), path, save_as_external_data=True, size_threshold=0)
    assert q.diff(path, DIGITS) is None and q.diff(onnx.load(path), DIGITS) is None
    for call in (lambda: q.load(path.read_bytes()), lambda: q.verify(path.read_bytes(), digits, IMAGE)):
        with pytest.raises(quantiler.Error, match=r"onnx.load\(path\)"):
            call()


def test_a_sensor_input_is_kept_or_refused(images: Any, tmp_path: Path) -> None:
    camera, frames = q.load(DIGITS, sensor=q.SensorInput(scale=1 / 16)), (images * 16).astype(np.uint8)
    wanted = q.run(DIGITS, images)["probabilities"]
    for kept in (camera.to_bytes("qir"), camera.to_bytes("json"), q.optimize(camera)):
        np.testing.assert_allclose(q.run(kept, frames)["probabilities"], wanted, atol=1e-5)
    for call in (camera.to_bytes, lambda: camera.save(tmp_path / "m.onnx")):
        with pytest.raises(quantiler.Error, match="ONNX would lose the model's sensor input"):
            call()
    with pytest.raises(quantiler.Error, match="only compile can quantize a model with a sensor input"):
        q.optimize(camera, frames, passes="quantize")
    (exported,) = q.export(q.compile(camera, frames), tmp_path / "m.onnx").files
    np.testing.assert_allclose(q.run(exported, frames)["probabilities"], wanted, atol=0.05)


def test_every_argument_refuses_a_foreign_object(digits: quantiler.Program, tmp_path: Path) -> None:
    valid = {"model": DIGITS, "program": digits, "source": digits, "data": IMAGE, "path": tmp_path / "net.c"}
    valid |= {"first": digits, "second": digits, "config": {}, "tensor": "x", "value": "x", "log": tmp_path / "log"}
    needs = {"metric_data": {"metric": len, "target_metric": 0}}
    for function in filter(inspect.isfunction, (getattr(q, name) for name in q.__all__)):
        names = inspect.signature(function).parameters
        for name in names:
            arguments = {key: valid[key] for key in names if key in valid} | needs.get(name, {}) | {name: object()}
            if function is q.optimize:
                arguments.setdefault("passes", "quantize")
            with pytest.raises(TypeError, match="must be .*, not object"):
                function(**arguments)
