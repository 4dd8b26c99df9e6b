from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from tests.support import markov_texts, text_of, trained


def features(text):
    for sentence in text:
        padded = ["edge", "edge", *sentence.tolist(), "edge", "edge"]
        for w1, w2, _, w4, w5 in (padded[i : i + 5] for i in range(len(sentence))):
            yield [f"{w2} _", f"_ {w4}", f"{w1} {w2} _", f"_ {w4} {w5}", f"{w2} _ {w4}"]


def frequent(text, min_count):
    return {name for name, count in Counter(f for slot in features(text) for f in slot).items() if count >= min_count}


def scikit_learn(train, test, min_count, **settings):
    kept, vectorizer = frequent(train, min_count), DictVectorizer(sparse=False)
    rows = [[dict.fromkeys(kept.intersection(slot), 1) for slot in features(text)] for text in (train, test)]
    solver = LogisticRegression(max_iter=5000, tol=1e-8, **settings).fit(
        vectorizer.fit_transform(rows[0]), train.tokens
    )
    return solver.predict_proba(vectorizer.transform(rows[1]))


def noise(sentences, seed):
    """Three words at random, so that no feature settles a slot."""
    words = np.random.RandomState(seed).choice(list("abc"), (sentences, 6), p=[0.45, 0.35, 0.2])
    return text_of([" ".join(sentence) for sentence in words], size=2)


def test_logreg_equals_scikit_learn_on_spelt_out_features():
    train, test = noise(100, 0), noise(100, 0)[:9]
    ours = np.exp(trained("logreg:passes=3000,c=0.5", train).log_probs(test))
    np.testing.assert_allclose(ours, scikit_learn(train, test, 3, C=0.5), atol=2e-3)


def test_logreg_with_two_classes_and_unseen_words():
    train = text_of("a b / a b / a b / b b / c d")[:4]
    # SAGA's intercept needs over 10,000 passes of these 8 slots to converge.
    ours = np.exp(trained("logreg:passes=30000,min_count=1", train).log_probs(train))
    # No word occurs once, so c, d and <unk> share one extra count beside the 8 real ones.
    np.testing.assert_allclose(ours[:, 2:], 1 / 27, rtol=1e-5)
    np.testing.assert_allclose(ours[:, :2], 8 / 9 * scikit_learn(train, train, 1), atol=2e-3)


def test_sgd_equals_the_delta_rule():
    train, test = markov_texts()
    size, kept = len(train.vocabulary), frequent(train, 2)
    weights = defaultdict(lambda: np.zeros(size))
    for t, (slot, word) in enumerate(zip(features(train), train.tokens, strict=True)):
        active = kept.intersection(slot)
        error = np.eye(size)[word] - softmax(sum((weights[name] for name in active), np.zeros(size)))
        for name in active:
            weights[name] += 0.7 / (1 + 0.001 * t) * error
    expected = [log_softmax(sum(weights[name] for name in slot)) for slot in features(test)]
    np.testing.assert_allclose(
        trained("logreg-sgd:rate=0.7,rate_decay=0.001", train).log_probs(test), expected, atol=1e-4
    )


def test_sgd_with_a_decaying_rate_approaches_scikit_learn():
    train = noise(400, 1)
    optimum = scikit_learn(train, train, 1, C=np.inf, fit_intercept=False)
    model, gaps = trained("logreg-sgd:rate=0.1,rate_decay=0.0003,min_count=1", train), []
    for _ in range(3):
        gaps.append(np.abs(np.exp(model.log_probs(train)) - optimum).max())
        for _ in range(10 ** len(gaps) // 2):
            model.partial_fit(train)
    assert gaps[0] > gaps[1] > gaps[2] > np.abs(np.exp(model.log_probs(train)) - optimum).max()
    np.testing.assert_allclose(np.exp(model.log_probs(train)), optimum, atol=0.005)


def test_sgd_keeps_the_most_frequent_features_that_fit():
    train, _ = markov_texts()
    model = trained(f"logreg-sgd:memory_gb={10.5 * 256 / 1e9:.12f}", train)
    counts = Counter(name for slot in features(train) for name in slot)
    assert (model.feature_rows(train) >= 0).sum() == sum(count for _, count in counts.most_common(10))
    assert model.notes()[0].startswith("It kept 10 of the")
    assert model.weights_[:-1].nbytes == pytest.approx(10 * 256)
