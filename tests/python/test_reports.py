"""Reports as objects, as text and in a notebook."""

import dataclasses
import html.parser
import math
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import quantiler
from python_support import CALIBRATION, DIGITS, command, uniform


def assert_mirrors(value: Any, parsed: Any) -> None:
    if isinstance(parsed, dict):
        for key, item in parsed.items():
            assert_mirrors(value[key] if isinstance(value, dict) else getattr(value, key), item)
    elif isinstance(parsed, list):
        for element, item in zip(value, parsed, strict=True):
            assert_mirrors(element, item)
    else:
        assert value == parsed or (parsed is None and math.isinf(value))


def tags_in(text: str) -> list[tuple[str, dict[str, str | None]]]:
    tags = []

    class Parser(html.parser.HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            tags.append((tag, dict(attrs)))

    Parser().feed(text)
    return tags


def test_every_json_key_is_an_attribute(images: Any, labels: Any) -> None:
    program = quantiler.compile(DIGITS, images, target="mcu", ram="64KiB", target_sqnr=50, input_type="int8")
    for report in (
        program.report,
        quantiler.optimize(DIGITS, images, passes="quantize", metric=lambda _: 1, target_metric=0).report,
        quantiler.run(program, images).report,
        quantiler.run(program, images[:1], engine="sim").report,
        quantiler.verify(DIGITS, program, images, labels=labels, metric=lambda _: 1),
        quantiler.bench(program, seconds=0.01),
        quantiler.inspect(program),
    ):
        assert_mirrors(report, report.to_dict())
        assert len(repr(report)) < 1200
        assert all(f"{key}:" in str(report) for key in report.to_dict() if key != "report_version")


def test_infinite_figures_keep_their_sign() -> None:
    model = b"graph(%x: i8[1,4]) {\n  %y = transpose %x, perm=[1,0]\n  return %y\n}"
    report = quantiler.verify(model, quantiler.compile(model), np.ones((1, 4)))
    assert (report.outputs[0].sqnr_db, report.to_dict()["outputs"][0]["sqnr_db"]) == (math.inf, None)

    shifted = b"graph(%%x: f32[1,4]) {\n  %%c = constant f32[] %d\n  %%y = add %%x, %%c\n  return %%y\n}"
    report = quantiler.verify(shifted % 0, quantiler.compile(shifted % 1, uniform(8, 4)), np.zeros((1, 4)))
    assert report.outputs[0].sqnr_db == -math.inf


def test_the_page_is_that_of_the_command_line(tmp_path: Path) -> None:
    command("compile", DIGITS, "--calibrate", CALIBRATION, "-o", tmp_path / "p.qtp", "--report", tmp_path / "r.html")
    report = quantiler.compile(DIGITS, CALIBRATION, histograms=True).report
    assert report.to_html() == (tmp_path / "r.html").read_text()


def test_names_stay_text_in_a_notebook() -> None:
    name = b'%"\\"></iframe></pre><img src=x>&amp;"'
    model = b"graph(" + name + b": f32[1,4]) {\n  %y = relu " + name + b"\n  return %y\n}"
    program = quantiler.compile(model, uniform(8, 4))
    for report in (program.report, quantiler.verify(model, program, uniform(8, 4))):
        ((tag, attributes),) = tags_in(report._repr_html_())
        assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", "allow-scripts", report.to_html())
    assert program._repr_html_() == program.report._repr_html_()
    assert "<img" in str(quantiler.inspect(model))
    assert tags_in(quantiler.inspect(model)._repr_html_()) == [("pre", {})]


def test_the_log_of_a_self_test(digits: quantiler.Program, images: Any, tmp_path: Path) -> None:
    quantiler.export(digits, tmp_path / "net.c", self_test=images, samples=3)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\n#include "net.h"\n'
        "static void print(const char* line) { puts(line); }\n"
        "int main(void) { return net_self_test(malloc(NET_ARENA_BYTES), print, NULL); }\n"
    )
    subprocess.run(["cc", "main.c", "net.c", "-o", "self_test"], cwd=tmp_path, check=True)
    (tmp_path / "log").write_bytes(subprocess.check_output(tmp_path / "self_test"))
    report = quantiler.verify_log(DIGITS, digits, tmp_path / "log")
    assert (report.samples, report.first_difference) == (3, None)
    assert_mirrors(report, report.to_dict())
    with pytest.raises(quantiler.Error, match="log"):
        quantiler.verify_log(DIGITS, quantiler.compile(DIGITS, images), tmp_path / "log")


def test_a_report_with_a_page_is_an_ordinary_dataclass(digits: quantiler.Program) -> None:
    assert dataclasses.asdict(digits.report)["report_version"] == digits.report.report_version
