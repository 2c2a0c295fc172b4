"""Holds each block of a page to the product. CONTRIBUTING.md says what the languages and the marks mean."""

import difflib
import functools
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import onnx

import outputs
from pages import ROOT, Block, Fault, Page, replace_blocks
from scratch import Outcome, Product, Scratch, open_scratch

TORCH_EXPORTS = Path(__file__).with_name("torch_exports")
SOURCES = {"c": ["*.c", "*.h"], "cpp": ["*.cpp", "*.h"], "cmake": ["CMakeLists.txt", "*.cmake"]}
# Listings and data. Those that a command reads have the mark `file`.
OTHER_LANGUAGES = ["text", "json", "toml"]


@dataclass(frozen=True)
class Options:
    product: Product
    rewrite: bool = False
    torch: Path | None = None  # A virtual environment that has PyTorch.


def check_blocks(page: Page, options: Options) -> Counter[str]:
    """Counts the blocks by what was done with them. Later ones build on earlier ones, so the first fault ends it."""
    done: Counter[str] = Counter()
    replacements: list[tuple[Block, list[str]]] = []
    # Training gives other weights on each kind of CPU, and the page shows the figures of the stored ones.
    retrained = False
    with open_scratch(options.product) as scratch:
        for block in page.blocks:
            if "not run" in block.marks:
                done["not run"] += 1
            elif "file" in block.marks:
                _save(block, scratch.folder)
                done["saved"] += 1
            elif "torch" in block.marks and not options.torch:
                for name in block.marks["torch"].split():
                    shutil.copy(TORCH_EXPORTS / name, scratch.folder)
                done["not run"] += 1
            elif block.is_command:
                outcome = _run(block, scratch, options)
                retrained |= "torch" in block.marks and not options.rewrite
                if block.output and not outputs.agrees(block.output.lines, outcome.printed, retrained):
                    if not options.rewrite:
                        raise _difference(block.output, outcome.printed)
                    replacements.append((block.output, outputs.rewritten(block.output.lines, outcome.printed)))
                done["run"] += 1
            elif block.language == "qir" or (block.language == "json" and "quantiler-graph" in block.text):
                _read_graph(block, scratch)
                done["graphs"] += 1
            elif block.language in SOURCES:
                _find_excerpt(block, scratch.folder)
                done["excerpts"] += 1
            elif block.language not in OTHER_LANGUAGES:
                known = ", ".join(["sh", "python", "qir", *SOURCES, *OTHER_LANGUAGES])
                raise Fault(block.line, f"the block's language is '{block.language}'; one of {known} would work")
    if replacements:
        replace_blocks(page.path, replacements)
        done["rewritten"] = len(replacements)
    return done


def _save(block: Block, folder: Path) -> None:
    path = folder / block.marks["file"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(block.text)


def _run(block: Block, scratch: Scratch, options: Options) -> Outcome:
    if "torch" in block.marks:
        outcome = scratch.run_shell(f"source {shlex.quote(str(options.torch))}/bin/activate\n{block.text}")
    elif block.language == "sh":
        outcome = scratch.run_shell(block.text)
    else:
        outcome = scratch.run_python(block.text)
    wanted = int(block.marks.get("exits", 0))
    if outcome.status != wanted:
        raise Fault(block.line, f"the block exited with {outcome.status}, not {wanted}:\n{outcome.printed}")
    if options.rewrite:
        for name in block.marks.get("torch", "").split():
            _store_export(scratch.folder / name)
    return outcome


def _read_graph(block: Block, scratch: Scratch) -> None:
    """It must be valid, or fail with the words of its comment `# error:`."""
    name = f"shown.{block.language}"
    (scratch.folder / name).write_text(block.text)
    outcome = scratch.run_shell(f"quantiler hash {name}")
    error = block.text.partition("# error: ")[2].partition("\n")[0]
    if outcome.status != (2 if error else 0) or error not in outcome.printed:
        raise Fault(block.line, f"the graph should {'fail with: ' + error if error else 'be valid'}\n{outcome.printed}")


def _store_export(path: Path) -> None:
    """Keeps a model as one file, without the stack traces that PyTorch leaves in it."""
    model = onnx.load(path)
    for node in model.graph.node:
        del node.metadata_props[:]
        node.doc_string = ""
    TORCH_EXPORTS.mkdir(exist_ok=True)
    onnx.save(model, TORCH_EXPORTS / path.name)


def _difference(output: Block, printed: str) -> Fault:
    lines = difflib.unified_diff(
        output.lines, outputs.rewritten(output.lines, printed), "shown", "printed", lineterm=""
    )
    return Fault(output.line, "the output differs; --rewrite takes the new one\n" + "\n".join(lines))


def _without_indents(text: str) -> str:
    return "".join(f"\n{line.strip()}" for line in text.splitlines() if line.strip()) + "\n"


def _texts(folders: Iterable[Path], language: str) -> list[str]:
    paths = (path for folder in folders for pattern in SOURCES[language] for path in folder.rglob(pattern))
    return [_without_indents(path.read_text(errors="replace")) for path in paths]


@functools.cache
def _built_texts(language: str) -> list[str]:
    return _texts([ROOT / "examples", ROOT / "tests"], language)


def _find_excerpt(block: Block, folder: Path) -> None:
    """Each paragraph must stand in a file that the tests build, or that the page's commands have made."""
    texts = _built_texts(block.language) + _texts([folder], block.language)
    for paragraph in block.text.split("\n\n"):
        wanted = _without_indents(paragraph)
        if not any(wanted in text for text in texts):
            raise Fault(
                block.line, f"no file under examples/ or tests/, and none that the page made, has:\n{paragraph}"
            )
