"""This feature model is one softmax over the vocabulary, fitted by scikit-learn."""

from dataclasses import dataclass

import numpy as np

from lmcompare.models.contract import Cost
from lmcompare.models.features.base import MinCount, expected_features, softmax_log_probs
from lmcompare.models.features.saga import (
    MAX_GRADIENTS,
    Passes,
    Penalty,
    SagaModel,
    Seed,
    saga_bytes,
)
from lmcompare.numerics.strips import aligned_zeros
from lmcompare.text.encoded import Text


@dataclass
class LogReg(SagaModel):
    """scikit-learn's multinomial LogisticRegression (SAGA) over five two-sided n-gram features."""

    c: Penalty = 1.0
    passes: Passes = 10
    min_count: MinCount = 3
    seed: Seed = 0

    remedy = (
        "use logreg-sgd (one pass), logreg-classes (scikit-learn, factored by word class) "
        "or smaller --sizes"
    )

    def fit_seen(self, train: Text, features: int) -> None:
        fitted = self.regress(self.feature_rows(train), train.tokens, self.seed)
        self.weights_ = aligned_zeros(features + 1, len(train.vocabulary))
        self.weights_[np.ix_(fitted.features, self.seen_)] = fitted.weights
        self.weights_[-1, self.seen_] = fitted.biases
        self.weights_[-1, self.unseen_] = -1e30

    def seen_log_probs(self, sentences: Text) -> np.ndarray:
        rows = self.feature_rows(sentences)
        return softmax_log_probs(self.weights_, rows, len(sentences.vocabulary))

    def cost(self, train: Text, test: Text) -> Cost:
        tokens = len(train.tokens)
        outcomes = int(np.count_nonzero(train.counts()))
        features = expected_features(train, self.min_count)
        gradients = tokens * outcomes
        seconds = 2 + 2.2e-8 * self.passes * tokens * outcomes
        memory = saga_bytes(tokens, gradients, features * outcomes)
        return Cost(seconds, memory, self.remedy, is_possible=gradients <= MAX_GRADIENTS)

    def parameters(self) -> int:
        return len(self.weights_) * len(self.seen_)
