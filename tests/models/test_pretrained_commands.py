"""Pretrained models through the commands, with no `train` step."""

import numpy as np
import pytest

import lmcompare
from tests.support import CORPORA, read_csv, tsv, write

pytestmark = pytest.mark.usefixtures("one_thread")


def test_score_defaults_to_words_and_fills_only_the_models_own_column(
    cli, tiny_gpt2, tiny_bert, tmp_path
):
    items = write(tmp_path / "items.txt", ["The cat isn't here.", "Go."])
    causal = tsv(cli("score", f"causal-lm:name={tiny_gpt2},start=false", items))
    assert [(row["word"], bool(row["surprisal"]), row["slot_surprisal"]) for row in causal] == [
        ("The", False, ""),
        ("cat", True, ""),
        ("isn't", True, ""),
        ("here.", True, ""),
        ("Go.", False, ""),
    ]
    masked = lmcompare.load(f"masked-lm:name={tiny_bert}")
    by_word, by_item = masked.score(items), masked.score(items, "item")
    assert by_word.surprisal.isna().all()
    np.testing.assert_allclose(
        by_item.slot_surprisal, by_word.groupby("sentence_id").slot_surprisal.sum(), atol=1e-4
    )


def test_fill_ranks_choices_by_their_sentences(tiny_gpt2, tmp_path):
    lmcompare.load(f"causal-lm:name={tiny_gpt2},boundary=false").save(tmp_path / "saved")
    model = lmcompare.load(tmp_path / "saved")
    ranked = model.fill("The ___ is here.", choices=["old cat", "zebra"]).set_index("word")
    assert ranked.surprisal["old cat"] == pytest.approx(
        model.score("The old cat is here.", "item").surprisal[0], abs=1e-3
    )


@pytest.mark.parametrize(("typed", "start"), [("true", True), ("false", False), ("Ġcat", "Ġcat")])
def test_a_saved_model_keeps_its_start(tiny_gpt2, tmp_path, typed, start):
    lmcompare.load(f"causal-lm:name={tiny_gpt2},start={typed}").save(tmp_path / "saved")
    assert lmcompare.load(tmp_path / "saved").model.start == start


def test_both_kinds_take_part_in_every_task_that_suits_them(cli, tiny_gpt2, tiny_bert, tmp_path):
    models = f"causal-lm:name={tiny_gpt2}", f"masked-lm:name={tiny_bert}"
    tasks = "slots", "left-to-right", f"pairs:path={CORPORA / 'pairs.csv'},sample=2,label=pairs"
    flags = "--corpus", CORPORA / "harbour.txt", "--sizes", 50, 100, "--jobs", 1, "--out", "r"
    outcome = cli("run", *flags, "--models", *models, "--tasks", *tasks)
    assert outcome.status == 0, outcome.err
    assert "after the start token &lt;|endoftext|&gt;" in (tmp_path / "r/report.html").read_text(
        encoding="utf-8"
    )
    found = {
        (row["context"], row["task"], row["metric"]) for row in read_csv(tmp_path / "r/metrics.csv")
    }
    assert {(context, metric) for context, task, metric in found if task == "left-to-right"} == {
        ("left", "word_perplexity"),
        ("left", "bits_per_byte"),
    }
    assert {(context, task) for context, task, _ in found if task != "left-to-right"} == {
        (context, task) for context in ("left", "both") for task in ("slots", "pairs")
    }
