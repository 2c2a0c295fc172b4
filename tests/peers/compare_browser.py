"""Opens HTML reports in headless Chromium, uses them, and fails on any script error, request or injected element."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from chromium import Browser

DIGITS = Path(__file__).resolve().parents[2] / "examples/digits"
WIDTH = 8
BLOCKS = 350
NOT_UTF8 = (b"bytes-XXX", b"bytes-\xff\xc0\x80")
HOSTILE_NAMES = [
    "</script><script>window.injected=1</script>",
    "<!--<script>",
    "\"'><img src=x onerror=window.injected=1>",
    "</title></text></svg><marquee>&amp;",
    "{{data}} ${window.injected=1} `\\",
    "__proto__",
    "line\nbreak\u2028\u202e\U0001f600",
    NOT_UTF8[0].decode(),
    "long" * 25_000,
]
OWN_ELEMENTS = re.compile(
    "html|head|meta|title|style|body|nav|main|script|header|section|h[123]|p|div|span|strong|small|button|input|label"
    "|select|option|table|thead|tbody|tr|th|td|dl|dt|dd|figure|figcaption|svg|g|rect|text|path|line|polyline|circle"
)
SHOWN_TENSOR = "document.querySelector('.details dd').textContent"


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise RuntimeError(f"{what}: got {str(got)[:700]}, wanted {str(wanted)[:200]}")


class Reports:
    """Makes the pages of compile and of verify for one model."""

    def __init__(self, quantiler: Path, folder: Path, browser: Browser, keep_pictures: bool) -> None:
        self.quantiler, self.folder, self.browser, self.keep_pictures = quantiler, folder, browser, keep_pictures

    def run(self, *words: str | Path) -> None:
        done = subprocess.run([self.quantiler, *words], cwd=self.folder, capture_output=True)
        expect(f"{words[0]} ({done.stderr[:400]!r})", done.returncode, 0)

    def make(self, model: str | Path, calibration: str | Path, *verifying: str | Path) -> None:
        program = Path(model).stem + ".qtp"
        compiling = ("--calibrate", calibration, "--target", "npu", "--scratchpad", "8KiB", "-o", program)
        self.run("compile", model, *compiling, "--report", "compile.html")
        self.run("verify", model, program, "--input", *verifying, "--report", "verify.html")

    def make_from(self, file: str, nodes: list[NodeProto]) -> None:
        random = np.random.default_rng(0)
        weights = numpy_helper.from_array(random.normal(0, 0.3, (WIDTH, WIDTH)).astype(np.float32), "w")
        ends = (nodes[0].input[0], nodes[-1].output[0])
        first, last = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, WIDTH]) for name in ends)
        graph = helper.make_graph(nodes, "model", [first], [last], [weights])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        (self.folder / file).write_bytes(model.SerializeToString().replace(*NOT_UTF8))
        np.save(self.folder / "calibration.npy", random.normal(0, 1, (16, WIDTH)).astype(np.float32))
        np.save(self.folder / "test.npy", random.normal(0, 1.5, (16, WIDTH)).astype(np.float32))
        self.make(file, "calibration.npy", "test.npy")

    def use(self, check: Callable[[Browser, str], None]) -> None:
        browser = self.browser
        for command, scheme in (("compile", "dark"), ("verify", "light")):
            browser.prefer(scheme)
            browser.open(self.folder / f"{command}.html")
            if self.keep_pictures:
                browser.screenshot(self.folder / f"{command}.png")
            expect("sections", count(browser, "section"), 6 if command == "verify" else 5)
            red = browser.value("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
            expect("a dark page", int(red) < 128, scheme == "dark")
            check(browser, command)
            expect_clean(browser)


def count(browser: Browser, selector: str) -> int:
    return int(browser.value(f"document.querySelectorAll({json.dumps(selector)}).length"))


def expect_clean(browser: Browser) -> None:
    tags = browser.value("[...new Set([...document.querySelectorAll('*')].map(each => each.localName))]")
    expect("foreign elements", [tag for tag in tags if not OWN_ELEMENTS.fullmatch(tag)], [])
    expect("scripts", count(browser, "script"), 2)
    expect("handlers and addresses", count(browser, "[onerror], [src], [href]"), 0)
    expect("injected code", browser.value("window.injected"), None)
    expect("broken figures", browser.value("/NaN|undefined/.test(document.querySelector('main').innerHTML)"), False)
    expect("a page wider than its window", browser.value("document.documentElement.scrollWidth > innerWidth"), False)
    expect("problems", browser.problems, [])


def find(browser: Browser, text: str) -> None:
    browser.value("document.getElementById('find').focus(); document.getElementById('find').select()")
    browser.call("Input.insertText", text=text)


def digits(reports: Reports) -> None:
    test = DIGITS / "test.npz"
    reports.make(DIGITS / "digits.onnx", DIGITS / "calibration.npz", test, "--labels", test)
    reports.run("verify", DIGITS / "digits.onnx", "digits.qtp", "--input", test, "--report", "verify.json")
    figures = json.loads((reports.folder / "verify.json").read_text())

    def check(browser: Browser, command: str) -> None:
        browser.click(".node.selected + .node")
        expect("the clicked node", browser.value(SHOWN_TENSOR), "pool")
        find(browser, "stem_relu")
        for key in ("Tab", "Tab", "Tab", "ArrowDown", "ArrowDown"):
            browser.press(key)
        expect("the node reached by keys", browser.value(SHOWN_TENSOR), "depthwise_relu")
        expect("its histogram", count(browser, ".details figure"), 1)
        browser.value("document.getElementById('stage').focus()")
        browser.press("Home")
        browser.press("ArrowRight")
        expect("the stage", browser.value("document.querySelector('#scratchpad h3').textContent")[:8], "Stage 1:")
        if command == "verify":
            row = browser.value("[...document.querySelector('#errors tbody tr').cells].map(cell => cell.textContent)")
            worst = next(layer for layer in figures["layers"] if layer["name"] == figures["ranking"][0])
            expect("the worst layer", (row[0], row[3]), (worst["name"], f"{worst['sqnr_db']:.1f} dB"))
            browser.click("#errors tbody button")
            expect("the linked node", browser.value(SHOWN_TENSOR), worst["name"])

    reports.use(check)


def board(reports: Reports) -> None:
    options = ("--calibrate", DIGITS / "calibration.npz", "--target", "mcu", "--ram", "16KiB", "-o", "board.qtp")
    for report in ("board.html", "board.json"):
        reports.run("compile", DIGITS / "digits.onnx", *options, "--report", report)
    figures = json.loads((reports.folder / "board.json").read_text())["board"]
    browser = reports.browser
    browser.open(reports.folder / "board.html")
    if reports.keep_pictures:
        browser.screenshot(reports.folder / "board.png")
    rows = "[...document.querySelectorAll('#board tbody tr')].map(row => [0, 3].map(at => row.cells[at].textContent))"
    items = figures["ram"]["items"] | figures["flash"]["items"]
    wanted = [[name, f"{item['bytes']:,}"] for name, item in items.items() if item["bytes"]]
    expect("the items", browser.value(rows), wanted)
    total = browser.value("document.querySelector('#board h3').textContent")
    expect("the total", total, f"RAM: {figures['ram']['bytes']:,} bytes")
    expect_clean(browser)


def hostile_names(reports: Reports) -> None:
    names = ["<b>input", *HOSTILE_NAMES]
    nodes = [helper.make_node("MatMul", [a, "w"], [b], name=b) for a, b in zip(names, names[1:], strict=False)]
    nodes.append(helper.make_node("Sigmoid", [names[1]], ["base"]))
    nodes.append(helper.make_node("Pow", ["base", names[-1]], ["<i>output"], name="<u>float"))
    reports.make_from("<b>&'model.onnx", nodes)

    def check(browser: Browser, _: str) -> None:
        expect("the title", browser.value("document.querySelector('h1').textContent")[:10], "<b>&'model")
        expect("the float op", browser.value("document.querySelector('#floats td').textContent"), "<u>float")
        for name in HOSTILE_NAMES:
            find(browser, name[:4] if name.startswith(("line", "bytes")) else name[:40])
            shown = name.encode().replace(*NOT_UTF8).decode(errors="replace")
            expect("a name", browser.value(SHOWN_TENSOR), shown)
            expect_clean(browser)

    reports.use(check)


def thousand_nodes(reports: Reports) -> None:
    nodes = []
    for block in range(BLOCKS):
        nodes.append(helper.make_node("MatMul", [f"x{block}", "w"], [f"dense{block}"]))
        nodes.append(helper.make_node("Tanh", [f"dense{block}"], [f"tanh{block}"]))
        nodes.append(helper.make_node("Add", [f"x{block}", f"tanh{block}"], [f"x{block + 1}"]))
    nodes.append(helper.make_node("Add", [f"x{BLOCKS}", "x1"], ["y"]))
    reports.make_from("deep.onnx", nodes)

    def check(browser: Browser, _: str) -> None:
        expect("over a thousand nodes", browser.value("nodes.filter(node => node.slot).length > 1000"), True)
        overlaps = "layOut().rows.some(row => row.some((a, i) => i && a.x - row[i - 1].x < a.width / 2 + 1))"
        expect("overlapping nodes", browser.value(overlaps), False)
        find(browser, f"tanh{BLOCKS - 1}")
        expect("the found node", browser.value(SHOWN_TENSOR), f"tanh{BLOCKS - 1}")
        expect("it is drawn", count(browser, ".node.selected.match"), 1)
        expect("only what is in view is drawn", count(browser, ".node") < 50, True)
        browser.click("#values .toolbar:last-child button")
        expect("more histograms", count(browser, "#values figure"), 48)

    reports.use(check)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quantiler", type=Path, required=True, help="the program under test")
    parser.add_argument("--quick", action="store_true", help="changes nothing, as every case is quick")
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the pages, and pictures of them")
    arguments, _ = parser.parse_known_args()
    failures = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, closing(Browser(Path(scratch))) as browser:
        for case in (digits, board, hostile_names, thousand_nodes):
            if not re.search(arguments.only, case.__name__):
                continue
            folder = (arguments.keep or Path(scratch)) / case.__name__
            folder.mkdir(parents=True, exist_ok=True)
            try:
                case(Reports(arguments.quantiler.resolve(), folder, browser, arguments.keep is not None))
                print(f"{case.__name__}: ok")
            except RuntimeError as error:
                failures += 1
                print(f"{case.__name__}: FAILED: {error}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
