"""A model of your own: the word before and the word after each vote on the slot."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from lmcompare import Model, Text


def neighbours(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """The ids before and after each token. A sentence's edges get one more id."""
    before, after = np.roll(text.tokens, 1), np.roll(text.tokens, -1)
    before[text.offsets[:-1]] = after[text.offsets[1:] - 1] = len(text.vocabulary)
    return before, after


@dataclass
class Neighbours(Model):
    """Naive Bayes over the two adjacent words."""

    smoothing: float = 0.05

    def fit(self, train: Text, dev: Text | None) -> None:
        counts = np.full((2, len(train.vocabulary) + 1, len(train.vocabulary)), self.smoothing)
        for side, ids in enumerate(neighbours(train)):
            np.add.at(counts[side], (ids, train.tokens), 1)
        self.votes_ = np.log(counts / counts.sum(axis=1, keepdims=True))
        self.prior_ = np.log(train.counts() + 1)

    def log_probs(self, sentences: Text) -> np.ndarray:
        before, after = neighbours(sentences)
        return log_softmax(self.prior_ + self.votes_[0, before] + self.votes_[1, after], axis=1)
