"""The page for contributors adds a model, a task and a format that work."""

import importlib
import sys

import pytest

import lmcompare
from lmcompare.corpus import formats
from lmcompare.models import registry as models
from lmcompare.tasks import registry as tasks
from tests.manual.pages import blocks_of
from tests.support import CORPORA, ROOT, read_csv, write

BLOCKS = blocks_of(ROOT / "docs/contributing.md")
MODEL, TASK, READER = (block.text for block in BLOCKS if block.language == "python")


@pytest.fixture
def add_module(tmp_path, monkeypatch):
    added = []

    def add(package_name, name, source):
        (tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
        package = importlib.import_module(package_name)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        added.append(f"{package_name}.{name}")
        return importlib.import_module(added[-1])

    yield add
    for name in added:
        del sys.modules[name]


def test_the_model_has_results_and_methods(add_module, cli, monkeypatch, tmp_path):
    add_module("lmcompare.models", "unigram", MODEL)
    monkeypatch.setitem(models.BUILT_IN, "unigram", ("unigram:Unigram", {}))
    text = ["--corpus", CORPORA / "harbour.txt", "--sizes", "all", "--jobs", 1]
    outcome = cli("run", *text, "--models", "unigram:smoothing=0.5", "uniform", "--out", "toy")
    assert outcome.status == 0, outcome.err
    unigram, uniform = (float(row["perplexity"]) for row in read_csv(tmp_path / "toy/results.csv"))
    assert unigram < uniform
    assert "additive smoothing" in (tmp_path / "toy/methods.md").read_text(encoding="utf-8")


def test_the_task_tells_a_trigram_from_a_unigram(add_module, monkeypatch, harbour, tmp_path):
    add_module("lmcompare.tasks", "backwards", TASK)
    monkeypatch.setitem(tasks.BUILT_IN, "backwards", "backwards:Backwards")
    items = write(tmp_path / "items.txt", ["The baker rows to the ferry.", "The old boat leaves."])
    table = lmcompare.evaluate(
        [harbour("kn1"), harbour("kn3")], tasks=[{"name": "backwards", "path": items}], quiet=True
    )
    assert table["value"].tolist() == [0, 1]


def test_the_reader_gives_score_its_items_and_speakers(add_module, monkeypatch, harbour, tmp_path):
    module = add_module("lmcompare.corpus", "turns", READER)
    monkeypatch.setitem(formats._READERS, ".turns", module.read_turns)
    talk = write(tmp_path / "talk.turns", ["Ann: Good morning.", "Ben: Hello."])
    table = harbour("kn2").score(talk)
    assert table["word"].tolist() == ["Good", "morning.", "Hello."]
    assert table["speaker"].tolist() == ["Ann", "Ann", "Ben"]
