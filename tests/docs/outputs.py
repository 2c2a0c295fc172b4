"""Compares the output that a page shows with what was printed. `...` stands for any text, or alone for any lines."""

import re

ANY = "..."
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def _line_pattern(line: str, any_figures: bool) -> str:
    if line.strip() == ANY:
        return r"((?:.*\n)*?)"
    if not any_figures:
        return "(" + ".*".join(map(re.escape, line.rstrip().split(ANY))) + r"\n)"
    pieces = re.split(rf"(\.\.\.|{NUMBER}| +)", line.strip())
    separators = {ANY: ".*", " ": " *"}
    body = "".join(
        separators.get(piece.strip() or " ", NUMBER) if index % 2 else re.escape(piece)
        for index, piece in enumerate(pieces)
    )
    return rf"( *{body}\n)"


def _match(shown: list[str], printed: str, any_figures: bool) -> re.Match[str] | None:
    trimmed = "".join(line.rstrip() + "\n" for line in printed.splitlines())
    return re.fullmatch("".join(_line_pattern(line, any_figures) for line in shown), trimmed)


def agrees(shown: list[str], printed: str, any_figures: bool = False) -> bool:
    return _match(shown, printed, any_figures) is not None


def rewritten(shown: list[str], printed: str) -> list[str]:
    """What the page should show. Where only figures have changed, it leaves out what it left out before."""
    match = _match(shown, printed, any_figures=True)
    if match is None:
        return printed.splitlines()
    return [old if ANY in old else new.rstrip() for old, new in zip(shown, match.groups(), strict=True)]
