"""Reads a Markdown page of the manual: its fenced blocks, their marks, and the prose between them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"( *)(`{3,})(\S*)")
MARK = re.compile(r" *<!-- (not run|file|exits|torch): (\S.*) -->")


class Fault(Exception):
    """Something that a page gets wrong."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"{line}: {cause}")


@dataclass
class Block:
    language: str
    line: int  # Of the opening fence, counted from 1.
    indent: str
    marks: dict[str, str]
    lines: list[str] = field(default_factory=list)
    output: "Block | None" = None

    @property
    def text(self) -> str:
        return "".join(line + "\n" for line in self.lines)

    @property
    def is_command(self) -> bool:
        return self.language in ("sh", "python") and "file" not in self.marks


@dataclass
class Page:
    path: Path
    blocks: list[Block]
    prose: dict[int, str]  # The lines outside of blocks, by number.


def manual() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])


def read_page(path: Path) -> Page:
    page = Page(path, [], {})
    marks: dict[str, str] = {}
    awaits_output: Block | None = None
    lines = enumerate(path.read_text().splitlines(), 1)
    for number, line in lines:
        if mark := MARK.fullmatch(line):
            marks[mark[1]] = mark[2]
        elif fence := FENCE.fullmatch(line):
            block = Block(fence[3], number, fence[1], marks)
            for _, inner in lines:
                if inner.strip() == fence[2]:
                    break
                block.lines.append(inner.removeprefix(block.indent))
            else:
                raise Fault(number, "the block is never closed")
            if awaits_output and block.language == "text" and not marks:
                awaits_output.output = block
            else:
                page.blocks.append(block)
            awaits_output = block if block.is_command else None
            marks = {}
        elif marks:
            raise Fault(number - 1, "a mark must stand directly above a block")
        elif line.strip():
            page.prose[number] = line
            awaits_output = None
    return page


def replace_blocks(path: Path, replacements: list[tuple[Block, list[str]]]) -> None:
    lines = path.read_text().splitlines()
    for block, new in sorted(replacements, key=lambda pair: -pair[0].line):
        lines[block.line : block.line + len(block.lines)] = [(block.indent + line).rstrip() for line in new]
    path.write_text("\n".join(lines) + "\n")
