"""Calls to scikit-learn's SAGA solver, for the models that it fits."""

import warnings
from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix

from lmcompare.errors import InputError
from lmcompare.models.features.base import FeatureModel, frequent_features
from lmcompare.models.unseen import unseen_count
from lmcompare.text.encoded import Text

Penalty = Annotated[float, Field(gt=0, description="inverse strength of the L2 penalty")]
Passes = Annotated[int, Field(ge=1, description="SAGA's passes over the training text")]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="of SAGA's sampling; by default the run's")]

MAX_GRADIENTS = 2**31  # SAGA indexes them with a C int, and writes out of bounds beyond it


class Regression(NamedTuple):
    """A softmax over the outcomes that occurred, in ascending order."""

    features: np.ndarray  # their numbers, ascending
    weights: np.ndarray  # (features, outcomes)
    biases: np.ndarray


class SagaModel(FeatureModel):
    """Regressions share out the probability of words seen in training. Others get a set share."""

    c: float
    passes: int
    min_count: int
    remedy: ClassVar[str]  # for a text that is too large

    @abstractmethod
    def fit_seen(self, train: Text, features: int) -> None:
        """Learn to predict the words in `seen_` from this many features."""

    @abstractmethod
    def seen_log_probs(self, sentences: Text) -> np.ndarray:
        """Return log-probabilities for each slot that leave nothing for the unseen words."""

    def fit(self, train: Text, dev: Text | None) -> None:
        from sklearn.exceptions import ConvergenceWarning

        features = frequent_features(train, self.min_count)
        counts = train.counts()
        self.set_features(features)
        self.seen_ = np.flatnonzero(counts)
        self.unseen_ = np.flatnonzero(counts == 0)
        credit = unseen_count(counts)
        total = counts.sum() + credit * len(self.unseen_)
        self.unseen_probability_ = credit / total
        # Set here, since all threads share the filters.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # it goes in the notes
            warnings.filterwarnings("ignore", "The number of unique classes")
            warnings.filterwarnings("ignore", "'C' was deprecated")  # see pyproject.toml
            self.fit_seen(train, len(features))

    def regress(self, rows: np.ndarray, outcomes: np.ndarray, seed: int) -> Regression:
        """Fit one LogisticRegression, from slots' `feature_rows` to their outcomes."""
        from sklearn.linear_model import LogisticRegression

        features = weighted_features(rows, outcomes)
        distinct = np.count_nonzero(np.bincount(outcomes))
        if distinct == 1:
            return Regression(features, np.zeros((0, 1), np.float32), np.zeros(1, np.float32))
        if len(outcomes) * distinct > MAX_GRADIENTS:
            raise InputError(
                f"scikit-learn's SAGA cannot index {len(outcomes):,} tokens "
                f"by {distinct:,} outcomes; {self.remedy}"
            )
        # No tolerance: it ignores the intercepts, which SAGA learns slowly from sparse input.
        solver = LogisticRegression(
            C=self.c, solver="saga", max_iter=self.passes, tol=0, random_state=seed
        )
        with np.errstate(all="ignore"):
            solver.fit(_design_matrix(rows, features), outcomes)
        weights = solver.coef_.T[: len(features)]
        biases = solver.intercept_
        if distinct == 2:  # scikit-learn gives only the second outcome's log-odds
            weights = np.insert(weights, 0, 0, axis=1)
            biases = np.insert(biases, 0, 0)
        return Regression(features, weights, biases)

    def log_probs(self, sentences: Text) -> np.ndarray:
        log_probs = self.seen_log_probs(sentences)
        if len(self.unseen_):
            unseen_share = self.unseen_probability_ * len(self.unseen_)
            log_probs += np.float32(np.log1p(-unseen_share))
            log_probs[:, self.unseen_] = np.log(self.unseen_probability_)
        return log_probs

    def notes(self) -> list[str]:
        notes = [f"SAGA was stopped after {self.passes} passes, not run to convergence."]
        if len(self.unseen_):
            notes.append(
                "Words absent from the training text got a fixed Good-Turing share "
                "of the probability."
            )
        return notes


def saga_bytes(tokens: float, gradients: float, weights: float) -> float:
    """Count SAGA's input, a gradient for each token and outcome, and its copies of the weights."""
    return 100 * tokens + 4 * (gradients + 4 * weights)


def weighted_features(rows: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Return the features that get weights: those that occur, or none if the outcome is certain."""
    if outcomes.min() == outcomes.max():
        return np.zeros(0, np.int64)
    return np.flatnonzero(np.bincount(rows[rows >= 0]))


def _design_matrix(rows: np.ndarray, features: np.ndarray) -> csr_matrix:
    """Return a row for each slot, with a 1 in the column of each of its known features."""
    known = rows >= 0
    column_of = np.zeros(rows.max() + 1, np.int32)
    column_of[features] = np.arange(len(features))
    starts = np.append(0, known.sum(axis=1).cumsum())
    shape = len(rows), max(1, len(features))  # scikit-learn needs at least one column
    ones = np.ones(starts[-1], np.float32)
    columns = column_of[rows[known]]
    return csr_matrix((ones, columns, starts), shape)
