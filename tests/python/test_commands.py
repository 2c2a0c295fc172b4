"""Each call gives what the command line gives for the same options."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import quantiler
from python_support import CALIBRATION, DIGITS, DRAW, ROOT, TEST, command, same_bits

VAE = ROOT / "examples/vae/vae.qir"

COMPILE_OPTIONS: list[tuple[dict[str, Any], str]] = [
    ({}, ""),
    (
        {"target": "npu", "scratchpad": "2KiB", "shapes": {"image": (2, 1, 8, 8)}, "require_integer": True},
        "--target npu --scratchpad 2KiB --shape image=2x1x8x8 --require-integer",
    ),
    (
        {"target": "mcu", "ram": 16384, "flash": "96KiB", "input_type": "uint8", "output_type": "int16"},
        "--target mcu --ram 16384 --flash 96KiB --input-type uint8 --output-type int16",
    ),
    (
        {"calibration_method": "percentile", "percentile": 99, "equalize": False, "scratchpad": "smallest"},
        "--calibration-method percentile --percentile 99 --no-equalize --scratchpad smallest",
    ),
    (
        {"activations": "int16", "bias_correction": False, "init_weights": "he", "seed": 5, "random": "folded"},
        "--activations int16 --no-bias-correction --init-weights he --seed 5 --random folded",
    ),
    ({"arithmetic": "tflite"}, "--arithmetic tflite"),
    ({"target_sqnr": 75}, "--target-sqnr 75"),
]


@pytest.mark.parametrize(("options", "flags"), COMPILE_OPTIONS, ids=[flags for _, flags in COMPILE_OPTIONS])
def test_compile(options: dict[str, Any], flags: str, tmp_path: Path) -> None:
    output, report = tmp_path / "p.qtp", tmp_path / "r.json"
    command("compile", DIGITS, "--calibrate", CALIBRATION, "-o", output, "--report", report, *flags.split())
    program = quantiler.compile(DIGITS, np.load(CALIBRATION)["image"], **options)
    assert program.to_bytes() == output.read_bytes()
    assert program.report.to_json() == report.read_text()


def test_compile_with_draws(tmp_path: Path) -> None:
    flags = ["--seed", 2**64 - 1, "--random", "fixed", "--tile", 4, "--target", "npu"]
    command("compile", VAE, "--calibrate", CALIBRATION, "-o", tmp_path / "p.qtp", *flags)
    program = quantiler.compile(VAE, CALIBRATION, seed=2**64 - 1, random="fixed", tile=4, target="npu")
    assert program.to_bytes() == (tmp_path / "p.qtp").read_bytes()


def test_compile_with_a_sensor_and_a_cut(tmp_path: Path) -> None:
    frames = (np.load(CALIBRATION)["image"] * 16).astype(np.uint8).transpose(0, 2, 3, 1)
    np.save(tmp_path / "frames.npy", frames)
    flags = ["--mean", 1, "--scale", 0.0625, "--interleaved", "--cut-at", "pool"]
    command("compile", DIGITS, "--calibrate", tmp_path / "frames.npy", "-o", tmp_path / "p.qtp", *flags)
    model = quantiler.load(DIGITS, cut_at="pool", sensor=quantiler.SensorInput(mean=1, scale=0.0625, interleaved=True))
    program = quantiler.compile(model, frames)
    assert program.to_bytes() == (tmp_path / "p.qtp").read_bytes()

    report = quantiler.verify(model, program, frames)
    assert [output.name for output in report.outputs] == ["pool"]
    assert quantiler.verify(DIGITS, program, frames) == report
    assert quantiler.verify(quantiler.load(DIGITS), program, frames) == report


def test_a_target_and_overrides_as_dicts() -> None:
    target = quantiler.load_target("npu")
    assert "npu" in quantiler.target_names()
    assert target == json.loads(command("inspect", "--target", "npu").stdout)
    target["name"], target["spaces"][0]["bytes"] = "mine", np.int64(3000)
    overrides = {"version": 1, "tensors": {"image": {"type": "uint8", "scale": np.float32(0.125), "zero_point": 3}}}
    program = quantiler.compile(DIGITS, CALIBRATION, target=target, overrides=overrides, input_type="uint8")
    assert (program.target, program.report.scratchpad_bytes) == ("mine", 3000)
    assert program.inputs[0].affine == quantiler.TensorAffineType("uint8", 0.125, 3)


@pytest.mark.parametrize("engine", ["cpu", "sim", "reference"])
def test_run_a_program(engine: Any, tmp_path: Path) -> None:
    program = quantiler.compile(DIGITS, CALIBRATION, target="npu")
    program.save(tmp_path / "p.qtp")
    flags = ["--engine", engine, "--report", tmp_path / "r.json"]
    command("run", tmp_path / "p.qtp", "--input", CALIBRATION, "-o", tmp_path / "out.npz", *flags)
    for source in (program, tmp_path / "p.qtp", program.to_bytes()):
        outputs = quantiler.run(source, CALIBRATION, engine=engine)
        assert same_bits(outputs["probabilities"], np.load(tmp_path / "out.npz")["probabilities"])
        assert outputs.report.to_json() == (tmp_path / "r.json").read_text()


def test_run_writes_a_trace(images: Any, tmp_path: Path) -> None:
    program = quantiler.compile(DIGITS, CALIBRATION, target="npu")
    quantiler.run(program, images[:1], engine="sim", trace=tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]


def test_run_a_model_without_inputs(tmp_path: Path) -> None:
    (tmp_path / "draw.qir").write_bytes(DRAW)
    command("run", tmp_path / "draw.qir", "--runs", 3, "--seed", 7, "-o", tmp_path / "out.npz")
    assert same_bits(quantiler.run(DRAW, runs=3, seed=7)["noise"], np.load(tmp_path / "out.npz")["noise"])


def test_verify(digits: quantiler.Program, tmp_path: Path) -> None:
    digits.save(tmp_path / "p.qtp")
    command("verify", DIGITS, tmp_path / "p.qtp", "--input", TEST, "--labels", TEST, "--report", tmp_path / "r.json")
    assert quantiler.verify(DIGITS, digits, TEST, labels=True).to_json() == (tmp_path / "r.json").read_text()


def test_calibrate_and_merge(digits: quantiler.Program, tmp_path: Path) -> None:
    command("calibrate", DIGITS, "--input", CALIBRATION, "-o", tmp_path / "all.qstats")
    images = np.load(CALIBRATION)["image"]
    parts = [quantiler.calibrate(DIGITS, part) for part in (images[:30], images[30:])]
    merged = quantiler.Statistics.merge(iter(parts))
    assert (merged.samples, merged.is_positional) == (100, False)
    assert merged.to_bytes() == (tmp_path / "all.qstats").read_bytes()
    for statistics in (merged, parts, tmp_path / "all.qstats"):
        assert quantiler.compile(DIGITS, statistics=statistics).to_bytes() == digits.to_bytes()


def test_optimize(tmp_path: Path) -> None:
    command("opt", DIGITS, "-o", tmp_path / "clean.onnx")
    clean = quantiler.optimize(DIGITS)
    assert clean.to_bytes() == (tmp_path / "clean.onnx").read_bytes()
    assert (clean.report.before.ops["batch_norm"], "batch_norm" in clean.report.after.ops) == (3, False)

    flags = ["--passes", "clean-up,quantize", "--calibrate", CALIBRATION, "--init-weights", "he", "--no-equalize"]
    command("opt", DIGITS, "-o", tmp_path / "qdq.qir", *flags)
    qdq = quantiler.optimize(DIGITS, CALIBRATION, passes=["clean-up", "quantize"], init_weights="he", equalize=False)
    assert quantiler.diff(qdq, tmp_path / "qdq.qir") is None


@pytest.mark.parametrize(
    ("name", "options", "flags"),
    [
        ("net.c", {"main": True, "prefix": "my", "self_test": TEST, "samples": 3}, "--main --prefix my --samples 3"),
        ("net.onnx", {"form": "integer"}, "--form integer"),
        ("net.tosa", {}, ""),
    ],
)
def test_export(name: str, options: dict[str, Any], flags: str, digits: quantiler.Program, tmp_path: Path) -> None:
    ours, theirs = tmp_path / "python", tmp_path / "command"
    ours.mkdir()
    theirs.mkdir()
    digits.save(tmp_path / "p.qtp")
    self_test = ["--self-test", TEST] if "self_test" in options else []
    printed = command("export", tmp_path / "p.qtp", "-o", theirs / name, *flags.split(), *self_test).stdout
    exported = quantiler.export(digits, ours / name, **options)
    assert {file.name: file.read_bytes() for file in exported.files} == {
        file.name: file.read_bytes() for file in theirs.iterdir()
    }
    assert all(note in printed for note in exported.notes)


def test_inspect_hash_and_diff(digits: quantiler.Program) -> None:
    assert quantiler.structural_hash(DIGITS) == command("hash", DIGITS).stdout.split()[0]
    assert quantiler.listing(DIGITS, "dot") == command("inspect", DIGITS, "--dot").stdout
    assert quantiler.listing(DIGITS) in command("inspect", DIGITS).stdout
    assert "qconv" in quantiler.listing(digits, "graph")
    assert "qconv" in quantiler.listing(digits, "schedule")
    assert "stem_relu" in quantiler.scale_history(digits, "stem_relu")
    assert quantiler.inspect(DIGITS).ops["conv"] == 3
    assert quantiler.inspect(digits).macs == digits.report.macs

    text = b"graph(%%x: f32[2]) {\n  %%q = quantize %%x, to=i8{scale=0.5, zero_point=%d}\n  return %%q\n}"
    difference = quantiler.diff(text % 3, text % 4)
    assert difference is not None
    assert (difference.path.split(".")[-1], difference.first, difference.second) == ("zero_point", "3", "4")


def test_generate(tmp_path: Path) -> None:
    tensor: dict[str, Any] = {
        "generator": "PSEUDO_RANDOM",
        "data_type": "FP16",
        "shape": [2, 8],
        "input_type": "VARIABLE",
    }
    tensor |= {"op": "CONV2D", "input_pos": 1, "pseudo_random_info": {"rng_seed": 3}}
    config = {"version": "1.2", "tensors": {"x": tensor}}
    path = tmp_path / "config.json"
    path.write_text(json.dumps(config))
    command("gen", path, "--tensor", "x", "-o", tmp_path / "x.npy", "--dialect", 2024)
    command("gen", path, "--tensor", "x", "-o", tmp_path / "x.bin")
    for form in (config, path, path.read_bytes()):
        assert same_bits(quantiler.generate(form, "x", dialect=2024), np.load(tmp_path / "x.npy"))
        assert quantiler.generate_bytes(form, "x") == (tmp_path / "x.bin").read_bytes()


def test_bench(digits: quantiler.Program) -> None:
    report = quantiler.bench(digits, threads=1, isa="portable", seconds=0.01)
    assert (report.isa, report.threads) == ("portable", 1)
    assert 0 < report.min_seconds <= report.median_seconds


def test_version() -> None:
    assert command("--version").stdout == f"quantiler {quantiler.__version__}\n"
