"""A model that folds case pays for no capitals, so it is not ranked with those that do."""

import pytest

import lmcompare
from tests import tiny_models
from tests.support import CORPORA, read_csv


def test_word_perplexities_are_kept_apart_by_case(cli, harbour, tmp_path):
    models = {
        "folded": harbour("kn2"),
        "folded too": harbour("kn1"),
        "cased": harbour("kn2", keep_case=True),
    }
    entries = [{"name": model, "label": label} for label, model in models.items()]
    lmcompare.evaluate(
        entries, test=CORPORA / "island.txt", tasks="left-to-right", out="r", quiet=True
    )
    tested = {(row["model"], row["against"]) for row in read_csv(tmp_path / "r/differences.csv")}
    assert tested == {("folded", "folded too")}
    table = (tmp_path / "r/table.md").read_text(encoding="utf-8")
    assert (
        table.index("folds case")
        < table.index("| folded")
        < table.index("keeps case")
        < table.index("| cased")
    )
    outcome = cli("check", "r", "--against", "a.json", "--update", "--expect", "folded beats cased")
    assert (outcome.status, "--keep-case" in outcome.out) == (1, True)


def test_a_pretrained_model_folds_case_if_its_tokeniser_does(tmp_path):
    pytest.importorskip("transformers")
    for name, make, folds in (
        ("masked-lm", tiny_models.tiny_bert, True),
        ("causal-lm", tiny_models.tiny_gpt2, False),
    ):
        (tmp_path / name).mkdir()
        model = lmcompare.load(f"{name}:name={make(tmp_path / name)}").model
        assert model.folds_case is folds
