import os
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import click
import pytest

from lmcompare.cli import program
from lmcompare.experiment.lineup import line_up
from lmcompare.experiment.settings import load_experiment
from lmcompare.paths import ShortPaths
from tests.support import CORPORA, ROOT, read_csv, tsv

PAGES = [ROOT / "README.md", ROOT / "corpora/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    """A page's text, with each command on one line."""
    return page.read_text(encoding="utf-8").replace("\\\n", "")


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(text_of(page))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_commands_use_flags_that_exist():
    lines = [
        line
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("lmcompare ")
    ]
    assert len(lines) > 10
    for line in lines:
        _, name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
        assert isinstance(program.commands[name].make_context(name, arguments), click.Context)


@pytest.mark.parametrize(
    "source", [*blocks("toml"), *sorted((ROOT / "baselines").glob("*.toml"))], ids=lambda _: ""
)
def test_experiment_files_name_models_that_can_be_built(source, tmp_path):
    if not isinstance(source, Path):
        (tmp_path / "experiment.toml").write_text(source, encoding="utf-8")
        source = tmp_path / "experiment.toml"
    assert [
        entry.spec.build()
        for entry in line_up(load_experiment(source), ShortPaths([])).entries.values()
    ]


def recipe(heading):
    """The commands under one of the README's headings."""
    section = text_of(ROOT / "README.md").partition(f"### {heading}\n")[2]
    return [
        shlex.split(line.partition(" > ")[0], comments=True)[1:]
        for line in section.split("```")[1].splitlines()[1:]
    ]


@pytest.fixture
def clone(cli, tmp_path):
    shutil.copytree(CORPORA, tmp_path / "corpora")
    return cli


def test_the_recipes_for_comparing_and_for_gating(clone, tmp_path):
    for command in [*recipe("Compare models on my text"), *recipe("Gate my CI")]:
        outcome = clone(*command)
        assert outcome.status == 0, outcome.err
    assert "**Check passed.**" in outcome.out
    rows = read_csv(tmp_path / "reports/harbour/metrics.csv")
    assert {row["task"] for row in rows} == {"slots", "left-to-right"}
    assert all(
        float(row["low"]) < float(row["high"]) for row in rows if row["metric"] == "perplexity"
    )


def test_the_recipe_for_effects(clone, tmp_path):
    (command,) = recipe("Analyse my factorial experiment")
    command[command.index("openai-community/gpt2")] = "kn2"  # which is much quicker
    outcome = clone(*command, "--corpus", "corpora/harbour.txt")
    assert outcome.status == 0, outcome.err
    assert (tmp_path / "reports/agreement/regions-1.png").exists()
    rows = read_csv(tmp_path / "reports/agreement/effects.csv")
    assert len(rows) == 4 * 3  # two main effects and their interaction, in each region
    assert {row["df"] for row in rows} == {"7"}


@pytest.mark.skipif(not find_spec("transformers"), reason="the hf extra is not installed")
def test_the_recipe_for_surprisal(clone):
    (command,) = recipe("Surprisal for my stimuli")
    outcome = clone(*command)
    if "cannot" in outcome.err and not os.environ.get("CI"):
        pytest.skip(outcome.err.strip())
    surprisal = {row["word"]: float(row["surprisal"]) for row in tsv(outcome)}
    assert surprisal["soup."] > surprisal["bill."] + 5


def test_the_python_pages_example(clone, capfd):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec(code)
    printed = capfd.readouterr().out
    assert all(text in printed for text in ("ferry", "surprisal", "pairs:path", "verb | grammar"))


def test_the_report_pages_example(clone, tmp_path):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/report.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec(code)
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
