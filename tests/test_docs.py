import re
import shlex
from pathlib import Path

import click
import pytest

from lmcompare.cli import program
from lmcompare.experiment.lineup import line_up
from lmcompare.experiment.settings import load_experiment
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "corpora/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_commands_use_flags_that_exist():
    lines = [line for block in blocks("sh") for line in block.splitlines() if line.startswith("lmcompare ")]
    assert len(lines) > 10
    for line in lines:
        _, name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
        assert isinstance(program.commands[name].make_context(name, arguments), click.Context)


@pytest.mark.parametrize("source", [*blocks("toml"), *sorted((ROOT / "baselines").glob("*.toml"))], ids=lambda _: "")
def test_experiment_files_name_models_that_can_be_built(source, tmp_path):
    if not isinstance(source, Path):
        (tmp_path / "experiment.toml").write_text(source)
        source = tmp_path / "experiment.toml"
    assert [entry.spec.build() for entry in line_up(load_experiment(source)).values()]
