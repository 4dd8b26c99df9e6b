"""Logistic regression with a factored softmax: p(word) = p(class) p(word | class).

SAGA keeps a gradient for each token and outcome, so this takes its memory and time from
tokens x words to about tokens x sqrt(words).
"""

from dataclasses import dataclass
from math import isqrt
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix, hstack
from threadpoolctl import threadpool_limits

from lmcompare.models.contract import Cost
from lmcompare.models.features.base import MinCount, expected_features
from lmcompare.models.features.factors import Factors, empty_factors, fill, predict
from lmcompare.models.features.saga import (
    Passes,
    Penalty,
    SagaModel,
    Seed,
    saga_bytes,
    weighted_features,
)
from lmcompare.numerics.threads import for_each, thread_count
from lmcompare.text.encoded import Text, offsets_of

_SHARED_BYTES_A_TOKEN = 80  # the slots' features, and the index of the weights
_DIMENSIONS = 100
_FACTORS_A_ROUND = 32


class Subproblem(NamedTuple):
    """What one factor predicts: a word's class, or the word within a class."""

    clustering: int
    #: Each word seen has its outcome, numbered from 0, or -1 if it is in another class.
    outcomes: np.ndarray


@dataclass
class LogRegClasses(SagaModel):
    """logreg for large texts: one scikit-learn regression picks a word class, another the word.

    So its memory grows with tokens times classes. The classes come from k-means on each word's
    neighbours in the training text. The defaults were chosen on development text. With
    `classes=1,c=1,min_count=3`, it equals `logreg`.
    """

    c: Penalty = 2.0
    passes: Passes = 10
    min_count: MinCount = 2
    classes: Annotated[
        int, Field(ge=0, description="word classes; 0 is the square root of half the words")
    ] = 0
    clusterings: Annotated[
        int, Field(ge=1, description="sets of classes; their log-probabilities are averaged")
    ] = 2
    seed: Seed = 0

    remedy = "lower its clusterings, raise its min_count, or use logreg-sgd or smaller --sizes"
    description = (
        "In {names}, one logistic regression on bigram and trigram features chose a word class, "
        "and another the word (scikit-learn; Pedregosa et al. 2011)."
    )

    def _class_count(self, words: int) -> int:
        return min(self.classes or isqrt((words + 1) // 2), words)

    def fit_seen(self, train: Text, features: int) -> None:
        classes = self._class_count(len(self.seen_))
        found = cluster_words(train, classes, self.clusterings, self.seed)
        self.word_classes_ = np.unique(found, axis=0)  # a repeat would add nothing
        self.paths_ = _paths(self.word_classes_)
        factors = self._fit_factors(train, _subproblems(self.word_classes_), features)
        for name, array in factors._asdict().items():
            setattr(self, f"{name}_", array)

    def _fit_factors(self, train: Text, subproblems: list[Subproblem], features: int) -> Factors:
        rows = self.feature_rows(train)
        words = self.seen_.searchsorted(train.tokens).astype(np.int32)

        def examples(subproblem: Subproblem) -> tuple[np.ndarray, np.ndarray]:
            has_outcome = subproblem.outcomes >= 0
            own = has_outcome[words]
            return rows[own], subproblem.outcomes[words[own]]

        widths = [int(subproblem.outcomes.max()) + 1 for subproblem in subproblems]
        weighted = [weighted_features(*examples(subproblem)) for subproblem in subproblems]
        factors = empty_factors(widths, weighted, features)
        del weighted  # Its memory can serve the regressions.

        def fit_factor(index: int) -> None:
            subproblem = subproblems[index]
            own_rows, outcomes = examples(subproblem)
            # With a seed for each clustering, their average also smooths SAGA's noise.
            seed = (self.seed + subproblem.clustering) % 2**32
            fill(factors, index, self.regress(own_rows, outcomes, seed))

        # SAGA releases the GIL. Each round may take over cores that have fallen idle.
        indices = range(len(subproblems))
        for first in indices[::_FACTORS_A_ROUND]:
            for_each(fit_factor, indices[first : first + _FACTORS_A_ROUND])
        return factors

    def _factors(self) -> Factors:
        arrays = {name: getattr(self, f"{name}_") for name in Factors._fields}
        return Factors(**arrays)

    def seen_log_probs(self, sentences: Text) -> np.ndarray:
        size = len(sentences.vocabulary)
        words = self.seen_.astype(np.uint32)
        rows = self.feature_rows(sentences)
        log_probs = predict(self._factors(), self.paths_, words, rows, size)
        return log_probs[:, :size]

    def cost(self, train: Text, test: Text) -> Cost:
        tokens = len(train.tokens)
        words = int(np.count_nonzero(train.counts()))
        classes = self._class_count(words)
        features = expected_features(train, self.min_count)
        clusterings = self.clusterings if 1 < classes < words else 1

        # Sums over one clustering's classes. The constants were fitted on sotu, from
        # 1,000 to 30,000 words.
        gradients = 0.7 * tokens * words / classes
        weights = min(gradients * (3 / self.min_count) ** 0.6, features * words)

        # The class layers are fitted first. The largest classes hold about four times the mean.
        one_class_layer = saga_bytes(tokens, tokens * classes, features * classes)
        class_layers = min(thread_count(), clusterings) * one_class_layer
        one_word_layer = saga_bytes(tokens, gradients, weights)
        share_at_once = min(clusterings, 4 * thread_count() / classes)
        word_layers = 4 * clusterings * weights + share_at_once * one_word_layer
        memory = max(class_layers, word_layers) + _SHARED_BYTES_A_TOKEN * tokens

        fitting = 5e-8 * self.passes * (tokens * classes + gradients)
        scoring = 8e-9 * words * len(test.tokens)
        seconds = 3 + clusterings * (fitting + scoring)
        return Cost(seconds, memory, self.remedy)

    def parameters(self) -> int:
        factors = self._factors()
        return len(factors.weights) + len(factors.biases)

    def notes(self) -> list[str]:
        clusterings = len(self.word_classes_)
        classes = self.word_classes_.max() + 1
        note = f"Word classes: {classes:,}, found from each word's neighbours in the training text."
        if clusterings > 1:
            note += f" It averages the log-probabilities of {clusterings} such clusterings."
        return [note, *super().notes()]


def _subproblems(word_classes: np.ndarray) -> list[Subproblem]:
    """List the choice of class in each clustering, and then the choice of word in each class.

    The subproblems about classes come first because they take longest.
    """
    subproblems = [
        Subproblem(clustering, classes) for clustering, classes in enumerate(word_classes)
    ]
    for clustering, classes in enumerate(word_classes):
        for word_class in range(classes.max() + 1):
            members = classes == word_class
            outcomes = np.where(members, members.cumsum() - 1, -1)
            subproblems.append(Subproblem(clustering, outcomes))
    return subproblems


def _paths(word_classes: np.ndarray) -> np.ndarray:
    """Return each word's two columns in each clustering, in the order of `_subproblems`."""
    clusterings, words = word_classes.shape
    class_columns = offsets_of(word_classes.max(axis=1) + 1)
    paths = np.empty((clusterings, 2, words), np.uint32)
    for clustering, classes in enumerate(word_classes):
        paths[clustering, 0] = class_columns[clustering] + classes
        by_class = np.argsort(classes, kind="stable")
        first_word_column = class_columns[-1] + clustering * words
        paths[clustering, 1, by_class] = first_word_column + np.arange(words)
    return paths


def cluster_words(text: Text, classes: int, clusterings: int, seed: int) -> np.ndarray:
    """Return each word's class, shaped (clusterings, words that occur).

    The classes are numbered from 0, and none is empty.
    """
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    counts = text.counts()
    seen = np.flatnonzero(counts)
    profiles = normalize(_neighbour_counts(text)[seen], "l1").sqrt()
    random = np.random.RandomState(seed)
    found = []
    # Sums that are split among threads round differently, which could move a word.
    with threadpool_limits(1):
        directions, strengths, _ = randomized_svd(
            profiles, _DIMENSIONS, n_iter=3, random_state=random
        )
        points = normalize(directions * strengths)
        for _ in range(clusterings):
            means = KMeans(classes, n_init=1, random_state=random)
            # The weights give frequent words small classes, which makes the regressions quick.
            labels = means.fit_predict(points, sample_weight=np.sqrt(counts[seen]))
            _, without_gaps = np.unique(labels, return_inverse=True)
            found.append(without_gaps)
    return np.array(found)


def _neighbour_counts(text: Text) -> csr_matrix:
    """Count each word's neighbours, with a row for each word.

    A row says how often each word, or the sentence's edge, comes just before it, and then how often
    each comes just after it.
    """
    words = len(text.vocabulary)
    edge = words
    is_first = text.positions == 0
    is_last = np.roll(is_first, -1)
    before = np.roll(text.tokens, 1)
    before[is_first] = edge
    after = np.roll(text.tokens, -1)
    after[is_last] = edge
    ones = np.ones(len(text.tokens))
    shape = (words, words + 1)
    before_counts = csr_matrix((ones, (text.tokens, before)), shape)
    after_counts = csr_matrix((ones, (text.tokens, after)), shape)
    return hstack([before_counts, after_counts], "csr")
