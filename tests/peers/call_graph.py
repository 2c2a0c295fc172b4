"""The deepest stack of a C file over all its paths, from what GCC writes for -fcallgraph-info=su."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

# The deepest of the C library's copies and the compiler's helpers, which is 64-bit division.
LIBRARY_STACK = 64
THROUGH_POINTER = "__indirect_call"
FRAME = re.compile(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes')
CALL = re.compile(r'sourcename: "([^"]+)" targetname: "([^"]+)"(?: label: "[^"]*:(\d+):\d+")?')


def name_in_source(title: str) -> str:
    """A title is like net.c:qt_conv.constprop.0."""
    return title.rpartition(":")[2].partition(".")[0]


def deepest_stack(source: Path, root: str) -> int:
    graph, lines = source.with_suffix(".ci").read_text(), source.read_text().splitlines()
    frames = {title: int(size) for title, size in FRAME.findall(graph)}
    callees: dict[str, set[str]] = defaultdict(set)
    for caller, callee, line in CALL.findall(graph):
        if callee != THROUGH_POINTER:
            callees[caller].add(callee)
            continue
        # The kernels' only such calls are (condition ? one : other)(...).
        words = set(re.findall(r"\w+", lines[int(line) - 1]))
        if not (named := {title for title in frames if name_in_source(title) in words}):
            raise ValueError(f"{source}:{line}: a call through a pointer names no function")
        callees[caller] |= named

    @cache
    def depth(title: str) -> int:
        return frames.get(title, LIBRARY_STACK) + max(map(depth, callees[title]), default=0)

    return depth(root)
