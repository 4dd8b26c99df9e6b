"""The feature model with its softmax factored: p(word) = p(class) p(word | class).

SAGA keeps a gradient for each token and outcome, so this takes its memory and time from tokens x words to
about tokens x sqrt(words).
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from math import isqrt
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from lmcompare.models.contract import Cost
from lmcompare.models.features.base import MinCount, expected_features
from lmcompare.models.features.clustering import cluster_words
from lmcompare.models.features.factors import Factors, empty_factors, fill, predict
from lmcompare.models.features.saga import (
    Passes,
    Penalty,
    SagaModel,
    Seed,
    saga_bytes,
    weighted_features,
)
from lmcompare.numerics.threads import thread_count
from lmcompare.text.encoded import Text, offsets_of

_SHARED_BYTES_A_TOKEN = 80  # the slots' features, and the index of the weights


class Question(NamedTuple):
    """What one factor predicts."""

    clustering: int
    answers: (
        np.ndarray
    )  # for each word seen: its outcome, numbered from 0, or -1 if it is in another class


@dataclass
class LogRegClasses(SagaModel):
    """logreg for large texts: one scikit-learn regression picks a word class, and another the word in it."""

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

    def _class_count(self, words: int) -> int:
        return min(self.classes or isqrt((words + 1) // 2), words)

    def fit_seen(self, train: Text, features: int) -> None:
        found = cluster_words(
            train, self._class_count(len(self.seen_)), self.clusterings, self.seed
        )
        self.word_classes_ = np.unique(found, axis=0)  # a repeat would add nothing
        self.paths_, questions = _paths(self.word_classes_), _questions(self.word_classes_)
        rows, words = (
            self.feature_rows(train),
            self.seen_.searchsorted(train.tokens).astype(np.int32),
        )

        def examples(question: Question) -> tuple[np.ndarray, np.ndarray]:
            own = (question.answers >= 0)[words]
            return rows[own], question.answers[words[own]]

        def fit_factor(index: int) -> None:
            # With a seed for each clustering, their average also smooths SAGA's noise.
            seed = (self.seed + questions[index].clustering) % 2**32
            fill(factors, index, self.regress(*examples(questions[index]), seed))

        widths = [int(question.answers.max()) + 1 for question in questions]
        factors = empty_factors(
            widths, [weighted_features(*examples(question)) for question in questions], features
        )
        _side_by_side(fit_factor, len(questions))
        vars(self).update({f"{name}_": array for name, array in factors._asdict().items()})

    def _factors(self) -> Factors:
        return Factors(*(getattr(self, f"{name}_") for name in Factors._fields))

    def seen_log_probs(self, sentences: Text) -> np.ndarray:
        size, words = len(sentences.vocabulary), self.seen_.astype(np.uint32)
        return predict(self._factors(), self.paths_, words, self.feature_rows(sentences), size)[
            :, :size
        ]

    def cost(self, train: Text, test: Text) -> Cost:
        tokens, words = len(train.tokens), int(np.count_nonzero(train.counts()))
        classes, features = self._class_count(words), expected_features(train, self.min_count)
        clusterings = self.clusterings if 1 < classes < words else 1
        # Sums over one clustering's classes. The constants were fitted on sotu, from 1,000 to 30,000 words.
        gradients = 0.7 * tokens * words / classes
        weights = min(gradients * (3 / self.min_count) ** 0.6, features * words)
        # The class layers are fitted first. The largest classes hold about four times the mean.
        class_layers = min(thread_count(), clusterings) * saga_bytes(
            tokens, tokens * classes, features * classes
        )
        share_at_once = min(clusterings, 4 * thread_count() / classes)
        word_layers = 4 * clusterings * weights + share_at_once * saga_bytes(
            tokens, gradients, weights
        )
        fitting = 5e-8 * self.passes * (tokens * classes + gradients)
        seconds = 3 + clusterings * (fitting + 8e-9 * words * len(test.tokens))
        return Cost(
            seconds, max(class_layers, word_layers) + _SHARED_BYTES_A_TOKEN * tokens, self.remedy
        )

    def parameters(self) -> int:
        factors = self._factors()
        return len(factors.weights) + len(factors.biases)

    def notes(self) -> list[str]:
        clusterings, classes = len(self.word_classes_), self.word_classes_.max() + 1
        note = f"Word classes: {classes:,}, found from each word's neighbours in the training text."
        if clusterings > 1:
            note += f" It averages the log-probabilities of {clusterings} such clusterings."
        return [note, *super().notes()]


def _side_by_side(work: Callable[[int], None], count: int) -> None:
    """SAGA releases the GIL. The thread count is asked afresh, to take over cores that fall idle."""
    waiting = deque(range(count))
    running: set[Future[None]] = set()
    with ThreadPoolExecutor(count) as pool:
        while waiting or running:
            while waiting and len(running) < thread_count():
                running.add(pool.submit(work, waiting.popleft()))
            done, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            for future in done:
                future.result()


def _questions(word_classes: np.ndarray) -> list[Question]:
    """First "which class?" for each clustering, since those take longest; then "which word?" for each class."""
    questions = [Question(k, classes) for k, classes in enumerate(word_classes)]
    for k, classes in enumerate(word_classes):
        for word_class in range(classes.max() + 1):
            members = classes == word_class
            questions.append(Question(k, np.where(members, members.cumsum() - 1, -1)))
    return questions


def _paths(word_classes: np.ndarray) -> np.ndarray:
    """Each word's two columns in each clustering, in the order of `_questions`."""
    clusterings, words = word_classes.shape
    class_columns = offsets_of(word_classes.max(axis=1) + 1)
    paths = np.empty((clusterings, 2, words), np.uint32)
    for k, classes in enumerate(word_classes):
        paths[k, 0] = class_columns[k] + classes
        paths[k, 1, np.argsort(classes, kind="stable")] = (
            class_columns[-1] + k * words + np.arange(words)
        )
    return paths
