import io
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from lmcompare.errors import ModelError
from lmcompare.models.ngram import (
    arpa_writer,
    base,
    counting,
    kenlm_check,
    kneser_ney,
    slot_index,
)
from lmcompare.models.ngram.kenlm_check import ANY_WORD, excerpt
from lmcompare.numerics.threads import thread_allowance
from lmcompare.text.encoded import Text, offsets_of
from lmcompare.text.vocabulary import Vocabulary
from tests.support import markov_texts, text_of, trained

needs_kenlm = pytest.mark.skipif(
    not kenlm_check.kenlm_is_installed(), reason="KenLM cannot be installed here"
)
corpora = st.lists(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=7).map(" ".join), min_size=1, max_size=25
)


def ngrams_of(trie):
    ngrams = [()]
    for parent, word in zip(trie.parent[1:], trie.word[1:].tolist(), strict=True):
        ngrams.append((*ngrams[parent], word))
    return ngrams


def counted_by_dictionary(sentences, words, order):
    padded = [(words + 1, *sentence.tolist(), words) for sentence in sentences]
    return Counter(
        s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )


def zipf_text(tokens, words):
    ids = (np.random.RandomState(0).zipf(1.3, tokens) * 7919 % words).astype(np.int32)
    vocabulary = Vocabulary(("<unk>", *(f"w{word}" for word in range(1, words))))
    return Text(ids, np.arange(0, tokens + 1, 10), offsets_of([tokens // 10]), vocabulary)


def check_counts(text, order):
    trie, counts = counting.count_ngrams(text, order)
    ngrams, expected = ngrams_of(trie), counted_by_dictionary(text, trie.words, order)
    del expected[trie.words + 1,]
    assert {ngram: count for ngram, count in zip(ngrams, counts, strict=True) if count} == expected
    assert all(
        ngrams[suffix] == ngram[1:] for ngram, suffix in zip(ngrams, trie.suffix, strict=True)
    )
    assert ngrams == sorted(set(ngrams), key=lambda ngram: (len(ngram), ngram))


@given(corpora, st.integers(1, 6))
def test_counts_equal_a_dictionary(lines, order):
    check_counts(text_of(lines), order)


@pytest.mark.parametrize("words", [300, 2**16 - 2, 70_000])
def test_counts_in_many_parts_with_long_runs_and_wide_ids(words, monkeypatch):
    monkeypatch.setattr(counting, "_PART_PLACES", 500)
    with thread_allowance(lambda: 3):
        check_counts(zipf_text(10_000, words), 4)


def test_the_arpa_file_does_not_depend_on_threads_or_pieces(monkeypatch):
    train, files = markov_texts()[0], [io.BytesIO(), io.BytesIO()]
    with thread_allowance(lambda: 1):
        trained("kn4", train).write_arpa(files[0])
    monkeypatch.setattr(counting, "_PART_PLACES", 50)
    monkeypatch.setattr(kneser_ney, "_NODES_AT_ONCE", 7)
    monkeypatch.setattr(arpa_writer, "_LINES_AT_ONCE", 11)
    with thread_allowance(lambda: 3):
        trained("kn4", train).write_arpa(files[1])
    assert files[0].getvalue() == files[1].getvalue()


def test_estimated_sizes_are_near_the_true_ones(monkeypatch):
    monkeypatch.setattr(counting, "_ESTIMATED_FROM", 0)
    text = zipf_text(200_000, 300)
    true = np.diff(counting.count_ngrams(text, 5)[0].starts)
    np.testing.assert_allclose(counting.ngram_sizes(text, 5), true, rtol=0.15)


@given(corpora, corpora, st.integers(2, 5))
def test_an_excerpt_holds_just_the_ngrams_that_the_sentences_touch(lines, test_lines, order):
    train = text_of(lines)
    test, table = text_of(test_lines, train.vocabulary), trained(f"kn{order}", train).table
    words, (first, *others) = len(train.vocabulary), test
    fillings = [np.array([word, *first[1:]]) for word in range(words)]
    touched = counted_by_dictionary([*fillings, *others], words, order)
    test.tokens[0] = ANY_WORD
    part = excerpt(table, test.tokens, test.offsets)
    whole = dict(
        zip(ngrams_of(table.trie), zip(table.log_prob, table.backoff, strict=True), strict=True)
    )
    kept = dict(
        zip(ngrams_of(part.trie), zip(part.log_prob, part.backoff, strict=True), strict=True)
    )
    assert kept.items() <= whole.items()
    assert kept.keys() >= touched.keys() & whole.keys()
    # The slot also matches the markers, and nothing else is extra.
    assert all(len(ngram) < 2 or max(ngram) >= words for ngram in kept.keys() - touched.keys())


@given(
    corpora,
    st.sampled_from(["kn1", "kn2", "kn4", "gt1", "gt2", "gt4", "gt3:min_count=1"]),
    st.text("abcde", max_size=4),
)
def test_every_history_has_a_proper_distribution(lines, spec, history):
    train = text_of([*lines, "a b c d e"])[:-1]  # e is in the vocabulary but never seen
    model, prefix = trained(spec, train), " ".join(history)
    following = [
        model.chain_log_probs(text_of([f"{prefix} {word}"], train.vocabulary))[-2]
        for word in train.vocabulary.words
    ]
    ending = model.chain_log_probs(text_of([prefix], train.vocabulary))[-1]
    assert np.exp([*following, ending]).sum() == pytest.approx(1, abs=1e-5)
    assert min(*following, ending) > -40


@needs_kenlm
@pytest.mark.parametrize("family", ["kn", "gt"])
@pytest.mark.parametrize(
    ("order", "indexed"), [(2, 2), (3, 3), (4, 3), (4, 4), (5, 3), (5, 4), (5, 5), (6, 3), (6, 6)]
)
def test_slots_equal_brute_force_through_kenlm(family, order, indexed, tmp_path, monkeypatch):
    import kenlm

    monkeypatch.setattr(slot_index, "_DENSE_FROM", 8)  # so that both kinds of list occur
    monkeypatch.setattr(slot_index, "_ENTRY_BUDGET", 0)
    monkeypatch.setattr(slot_index, "_ALWAYS_INDEXED", indexed)
    train, test = markov_texts(train=400, test=6)
    left, both = trained(f"{family}{order}", train), trained(f"{family}{order}-both", train)
    with (tmp_path / "m.arpa").open("wb") as stream:
        left.write_arpa(stream)
    oracle = kenlm.Model(str(tmp_path / "m.arpa"))
    frames = [
        (s.words()[:i], s.words()[i + 1 :]) for s in test.batches(1) for i in range(len(s.tokens))
    ]
    whole = [[oracle.score(" ".join([*a, word, *b])) for word in left.words_] for a, b in frames]
    so_far = [
        [oracle.score(" ".join([*a, word]), eos=False) for word in left.words_] for a, _ in frames
    ]
    for model, scores in ((both, whole), (left, so_far)):
        np.testing.assert_allclose(
            model.log_probs(test), log_softmax(np.log(10) * np.array(scores), axis=1), atol=1e-4
        )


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
    np.testing.assert_allclose(
        model.next_log_probs(test), np.log(10) * np.array(expected), atol=1e-5
    )
    assert "scorer" not in vars(model)  # no index was built


def test_kneser_ney_by_hand():
    """The discounts are 0.5, 1 and 1.5.

    Continuation counts: a 1, b 1, </s> 2, <unk> 0, so p(b) = 0.5/4 + 2/4 * 1/4.
    """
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


@needs_kenlm
@pytest.mark.parametrize(
    ("fault", "message"), [("word", "word probabilities"), ("slot", "two-sided")]
)
@pytest.mark.parametrize("loaded_whole", [0, 10**6])
def test_the_cross_check_catches_a_wrong_scorer(fault, message, loaded_whole, monkeypatch):
    monkeypatch.setattr(base, "_NGRAMS_LOADED_WHOLE", loaded_whole)
    train, test = markov_texts()
    model = trained("kn3-both", train)
    if fault == "word":
        monkeypatch.setattr(
            model, "chain_log_probs", lambda text, right=model.chain_log_probs: right(text) + 0.01
        )
    else:
        model.scorer._index.dense[0, 0] += 0.01
    with pytest.raises(ModelError, match=message):
        model.checked_chain_log_probs(test)


@needs_kenlm
@pytest.mark.parametrize("name", ["kn1", "gt3", "kn5-both", "gt6-both"])
@pytest.mark.parametrize("sentences", [1, 30])
def test_the_check_of_a_large_table_gives_the_same_figures_and_says_how(
    name, sentences, monkeypatch
):
    train, test = markov_texts(test=sentences)
    model = trained(name, train)
    whole, whole_note = model.checked_chain_log_probs(test)
    monkeypatch.setattr(base, "_NGRAMS_LOADED_WHOLE", 0)
    part, part_note = model.checked_chain_log_probs(test)
    assert (part == whole).all()
    assert "only the n-grams" in part_note and "only the n-grams" not in whole_note


@needs_kenlm
def test_kenlm_loads_an_excerpt_with_empty_orders(monkeypatch):
    monkeypatch.setattr(base, "_NGRAMS_LOADED_WHOLE", 0)
    train = text_of("a b c d e / b c")
    model, test = trained("kn5", train), text_of("unseen", train.vocabulary)
    np.testing.assert_allclose(
        model.checked_chain_log_probs(test)[0], model.chain_log_probs(test), atol=1e-5
    )


def test_without_kenlm_the_figure_is_ours_and_says_so(monkeypatch):
    train, test = markov_texts()
    model = trained("gt3", train)
    checked = model.checked_chain_log_probs(test)[0]
    monkeypatch.setattr(kenlm_check, "kenlm_is_installed", lambda: False)
    ours, note = model.checked_chain_log_probs(test)
    np.testing.assert_allclose(ours, checked, atol=1e-4)
    assert note.startswith("Not cross-checked")
