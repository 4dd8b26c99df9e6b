import numpy as np
import pytest
from scipy.special import log_softmax

from lmcompare.errors import ModelError
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import score_slots
from tests.plugins import Bigram, Unigram
from tests.support import markov_texts, trained

TRAIN, TEST = markov_texts()


def next_spoiled(change):
    class Spoiled(Bigram):
        def next_log_probs(self, sentences):
            return change(super().next_log_probs(sentences), sentences)

    return Spoiled


def chain_only(change=lambda values, sentences: values):
    class ChainOnly(Unigram):
        def fit(self, train, dev):
            super().fit(train, dev)
            self.bigram = trained(Bigram, train)

        def chain_log_probs(self, sentences):
            rows = self.bigram.next_log_probs(sentences)
            return change(rows[np.arange(len(rows)), sentences.with_ends()], sentences)

    return ChainOnly


def boosted(shift):
    return lambda rows, sentences: log_softmax(
        rows + np.eye(rows.shape[1])[np.roll(sentences.with_ends(), shift)], axis=1
    )


def knows_where_it_ends(rows, sentences):
    rows[sentences.is_end, -1] += 1
    return log_softmax(rows, axis=1)


class FlattersItself(Bigram):
    def chain_log_probs(self, sentences):
        return np.full(len(sentences.tokens) + len(sentences), -0.1)


class FlatteringCheck(chain_only()):
    def checked_chain_log_probs(self, sentences):
        return self.chain_log_probs(sentences) / 2, "All is well."


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (next_spoiled(lambda rows, _: rows + 0.001), "sums to 1.001"),
        (next_spoiled(lambda rows, _: rows * np.nan), "holds NaN"),
        (next_spoiled(lambda rows, _: rows[:, :-1]), "next_log_probs gave the shape"),
        (next_spoiled(boosted(0)), "peeks"),
        (next_spoiled(boosted(-1)), "peeks"),
        (next_spoiled(knows_where_it_ends), "peeks"),
        (FlattersItself, "disagrees with its own distributions"),
        (FlatteringCheck, "disagrees"),
        (chain_only(lambda values, _: np.ones(len(values))), "at most 0"),
        (chain_only(lambda values, _: values / 2), r"sum to \d"),
        (chain_only(lambda values, _: values[1:]), "shape"),
        (chain_only(lambda values, text: values - np.repeat(text.lengths, text.lengths + 1) / 9), "peeks"),
    ],
)
def test_a_model_that_breaks_a_rule_is_caught(model, message):
    with pytest.raises(ModelError, match=message):
        chain_scores(trained(model, TRAIN), TEST, cross_check=True)


def test_true_words_alone_score_as_whole_distributions_do():
    alone, whole = (chain_scores(trained(model, TRAIN), TEST) for model in (chain_only(), Bigram))
    np.testing.assert_allclose(alone.log_probs, whole.log_probs)
    assert alone.warnings == []


def test_unspent_probability_is_pointed_out():
    (warning,) = chain_scores(trained(chain_only(lambda values, _: values - np.log(2)), TRAIN), TEST).warnings
    assert "sum to 0.5, not 1" in warning


def test_next_word_distributions_give_left_only_slots():
    model = trained(Bigram, TRAIN)
    previous = np.concatenate([[-1, *sentence[:-1]] for sentence in TEST])
    expected = log_softmax(model.table_[previous, :-1], axis=1)[np.arange(len(previous)), TEST.tokens]
    assert model.context == "left"
    np.testing.assert_allclose(score_slots(model, TEST).log_prob, expected)
