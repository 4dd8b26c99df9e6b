"""`score`, `human`, `effects` and `pairs` give the same bits for the same words, in any shape.

The differences that the manual states each have a test of their own, below the property.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmcompare
from lmcompare.text.items import Item
from tests import tiny_models
from tests.support import loaded

# A word as a reader sees it, and the cells that a table may cut it into.
WORDS = [
    ["the"],
    ["boat"],
    ["dog"],
    ["ferry", ","],
    ["did", "n't"],
    ["(", "old", ")"],
    ["old-", "boat"],
    ["keeper", "'s"],
]
sentences = st.lists(st.sampled_from(WORDS), min_size=3, max_size=5)


@pytest.fixture(scope="module")
def gpt2_folder(tmp_path_factory):
    return tiny_models.tiny_gpt2(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module", params=["ours", "pretrained"])
def model(request, harbour):
    if request.param == "ours":
        return harbour("kn3", pieces=300)
    return lmcompare.load(f"{request.getfixturevalue('gpt2_folder')}:boundary=false")


def analysed(model, name, table, **settings):
    task = loaded({"name": name, "path": table, **settings}, keep_repeats=True)
    return task, task.analysed(task.score(model, "frozen")).columns


def text_of(words):
    return " ".join("".join(cells) for cells in words)


def word_rows(versions):
    rows = []
    for condition, words in enumerate(versions):
        cells = [cell for word in words for cell in word]
        rows += [[1, f"c{condition}", at, cell] for at, cell in enumerate(cells, 1)]
    return pd.DataFrame(rows, columns=["item", "cond", "at", "word"])


@settings(max_examples=8)
@given(sentences, sentences, st.integers(1, 2))
def test_every_command_and_shape_gives_the_same_bits(model, first, second, cut):
    versions = [[["A"], *first, ["sat", "."]], [["The"], *second, ["sat", "."]]]
    texts = [text_of(words) for words in versions]
    by_word = model.score(texts, quiet=True)
    bits = by_word.surprisal.to_numpy()
    same = pytest.approx(bits, abs=1e-3)
    halves = by_word.groupby(["sentence_id", by_word.word_id > cut]).surprisal.sum().to_numpy()
    same_halves = pytest.approx(halves, abs=1e-3)

    rows = word_rows(versions)
    shape = {"word_field": "word", "order_field": "at"}
    shuffled = rows.sample(frac=1, random_state=0)
    scored = model.score(shuffled, item_field=["item", "cond"], quiet=True, **shape)
    assert scored.sort_index().surprisal.dropna().to_numpy() == same
    _, columns = analysed(model, "effects", rows, factors=["cond"], **shape)
    assert columns["surprisal"][~np.isnan(columns["surprisal"])] == same

    positions = by_word.assign(text=[texts[number - 1] for number in by_word.sentence_id])
    table = positions[["text", "word_id"]]
    assert model.score(table, position_field="word_id", quiet=True).surprisal.to_numpy() == same
    targets = []
    for words in map(str.split, texts):
        targets += [[" ".join(words[:n]), w, " ".join(words[n + 1 :])] for n, w in enumerate(words)]
    table = pd.DataFrame(targets, columns=["before", "target", "after"])
    shape = {"context_field": "before", "word_field": "target", "after_field": "after"}
    assert model.score(table, quiet=True, **shape).surprisal.to_numpy() == same

    regions = [[1, str(n), text_of(v[:cut]), text_of(v[cut:])] for n, v in enumerate(versions)]
    table = pd.DataFrame(regions, columns=["item", "cond", "a", "b"])
    table["text"] = table.a + " / " + table.b
    assert model.score(table, regions=["a", "b"], quiet=True).surprisal.to_numpy() == same_halves
    assert model.score(table, region_mark="/", quiet=True).surprisal.to_numpy() == same_halves
    _, columns = analysed(model, "effects", table, factors=["cond"], regions=["a", "b"])
    assert np.column_stack(list(columns.values())).ravel() == same_halves
    after = model.score(table, context_field="a", text_field="b", quiet=True)
    assert after.surprisal.to_numpy() == pytest.approx(bits[by_word.word_id > cut], abs=1e-3)

    _, columns = analysed(model, "pairs", pd.DataFrame([texts], columns=["good", "bad"]))
    totals = [columns["good_surprisal"][0], columns["bad_surprisal"][0]]
    assert totals == pytest.approx(model.score(texts, "item", quiet=True).surprisal, abs=1e-3)


@settings(max_examples=4)
@given(st.lists(sentences, min_size=8, max_size=8))
def test_human_fits_the_bits_that_score_gives(model, middles):
    versions = [[[f"A{n}"], *words, ["sat", "."]] for n, words in enumerate(middles)]
    expected = model.score([text_of(words) for words in versions], quiet=True)
    readers = pd.concat([word_rows(versions)] * 2, ignore_index=True)
    readers["rt"] = np.random.RandomState(0).normal(300, 20, len(readers))
    shape = {"word_field": "word", "item_field": ["cond"], "order_field": "at"}
    task, columns = analysed(model, "human", readers, measures="rt", **shape)
    fitted = task.items.own_rows.assign(bits=columns["surprisal"]).dropna(subset="bits")
    assert fitted.word.tolist() == expected.word.tolist()
    assert fitted.bits.to_numpy() == pytest.approx(expected.surprisal, abs=1e-3)


def test_only_a_total_includes_the_sentences_end(harbour):
    model = harbour("kn3")
    text = "The ferry comes in."
    ending = model.score(text, "item").surprisal[0] - model.score(text).surprisal.sum()
    (scores,) = model.scorer().word_scores([Item(text)])
    assert ending == pytest.approx(-scores.ends[-1] / np.log(2), abs=1e-4)
    assert ending > 1e-3


def test_versions_that_differ_in_unknown_words_get_the_mean_of_what_score_gives(harbour):
    model = harbour("kn3")
    texts = ["The ferry glorps.", "The ferry glorp."]
    apart = model.score(texts, "item").surprisal
    assert abs(apart[0] - apart[1]) > 0.1
    _, columns = analysed(model, "pairs", pd.DataFrame([texts], columns=["good", "bad"]))
    assert columns["good_surprisal"] == columns["bad_surprisal"] == pytest.approx(apart.mean())
    assert columns["right"] == [0.5]


def literal_bits(folder, text):
    """Return a text's surprisal, and that of a letter or digit not coming next."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    pieces = tokenizer("<|endoftext|>" + text).input_ids
    with torch.no_grad():
        log_probs = network(torch.tensor([pieces])).logits[0].log_softmax(-1).numpy()
    total = sum(log_probs[at, piece] for at, piece in enumerate(pieces[1:]))
    spelt = [tokenizer.decode([piece]) for piece in range(len(tokenizer))]
    ends = [not (one[0].isalnum() or one[0] == "\ufffd") for one in spelt]
    return -total / np.log(2), -np.log2(np.exp(log_probs[-1])[ends].sum())


def test_a_pair_gets_no_correction_but_for_a_last_word_with_no_mark(gpt2_folder):
    pair = pd.DataFrame({"good": ["The cat sat"], "bad": ["The cat sat."]})
    _, columns = analysed(lmcompare.load(gpt2_folder), "pairs", pair)
    total, ending = literal_bits(gpt2_folder, "The cat sat")
    assert columns["good_surprisal"][0] == pytest.approx(total + ending, abs=0.3)
    assert columns["good_surprisal"][0] > total + 0.05
    total, _ = literal_bits(gpt2_folder, "The cat sat.")
    assert columns["bad_surprisal"][0] == pytest.approx(total, abs=1e-3)


def test_a_target_with_no_word_after_it_pays_for_no_space(gpt2_folder):
    model = lmcompare.load(gpt2_folder)
    table = pd.DataFrame({"before": "The cat", "target": "sat", "after": ["", "on", "."]})
    shape = {"context_field": "before", "word_field": "target", "after_field": "after"}
    last, followed, closed = model.score(table, **shape).surprisal
    assert followed == pytest.approx(model.score("The cat sat on").surprisal[2], abs=1e-3)
    assert last < followed
    assert last < closed
