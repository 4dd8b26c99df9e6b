from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from lmcompare.errors import ModelError
from lmcompare.models.fitting import Fitting
from lmcompare.models.ngram import counting, hole_index, kenlm_check
from lmcompare.models.specs import ModelSpec
from tests.support import markov_texts, text_of, trained

needs_kenlm = pytest.mark.skipif(not kenlm_check.kenlm_is_installed(), reason="KenLM cannot be installed here")
corpora = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7).map(" ".join), min_size=1, max_size=25)


@given(corpora, st.integers(2, 6))
def test_counts_equal_a_dictionary(lines, order):
    text = text_of(lines)
    nodes, counts = counting.count_ngrams(text, order)
    spellings, ngrams = [*text.vocabulary.words, "</s>", "<s>"], [()]
    for parent, word in zip(nodes.parent[1:], nodes.word[1:], strict=True):
        ngrams.append((*ngrams[parent], spellings[word]))
    padded = [("<s>", *line.split(), "</s>") for line in lines]
    expected = Counter(s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1))
    del expected["<s>",]
    assert {ngram: count for ngram, count in zip(ngrams, counts, strict=True) if count} == expected
    assert all(ngrams[suffix] == ngram[1:] for ngram, suffix in zip(ngrams, nodes.suffix, strict=True))


@given(
    corpora,
    st.sampled_from(["kn1", "kn2", "kn4", "gt1", "gt2", "gt4", "gt3:min_count=1"]),
    st.text("abcde", max_size=4),
)
def test_every_history_has_a_proper_distribution(lines, spec, history):
    train = text_of([*lines, "a b c d e"])[:-1]  # e is in the vocabulary but never seen
    model, prefix = trained(spec, train), " ".join(history)
    following = [
        model.chain_log_probs(text_of([f"{prefix} {word}"], train.vocabulary))[-2] for word in train.vocabulary.words
    ]
    ending = model.chain_log_probs(text_of([prefix], train.vocabulary))[-1]
    assert np.exp([*following, ending]).sum() == pytest.approx(1, abs=1e-5)
    assert min(*following, ending) > -40


@needs_kenlm
@pytest.mark.parametrize("name", [f"{family}{order}" for family in ("kn", "gt") for order in range(2, 7)])
@pytest.mark.parametrize("indexed", [3, 4, 6])
def test_slots_equal_brute_force_through_kenlm(name, indexed, tmp_path, monkeypatch):
    import kenlm

    monkeypatch.setattr(hole_index, "_DENSE_FROM", 8)  # so that both kinds of list occur
    monkeypatch.setattr(hole_index, "_ENTRY_BUDGET", 0)
    monkeypatch.setattr(hole_index, "_ALWAYS_INDEXED", indexed)
    train, test = markov_texts(train=400, test=6)
    left, both = trained(name, train), trained(f"{name}-both", train)
    with (tmp_path / "m.arpa").open("wb") as stream:
        left.write_arpa(stream)
    oracle = kenlm.Model(str(tmp_path / "m.arpa"))
    frames = [(s.words()[:i], s.words()[i + 1 :]) for s in test.batches(1) for i in range(len(s.tokens))]
    whole = [[oracle.score(" ".join([*a, word, *b])) for word in left.words_] for a, b in frames]
    so_far = [[oracle.score(" ".join([*a, word]), eos=False) for word in left.words_] for a, _ in frames]
    for model, scores in ((both, whole), (left, so_far)):
        np.testing.assert_allclose(model.log_probs(test), log_softmax(np.log(10) * np.array(scores), axis=1), atol=1e-4)


@needs_kenlm
@pytest.mark.parametrize("name", ["kn1", "gt1", "kn2", "gt3", "kn4-both", "gt6-both"])
def test_next_words_equal_kenlm(name, tmp_path):
    import kenlm

    train, test = markov_texts(train=400, test=6)
    model = trained(name, train)
    with (tmp_path / "m.arpa").open("wb") as stream:
        model.write_arpa(stream)
    oracle, expected = kenlm.Model(str(tmp_path / "m.arpa")), []
    for history in (s.words()[:i] for s in test.batches(1) for i in range(len(s.tokens) + 1)):
        lines = [" ".join([*history, word]) for word in (*model.words_, "</s>")]
        expected.append([list(oracle.full_scores(line, eos=False))[-1][0] for line in lines])
    np.testing.assert_allclose(model.next_log_probs(test), np.log(10) * np.array(expected), atol=1e-5)
    assert "scorer" not in vars(model)  # no index was built


@needs_kenlm
def test_a_checked_model_can_be_copied():
    train, test = markov_texts()
    model = trained("kn3", train)
    checked = model.checked_chain_log_probs(test)[0]
    assert (deepcopy(model).checked_chain_log_probs(test)[0] == checked).all()


def test_kneser_ney_by_hand():
    """Discounts 0.5, 1, 1.5. Continuation counts: a 1, b 1, </s> 2, <unk> 0, so p(b) = 0.5/4 + 2/4 * 1/4."""
    train = text_of("a b / a")
    probabilities = np.exp(trained("kn2", train).chain_log_probs(train[:1]))
    np.testing.assert_allclose(
        probabilities, [1 / 2 + 1 / 2 * 0.25, 0.5 / 2 + 1 / 2 * 0.25, 0.5 + 0.5 * 0.375], rtol=1e-6
    )


def test_fallback_discounts_are_recorded():
    model = trained("kn2", text_of("a x / b x / c x / a y / b y / c y / a z / b z"))
    assert None in model.discounts_
    assert "fallback discounts 0.5, 1, 1.5" in model.notes()[0]


def test_good_turing_keeps_singletons_likelier_than_unseen_words():
    train = text_of("ant bee cow doe")
    log_probs = trained("gt3", train).log_probs(train)
    assert (log_probs.argmax(axis=1) == train.tokens).all()


def test_models_of_one_job_share_a_table_only_if_it_is_the_same():
    train, other = markov_texts()
    shared = {}

    def table(spec, text=train):
        model = ModelSpec.of(spec).build()
        model.fit_with(Fitting(text, shared=shared))
        return model.table

    assert table("kn3") is table("kn3-both")
    assert table("kn3") is not table("kn3", other)
    assert table("gt3") is not table("gt3:min_count=1")


@needs_kenlm
@pytest.mark.parametrize(("fault", "message"), [("word", "word probabilities"), ("slot", "two-sided")])
def test_the_cross_check_catches_a_wrong_scorer(fault, message, monkeypatch):
    train, test = markov_texts()
    model = trained("kn3-both", train)
    if fault == "word":
        monkeypatch.setattr(model, "chain_log_probs", lambda text, right=model.chain_log_probs: right(text) + 0.01)
    else:
        model.scorer._index.dense[0, 0] += 0.01
    with pytest.raises(ModelError, match=message):
        model.checked_chain_log_probs(test)


def test_without_kenlm_the_figure_is_ours_and_says_so(monkeypatch):
    train, test = markov_texts()
    model = trained("gt3", train)
    checked = model.checked_chain_log_probs(test)[0]
    monkeypatch.setattr(kenlm_check, "kenlm_is_installed", lambda: False)
    ours, note = model.checked_chain_log_probs(test)
    np.testing.assert_allclose(ours, checked, atol=1e-4)
    assert note.startswith("Not cross-checked")
