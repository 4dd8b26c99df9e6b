from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import log_softmax, softmax
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from lmcompare.errors import InputError
from lmcompare.models.features import base, saga
from lmcompare.models.features.classes import cluster_words
from lmcompare.models.features.sgd import best_rate
from lmcompare.models.specs import ModelSpec
from lmcompare.numerics.threads import thread_allowance
from lmcompare.studies.sp.study import QUICK, experiments
from tests.support import CORPORA, markov_lines, markov_texts, read_csv, text_of, trained, write


def features(text):
    for sentence in text:
        padded = ["edge", "edge", *sentence.tolist(), "edge", "edge"]
        for w1, w2, _, w4, w5 in (padded[i : i + 5] for i in range(len(sentence))):
            yield [f"{w2} _", f"_ {w4}", f"{w1} {w2} _", f"_ {w4} {w5}", f"{w2} _ {w4}"]


def frequent(text, min_count):
    return {
        name
        for name, count in Counter(f for slot in features(text) for f in slot).items()
        if count >= min_count
    }


def scikit_learn(train, test, min_count, **settings):
    kept, vectorizer = frequent(train, min_count), DictVectorizer(sparse=False)
    rows = [
        [dict.fromkeys(kept.intersection(slot), 1) for slot in features(text)]
        for text in (train, test)
    ]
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


@pytest.mark.parametrize("sentences", [4, 200], ids=["unseen words", "all words"])
def test_one_class_equals_logreg(sentences):
    train, test = markov_texts()
    settings = "c=0.7,passes=6,min_count=2,seed=5"
    flat, factored = (
        trained(spec, train[:sentences])
        for spec in (f"logreg:{settings}", f"logreg-classes:classes=1,{settings}")
    )
    assert bool(len(flat.unseen_)) == (sentences == 4)
    np.testing.assert_allclose(factored.log_probs(test), flat.log_probs(test), atol=1e-5)


def factored_log_probs(model, train, test, word_classes, seed):
    """log p(class) + log p(word | class), as scikit-learn predicts from every feature's column."""

    def indicators(text):
        matrix = np.zeros((len(text.tokens), (model.table_[:, 0] >= 0).sum() + 1), np.float32)
        np.put_along_axis(matrix, model.feature_rows(text), 1, axis=1)
        return csr_matrix(matrix[:, :-1])

    def predict(slots, outcomes):
        if len(set(outcomes[slots])) == 1:
            return np.zeros((len(test.tokens), 1))
        solver = LogisticRegression(
            C=model.c, solver="saga", max_iter=model.passes, tol=0, random_state=seed
        )
        return solver.fit(indicators(train)[slots], outcomes[slots]).predict_log_proba(
            indicators(test)
        )

    token_classes = word_classes[train.tokens]
    log_probs = predict(token_classes >= 0, token_classes)[:, word_classes]
    for word_class in set(word_classes):
        log_probs[:, word_classes == word_class] += predict(
            token_classes == word_class, train.tokens
        )
    return log_probs


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("classes", "clusterings", "sizes"),
    [(2, 1, set()), (11, 1, {1, 2}), (6, 3, set()), (99, 1, {1})],
)
def test_classes_equal_the_product_of_scikit_learns_predictions(classes, clusterings, sizes):
    train, test = markov_texts()
    model = trained(f"logreg-classes:classes={classes},clusterings={clusterings}", train)
    assert len(model.word_classes_) == clusterings
    assert sizes <= set(np.bincount(model.word_classes_[0]))
    each = [
        factored_log_probs(model, train, test, found, seed)
        for seed, found in enumerate(model.word_classes_)
    ]
    np.testing.assert_allclose(
        model.log_probs(test), log_softmax(np.mean(each, axis=0), axis=1), atol=1e-4
    )


def test_classes_give_unseen_words_the_share_that_logreg_does():
    train, test = markov_texts()
    unseen = train[:5].counts() == 0
    flat, factored = (
        trained(spec, train[:5]).log_probs(test) for spec in ("logreg", "logreg-classes:classes=4")
    )
    assert unseen.any()
    np.testing.assert_array_equal(factored[:, unseen], flat[:, unseen])
    np.testing.assert_allclose(np.exp(factored).sum(axis=1), 1, atol=1e-5)


def test_classes_do_not_depend_on_the_thread_count():
    train = text_of(markov_lines(600, 1, words=600))
    states = []
    for threads in (1, 3):
        with thread_allowance(lambda threads=threads: threads), threadpool_limits(threads):
            states.append(trained("logreg-classes:passes=2", train).state())
    np.testing.assert_equal(*states)


