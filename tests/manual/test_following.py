"""A reader who follows a page sees the output that it shows."""

import re
import shutil

import pytest

from tests.manual.pages import blocks_of, name_of
from tests.support import CORPORA, ROOT

FOLLOWED = [ROOT / "README.md", ROOT / "docs/start/tutorial.md", *ROOT.glob("docs/guides/*.md")]
DECIMAL = re.compile(r"(-?\d+\.\d+)")


def is_shown_as(printed, shown):
    """Equal, but for spacing and for another processor's rounding in a number's last place."""
    printed_parts = DECIMAL.split(" ".join(printed.split()))
    shown_parts = DECIMAL.split(" ".join(shown.split()))
    if printed_parts[::2] != shown_parts[::2]:
        return False
    for ours, theirs in zip(printed_parts[1::2], shown_parts[1::2], strict=True):
        last_place = 10 ** -len(theirs.partition(".")[2])
        if abs(float(ours) - float(theirs)) > max(1.5 * last_place, 1e-3):
            return False
    return True


@pytest.mark.parametrize(
    ("printed", "matches"),
    [("kn3   4.51", True), ("kn3 4.52", True), ("kn3 4.53", False), ("kn2 4.51", False)],
)
def test_only_rounding_is_forgiven(printed, matches):
    assert is_shown_as(printed, "kn3 4.51") == matches


@pytest.mark.manual
@pytest.mark.parametrize("page", sorted(FOLLOWED), ids=name_of)
def test_a_page_prints_what_it_shows(page, cli, capfd, tmp_path):
    shutil.copytree(CORPORA, tmp_path / "corpora")
    notebook = {"__name__": "__main__"}
    printed = []
    for block in blocks_of(page):
        if block.language == "sh" and block.is_run:
            for command in block.commands():
                outcome = cli(*command)
                assert outcome.status == 0, outcome.err
                printed = (outcome.err + outcome.out).splitlines()
        elif block.language == "python":
            exec(block.text, notebook)
            printed = capfd.readouterr().out.splitlines()
        elif block.language == "text":
            for shown in block.text.splitlines():
                is_found = any(is_shown_as(line, shown) for line in printed)
                assert is_found or shown in ("", "..."), "\n".join([shown, "is not in", *printed])
