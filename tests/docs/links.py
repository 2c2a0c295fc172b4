"""Checks that links and quoted paths inside the repository lead somewhere. Links to other sites are not followed."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, Fault, Page, read_page

LINK = re.compile(r'\]\(([^)\s]+)\)|\b(?:src|href)="([^"]+)"')
CODE = re.compile(r"`[^`]*`")
QUOTED_PATH = re.compile(
    r"`(?:<quantiler/)?((?:ir|analysis|rewrite|backends|tools|tests|cmake|examples)/[\w./-]*)[>` ]"
)
INDEX = ROOT / "docs" / "README.md"


def _anchors(page: Page) -> set[str]:
    """As GitHub makes them from the headings."""
    titles = (heading[1] for line in page.prose.values() if (heading := re.fullmatch(r"#+ (.*)", line)))
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{repeat}" if repeat else name for name, count in counts.items() for repeat in range(count)}


def _links(page: Page) -> Iterator[tuple[int, Path, str]]:
    for number, line in page.prose.items():
        for link in LINK.finditer(CODE.sub("", line)):
            name, _, anchor = (link[1] or link[2]).partition("#")
            if not re.match(r"[a-z]+:", name):
                yield number, (page.path.parent / name if name else page.path).resolve(), anchor


def link_faults(page: Page) -> Iterator[Fault]:
    for number, target, anchor in _links(page):
        if not target.exists():
            yield Fault(number, f"the link leads to {target}, which does not exist")
        elif anchor and (target.suffix != ".md" or anchor not in _anchors(read_page(target))):
            yield Fault(number, f"{target.name} has no heading for #{anchor}")
    for number, line in page.prose.items():
        for name in QUOTED_PATH.findall(line):
            if not (ROOT / name.removesuffix("...")).exists():
                yield Fault(number, f"there is no {name}")
    if page.path == INDEX:
        listed = {INDEX, *(target for _, target, _ in _links(page))}
        for path in sorted(set(INDEX.parent.glob("*.md")) - listed):
            yield Fault(1, f"{path.name} is not listed")
