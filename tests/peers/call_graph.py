"""The deepest stack of a C file over all its paths, from what GCC writes for -fcallgraph-info=su."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

# The deepest of the C library's copies and the compiler's helpers, which is 64-bit division.
LIBRARY_STACK = 64
THROUGH_POINTER = "__indirect_call"


def deepest_stack(graph: Path, root: str) -> int:
    text = graph.read_text()
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', text)}
    callees: dict[str, set[str]] = defaultdict(set)
    for caller, callee in re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', text):
        callees[caller].add(callee)
    # GCC drops unused static functions, so one that has no caller is called through a pointer.
    called = set().union(*callees.values())
    callees[THROUGH_POINTER] = {name for name in frames if name not in called and name != root}
    frames[THROUGH_POINTER] = 0

    @cache
    def depth(name: str) -> int:
        return frames.get(name, LIBRARY_STACK) + max(map(depth, callees[name]), default=0)

    return depth(root)
