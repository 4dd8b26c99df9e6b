from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from scipy.special import softmax

import lmcompare
from lmcompare.corpus.dataset import load_dataset
from lmcompare.corpus.settings import DataSettings
from lmcompare.corpus.sources import TextRequirements
from lmcompare.models.sp import base, blocks
from lmcompare.models.sp.model import SP
from lmcompare.models.sp.plus import SPPlus
from lmcompare.models.specs import ModelSpec
from lmcompare.numerics.threads import thread_allowance
from lmcompare.text.markers import UNK
from lmcompare.text.vocabulary import Vocabulary
from lmcompare.training.recipe import Recipe
from tests.support import markov_lines, markov_texts, text_of, trained, write


class Literal:
    """Equations 1 to 5 of the paper, one word at a time, in float64."""

    def __init__(self, vocabulary, settings):
        self.settings, self.words = settings, len(vocabulary)
        eligible = [
            w for w in range(self.words) if settings.paradigmatic_unk or w != vocabulary.unk
        ]
        self.units = eligible[: settings.paradigmatic]
        self.first, self.second = 0, 0

    def banks(self, sentence, t, decay):
        before, after = np.zeros(self.words), np.zeros(self.words)
        for i, word in enumerate(sentence):
            if i < t:
                before[word] += decay * np.exp(-decay * (t - i))
            if i > t and self.settings.lesion != "right":
                after[word] += decay * np.exp(-decay * (i - t))
        return before, after

    def layer(self, weights, inputs, target, size):
        weights = weights + np.zeros((size, len(inputs)))
        output = softmax(weights @ inputs)
        if target is not None:
            weights += self.settings.rate * np.outer(np.eye(size)[target] - output, inputs)
        return output, weights.clip(-self.settings.bound, self.settings.bound)

    def run(self, text, learn):
        outputs = []
        for sentence in text:
            for t, word in enumerate(sentence):
                inputs = np.concatenate(
                    [bank for d in self.settings.decay for bank in self.banks(sentence, t, d)]
                )
                if self.settings.lesion != "direct":
                    unit = self.units.index(word) if learn and word in self.units else None
                    inputs, self.first = self.layer(self.first, inputs, unit, len(self.units))
                if self.settings.lesion in ("none", "right"):
                    associative = self.settings.associative_gain * sum(
                        self.banks(sentence, t, self.settings.decay[0])
                    )
                    inputs = np.concatenate([inputs, associative])
                output, self.second = self.layer(
                    self.second, inputs, word if learn else None, self.words
                )
                outputs.append(np.log(output))
        return np.array(outputs)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"paradigmatic": 7, "rate": 2.0},
        {"paradigmatic": 5, "paradigmatic_unk": False},
        {"decay": (1.0, 0.1), "associative_gain": 2.5},
        {"lesion": "direct", "decay": (2.0, 0.5)},
        {"lesion": "associative"},
        {"lesion": "right"},
        {"passes": 2},
    ],
)
def test_the_blocked_kernel_equals_the_equations(settings):
    train, test = markov_texts(train=30, test=5, words=110, longest=60)
    model = SP(bound=1e9, **settings)
    model.fit(train, None)
    literal = Literal(train.vocabulary, model)
    passes = [literal.run(train, learn=True) for _ in range(model.passes)]
    np.testing.assert_allclose(
        model.training_trace(), passes[0][np.arange(len(train.tokens)), train.tokens], atol=2e-4
    )
    np.testing.assert_allclose(model.log_probs(test), literal.run(test, learn=False), atol=2e-4)


def test_weights_stay_within_the_bound_and_its_late_use_matters_little():
    train, test = markov_texts(train=150)
    model = SP(bound=2.0, rate=0.5)
    model.fit(train, None)
    literal = Literal(train.vocabulary, model)
    literal.run(train, learn=True)
    assert np.abs(model.weights_).max() == np.abs(model.first_weights_).max() == 2
    ours, exact = (
        p[np.arange(len(p)), test.tokens].mean()
        for p in (model.log_probs(test), literal.run(test, False))
    )
    assert ours == pytest.approx(exact, abs=0.01)


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(base, "_THREADS_FROM_OUTPUTS", 0)
    monkeypatch.setattr(base, "_WORDS_A_THREAD", 1)
    train, _ = markov_texts(train=300, words=300)
    weights = []
    for threads in (1, 2, 3):
        with thread_allowance(lambda threads=threads: threads):
            weights.append(trained("sp-plus", train).weights_)
    np.testing.assert_array_equal(weights[0], weights[1])
    np.testing.assert_array_equal(weights[0], weights[2])


def test_slow_banks_fit_the_workspace_when_every_word_differs():
    train = text_of([" ".join(f"w{i}" for i in range(400))])
    model = SP(decay=(0.01, 0.02), lesion="direct", bound=1e9)
    model.fit(train, None)
    literal = Literal(train.vocabulary, model)
    np.testing.assert_allclose(
        model.training_trace(), literal.run(train, True)[np.arange(400), train.tokens], atol=2e-4
    )


def test_sp_plus_with_its_changes_undone_is_sp():
    train, test = markov_texts()
    neighbour = np.exp(-1)
    off = {
        "direct_gain": 0,
        "bias": 0,
        "adaptation": 0,
        "averaging": 0,
        "passes": 1,
        "paradigmatic": 200,
    }
    plus = SPPlus(
        (1.0,), (), 1.0, neighbour, associative_gain=neighbour, first_rate=1, rate=1, **off
    )
    plus.fit(train, None)
    np.testing.assert_allclose(
        plus.log_probs(test), trained("sp", train).log_probs(test), atol=1e-4
    )


