from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import lmcompare
from baselines.neighbours import Neighbours
from tests.plugins import Peeker, Unigram
from tests.support import CORPORA, write


@pytest.fixture
def settings(data):
    return {"train": data[1], "test": data[3], "tokenized": True, "sizes": "all", "quiet": True}


def test_compare_takes_specs_classes_and_instances(settings):
    @dataclass
    class FromANotebook(Unigram):
        pass

    models = [
        "kn1",
        Neighbours,
        {"name": Neighbours(smoothing=50), "label": "blurred"},
        FromANotebook(),
    ]
    perplexity = lmcompare.compare(models, **settings).set_index("model").perplexity
    assert list(perplexity.index) == ["kn1", "Neighbours", "blurred", "FromANotebook"]
    assert perplexity["Neighbours"] < perplexity["blurred"] < perplexity["kn1"]


def test_a_notebooks_class_can_be_a_member(settings, monkeypatch):
    typed = type("Typed", (Unigram,), {"__module__": "__main__"})
    monkeypatch.setattr("__main__.Typed", typed, raising=False)
    models = [
        {"name": typed, "label": "mine"},
        {"name": "mixture", "settings": {"members": ["mine", "kn2"]}},
    ]
    mine, mixed = lmcompare.compare(models, **settings, modes="frozen").perplexity
    assert mixed < mine


def test_sizes_may_be_an_array(settings):
    assert list(
        lmcompare.compare("kn2", **settings | {"sizes": np.array([50, 100])}).train_sentences
    ) == [50, 100]


def test_errors_are_exceptions(settings):
    with pytest.raises(lmcompare.ModelError, match=r"Peeker failed .* peeks"):
        lmcompare.compare([Peeker], **settings)
    with pytest.raises(lmcompare.InputError, match="unknown key 'vocabsize'"):
        lmcompare.compare(vocabsize=5)


def test_a_model_joins_by_entry_point(settings, tmp_path, monkeypatch):
    (package := tmp_path / "extra-1.0.dist-info").mkdir()
    write(package / "METADATA", ["Metadata-Version: 2.1", "Name: extra", "Version: 1.0"])
    write(
        package / "entry_points.txt",
        ["[lmcompare.models]", "voters = baselines.neighbours:Neighbours"],
    )
    monkeypatch.syspath_prepend(tmp_path)
    first, second = lmcompare.compare(["voters:smoothing=2", Neighbours(2)], **settings).perplexity
    assert first == second


def test_the_table_carries_the_answer_that_the_command_prints(cli):
    text = CORPORA / "harbour.txt"
    table = lmcompare.evaluate(["kn1", "kn3"], corpus=text, sizes="all")
    printed = cli("run", "--corpus", text, "--models", "kn1", "kn3", "--sizes", "all").out
    assert "kn3 predicts hidden words best" in table.attrs["summary"]
    assert all(line in printed for line in table.attrs["summary"].splitlines())


@pytest.mark.parametrize(("noise", "is_said"), [(1, False), (10_000, True)])
def test_the_answer_says_when_surprisal_adds_nothing(harbour, noise, is_said):
    model = harbour("kn2")
    rows = pd.read_csv(CORPORA / "reading-times.csv")
    columns = {"word_field": "word", "item_field": "item"}
    surprisal = model.score(rows, **columns)["surprisal"]
    rows["rt"] = 10 * surprisal + np.random.RandomState(0).normal(0, noise, len(rows))
    task = {"name": "human", "path": rows, "measures": "rt", **columns}
    summary = lmcompare.evaluate([model], tasks=[task], keep_repeats=True).attrs["summary"]
    assert ("kn2 is not shown to add" in summary) == is_said
