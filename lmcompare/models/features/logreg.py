"""The feature model, fitted by scikit-learn."""

import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix

from lmcompare.models.contract import Cost
from lmcompare.models.features.base import FeatureModel, MinCount, frequent_features
from lmcompare.models.unseen import unseen_count
from lmcompare.numerics.strips import aligned_zeros
from lmcompare.text.encoded import Text


@dataclass
class LogReg(FeatureModel):
    """scikit-learn's multinomial LogisticRegression (SAGA) over five two-sided n-gram features."""

    c: Annotated[float, Field(gt=0, description="inverse strength of the L2 penalty")] = 1.0
    passes: Annotated[int, Field(ge=1, description="SAGA's passes over the training text")] = 10
    min_count: MinCount = 3
    seed: Annotated[int, Field(ge=0, lt=2**32, description="of SAGA's sampling; by default the run's")] = 0

    def design_matrix(self, text: Text, features: int) -> csr_matrix:
        rows = self.feature_rows(text)
        known = rows >= 0
        starts = np.append(0, known.sum(axis=1).cumsum())
        # scikit-learn needs at least one column.
        return csr_matrix((np.ones(starts[-1], np.float32), rows[known], starts), (len(rows), max(1, features)))

    def fit(self, train: Text, dev: Text | None) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        features, counts = frequent_features(train, self.min_count), train.counts()
        self.set_features(features)
        self.seen_ = np.flatnonzero(counts)
        self.unseen_ = np.flatnonzero(counts == 0)
        self.unseen_probability_ = unseen_count(counts) / (counts.sum() + unseen_count(counts) * len(self.unseen_))
        coefficients, intercepts = np.zeros((1, len(features))), np.zeros(1)
        if len(self.seen_) > 1:
            # No tolerance: it ignores the intercepts, which SAGA learns slowly from sparse input.
            solver = LogisticRegression(C=self.c, solver="saga", max_iter=self.passes, tol=0, random_state=self.seed)
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore", ConvergenceWarning)  # it goes in the notes
                warnings.filterwarnings("ignore", "The number of unique classes")
                solver.fit(self.design_matrix(train, len(features)), train.tokens)
            coefficients, intercepts = solver.coef_[:, : len(features)], solver.intercept_
        self.weights_ = aligned_zeros(len(features) + 1, len(counts))
        # With two classes scikit-learn gives one row, the second class's log-odds.
        classes = self.seen_[-len(intercepts) :]
        self.weights_[:-1, classes], self.weights_[-1, classes] = coefficients.T, intercepts
        self.weights_[-1, self.unseen_] = -1e30

    def log_probs(self, sentences: Text) -> np.ndarray:
        log_probs = super().log_probs(sentences)
        if len(self.unseen_):
            log_probs += np.float32(np.log1p(-self.unseen_probability_ * len(self.unseen_)))
            log_probs[:, self.unseen_] = np.log(self.unseen_probability_)
        return log_probs

    def cost(self, train: Text, test: Text) -> Cost:
        tokens, classes = len(train.tokens), np.count_nonzero(train.counts())
        features = len(frequent_features(train, self.min_count))
        # SAGA keeps a gradient for each token and class, and several copies of the coefficients.
        return Cost(
            2 + 2.2e-8 * self.passes * tokens * classes,
            4.0 * classes * (tokens + 5 * features),
            "use logreg-sgd, which learns in one pass within a memory budget, or smaller --sizes",
        )

    def parameters(self) -> int:
        return len(self.weights_) * len(self.seen_)

    def notes(self) -> list[str]:
        notes = [f"SAGA was stopped after {self.passes} passes, not run to convergence."]
        if len(self.unseen_):
            notes.append("Words absent from the training text got a fixed Good-Turing share of the probability.")
        return notes