def test_sp_plus_follows_its_adaptive_rule():
    """Direct connections, a bias, and rates from each input's usage up to the block's end."""
    train, _ = markov_texts(train=25)
    model = SPPlus(
        direct_decay=(1.0,),
        associative_gain=0,
        paradigmatic=1,
        averaging=0,
        passes=1,
        adaptation=0.3,
        bound=1e9,
    )
    model.fit(train, None)
    banks = Literal(train.vocabulary, SP()).banks
    gain = model.direct_gain * np.e
    inputs = np.array(
        [
            [1, *(gain * np.concatenate(banks(s, t, 1.0))), model.bias]
            for s in train
            for t in range(len(s))
        ]
    )
    weights, counts = np.zeros((inputs.shape[1], len(train.vocabulary))), train.counts() + 1
    weights[-1] = np.log(counts / counts.mean()) / model.bias
    for t, word in enumerate(train.tokens):
        usage = (inputs[: (t // blocks.BLOCK + 1) * blocks.BLOCK] ** 2).sum(axis=0)
        error = np.eye(weights.shape[1])[word] - softmax(inputs[t] @ weights)
        weights += np.outer(model.rate / np.sqrt(1 + 0.3 * usage) * inputs[t], error)
    np.testing.assert_allclose(model.weights_[:, : weights.shape[1]], weights, atol=1e-3)


def test_sp_plus_averages_its_last_snapshots():
    train, _ = markov_texts(train=40)
    averaged = trained("sp-plus:passes=5,averaging=1", train).weights_
    first, last = (
        trained(f"sp-plus:passes={passes},averaging=0", train).weights_ for passes in (1, 5)
    )
    np.testing.assert_allclose(averaged, (first + last) / 2, atol=1e-6)


def test_a_restored_model_has_an_empty_trace():
    restored = SP()
    restored.restore(trained("sp", markov_texts()[0]).state())
    assert restored.training_trace().shape == deepcopy(restored).training_trace().shape == (0,)


@pytest.mark.parametrize("lesion", ["none", "direct", "associative"])
def test_a_point_inside_a_chunk_leaves_no_mark_on_the_curve(lesion):
    train, _ = markov_texts(train=40, words=300)
    sizes, settings = [3, 11, 40], {"lesion": lesion, "decay": (1.0, 0.2), "paradigmatic": 5}
    for size, point in zip(sizes, SP(**settings).fit_curve(train, sizes), strict=True):
        alone = SP(**settings)
        alone.fit(train[:size], None)
        np.testing.assert_equal(point.state(), alone.state())
        np.testing.assert_array_equal(point.training_trace(), alone.training_trace())


def sorted_by_spelling(text):
    return text.recoded(Vocabulary(tuple(sorted(text.vocabulary.words))))


@pytest.mark.parametrize("name", ["sp", "sp-plus"])
def test_the_order_of_the_ids_changes_no_score(name):
    train, test = markov_texts()
    spec = f"{name}:paradigmatic=5"
    other_train = sorted_by_spelling(train)
    other = trained(spec, other_train)
    units = [other_train.vocabulary.words[word] for word in other.paradigmatic_words_]
    # Sorting the tokens puts words that tie in order of spelling.
    assert units == [word for word, _ in Counter(sorted(train.words())).most_common(5)]
    columns = other_train.vocabulary.encode(train.vocabulary.words)
    scores = other.log_probs(sorted_by_spelling(test))[:, columns]
    np.testing.assert_allclose(scores, trained(spec, train).log_probs(test), atol=1e-4)


def test_a_curve_on_a_vocabulary_with_no_counts_equals_separate_fits():
    train = sorted_by_spelling(text_of("c c / b b b / a a a a"))
    units = []
    for point in SP(paradigmatic=1).fit_curve(train, [1, 2, 3]):
        units += [train.vocabulary.words[word] for word in point.paradigmatic_words_]
    assert units == ["c", "b", "a"]


def test_a_curve_beside_an_arpa_file_is_the_curve_without_it(tmp_path):
    lines = markov_lines(60, 1)
    words = sorted({UNK, "</s>", "<s>", *" ".join(lines).split()})
    unigrams = [f"{-np.log10(len(words) - 1)}\t{word}" for word in words]
    header = ["\\data\\", f"ngram 1={len(words)}", "", "\\1-grams:"]
    arpa = lmcompare.load(write(tmp_path / "m.arpa", [*header, *unigrams, "", "\\end\\"]))
    settings = DataSettings(
        train=write(tmp_path / "train", lines),
        test=write(tmp_path / "test", markov_lines(20, 2)),
        tokenized=True,
        vocab_size="all",
    )
    curves = []
    for vocabulary in (None, arpa.vocabulary):
        dataset = load_dataset(settings, TextRequirements(vocabulary=vocabulary))
        slots = np.arange(len(dataset.test.tokens)), dataset.test.tokens
        points = SP(paradigmatic=5).fit_curve(dataset.train, [3, 60])
        curves.append([point.log_probs(dataset.test)[slots] for point in points])
    np.testing.assert_allclose(*curves, atol=1e-4)


def test_results_are_not_reused_once_other_words_are_the_most_frequent():
    keys = set()
    for counts in ((9, 1, 0), (1, 9, 0)):
        train = text_of("a b", Vocabulary(("a", "b", UNK), counts))
        keys.add(Recipe(ModelSpec.of("sp:paradigmatic=1"), train, 0).key)
    assert len(keys) == 2
