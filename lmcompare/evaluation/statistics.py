"""Estimates with intervals, and the seeded bootstrap over passages."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmcompare.corpus.splits import passage_offsets
from lmcompare.text.encoded import Text

RESAMPLES = 2000
#: With 7 passages, the bootstrap's 95% intervals cover only 86%. A short text's are sentences.
FEWEST_PASSAGES = 20
LEVEL = 0.05  # a p-value below this is significant, and an interval misses this often
_MAX_PASSAGES = 4000  # past this, neighbours are merged, which bounds the memory


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: np.ndarray) -> "Estimate":
        """Return a value with the percentile interval of those resamples that are defined."""
        defined = resampled[np.isfinite(resampled)]
        if not len(defined):
            return cls.bare(value)
        low, high = np.percentile(defined, [2.5, 97.5])
        return cls(float(value), float(low), float(high))

    @classmethod
    def bare(cls, value: float) -> "Estimate":
        return cls(float(value), np.nan, np.nan)

    def exp(self) -> "Estimate":
        value, low, high = np.exp(self).tolist()
        return Estimate(value, low, high)


class Bootstrap:
    """Resamples whole passages, the same for every statistic, so that any two are paired."""

    def __init__(self, starts: np.ndarray, seed: int) -> None:
        """Take the first slot of each passage, and the seed of the draws."""
        self.starts = starts
        self._merged = math.ceil(len(starts) / _MAX_PASSAGES)
        #: How many passages are drawn from, once any neighbours have been merged.
        self.passages = math.ceil(len(starts) / self._merged)
        self._seed = seed

    @classmethod
    def over(cls, text: Text, seed: int) -> "Bootstrap":
        first_sentences = passage_offsets(len(text))[:-1]
        return cls(text.offsets[first_sentences], seed)

    @cached_property
    def _times_drawn(self) -> np.ndarray:
        """Return how often each resample draws each passage, shaped (resamples, passages)."""
        random = np.random.RandomState(self._seed)
        times = np.empty((RESAMPLES, self.passages))
        for resample in range(RESAMPLES):
            drawn = random.randint(self.passages, size=self.passages)
            times[resample] = np.bincount(drawn, minlength=self.passages)
        return times

    def sums(self, values: np.ndarray, passages: np.ndarray) -> np.ndarray:
        """Return the sum of the items' values, and then their sum in each resample.

        `passages` gives the passage of each item.
        """
        present, which = np.unique(passages // self._merged, return_inverse=True)
        by_passage = np.zeros((len(present), *values.shape[1:]))
        np.add.at(by_passage, which, values)
        weights = self._times_drawn
        if len(present) != self.passages:
            weights = weights[:, present]
        total = by_passage.sum(axis=0, keepdims=True)
        resampled = np.tensordot(weights, by_passage, 1)
        return np.concatenate([total, resampled])
