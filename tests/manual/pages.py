"""The manual's pages, and the blocks of code in them."""

import re
import shlex
from typing import NamedTuple

from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "corpora/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(<!-- not run -->\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str
    is_run: bool

    def commands(self):
        """The arguments of each line that calls lmcompare."""
        lines = self.text.replace("\\\n", "").splitlines()
        calls = [line for line in lines if line.startswith("lmcompare ")]
        return [shlex.split(call, comments=True)[1:] for call in calls]


def blocks_of(page):
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [Block(language, text, is_run=not mark) for mark, language, text in found]


def name_of(page):
    return page.relative_to(ROOT).as_posix()
