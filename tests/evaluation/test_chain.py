import numpy as np
import pytest
from scipy.special import log_softmax

from lmcompare.errors import ModelError
from lmcompare.evaluation.chain import chain_scores
from lmcompare.evaluation.evaluator import score_slots
from lmcompare.models.abilities import QuickChain
from lmcompare.tasks.running_text import text_items
from lmcompare.tasks.slots import Slots
from tests.plugins import Bigram, Unigram
from tests.support import markov_texts, trained, trained_model

TRAIN, TEST = markov_texts()


def next_spoiled(change):
    class Spoiled(Bigram):
        def next_log_probs(self, sentences):
            return change(super().next_log_probs(sentences), sentences)

    return Spoiled


def quick(change=lambda values, sentences: values):
    class Quick(Bigram, QuickChain):
        def chain_log_probs(self, sentences):
            rows = self.next_log_probs(sentences)
            return change(rows[np.arange(len(rows)), sentences.with_ends()], sentences)

    return Quick


def boosted(shift):
    return lambda rows, sentences: log_softmax(
        rows + np.eye(rows.shape[1])[np.roll(sentences.with_ends(), shift)], axis=1
    )


def knows_where_it_ends(rows, sentences):
    rows[sentences.is_end, -1] += 1
    return log_softmax(rows, axis=1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (next_spoiled(lambda rows, _: rows + 0.001), "sums to 1.001"),
        (next_spoiled(lambda rows, _: rows * np.nan), "holds NaN"),
        (next_spoiled(lambda rows, _: rows[:, :-1]), "next_log_probs gave the shape"),
        (next_spoiled(boosted(0)), "peeks"),
        (next_spoiled(boosted(-1)), "peeks"),
        (next_spoiled(knows_where_it_ends), "peeks"),
        (quick(lambda values, _: np.ones(len(values))), "at most 0"),
        (quick(lambda values, _: values / 2), "disagrees with its own distributions"),
        (quick(lambda values, _: values[1:]), "shape"),
        (
            quick(lambda values, text: values - np.repeat(text.lengths, text.lengths + 1) / 9),
            "peeks",
        ),
    ],
)
def test_a_model_that_breaks_a_rule_is_caught(model, message):
    with pytest.raises(ModelError, match=message):
        chain_scores(trained(model, TRAIN), TEST, cross_check=True)


def test_probability_that_is_lost_after_only_some_words_is_caught():
    class Leaking(quick()):
        def next_log_probs(self, sentences):
            previous = np.concatenate([[0, *sentence] for sentence in sentences])
            kept = np.where(previous % 2, 0.5, 1)
            return super().next_log_probs(sentences) + np.log(kept)[:, None]

    with pytest.raises(ModelError, match=r"sum to 0\.5, not 1"):
        chain_scores(trained(Leaking, TRAIN), TEST)


def test_true_words_alone_score_as_whole_distributions_do():
    alone, whole = (chain_scores(trained(model, TRAIN), TEST) for model in (quick(), Bigram))
    np.testing.assert_allclose(alone.log_probs, whole.log_probs)
    assert alone.warnings == []


def test_next_word_distributions_give_left_only_slots():
    model = trained(Bigram, TRAIN)
    previous = np.concatenate([[-1, *sentence[:-1]] for sentence in TEST])
    expected = log_softmax(model.table_[previous, :-1], axis=1)[
        np.arange(len(previous)), TEST.tokens
    ]
    assert model.context == "left"
    np.testing.assert_allclose(score_slots(model, TEST).log_prob, expected)


def test_an_error_in_next_log_probs_is_not_swallowed_by_the_slots():
    class Both(Unigram):
        def next_log_probs(self, sentences):
            raise RuntimeError("not written yet")

    slots = Slots()
    slots.items = text_items(TEST)
    with pytest.raises(RuntimeError, match="not written yet"):
        slots.score(trained_model(Both, TRAIN), "frozen")
