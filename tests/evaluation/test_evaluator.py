import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from lmcompare.corpus.clause_language import clause_text
from lmcompare.errors import ModelError
from lmcompare.evaluation.distributions import rank_true_words
from lmcompare.evaluation.evaluator import score_slots
from tests.plugins import Peeker, Unigram, Unnormalised
from tests.support import markov_texts, text_of, trained

TRAIN, TEST = markov_texts()


def spoiling(change):
    class Spoiled(Unigram):
        def log_probs(self, sentences):
            return change(super().log_probs(sentences), sentences)

    return Spoiled


def nan_in_the_last_column(log_probs, sentences):
    log_probs[-1, -1] = np.nan
    return log_probs


def only_the_first_word(log_probs, sentences):
    return np.where(np.arange(log_probs.shape[1]) == 0, 0, log_probs - np.inf)


class LooksAhead(Unigram):
    context = "left"

    def scores(self, sentences):
        following = np.concatenate([np.append(sentence[1:], 0) for sentence in sentences])
        return super().scores(sentences) + np.eye(len(self.counts_))[following]


class KnowsTheLength(Unigram):
    context = "left"

    def scores(self, sentences):
        return (
            super().scores(sentences)
            * np.repeat(sentences.lengths, sentences.lengths)[:, None]
            / 10
        )


class ClaimsNoContext(LooksAhead):
    context = "none"

    def scores(self, sentences):
        previous = np.concatenate([np.append(0, sentence[:-1]) for sentence in sentences])
        return Unigram.scores(self, sentences) + np.eye(len(self.counts_))[previous]


class PeeksAtUnknownWords(Unigram):
    def scores(self, sentences):
        unk = sentences.vocabulary.unk
        return super().scores(sentences) + np.outer(
            sentences.tokens == unk, np.arange(len(self.counts_)) == unk
        )


class ReusesItsArray(Peeker):
    shared = np.empty((500, len(TRAIN.vocabulary)))

    def log_probs(self, sentences):
        self.shared[: len(sentences.tokens)] = super().log_probs(sentences)
        return self.shared[: len(sentences.tokens)]


class LearnsWhileScoring(Unigram):
    def log_probs(self, sentences):
        self.counts_ = self.counts_ + sentences.counts()
        return super().log_probs(sentences)


class PeeksOnlyOnline(Peeker):
    primed = False

    def partial_fit(self, sentences):
        self.primed = True

    def scores(self, sentences):
        return (Peeker if self.primed else Unigram).scores(self, sentences)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Unnormalised, "sums to 1.001"),
        (spoiling(nan_in_the_last_column), "holds NaN"),
        (spoiling(only_the_first_word), "true word probability zero"),
        (spoiling(lambda log_probs, _: log_probs[:-1]), "shape"),
        (spoiling(lambda log_probs, _: np.exp(log_probs)), "sums to"),
        (spoiling(lambda log_probs, _: log_probs + np.inf), "sums to"),
        (Peeker, "peeks: swapping the hidden word"),
        (PeeksAtUnknownWords, "peeks"),
        (ReusesItsArray, "peeks"),
        (LearnsWhileScoring, "peeks"),
        (LooksAhead, "later words"),
        (KnowsTheLength, "later words"),
        (ClaimsNoContext, "earlier words"),
    ],
)
def test_a_model_that_breaks_a_rule_is_caught(model, message):
    with pytest.raises(ModelError, match=message):
        score_slots(trained(model, TRAIN), TEST)


def test_each_mode_is_audited():
    model = trained(PeeksOnlyOnline, TRAIN)
    score_slots(model, TEST)
    with pytest.raises(ModelError, match="peeks"):
        score_slots(model, TEST, "online")


def test_labels_are_kept_from_the_model():
    seen, text = [], clause_text()[:3]
    score_slots(
        trained(
            spoiling(lambda log_probs, sentences: seen.append(sentences.labels) or log_probs), text
        ),
        text,
    )
    assert seen == [{}] * len(seen) != []


def test_uniform_is_right_by_chance_alone():
    scores, candidates = score_slots(trained("uniform", TRAIN), TEST), len(TRAIN.vocabulary)
    assert np.exp(-scores.log_prob.mean()) == pytest.approx(candidates, rel=1e-14)
    assert [scores.accuracy(top).mean() for top in (1, 10)] == pytest.approx(
        [1 / candidates, 10 / candidates]
    )


@given(st.integers(2, 200), st.integers(0, 99), st.sampled_from("CF"))
def test_ranks_equal_numpy(words, seed, layout):
    text = text_of([" ".join(map(str, range(words - 1)))])
    ties = np.random.RandomState(seed).randint(5, size=(words - 1, words))
    log_probs = np.array(log_softmax(ties, axis=1), np.float32, order=layout)
    true, ranked = (
        ties[np.arange(words - 1), text.tokens][:, None],
        rank_true_words(log_probs, text),
    )
    np.testing.assert_array_equal(ranked.above, (ties > true).sum(axis=1))
    np.testing.assert_array_equal(ranked.tied, (ties == true).sum(axis=1))


def test_an_exact_distribution_over_a_huge_vocabulary_is_accepted():
    logits = np.tile(-np.log(np.arange(1, 2_000_001)), (len(TEST[:1].tokens), 1))
    logits[:, 0] = 4
    log_probs = log_softmax(logits, axis=1)
    ranked = rank_true_words(log_probs, TEST[:1])
    np.testing.assert_array_equal(ranked.above, TEST[:1].tokens)
    with pytest.raises(ModelError, match=r"sums to 1\.001"):
        rank_true_words(log_probs + 1e-3, TEST[:1])
