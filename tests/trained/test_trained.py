"""Trained models from Python."""

import numpy as np
import pandas as pd
import pytest

import lmcompare
from lmcompare import InputError, ModelError
from tests.plugins import Unigram
from tests.support import CORPORA, markov_lines, markov_texts, write

TEXTS = ["\n".join(markov_lines(15, seed)) for seed in range(20)]


def test_from_memory_to_a_file_and_back(tmp_path):
    trained = lmcompare.train(
        "kn2", texts=["The cat naps. The dog naps.", "A cat eats."], vocab_size="all"
    )
    assert len(trained.vocabulary) == 8
    trained.save(tmp_path / "model")
    loaded = lmcompare.load(str(tmp_path / "model"))
    best = loaded.fill("A ___ eats.", top=2)
    assert (list(best.columns), best.word[0], len(best)) == (
        ["word", "probability", "rank"],
        "cat",
        2,
    )
    items = ["The cat eats.", "A dog barks."]
    pd.testing.assert_frame_equal(
        loaded.score(write(tmp_path / "items", items), "word"), trained.score(items, "word")
    )


def test_a_data_frame_comes_back_with_its_own_values(harbour):
    rows = {
        "word": ["comes.", "ferry", "The"],
        "item": 7,
        "at": [3, 2, 1],
        "rt": [1.5, np.nan, 2],
        "unknown": True,
    }
    frame = pd.DataFrame(rows, index=list("xyz"))
    scored = harbour("kn3").score(frame, word_field="word", item_field="item", order_field="at")
    pd.testing.assert_frame_equal(scored[["item", "at", "rt"]], frame[["item", "at", "rt"]])
    assert list(scored.input_unknown) == [True] * 3
    assert list(scored.surprisal) == list(
        harbour("kn3").score("The ferry comes.", "word").surprisal[::-1]
    )
    assert harbour("kn3-both").score("The ferry comes.", "item").surprisal.isna().all()


def test_evaluate_sets_trained_models_beside_specs_on_one_vocabulary(tmp_path):
    train, test = (
        write(tmp_path / "train", markov_lines(200, 1)),
        write(tmp_path / "test", markov_lines(50, 2)),
    )
    trained, other = (
        lmcompare.train("kn2", train=train, tokenized=True, vocab_size=size) for size in (12, 20)
    )
    models = [{"name": trained, "label": "mine"}, {"name": other, "label": "other"}, "kn2"]
    table = lmcompare.evaluate(
        models, tasks=["slots", "left-to-right"], train=train, test=test, sizes="all", quiet=True
    )
    mine, fresh = (
        table[table.model == label].drop(columns="model").reset_index(drop=True)
        for label in ("mine", "kn2")
    )
    pd.testing.assert_frame_equal(mine, fresh)
    assert set(table[table.model == "other"].metric) == {"word_perplexity", "bits_per_byte"}
    alone = lmcompare.evaluate([trained], test=test, out=tmp_path / "alone", quiet=True)
    assert (alone.value[0], alone.train_sentences[0]) == (mine.value[0], 200)


def test_a_model_is_never_tested_on_a_split_of_its_own_text(tmp_path):
    lmcompare.train("kn2", texts=TEXTS, tokenized=True, out=tmp_path / "model")
    copy = write(tmp_path / "copy.txt", TEXTS)
    for corpus in ({"texts": TEXTS}, {"corpus": copy}, {"test": copy}):
        with pytest.raises(
            InputError, match="100% of the test text is also in the training text of kn2"
        ):
            lmcompare.evaluate([lmcompare.load(tmp_path / "model")], **corpus)


def test_a_model_of_another_size_is_marked_and_its_training_text_is_refused_by_any_route(tmp_path):
    train, test = (
        write(tmp_path / "train", markov_lines(200, 1)),
        write(tmp_path / "test", markov_lines(50, 2)),
    )
    trained = lmcompare.train("kn2", train=train, tokenized=True)
    lmcompare.evaluate(
        [trained, "kn1"], train=train, test=test, sizes=10, out=tmp_path / "r", quiet=True
    )
    assert "kn2 (trained on 200 sentences)" in (tmp_path / "r/table.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="100% of the test text"):
        lmcompare.evaluate([trained], test=train)


def test_a_file_of_another_tool_needs_only_test_text(harbour, tmp_path):
    harbour("kn3").save_arpa(tmp_path / "m.arpa")
    settings = {"test": CORPORA / "island.txt", "tasks": "left-to-right", "quiet": True}
    table = lmcompare.evaluate([f"arpa:path={tmp_path / 'm.arpa'}"], **settings).set_index("metric")
    expected = lmcompare.evaluate([harbour("kn3")], **settings).set_index("metric")
    assert table.value["bits_per_byte"] == pytest.approx(expected.value["bits_per_byte"])


def test_a_model_that_cannot_be_saved_is_refused_before_the_training(tmp_path):
    sizes = []

    class Unsavable(Unigram):
        def fit(self, train, dev):
            super().fit(train, dev)
            sizes.append(len(train))
            self.seen_ = {1, 2}

    with pytest.raises(ModelError, match="cannot save 'seen_'"):
        lmcompare.train(Unsavable, corpus=CORPORA / "harbour.txt", out=tmp_path / "model")
    assert sizes == [20]
    assert (
        len(lmcompare.train(Unsavable, corpus=CORPORA / "harbour.txt").fill("The ___ comes.")) == 10
    )


def test_choices_of_several_words_are_ranked_by_the_whole_sentence(harbour):
    model, choices = harbour("kn3"), ["ferry old", "old ferry", "boat"]
    table = model.fill("The ___ leaves at noon.", choices=choices).set_index("word")
    totals = model.score([f"The {choice} leaves at noon." for choice in choices], "item").surprisal
    np.testing.assert_allclose(table.surprisal[choices], totals, atol=1e-5)
    np.testing.assert_allclose(
        table.probability[choices], 2**-totals / (2**-totals).sum(), atol=1e-5
    )
    assert (table.surprisal.is_monotonic_increasing, list(table["rank"])) == (True, [1, 2, 3])


def test_text_can_be_indexed_and_stepped():
    text = markov_texts()[0]
    sentences = [sentence.tolist() for sentence in text]
    assert (text[1].tolist(), text[-1].tolist()) == (sentences[1], sentences[-1])
    for chosen in (slice(None, None, 2), slice(9, 2, -3), slice(5, 2)):
        assert [sentence.tolist() for sentence in text[chosen]] == sentences[chosen]


def test_the_public_names_are_listed():
    assert {"compare", "evaluate", "load", "train", "Model"} <= set(dir(lmcompare))
