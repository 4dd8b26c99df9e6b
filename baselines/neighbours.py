"""In this example of a model of your own, the tokens on each side of a slot vote on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from lmcompare import Model, Text


def neighbours(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids before and after each token. A sentence's edges get one more id."""
    edge = len(text.vocabulary)
    first_tokens = text.offsets[:-1]
    last_tokens = text.offsets[1:] - 1
    before = np.roll(text.tokens, 1)
    before[first_tokens] = edge
    after = np.roll(text.tokens, -1)
    after[last_tokens] = edge
    return before, after


@dataclass
class Neighbours(Model):
    """Naive Bayes over the two adjacent tokens."""

    smoothing: float = 0.05

    def fit(self, train: Text, dev: Text | None) -> None:
        candidates = len(train.vocabulary)
        # The axes are the side, the neighbour on that side, and the token in the slot.
        counts = np.full((2, candidates + 1, candidates), self.smoothing)
        for side, ids in enumerate(neighbours(train)):
            np.add.at(counts[side], (ids, train.tokens), 1)
        self.votes_ = np.log(counts / counts.sum(axis=1, keepdims=True))
        self.prior_ = np.log(train.counts() + 1)

    def log_probs(self, sentences: Text) -> np.ndarray:
        before, after = neighbours(sentences)
        scores = self.prior_ + self.votes_[0, before] + self.votes_[1, after]
        return log_softmax(scores, axis=1)
