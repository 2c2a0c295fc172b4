"""The time to compile a float .onnx file with its calibration data, or a quantized .tflite file."""

from functools import partial
from pathlib import Path

from . import host, models, runtimes, vela
from .inference import ORT
from .race import Race, Time
from .setting import Setting, say
from .table import Table
from .timing import in_turns, seconds_of

OURS, QUANTIZER, VELA = "Quantiler", f"{ORT}'s quantizer", "Vela"


def add_float_model(race: Race, setting: Setting, model: Path) -> None:
    source = models.quantizable(setting, model)
    samples = models.onnx_samples(model, models.CALIBRATION_SAMPLES)
    data = models.save_samples(setting.scratch / "calibration.npz", samples)
    result = setting.scratch / "qdq.onnx"
    made = {}

    def ours() -> None:
        compiled = setting.report("compile", source, "--calibrate", data, "-o", "model.qtp")
        made[OURS] = runtimes.quantiler(setting, "model.qtp", compiled, 1)

    def theirs() -> None:
        models.quantize_with_onnx_runtime(source, samples, result)
        made[QUANTIZER] = runtimes.onnx_runtime(result, 1, precise=True)

    seconds = in_turns({OURS: partial(seconds_of, ours), QUANTIZER: partial(seconds_of, theirs)})
    wanted = runtimes.onnx_runtime(source, 0).outputs(samples[0])
    quality = [f"{models.agreement_db(made[tool].outputs(samples[0]), wanted):.1f}" for tool in (OURS, QUANTIZER)]
    race.add(model.name, seconds[OURS], {QUANTIZER: Time(seconds[QUANTIZER])}, *quality)


def add_tflite_model(race: Race, setting: Setting, model: Path) -> None:
    ours = partial(setting.call, setting.quantiler, "compile", model, "--target", "ethos-u55", "-o", "model.qtp")
    theirs = partial(vela.compile_for, setting, model, "Performance")
    seconds = in_turns({OURS: partial(seconds_of, ours), VELA: partial(seconds_of, theirs)})
    race.add(model.name, seconds[OURS], {VELA: Time(seconds[VELA])}, "-", "-")


def measure(setting: Setting) -> Table:
    race = Race("compile", [QUANTIZER, VELA], ["Quantiler, dB", "Quantizer, dB"])
    floats = [model for model in models.onnx_models(setting) if not models.is_quantized(model)]
    for model in floats + models.quantized_tflite_models(setting):
        say(f"compile: {model.name}")
        add = add_float_model if model in floats else add_tflite_model
        race.attempt(f"{model.name} could not be measured", partial(add, race, setting, model))
    return race.table(host.isa(setting), ["onnxruntime", "ethos-u-vela"])
