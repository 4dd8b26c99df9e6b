"""An estimate with its interval, and the seeded bootstrap over passages."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmcompare.corpus.splits import passage_offsets
from lmcompare.text.encoded import Text

RESAMPLES = 2000
LEVEL = 0.05  # a p-value below this is significant, and an interval misses this often
_MAX_PASSAGES = 4000  # past this, neighbours are merged, which bounds the memory


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: np.ndarray) -> "Estimate":
        defined = resampled[np.isfinite(resampled)]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
        return cls(float(value), float(low), float(high))

    @classmethod
    def bare(cls, value: float) -> "Estimate":
        """Return a value that has no interval."""
        return cls(float(value), np.nan, np.nan)

    def exp(self) -> "Estimate":
        return Estimate(*np.exp(self).tolist())


class Bootstrap:
    """Resamples whole passages, the same ones for every statistic, so that any two are paired."""

    def __init__(self, starts: np.ndarray, seed: int) -> None:
        """`starts` gives each passage's first slot."""
        self._merged = -(-len(starts) // _MAX_PASSAGES)
        self._starts = starts[:: self._merged]
        self.passages = len(self._starts)
        self._seed = seed

    @cached_property
    def _times_drawn(self) -> np.ndarray:
        random = np.random.RandomState(self._seed)
        draws = (random.randint(self.passages, size=self.passages) for _ in range(RESAMPLES))
        return np.array([np.bincount(draw, minlength=self.passages) for draw in draws], float)

    @classmethod
    def over(cls, text: Text, seed: int) -> "Bootstrap":
        return cls(text.offsets[passage_offsets(len(text))[:-1]], seed)

    def sums(self, values: np.ndarray, passages: np.ndarray) -> np.ndarray:
        """Given each item's values and passage: their sum, and then their sum in each resample."""
        present, which = np.unique(passages // self._merged, return_inverse=True)
        by_passage = np.zeros((len(present), *values.shape[1:]))
        np.add.at(by_passage, which, values)
        weights = (
            self._times_drawn if len(present) == self.passages else self._times_drawn[:, present]
        )
        return np.concatenate(
            [by_passage.sum(axis=0, keepdims=True), np.tensordot(weights, by_passage, 1)]
        )

    def resample(
        self, values: np.ndarray, where: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """The mean over slots, and the same in each resample. NaN where there are no slots."""
        counted = np.ones(len(values)) if where is None else where.astype(float)
        sums, counts = (
            np.add.reduceat(by_slot, self._starts) for by_slot in (values * counted, counted)
        )
        with np.errstate(invalid="ignore"):
            return sums.sum() / counts.sum(), (self._times_drawn @ sums) / (
                self._times_drawn @ counts
            )

    def mean(self, values: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        return Estimate.of(*self.resample(values, where))

    def perplexity(self, log_probs: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        return self.mean(-log_probs, where).exp()

    def ratio(
        self, first: np.ndarray, second: np.ndarray, where: np.ndarray | None = None
    ) -> Estimate:
        """The first's perplexity over the second's, from their log-probabilities."""
        return self.mean(second - first, where).exp()
