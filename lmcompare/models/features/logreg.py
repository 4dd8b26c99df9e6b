"""Logistic regression with one softmax over the vocabulary, fitted by scikit-learn."""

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
    """scikit-learn's multinomial LogisticRegression (SAGA) over five two-sided n-gram features.

    The slot in `w1 w2 _ w4 w5` has the features `w2 _`, `_ w4`, `w1 w2 _`, `_ w4 w5` and `w2 _ w4`.
    The fit makes a fixed number of passes, and is not run to convergence. Words that the training
    text lacks are treated as in Good-Turing.

    SAGA keeps a number for every token and word, which comes to 40 GB for all of `sotu` at 5,006
    words. A fit that has no room is refused, and the text is never sampled to make it fit.
    scikit-learn also cannot index more than 2^31 of those numbers.
    """

    c: Penalty = 1.0
    passes: Passes = 10
    min_count: MinCount = 3
    seed: Seed = 0

    remedy = (
        "use logreg-sgd (one pass), logreg-classes (scikit-learn, factored by word class) "
        "or smaller --sizes"
    )
    description = (
        "For {names}, we fitted an L2-penalised multinomial logistic regression on five bigram and "
        "trigram features around the word, with scikit-learn (Pedregosa et al. 2011)."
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
