"""What can be checked of the manual without running it."""

import re
from pathlib import Path

import click
import pytest

from lmcompare.cli import program
from lmcompare.experiment.lineup import line_up
from lmcompare.experiment.settings import load_experiment
from lmcompare.paths import ShortPaths
from scripts import reference
from tests.manual.pages import PAGES, blocks_of, name_of
from tests.support import ROOT


def blocks(language):
    return [block for page in PAGES for block in blocks_of(page) if block.language == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text)
    links += re.findall(r'<img src="([^"]*)"()', text)
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_commands_use_flags_that_exist():
    commands = [command for block in blocks("sh") for command in block.commands()]
    assert len(commands) > 10
    for name, *arguments in commands:
        assert isinstance(program.commands[name].make_context(name, arguments), click.Context)


@pytest.mark.parametrize(
    "source", [*blocks("toml"), *sorted((ROOT / "baselines").glob("*.toml"))], ids=lambda _: ""
)
def test_experiment_files_name_models_that_can_be_built(source, tmp_path):
    if not isinstance(source, Path):
        (tmp_path / "experiment.toml").write_text(source.text, encoding="utf-8")
        source = tmp_path / "experiment.toml"
    entries = line_up(load_experiment(source).models, ShortPaths([]))
    assert [entry.spec.build() for entry in entries.values()]


def test_the_generated_pages_are_up_to_date():
    for name, text in reference.pages().items():
        stored = (reference.FOLDER / name).read_text(encoding="utf-8")
        assert stored == text, "run `python launch.py docs`"