def test_words_that_keep_the_same_company_share_a_class():
    groups = [["the", "a"], ["cat", "dog", "owl"], ["naps", "eats"]]
    text = text_of([" ".join(sentence) for sentence in product(*groups)])
    (word_classes,) = cluster_words(text, 3, 1, seed=0)
    words = np.array(text.vocabulary.words)[text.counts() > 0]
    assert {frozenset(words[word_classes == each]) for each in range(3)} == set(
        map(frozenset, groups)
    )


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("logreg", "use logreg-sgd .* logreg-classes"), ("logreg-classes", "use logreg-sgd")],
)
def test_more_gradients_than_saga_can_index_are_refused(name, remedy, monkeypatch):
    monkeypatch.setattr(saga, "MAX_GRADIENTS", 1000)
    with pytest.raises(InputError, match=f"cannot index .*{remedy}"):
        trained(name, markov_texts()[0])


def test_the_feature_count_is_extrapolated_from_a_sample(monkeypatch):
    train = text_of(markov_lines(2000, 1, words=200))
    assert base.expected_features(train, 2) == len(frequent(train, 2))
    monkeypatch.setattr(base, "_SAMPLE_TOKENS", len(train.tokens) // 4)
    assert base.expected_features(train, 2) == pytest.approx(len(frequent(train, 2)), rel=0.3)


def test_a_restored_sgd_model_has_an_empty_trace():
    restored = ModelSpec.of("logreg-sgd").build()
    restored.restore(trained("logreg-sgd", markov_texts()[0]).state())
    assert restored.training_trace().shape == (0,)


def test_sgd_equals_the_delta_rule():
    train, test = markov_texts()
    size, kept = len(train.vocabulary), frequent(train, 2)
    weights = defaultdict(lambda: np.zeros(size))
    for t, (slot, word) in enumerate(zip(features(train), train.tokens, strict=True)):
        active = kept.intersection(slot)
        error = np.eye(size)[word] - softmax(
            sum((weights[name] for name in active), np.zeros(size))
        )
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
    assert (model.feature_rows(train) >= 0).sum() == sum(
        count for _, count in counts.most_common(10)
    )
    assert model.notes()[0].startswith("It kept 10 of the")
    assert model.weights_[:-1].nbytes == pytest.approx(10 * 256)


@pytest.mark.parametrize(
    ("lowest", "found", "fits"),
    [(0.3, 0.3, 3), (0.5, 0.5, 3), (0.07, 0.07, 5), (1.1, 1.1, 4), (9, 3.2, 5), (1e-3, 0.0063, 7)],
)
def test_the_rate_search_finds_the_foot_of_a_parabola(lowest, found, fits):
    tried = []

    def loss(rate):
        tried.append(rate)
        return np.log(rate / lowest) ** 2

    assert best_rate(loss) == found
    assert len(tried) == fits


def sgd_perplexity(spec, train, dev):
    log_probs = trained(spec, train, dev).log_probs(dev)
    return np.exp(-log_probs[np.arange(len(dev.tokens)), dev.tokens].mean())


@pytest.mark.parametrize(("sentences", "words"), [(1000, 20), (100, 300)])
def test_sgds_default_rate_is_as_good_as_the_best_of_a_sweep(sentences, words):
    train, dev = markov_texts(train=sentences, test=200, words=words)
    rates = np.geomspace(0.01, 3, 30)
    swept = [sgd_perplexity(f"logreg-sgd:rate={rate}", train, dev) for rate in rates]
    assert sgd_perplexity("logreg-sgd", train, dev) < 1.01 * min(swept)


def test_without_development_text_sgd_chooses_on_the_tail_and_then_learns_it():
    train, test = markov_texts()
    model = trained("logreg-sgd", train)
    assert model.rate_ == trained("logreg-sgd", train[:190], train[190:]).rate_
    assert f"Its rate, {model.rate_}, is the best on the last 5%" in model.notes()[1]
    given = trained(f"logreg-sgd:rate={model.rate_}", train)
    for learner in (model, given):
        learner.partial_fit(test)
    np.testing.assert_array_equal(model.log_probs(test), given.log_probs(test))


def test_sgd_trains_on_one_sentence():
    assert trained("logreg-sgd", text_of("a b a b")).rate_ == 0.4


def test_each_size_of_a_run_chooses_sgds_rate_on_the_development_text(cli, data, tmp_path):
    dev = write(tmp_path / "dev", markov_lines(80, 3))
    arguments = "run", *data, "--dev", dev, "--models", "logreg-sgd", "--modes", "frozen"
    assert cli(*arguments, "--sizes", 30, 300, "--out", "curve").status == 0
    assert cli(*arguments, "--sizes", 30, "--out", "alone").status == 0
    (alone,) = read_csv(tmp_path / "alone/results.csv")
    curve = read_csv(tmp_path / "curve/results.csv")
    assert alone["perplexity"] in [row["perplexity"] for row in curve]
    assert "is the best on the development text" in (tmp_path / "curve/report.html").read_text(
        encoding="utf-8"
    )


def test_the_replication_keeps_the_papers_rate():
    models = experiments({"corpus": CORPORA / "harbour.txt"}, QUICK)["features"].experiment.models
    rates = [entry.spec.settings()["rate"] for entry in models if entry.name == "logreg-sgd"]
    assert rates == [1, 1]
